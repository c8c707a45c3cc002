//! The active controller: it turns commands into records and responses, and never waits.
//!
//! It decides on a private image that includes its own uncommitted records, so each decision sees the ones
//! before it. The records of one step become one entry of the log.

mod acls;
mod assignment;
mod changes;
mod command;
mod create_partitions;
mod create_topics;
mod delete_topics;
mod elect_leaders;
mod heartbeats;
mod in_sync;
mod internal_topics;
mod leadership;
mod min_in_sync;
mod news;
mod placement;
mod producer_ids;
mod quotas;
mod reassignment;
mod recovery;
mod refusal;
mod registration;
mod sessions;
mod settings;
#[cfg(test)]
mod tests;
mod unregister_broker;
mod update_features;
mod users;

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use kafka_protocol::ResponseError;

pub(crate) use self::command::{Answered, Decide};
use self::news::News;
use self::recovery::LogEnds;
use self::refusal::Refusal;
use self::sessions::Sessions;
pub use self::users::{AlterUsers, AlteredUsers, UserOutcome};
use crate::image::{Delta, Image};
use crate::records::Record;
use crate::settings::{BrokerSettings, NodeSettings};

/// An entry is written, sent and applied whole. This one has room for about a million partitions.
const MAX_ENTRY_BYTES: usize = 16 << 20;

pub(crate) struct Controller {
    node: Arc<NodeSettings>,
    /// This node's settings as of `image`.
    settings: BrokerSettings,
    image: Image,
    sessions: Sessions,
    log_ends: LogEnds,
    took_over: Instant,
    next_leader_check: Instant,
    rng: Rng,
    entry: NextEntry,
}

/// The records of the step under way.
struct NextEntry {
    index: u64,
    records: Vec<Record>,
    bytes: usize,
    /// Each with the partitions that it is true of.
    news: Vec<(News, String)>,
}

impl NextEntry {
    fn after(image: &Image) -> Self {
        Self { index: image.index() + 1, records: Vec::new(), bytes: 0, news: Vec::new() }
    }
}

impl Controller {
    /// Takes over from `image`, which must hold every entry of the log.
    pub(crate) fn new(node: Arc<NodeSettings>, image: Image, seed: u64, now: Instant) -> Self {
        let settings = image.layers(&node).broker_settings();
        Self {
            sessions: Sessions::presumed(&image, now + settings.session_timeout),
            log_ends: LogEnds::default(),
            took_over: now,
            next_leader_check: now + settings.leader_check_interval,
            entry: NextEntry::after(&image),
            rng: Rng::with_seed(seed),
            node,
            settings,
            image,
        }
    }

    /// Returns the response, and the records for the log's next entry unless there are none.
    pub(crate) fn execute<C: Decide>(&mut self, command: &C, now: Instant) -> (C::Response, Vec<Record>) {
        // A dry run is a real one that is undone, so the two cannot answer differently.
        let before = command.is_dry_run().then(|| self.image.clone());
        let response = command.decide(self, now);
        if let Some(before) = before {
            self.image = before;
            self.entry = NextEntry::after(&self.image);
        }
        (response, self.finish_entry())
    }

    /// Counts an entry that the quorum has added to the log for its own ends.
    pub(crate) fn skip_entry(&mut self) {
        self.image.replay(self.entry.index, &[], &mut Delta::default()).expect("no record can fail to fit");
        self.finish_entry();
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let at_once = self.unrecorded_min_in_sync().map(|_| self.took_over);
        [at_once, self.sessions.next_deadline(), Some(self.next_leader_check)].into_iter().flatten().min()
    }

    /// Does what is due, such as fencing silent brokers, and returns the records as `execute` does.
    pub(crate) fn run_timers(&mut self, now: Instant) -> Vec<Record> {
        self.record_default_min_in_sync();
        for broker in self.sessions.expire(now, self.settings.heartbeat_interval) {
            self.fence_silent_broker(broker);
        }
        if self.next_leader_check <= now {
            self.next_leader_check = now + self.settings.leader_check_interval;
            self.warn_of_thin_internal_topics();
            if self.settings.auto_leader_rebalance {
                self.restore_preferred_leaders();
            }
        }
        self.finish_entry()
    }

    fn record(&mut self, record: Record) {
        self.image
            .replay(self.entry.index, std::slice::from_ref(&record), &mut Delta::default())
            .expect("the controller's records fit its image");
        self.entry.bytes += record.encoded_len();
        self.entry.records.push(record);
    }

    /// Records something whose size a client chose, if the entry has room for it.
    fn try_record(&mut self, record: Record) -> Result<(), Refusal> {
        self.check_room(record.encoded_len())?;
        self.record(record);
        Ok(())
    }

    fn check_room(&self, bytes: usize) -> Result<(), Refusal> {
        if self.entry.bytes.saturating_add(bytes) <= MAX_ENTRY_BYTES {
            return Ok(());
        }
        let limit = MAX_ENTRY_BYTES >> 20;
        let message = format!("One request may change at most {limit} MiB of metadata. Send smaller ones.");
        Err(Refusal::new(ResponseError::PolicyViolation, message))
    }

    fn finish_entry(&mut self) -> Vec<Record> {
        let NextEntry { records, news, .. } = mem::replace(&mut self.entry, NextEntry::after(&self.image));
        news.iter().for_each(|(news, partitions)| news.log(partitions));
        if records.iter().any(|record| matches!(record, Record::BrokerSettings(_))) {
            self.settings = self.image.layers(&self.node).broker_settings();
        }
        records
    }
}
