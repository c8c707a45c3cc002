//! This node's part in the metadata quorum: the Raft node, its log, and the controller while it leads.
//!
//! The owner hands over the messages and commands that are waiting, drives once (one fsync serves them all),
//! sends the envelopes, publishes the update, and then answers each command whose ticket is committed.

mod announce;
mod applied;
mod command;
mod contacts;
mod describe;
mod dump;
mod elections;
mod error;
mod log;
mod membership;
mod messages;
mod node;
mod peers;
mod pull;
mod restart;
mod store;
#[cfg(test)]
mod tests;
mod translate;
mod voters;
mod waiting;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use ottla_protocol::{NodeId, Now};
use ottla_storage::disk::Disk;

use self::applied::Applied;
pub use self::command::{CodecError, Command, CommandKind, ForwardedCommand};
use self::contacts::Contacts;
pub use self::describe::{Status, VoterStatus};
pub use self::dump::Dump;
use self::elections::Timer;
pub use self::error::{EntryError, QuorumError};
pub use self::log::Damage;
use self::log::MetadataLog;
pub(crate) use self::log::{bootstrap, has_history};
pub(crate) use self::membership::{MAX_MEMBERS, Member, Membership, Replica, Role};
pub use self::messages::{
    Forward, Forwarded, MAX_REQUEST_BYTES, Pull, Pulled, RaftBatch, Receipt, Sender, Verdict,
};
use self::node::Node;
pub use self::peers::Envelope;
use self::pull::Puller;
pub use self::restart::Restart;
use self::waiting::Reporter;
use crate::controller::Controller;
use crate::folders::Claim;
use crate::image::{Delta, Image};
pub use crate::records::RecordError;
use crate::records::{self, Record};
use crate::settings::{Address, NodeSettings};

pub struct Quorum {
    settings: Arc<NodeSettings>,
    /// Where others reach this node's controller listener, if it has one.
    address: Option<Address>,
    rng: Rng,
    node: Node,
    applied: Applied,
    active: Option<Active>,
    timer: Timer,
    contacts: Contacts,
    puller: Puller,
    reporter: Reporter,
    /// Those that have been logged.
    refusals: BTreeSet<String>,
}

/// A controller lasts one term. What it has proposed but not seen committed goes with it.
struct Active {
    term: u64,
    since: Instant,
    controller: Controller,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leader {
    pub id: NodeId,
    pub address: Address,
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
    /// A later leader's entries took its place, so the command has had no effect and never will.
    Overwritten,
    /// A snapshot hides whether the command took effect.
    Unknown,
}

/// A command was not taken, and has had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this node is not the active controller, or is not ready for the command")]
pub struct NotActive;

impl Quorum {
    /// Reads the log that `format` began. Nothing is applied beyond its snapshot before the first `drive`.
    pub fn open(
        disk: Arc<dyn Disk>,
        settings: Arc<NodeSettings>,
        claim: &Claim,
        address: Option<Address>,
        seed: u64,
    ) -> Result<Self, QuorumError> {
        let (log, applied) = open_log(disk, &settings, claim)?;
        Ok(Self {
            // With the index mixed in, a restart under the same seed does not draw the same topic ids.
            rng: Rng::with_seed(seed ^ log.contents().last_index()),
            timer: Timer::starting_in(log.contents().hard_state.term),
            node: start_raft(log, &applied, &settings),
            settings,
            address,
            applied,
            active: None,
            contacts: Contacts::default(),
            puller: Puller::default(),
            reporter: Reporter::default(),
            refusals: BTreeSet::new(),
        })
    }

    /// Who leads, as far as this node knows.
    pub fn leader(&self) -> Option<Leader> {
        if !self.node.is_seated() {
            return self.puller.leader.clone();
        }
        let seat = self.applied.membership().seat(self.node.leader()?)?;
        Some(Leader { id: seat.node(), address: self.address_of(seat) })
    }

    pub fn leader_id(&self) -> Option<NodeId> {
        self.leader().map(|leader| leader.id)
    }

    /// Whether this node takes commands. A sole voter does from its first `drive` on.
    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    /// Decides on a command and proposes its records. The response holds once the ticket is committed.
    pub fn execute<C: Command>(&mut self, command: &C, now: Now) -> Result<(C::Response, Ticket), NotActive> {
        let term = self.node.leading_term().ok_or(NotActive)?;
        self.active.as_ref().filter(|active| active.term == term).ok_or(NotActive)?;
        let response = command.execute(self, now)?;
        Ok((response, Ticket { term, index: self.node.last_index() }))
    }

    /// When to `drive` if nothing comes first.
    pub fn next_deadline(&self) -> Option<Instant> {
        let sessions = self.active.as_ref().and_then(|active| active.controller.next_deadline());
        sessions.into_iter().chain(self.timer.next_tick).min()
    }

