//! A fetcher's partitions: those in the leader's session, those to tell the leader of, and those that pause.
//!
//! Nothing here goes through all partitions, so a fetch costs by those that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic, ForgottenTopic};
use ottla_cluster::replica::Position;
use ottla_protocol::PartitionId;

use super::fields::with_cleaned;
use crate::partition::{Partition, Stance};

/// Most failures last only until the leader has applied the same metadata, so pauses begin short and double.
const FIRST_BACKOFF: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Roster {
    in_session: BTreeMap<PartitionId, Asked>,
    /// To be looked at before the next fetch.
    stale: BTreeSet<PartitionId>,
    /// The next fetch's changes to the session. The leader forgets first, and then adds.
    changes: FetchRequest,
    setbacks: BTreeMap<PartitionId, Setback>,
    resumptions: BTreeSet<(Instant, PartitionId)>,
}

/// A partition as the leader's session has it.
#[derive(Clone)]
pub(super) struct Asked {
    pub partition: Arc<Partition>,
    pub position: Position,
    pub is_throttled: bool,
}

#[derive(Default)]
struct Setback {
    backoff: Backoff,
    until: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    /// The next pause, and whether it is the first at the limit, by when a failure is worth a line in the log.
    pub(super) fn next(&mut self, limit: Duration) -> (Duration, bool) {
        let was_below = self.0 < limit;
        self.0 = (2 * self.0).max(FIRST_BACKOFF).min(limit);
        (self.0, was_below && self.0 == limit)
    }
}

impl Roster {
    pub(super) fn is_idle(&self) -> bool {
        self.in_session.is_empty()
    }

    pub(super) fn asked(&self, id: PartitionId) -> Option<&Asked> {
        self.in_session.get(&id)
    }

    pub(super) fn mark_stale(&mut self, id: PartitionId) {
        self.stale.insert(id);
    }

    /// The partitions to look at, with those whose pause has ended.
    pub(super) fn take_stale(&mut self, now: Instant) -> BTreeSet<PartitionId> {
        while let Some(&(_, id)) = self.resumptions.first().filter(|(until, _)| *until <= now) {
            self.resumptions.pop_first();
            self.stale.insert(id);
        }
        std::mem::take(&mut self.stale)
    }

    pub(super) fn next_resumption(&self) -> Option<Instant> {
        self.resumptions.first().map(|(until, _)| *until)
    }

    pub(super) fn ask(&mut self, partition: Arc<Partition>, stance: &Stance, max_bytes: i32) {
        let (id, position) = (partition.name.id, stance.position);
        let wanted = FetchPartition::default()
            .with_partition(id.index)
            .with_current_leader_epoch(position.leader_epoch.0)
            .with_fetch_offset(position.offset.0)
            .with_last_fetched_epoch(position.last_epoch.0)
            .with_log_start_offset(stance.saved_start.0)
            .with_partition_max_bytes(max_bytes);
        let wanted = with_cleaned(wanted, stance.cleaned);
        let topics = &mut self.changes.topics;
        match topics.last_mut().filter(|topic| topic.topic_id == id.topic.0) {
            Some(topic) => topic.partitions.push(wanted),
            None => {
                topics.push(FetchTopic::default().with_topic_id(id.topic.0).with_partitions(vec![wanted]))
            }
        }
        self.in_session.insert(id, Asked { partition, position, is_throttled: stance.is_throttled });
    }

    pub(super) fn take_changes(&mut self) -> FetchRequest {
        std::mem::take(&mut self.changes)
    }

    /// Takes a partition out of the session.
    pub(super) fn forget(&mut self, id: PartitionId) {
        if self.in_session.remove(&id).is_some() {
            let topic = ForgottenTopic::default().with_topic_id(id.topic.0).with_partitions(vec![id.index]);
            self.changes.forgotten_topics_data.push(topic);
        }
    }

    pub(super) fn pause(&mut self, id: PartitionId, until: Instant) {
        self.forget(id);
        if let Some(earlier) = self.setbacks.entry(id).or_default().until.replace(until) {
            self.resumptions.remove(&(earlier, id));
        }
        self.resumptions.insert((until, id));
    }

    /// Pauses a partition that failed, and tells whether it has now failed for long.
    pub(super) fn back_off(&mut self, id: PartitionId, limit: Duration, now: Instant) -> bool {
        let (pause, is_lasting) = self.setbacks.entry(id).or_default().backoff.next(limit);
        self.pause(id, now + pause);
        is_lasting
    }

    pub(super) fn clear_setback(&mut self, id: PartitionId) {
        if let Some(until) = self.setbacks.remove(&id).and_then(|setback| setback.until) {
            self.resumptions.remove(&(until, id));
        }
    }

    /// The session has gone with its connection.
    pub(super) fn lose_session(&mut self) {
        self.stale.extend(std::mem::take(&mut self.in_session).into_keys());
        self.changes = FetchRequest::default();
    }
}
