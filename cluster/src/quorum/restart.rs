//! Restarts a quorum that has lost its majority, from one stopped controller's log.

use std::fmt;
use std::sync::Arc;

use ottla_storage::MAX_EPOCH_LEAP;
use ottla_storage::disk::Disk;

use super::applied::Applied;
use super::log::{MetadataLog, Snapshot};
use super::membership::{Member, Membership, Role};
use super::{QuorumError, open_log};
use crate::folders::Claim;
use crate::records::{self, PartitionState, Record};
use crate::settings::{Address, NodeSettings};

/// Other nodes may have seen entries and producer ids that the survivor has not. A restarted quorum counts on
/// from this far ahead, so that they take its snapshot for newer, and no broker epoch or producer id comes twice.
const LEAP: u32 = 1 << 30;
/// Logs may hold leader epochs that the survivor has not seen. But a log's recovery takes too steep a rise for
/// damage, so this leaves half of what it allows to elections.
const LEADER_EPOCH_LEAP: i32 = MAX_EPOCH_LEAP / 2;
const PARTITION_EPOCH_LEAP: i32 = 1 << 20;

/// A stopped controller's log, ready to become that of a quorum with no other voter. It displays what will happen.
pub struct Restart {
    log: MetadataLog,
    applied: Applied,
    address: Address,
}

impl Restart {
    /// Entries that are not known to be committed are kept, since a lost leader may have acknowledged them.
    pub fn prepare(disk: Arc<dyn Disk>, settings: &NodeSettings, claim: &Claim) -> Result<Self, QuorumError> {
        let (log, mut applied) = open_log(disk, settings, claim)?;
        for entry in log.contents().entries.clone() {
            let index = entry.index;
            applied.apply(entry).map_err(|cause| QuorumError::Entry { path: log.path(), index, cause })?;
        }
        let listener = settings.controller_advertised.as_ref().ok_or(QuorumError::NotAController)?;
        if !applied.membership().is_founded() {
            return Err(QuorumError::NeverJoined(log.path()));
        }
        Ok(Self { log, applied, address: Address { host: listener.host.clone(), port: listener.port } })
    }

    pub fn carry_out(mut self) -> Result<(), QuorumError> {
        let (image, contents) = (self.applied.image(), self.log.contents());
        let mut records = image.to_records();
        records.iter_mut().for_each(distrust);
        records.push(Record::NextProducerId(image.next_producer_id().saturating_add(LEAP.into())));
        let members = vec![Member::new(contents.owner, Role::Voter, self.address)];
        let snapshot = Snapshot {
            index: image.index() + u64::from(LEAP),
            term: contents.hard_state.term + 1,
            membership: Membership { founder: self.applied.membership().founder, members },
            records: records::encode(records).into(),
        };
        self.log.install(snapshot)
    }
}

/// Takes from a snapshot's record what the lost voters may have changed: who runs, and who is in sync.
fn distrust(record: &mut Record) {
    match record {
        Record::Fencing(standing) => standing.fenced = true,
        Record::NewTopic(topic) => topic.partitions.iter_mut().for_each(await_longest_log),
        _ => {}
    }
}

fn await_longest_log(partition: &mut PartitionState) {
    partition.leader = None;
    partition.in_sync.clear();
    partition.eligible.clear();
    partition.stragglers.clear();
    partition.last_known.clone_from(&partition.replicas);
    partition.leader_epoch = partition.leader_epoch.saturating_add(LEADER_EPOCH_LEAP);
    partition.partition_epoch = partition.partition_epoch.saturating_add(PARTITION_EPOCH_LEAP);
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (image, node) = (self.applied.image(), self.log.contents().owner.node);
        let (cluster, index, term) = (image.cluster_id(), image.index(), self.applied.term());
        writeln!(f, "The quorum of cluster {cluster} has {}.", self.applied.membership())?;
        writeln!(
            f,
            "Node {node} becomes its only voter, with the metadata up to entry {index} of term {term}."
        )?;
        writeln!(f, "Any later change is lost, and with it the topics that it created.")?;
        writeln!(f, "Each partition waits for all of its replicas, and then the longest log leads.")?;
        write!(f, "The other voters must be stopped, and their metadata logs must not be used again.")
    }
}