    /// Runs the timers, then stores, commits and applies what was proposed or received. The first update
    /// lists every topic. After an error the node must stop, and send nothing more.
    pub fn drive(&mut self, now: Now) -> Result<Option<Update>, QuorumError> {
        self.keep_time(now.instant);
        self.active.take_if(|active| Some(active.term) != self.node.leading_term());
        if let Some(active) = &mut self.active {
            let records = active.controller.run_timers(now.instant);
            // No client waits for this, and the next controller times the sessions anew.
            let (Ok(()) | Err(NotActive)) = self.propose(records);
        }
        self.settle(now.instant).inspect_err(|_| self.active = None)?;
        self.follow_leadership(now.instant);
        // The membership may have changed, and with it the need for ticks.
        self.keep_time(now.instant);
        self.report_leader(now.instant);
        Ok(self.applied.take_update())
    }

    pub fn outcome(&self, ticket: Ticket) -> Outcome {
        let (index, term) = (self.applied.image().index(), self.applied.term());
        let committed_term = self.node.log().contents().term_at(ticket.index);
        if index < ticket.index {
            if term > ticket.term { Outcome::Overwritten } else { Outcome::Pending }
        } else if term == ticket.term || committed_term == Some(ticket.term) {
            Outcome::Committed { index: ticket.index }
        } else if committed_term.is_some() {
            Outcome::Overwritten
        } else {
            Outcome::Unknown
        }
    }

    fn id(&self) -> NodeId {
        self.settings.node_id
    }

    fn replica(&self) -> Replica {
        self.node.log().contents().owner
    }

    fn propose(&mut self, records: Vec<Record>) -> Result<(), NotActive> {
        if records.is_empty() {
            return Ok(());
        }
        // The controller's image holds these records already, so it is of no use if Raft drops them.
        self.node.propose(records::encode(records)).inspect_err(|_| self.active = None)
    }

    fn settle(&mut self, now: Instant) -> Result<(), QuorumError> {
        self.catch_up()?;
        self.store_pulled()?;
        self.catch_up()?;
        if self.stand_if_unopposed() {
            self.catch_up()?;
        }
        if self.tend_members(now) { self.catch_up() } else { Ok(()) }
    }

    fn catch_up(&mut self) -> Result<(), QuorumError> {
        let before = self.applied.image().index();
        while let Some(committed) = self.node.advance()? {
            for entry in committed {
                let index = entry.index;
                if let Some(old) =
                    self.applied.apply(entry).map_err(|cause| self.entry_error(index, cause))?
                {
                    self.node.change_members(&old, self.applied.membership());
                }
            }
            self.node.finish_applying();
        }
        if self.applied.image().index() == before {
            return Ok(());
        }
        if self.node.is_seated() != has_seat(self.node.log(), &self.applied, &self.settings) {
            self.restart_raft();
        }
        self.trim_log()
    }

    fn restart_raft(&mut self) {
        self.node = start_raft(self.node.log_mut().take(), &self.applied, &self.settings);
        self.active = None;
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
    fn follow_leadership(&mut self, now: Instant) {
        let (image, term) = (self.applied.image(), self.applied.term());
        let is_ready = self.node.leading_term() == Some(term)
            && image.index() == self.node.last_index()
            && self.applied.membership().is_founded()
            && !self.node.is_handing_over();
        if self.active.is_some() || !is_ready {
            return;
        }
        let mut controller = Controller::new(self.settings.clone(), image.clone(), self.rng.u64(..), now);
        // The last leader's death is often the very reason that this node leads.
        let is_fresh = |lost: Instant| now < lost + self.settings.election_timeout * 3;
        for contact in self.contacts.recent(now).filter(|contact| contact.lost.is_some_and(is_fresh)) {
            controller.suspect(NodeId(contact.replica.node), now);
        }
        self.active = Some(Active { term, since: now, controller });
    }

    fn entry_error(&self, index: u64, cause: EntryError) -> QuorumError {
        QuorumError::Entry { path: self.node.log().path(), index, cause }
    }
}

/// A node may vote only with the log that it cast its earlier votes in.
fn open_log(
    disk: Arc<dyn Disk>,
    settings: &NodeSettings,
    claim: &Claim,
) -> Result<(MetadataLog, Applied), QuorumError> {
    let log = MetadataLog::open(disk, &settings.metadata_dir)?;
    let (owner, index) = (log.contents().owner, log.contents().snapshot.index);
    let applied = Applied::restore(log.contents()).map_err(|cause| QuorumError::Entry {
        path: log.path(),
        index,
        cause,
    })?;
    let is_own = applied.image().cluster_id() == claim.cluster_id
        && owner.node == settings.node_id.0
        && owner.directory == claim.metadata_dir_id.0.into();
    if is_own { Ok((log, applied)) } else { Err(QuorumError::Misplaced(log.path())) }
}

fn has_seat(log: &MetadataLog, applied: &Applied, settings: &NodeSettings) -> bool {
    settings.is_controller() && applied.membership().seats(log.contents().owner)
}

fn start_raft(log: MetadataLog, applied: &Applied, settings: &NodeSettings) -> Node {
    let seat = has_seat(&log, applied, settings).then(|| (settings.node_id, applied.membership()));
    Node::start(log, applied.image().index(), seat)
}
