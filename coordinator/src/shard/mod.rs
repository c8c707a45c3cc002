//! The groups of one partition of `__consumer_offsets`: their loading, their records and their timers.

mod admin;
mod assigned;
mod classic;
mod cleanup;
mod limits;
mod membership;
mod migration;
mod offsets;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use ottla_protocol::ProducerId;

use self::limits::Refusals;
use self::membership::Membership;
use crate::assigned::AssignedGroup;
use crate::classic::ClassicGroup;
use crate::offsets::Offsets;
use crate::records::{AssignedRecord, Entry, Kind, Record, RecordError};
use crate::timers::Timers;
use crate::{StateRecord, Step, batching};

/// To load one, [`replay`](Self::replay) its partition and then [`finish_loading`](Self::finish_loading).
/// Any step may move [`next_deadline`](Self::next_deadline), to an earlier time too.
#[derive(Debug)]
pub struct GroupShard {
    groups: BTreeMap<Arc<str>, Group>,
    /// The groups in which each producer has pending offsets.
    groups_in_transaction: BTreeMap<ProducerId, BTreeSet<Box<str>>>,
    /// The earliest deadline of each group that has one.
    timers: Timers<Arc<str>>,
    /// None while there is no group.
    next_expiry: Option<Instant>,
    /// Set while offsets of deleted topics remain.
    next_orphan_removal: Option<Instant>,
    refusals: Refusals,
    random: Rng,
}

#[derive(Debug)]
struct Group {
    membership: Membership,
    offsets: Offsets,
}

impl GroupShard {
    /// Member ids are drawn from `seed`, so each load needs a new one.
    pub fn new(seed: u64) -> Self {
        Self {
            groups: BTreeMap::new(),
            groups_in_transaction: BTreeMap::new(),
            timers: Timers::default(),
            next_expiry: None,
            next_orphan_removal: None,
            refusals: Refusals::default(),
            random: Rng::with_seed(seed),
        }
    }

    pub fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        match Record::decode(key, value)? {
            Record::Offset(key, Some(offset)) => {
                self.create_or_change(key.group, |group| {
                    group.offsets.insert(key.topic, key.partition, offset)
                });
            }
            Record::Offset(key, None) => {
                if let Some(group) = self.groups.get_mut(key.group) {
                    group.offsets.remove(key.topic, key.partition);
                }
            }
            Record::Group(id, Some(stored)) => self.create_or_change(id, |group| {
                let mut classic = ClassicGroup::new(group.membership.id().clone());
                classic.restore(&stored);
                group.membership = Membership::Classic(Box::new(classic));
            }),
            Record::Assigned(record) => self.replay_assigned(record),
            Record::Group(id, None) => self.end_membership(id, None),
        }
        Ok(())
    }

    fn replay_assigned(&mut self, AssignedRecord { kind, group: id, entry }: AssignedRecord) {
        if entry == Entry::Group(None) {
            return self.end_membership(id, Some(kind));
        }
        match self.groups.get_mut(id).map(|group| &mut group.membership) {
            Some(Membership::Assigned(group)) if group.kind() == kind => group.replay(entry),
            _ if entry.is_tombstone() => {}
            _ => self.create_or_change(id, |group| {
                let mut assigned = AssignedGroup::new(group.membership.id().clone(), kind);
                assigned.replay(entry);
                group.membership = Membership::Assigned(Box::new(assigned));
            }),
        }
    }

    /// A group that changes its protocol keeps its offsets. One that is deleted has lost them before.
    fn end_membership(&mut self, id: &str, kind: Option<Kind>) {
        let Some(group) = self.groups.get_mut(id).filter(|group| group.membership.kind() == kind) else {
            return;
        };
        group.membership = Membership::none(group.membership.id().clone());
        if group.offsets == *Offsets::NONE {
            self.groups.remove(id);
        }
        self.timers.cancel(id);
    }

    fn create_or_change(&mut self, id: &str, change: impl FnOnce(&mut Group)) {
        if let Some(group) = self.groups.get_mut(id) {
            return change(group);
        }
        let id = Arc::<str>::from(id);
        let group = Group { membership: Membership::none(id.clone()), offsets: Offsets::default() };
        change(self.groups.entry(id).or_insert(group));
    }

    /// Starts the timers, and drops the offsets of topics that were deleted while nobody held this shard.
    pub fn finish_loading(&mut self, step: &mut Step) {
        for group in self.groups.values_mut() {
            group.membership.resume(step);
            schedule(&mut self.timers, &group.membership);
        }
        self.on_topics_deleted(step);
        self.schedule_expiry(step);
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        [self.timers.earliest(), self.next_expiry, self.next_orphan_removal].into_iter().flatten().min()
    }

    /// Does all that is due. It is harmless to call this early.
    pub fn on_deadline(&mut self, step: &mut Step) {
        while let Some(id) = self.timers.pop_due(step.now.instant) {
            self.with_membership(&id, |group| group.on_deadline(step));
        }
        if self.next_orphan_removal.is_some_and(|due| due <= step.now.instant) {
            self.on_topics_deleted(step);
        }
        if self.next_expiry.take_if(|due| *due <= step.now.instant).is_some() {
            self.expire(step);
            self.schedule_expiry(step);
        }
    }

    /// Lets a group act, if it exists, and follows its deadline afterwards.
    fn with_membership<T>(&mut self, id: &str, act: impl FnOnce(&mut Membership) -> T) -> Option<T> {
        let group = &mut self.groups.get_mut(id)?.membership;
        let result = act(group);
        schedule(&mut self.timers, group);
        Some(result)
    }

    fn schedule_expiry(&mut self, step: &Step) {
        let due =
            self.next_expiry.unwrap_or(step.now.instant + step.settings.offsets_retention_check_interval);
        self.next_expiry = (!self.groups.is_empty()).then_some(due);
    }

    /// Replays the very bytes that go to the log, so that a load cannot arrive at another state.
    fn write(&mut self, step: &mut Step, batch: Vec<StateRecord>) {
        for record in &batch {
            let (key, value) = (&record.key, record.value.as_deref());
            let replayed = match step.transaction {
                Some(producer) => self.replay_pending(producer.id, key, value),
                None => self.replay(key, value),
            };
            replayed.expect("a record that was just encoded decodes");
        }
        step.batches.push(batch);
        self.schedule_expiry(step);
    }

    fn write_tombstones(&mut self, step: &mut Step, tombstones: Vec<StateRecord>) {
        for batch in batching::split(tombstones, step.max_batch_bytes) {
            self.write(step, batch);
        }
    }
}

fn schedule(timers: &mut Timers<Arc<str>>, group: &Membership) {
    if let Some(deadline) = group.next_deadline() {
        timers.set(group.id(), deadline);
    } else {
        timers.cancel(group.id());
    }
}
