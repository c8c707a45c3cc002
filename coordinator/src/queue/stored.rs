//! A window as it is sent to its coordinator and kept in `__share_group_state`: whole, and without its locks.

use ottla_cluster::settings::DeliveryRules;
use ottla_protocol::{LeaderEpoch, Offset, PartitionId, TopicId};
use prost::{Enumeration, Message};
use uuid::Uuid;

use super::window::{Cause, State, Window};

/// What a broker wants of a group's stored state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Action {
    /// Tells where each of the group's windows stands. It takes no entries.
    Describe = 0,
    /// Gives each entry's lease to its leader, and returns the windows.
    Open = 1,
    /// Stores the windows whose leases still hold.
    Save = 2,
    /// Replaces windows, and ends their leases.
    Reset = 3,
    /// Deletes all windows of the entries' topics.
    DeleteTopics = 4,
    /// It takes no entries.
    DeleteGroup = 5,
}

/// One partition's state, or the part of it that an [`Action`] needs. It is also a record's value.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Entry {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) topic: Vec<u8>,
    #[prost(int32, tag = "2")]
    pub(super) index: i32,
    /// Drawn by whoever opened the window last. Nobody else may save it. Zero is nobody's.
    #[prost(fixed64, tag = "3")]
    pub lease: u64,
    /// Counts the changes under this lease, so that a save that comes late undoes nothing.
    #[prost(uint64, tag = "4")]
    pub revision: u64,
    /// That of the lease's holder. An earlier leader cannot take it back.
    #[prost(int32, tag = "5")]
    pub leader_epoch: i32,
    /// None until the first leader has chosen where to start.
    #[prost(message, optional, tag = "6")]
    pub window: Option<StoredWindow>,
}

impl Entry {
    pub fn of(id: PartitionId) -> Self {
        Self { topic: id.topic.0.into(), index: id.index, ..Self::default() }
    }

    pub fn id(&self) -> PartitionId {
        PartitionId { topic: TopicId(Uuid::from_slice(&self.topic).unwrap_or_default()), index: self.index }
    }
}

#[derive(Clone, PartialEq, Eq, Message)]
pub struct StoredWindow {
    #[prost(int64, tag = "1")]
    pub start: i64,
    /// The epoch of the log that its offsets belong to, or -1 if an operator gave them.
    #[prost(int32, tag = "2")]
    pub leader_epoch: i32,
    /// How many offsets after the start are settled.
    #[prost(int64, tag = "3")]
    pub settled: i64,
    #[prost(message, repeated, tag = "4")]
    pub(super) runs: Vec<StoredRun>,
}

impl StoredWindow {
    /// One of a later release, which would be read as available.
    pub(super) fn unknown_stage(&self) -> Option<i32> {
        self.runs.iter().map(|run| run.stage).find(|&stage| !Stage::is_valid(stage))
    }
}

#[derive(Clone, PartialEq, Eq, Message)]
pub(super) struct StoredRun {
    #[prost(int64, tag = "1")]
    len: i64,
    #[prost(enumeration = "Stage", tag = "2")]
    stage: i32,
    #[prost(int32, tag = "3")]
    deliveries: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
enum Stage {
    Available = 0,
    Settled = 1,
    Rejected = 2,
    OutOfDeliveries = 3,
}

impl Window {
    pub fn store(&self, epoch: LeaderEpoch) -> StoredWindow {
        let mut runs = Vec::<StoredRun>::new();
        for (offsets, state) in self.runs_from(self.start) {
            let (stage, deliveries) = match *state {
                State::Available { deliveries } | State::Held { deliveries, .. } => {
                    (Stage::Available, deliveries)
                }
                State::Doomed { deliveries, cause: Cause::Rejected } => (Stage::Rejected, deliveries),
                State::Doomed { deliveries, cause: Cause::OutOfDeliveries } => {
                    (Stage::OutOfDeliveries, deliveries)
                }
                State::Settled => (Stage::Settled, 0),
            };
            let run = StoredRun {
                len: offsets.end - offsets.start,
                stage: stage.into(),
                deliveries: deliveries.into(),
            };
            match runs.last_mut() {
                Some(last) if (last.stage, last.deliveries) == (run.stage, run.deliveries) => {
                    last.len += run.len
                }
                _ => runs.push(run),
            }
        }
        let settled = self.end() - self.start - self.unsettled();
        StoredWindow { start: self.start.0, leader_epoch: epoch.0, settled, runs }
    }

    /// What was held is available again. A broker's failure is not the record's, so it has a delivery left.
    pub fn restore(stored: &StoredWindow, rules: &DeliveryRules) -> Self {
        let mut window = Self::starting_at(Offset(stored.start));
        for run in &stored.runs {
            let deliveries = run.deliveries.try_into().unwrap_or(i16::MAX);
            let state = match run.stage() {
                Stage::Available => State::Available { deliveries: deliveries.min(rules.max_deliveries - 1) },
                Stage::Rejected => State::Doomed { deliveries, cause: Cause::Rejected },
                Stage::OutOfDeliveries => State::Doomed { deliveries, cause: Cause::OutOfDeliveries },
                Stage::Settled => State::Settled,
            };
            window.extend(window.end() + run.len, state);
        }
        window
    }
}
