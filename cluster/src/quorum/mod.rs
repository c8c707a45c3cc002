//! This node's part in the metadata quorum: the Raft node, its log, and the controller while it leads.
//!
//! The owner executes the commands that are waiting, drives once (one fsync serves them all), publishes the
//! update, and then answers each command whose ticket is committed.

mod announce;
mod applied;
mod error;
mod log;
mod node;
mod store;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use ottla_protocol::{NodeId, Now};
use ottla_storage::disk::Disk;

use self::applied::Applied;
pub use self::error::{EntryError, QuorumError};
pub use self::log::Damage;
use self::log::MetadataLog;
pub(crate) use self::log::{Member, bootstrap, has_history};
use self::node::Node;
pub use crate::controller::Command;
use crate::controller::Controller;
use crate::folders::Claim;
use crate::image::{Delta, Image};
pub use crate::records::RecordError;
use crate::records::{self, Record};
use crate::settings::NodeSettings;

pub struct Quorum {
    settings: Arc<NodeSettings>,
    seed: u64,
    node: Node,
    applied: Applied,
    active: Option<Active>,
}

/// A controller lasts one term. What it has proposed but not seen committed goes with it.
struct Active {
    term: u64,
    controller: Controller,
}

/// A newer image of the committed metadata.
#[derive(Clone, Debug)]
pub struct Update {
    pub image: Arc<Image>,
    pub delta: Delta,
}

/// The last entry that a response depends on. Even a refusal may rest on entries that are not committed yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    term: u64,
    index: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Pending,
    /// The response is true of every image from `index` on.
    Committed {
        index: u64,
    },
    /// The controller changed first. The response must not be sent, and the command may yet take effect.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this node is not the active controller")]
pub struct NotActive;

impl Quorum {
    /// Reads the log that `format` began. Nothing is applied beyond its snapshot before the first `drive`.
    pub fn open(
        disk: Arc<dyn Disk>,
        settings: Arc<NodeSettings>,
        claim: &Claim,
        seed: u64,
    ) -> Result<Self, QuorumError> {
        let log = MetadataLog::open(disk, &settings.metadata_dir)?;
        let index = log.contents().snapshot.index;
        let applied = Applied::restore(log.contents()).map_err(|cause| QuorumError::Entry {
            path: log.path(),
            index,
            cause,
        })?;
        check_standing(&log, applied.image(), &settings, claim)?;
        Ok(Self { node: Node::sole_voter(settings.node_id, log), settings, seed, applied, active: None })
    }

    pub fn leader(&self) -> Option<NodeId> {
        self.node.leader()
    }

    /// Whether this node takes commands. A sole voter does from its first `drive` on.
    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    /// Decides on a command and proposes its records. The response holds once the ticket is committed.
    pub fn execute<C: Command>(&mut self, command: C, now: Now) -> Result<(C::Response, Ticket), NotActive> {
        let active = self.active.as_mut().ok_or(NotActive)?;
        let term = active.term;
        let (response, records) = active.controller.execute(&command, now.instant);
        self.propose(records)?;
        Ok((response, Ticket { term, index: self.node.last_index() }))
    }

    /// When to `drive` if no command comes first.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.active.as_ref()?.controller.next_deadline()
    }

    /// Runs the timers, then stores, commits and applies what was proposed. The first update lists every
    /// topic. After an error the node must stop.
    pub fn drive(&mut self, now: Now) -> Result<Option<Update>, QuorumError> {
        if let Some(active) = &mut self.active {
            let records = active.controller.expire_sessions(now.instant);
            // No client waits for this, and the next controller times the sessions anew.
            let (Ok(()) | Err(NotActive)) = self.propose(records);
        }
        self.catch_up().inspect_err(|_| self.active = None)?;
        self.follow_leadership(now);
        Ok(self.applied.take_update())
    }

    pub fn outcome(&self, ticket: Ticket) -> Outcome {
        if self.applied.term() == ticket.term && self.applied.image().index() >= ticket.index {
            Outcome::Committed { index: ticket.index }
        } else if self.active.as_ref().is_some_and(|active| active.term == ticket.term) {
            Outcome::Pending
        } else {
            Outcome::Lost
        }
    }

    fn propose(&mut self, records: Vec<Record>) -> Result<(), NotActive> {
        if records.is_empty() {
            return Ok(());
        }
        // The controller's image holds these records already, so it is of no use if Raft drops them.
        self.node.propose(records::encode(records)).inspect_err(|_| self.active = None)
    }

    fn catch_up(&mut self) -> Result<(), QuorumError> {
        let mut has_applied = false;
        while let Some(committed) = self.node.advance()? {
            for entry in committed {
                let index = entry.index;
                let failed = |cause| QuorumError::Entry { path: self.node.log().path(), index, cause };
                self.applied.apply(entry).map_err(failed)?;
                has_applied = true;
            }
            self.node.finish_applying();
        }
        if has_applied { self.trim_log() } else { Ok(()) }
    }

    fn trim_log(&mut self) -> Result<(), QuorumError> {
        let settings = self.applied.image().layers(&self.settings).broker_settings();
        let log = self.node.log_mut();
        if log.wants_snapshot(settings.snapshot_after_bytes) {
            log.trim(self.applied.to_snapshot())
        } else {
            Ok(())
        }
    }

    /// A leader becomes the controller once it has applied an entry of its own term, and every other that
    /// it has. Only then does its image hold all that earlier controllers decided.
    fn follow_leadership(&mut self, now: Now) {
        let leading_term = self.node.leading_term();
        self.active.take_if(|active| Some(active.term) != leading_term);
        let (image, term) = (self.applied.image(), self.applied.term());
        if self.active.is_none() && leading_term == Some(term) && image.index() == self.node.last_index() {
            // With the index mixed in, a restart under the same seed does not draw the same topic ids.
            let seed = self.seed ^ image.index();
            let controller = Controller::new(Arc::clone(&self.settings), image.clone(), seed, now.instant);
            self.active = Some(Active { term, controller });
        }
    }
}

/// A node may vote only with the log that it cast its earlier votes in.
fn check_standing(
    log: &MetadataLog,
    image: &Image,
    settings: &NodeSettings,
    claim: &Claim,
) -> Result<(), QuorumError> {
    let voters = &log.contents().snapshot.voters;
    let is_this_node = |voter: &Member| {
        voter.node == settings.node_id.0 && voter.directory == claim.metadata_dir_id.0.into()
    };
    if image.cluster_id() != claim.cluster_id || !voters.iter().any(is_this_node) {
        return Err(QuorumError::Misplaced(log.path()));
    }
    let other = voters.iter().find(|voter| !is_this_node(voter));
    other.map_or(Ok(()), |voter| Err(QuorumError::OtherVoter { path: log.path(), node: NodeId(voter.node) }))
}
