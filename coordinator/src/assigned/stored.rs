//! The way into the log and back.
//!
//! The state is the last value of each key. Compaction removes earlier ones, so a load may meet a member's
//! records in any order.

use std::collections::btree_map;
use std::mem;

use super::{AssignedGroup, Member};
use crate::batching::{self, TooLarge};
use crate::records::{AssignedRecord, Entry, MemberDetails, Record, Standing};
use crate::{StateRecord, Step};

impl AssignedGroup {
    /// The group's own tombstone is for the shard to act on.
    pub(crate) fn replay(&mut self, entry: Entry) {
        match entry {
            Entry::Group(current) => self.current = current.unwrap_or(self.current),
            Entry::TargetEpoch(target) => self.target = target.unwrap_or(self.target),
            Entry::Member(id, Some(details)) => self.set_details(id, details),
            Entry::Member(id, None) => self.forget(id),
            Entry::Target(id, None) | Entry::Standing(id, None) if !self.members.contains_key(id) => {}
            Entry::Target(id, target) => self.member_mut(id).target = target.unwrap_or_default(),
            Entry::Standing(id, standing) => self.set_standing(id, standing.unwrap_or_default()),
            Entry::Pattern(pattern, matched) => {
                self.subscribed.take();
                match matched {
                    Some(matched) => {
                        self.patterns.entry(pattern.to_owned()).or_default().topics = matched.topics
                    }
                    None => drop(self.patterns.remove(pattern)),
                }
            }
        }
    }

    fn member_mut(&mut self, id: &str) -> &mut Member {
        self.members.entry(id.into()).or_default()
    }

    fn set_details(&mut self, id: &str, details: MemberDetails) {
        self.subscribed.take();
        let instance_id = details.instance_id.clone();
        let member = self.member_mut(id);
        member.sight.doubt();
        let earlier = mem::replace(&mut member.details, details).instance_id;
        if let Some(earlier) =
            earlier.filter(|it| self.by_instance.get(it).is_some_and(|holder| &**holder == id))
        {
            self.by_instance.remove(&earlier);
        }
        self.by_instance.extend(instance_id.map(|instance_id| (instance_id, id.into())));
    }

    fn set_standing(&mut self, id: &str, standing: Standing) {
        for partition in standing.assigned.keys().chain(standing.revoking.keys()) {
            *self.holders.entry(*partition).or_default() += 1;
        }
        let earlier = mem::replace(&mut self.member_mut(id).standing, standing);
        for partition in earlier.assigned.into_keys().chain(earlier.revoking.into_keys()) {
            match self.holders.entry(partition) {
                btree_map::Entry::Occupied(mut holders) if *holders.get() > 1 => *holders.get_mut() -= 1,
                btree_map::Entry::Occupied(last) => drop(last.remove()),
                btree_map::Entry::Vacant(_) => {}
            }
        }
    }

    fn forget(&mut self, id: &str) {
        self.set_details(id, MemberDetails::default());
        self.set_standing(id, Standing::default());
        self.members.remove(id);
        self.sessions.cancel(id);
        self.ultimatums.cancel(id);
    }

    pub(super) fn record(&self, entry: Entry) -> StateRecord {
        AssignedRecord { kind: self.kind, group: &self.id, entry }.encode()
    }

    /// All of the entries, or none.
    pub(super) fn write<'a>(
        &mut self,
        step: &mut Step,
        entries: impl IntoIterator<Item = Entry<'a>>,
    ) -> Result<(), TooLarge> {
        let batch = batching::together(entries.into_iter().map(|it| self.record(it)), step.max_batch_bytes)?;
        self.append(step, batch);
        Ok(())
    }

    /// For records of which a crash may keep any prefix.
    pub(super) fn write_in_order(&mut self, step: &mut Step, records: Vec<StateRecord>) {
        for batch in batching::split(records, step.max_batch_bytes) {
            self.append(step, batch);
        }
    }

    /// Replays the very bytes that go to the log, so that a load cannot arrive at another state.
    fn append(&mut self, step: &mut Step, batch: Vec<StateRecord>) {
        for record in &batch {
            let Ok(Record::Assigned(record)) = Record::decode(&record.key, record.value.as_deref()) else {
                unreachable!("a record that was just encoded decodes")
            };
            self.replay(record.entry);
        }
        step.batches.push(batch);
    }

    /// The group goes last, so that a crash between two batches leaves something to delete again.
    pub(crate) fn tombstones(&self) -> impl Iterator<Item = StateRecord> {
        let members = self.members.keys().flat_map(|id| member_tombstones(id));
        let patterns = self.patterns.keys().map(|pattern| Entry::Pattern(pattern, None));
        members
            .chain(patterns)
            .chain([Entry::TargetEpoch(None), Entry::Group(None)])
            .map(|it| self.record(it))
    }
}

/// The member goes last, so that a crash between two batches leaves one whose session will end.
pub(super) fn member_tombstones(id: &str) -> [Entry<'_>; 3] {
    [Entry::Standing(id, None), Entry::Target(id, None), Entry::Member(id, None)]
}
