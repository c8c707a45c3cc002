//! The windows of the share groups in one partition of `__share_group_state`.
//!
//! All of a group's windows are in one shard. Each record holds a whole window, so compaction keeps all that counts.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::{Offset, PartitionId};
use prost::Message;

use super::{Action, Entry, StoredWindow};
use crate::batching::{self, REMOVAL_PAUSE, Tombstones};
use crate::progress::{self, Progress};
use crate::{RecordError, StateRecord, Step};

pub type QueueStep<'a> = Step<'a, (), Infallible>;

#[derive(Debug, Default)]
pub struct QueueShard {
    groups: BTreeMap<String, BTreeMap<PartitionId, Entry>>,
    /// Set while windows of deleted topics remain.
    next_orphan_removal: Option<Instant>,
}

#[derive(Message)]
struct Key {
    #[prost(string, tag = "1")]
    group: String,
    /// Only its partition is set.
    #[prost(message, required, tag = "2")]
    entry: Entry,
}

impl QueueShard {
    pub fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        let damaged = |_| RecordError::Damaged("it is no share group's state");
        let Key { group, entry } = Key::decode(key).map_err(damaged)?;
        if let Some(value) = value {
            let stored = Entry::decode(value).map_err(damaged)?;
            if let Some(stage) = stored.window.as_ref().and_then(StoredWindow::unknown_stage) {
                return Err(RecordError::UnknownType(stage as i16));
            }
            self.groups.entry(group).or_default().insert(entry.id(), stored);
        } else if let Some(windows) = self.groups.get_mut(&group) {
            windows.remove(&entry.id());
            if windows.is_empty() {
                self.groups.remove(&group);
            }
        }
        Ok(())
    }

    /// Returns the entries that the action found, or for which it was allowed.
    pub fn act(
        &mut self,
        step: &mut QueueStep,
        group: &str,
        action: Action,
        entries: Vec<Entry>,
    ) -> Result<Vec<Entry>, ResponseError> {
        match action {
            Action::Describe => Ok(self.entries_of(group).map(outline).collect()),
            Action::Open => Ok(self.update(step, group, entries, open, Entry::clone)),
            Action::Save => Ok(self.update(step, group, entries, save, outline)),
            Action::Reset => Ok(self.update(step, group, entries, reset, outline)),
            Action::DeleteTopics => {
                let topics: BTreeSet<_> = entries.iter().map(|entry| entry.id().topic).collect();
                self.delete(step, group, |id| topics.contains(&id.topic))
            }
            Action::DeleteGroup => self.delete(step, group, |_| true),
        }
    }

    /// Drops the windows of every topic that the step's image no longer has, in later steps if they are many.
    pub fn on_topics_deleted(&mut self, step: &mut QueueStep) {
        let all = self.groups.iter().flat_map(|(group, windows)| windows.keys().map(move |id| (group, *id)));
        let orphans = all.filter(|(_, id)| step.image.partition(*id).is_none());
        let Tombstones { records, are_all } = orphans.map(|(group, id)| record(group, id, None)).collect();
        self.next_orphan_removal = (!are_all).then(|| step.now.instant + REMOVAL_PAUSE);
        self.write(step, records);
    }

    /// That of the group which follows one by name, or of the first.
    pub fn progress_after(&self, name: Option<&str>) -> Option<Progress> {
        let (name, entries) = self.groups.range::<str, _>(progress::after(name)).next()?;
        let windows = entries.iter().filter_map(|(&id, entry)| Some((id, entry.window.as_ref()?)));
        let offsets = windows.map(|(id, window)| (id, Offset(window.start), window.settled)).collect();
        Some(Progress { name: name.as_str().into(), is_share: true, members: None, offsets })
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.next_orphan_removal
    }

    pub fn on_deadline(&mut self, step: &mut QueueStep) {
        if self.next_orphan_removal.is_some_and(|due| due <= step.now.instant) {
            self.on_topics_deleted(step);
        }
    }

    fn entries_of(&self, group: &str) -> impl Iterator<Item = &Entry> {
        self.groups.get(group).into_iter().flat_map(BTreeMap::values)
    }

    fn update(
        &mut self,
        step: &mut QueueStep,
        group: &str,
        entries: Vec<Entry>,
        decide: fn(Option<&Entry>, Entry) -> Option<Entry>,
        tell: fn(&Entry) -> Entry,
    ) -> Vec<Entry> {
        let (mut told, mut records) = (Vec::new(), Vec::new());
        for asked in entries.into_iter().filter(|asked| step.image.partition(asked.id()).is_some()) {
            let stored = self.groups.get(group).and_then(|windows| windows.get(&asked.id()));
            let Some(entry) = decide(stored, asked) else { continue };
            if stored != Some(&entry) {
                records.push(record(group, entry.id(), Some(&entry)));
            }
            told.push(tell(&entry));
        }
        self.write(step, records);
        told
    }

    /// If they are too many for one step, the caller is told to ask again for the rest.
    fn delete(
        &mut self,
        step: &mut QueueStep,
        group: &str,
        is_meant: impl Fn(PartitionId) -> bool,
    ) -> Result<Vec<Entry>, ResponseError> {
        let ids: Vec<_> = self.entries_of(group).map(Entry::id).filter(|&id| is_meant(id)).collect();
        let Tombstones { records, are_all } = ids.iter().map(|&id| record(group, id, None)).collect();
        self.write(step, records);
        are_all
            .then(|| ids.into_iter().map(Entry::of).collect())
            .ok_or(ResponseError::CoordinatorLoadInProgress)
    }

    /// Windows do not depend on each other, so a crash may keep any of the batches.
    fn write(&mut self, step: &mut QueueStep, records: Vec<StateRecord>) {
        for record in &records {
            self.replay(&record.key, record.value.as_deref())
                .expect("a record that was just encoded decodes");
        }
        step.batches.extend(batching::split(records, step.max_batch_bytes));
    }
}

fn open(stored: Option<&Entry>, asked: Entry) -> Option<Entry> {
    let is_deposed = stored.is_some_and(|stored| stored.leader_epoch > asked.leader_epoch);
    (!is_deposed).then(|| Entry { window: stored.and_then(|stored| stored.window.clone()), ..asked })
}

fn save(stored: Option<&Entry>, asked: Entry) -> Option<Entry> {
    let stored = stored.filter(|stored| stored.lease == asked.lease)?;
    Some(if asked.revision > stored.revision { asked } else { stored.clone() })
}

fn reset(stored: Option<&Entry>, asked: Entry) -> Option<Entry> {
    Some(Entry { lease: 0, leader_epoch: stored.map_or(0, |stored| stored.leader_epoch), ..asked })
}

/// All but the runs.
fn outline(entry: &Entry) -> Entry {
    let window = entry.window.as_ref().map(|window| StoredWindow { runs: Vec::new(), ..*window });
    Entry { window, leader_epoch: entry.leader_epoch, ..Entry::of(entry.id()) }
}

fn record(group: &str, id: PartitionId, entry: Option<&Entry>) -> StateRecord {
    let key = Key { group: group.to_owned(), entry: Entry::of(id) };
    StateRecord { key: key.encode_to_vec(), value: entry.map(Entry::encode_to_vec) }
}
