//! The image and the membership that the committed entries add up to.

use std::mem;
use std::sync::Arc;

use super::log::{Contents, Entry, Snapshot};
use super::membership::Membership;
use super::{EntryError, Update, announce};
use crate::image::{Delta, Image};
use crate::records;

#[derive(Default)]
pub(super) struct Applied {
    image: Image,
    /// The term of the last entry applied.
    term: u64,
    membership: Membership,
    /// What has changed since the last update, if anything has been applied.
    unpublished: Option<Delta>,
    /// The entries up to this one are from before the node started, and no news to an operator.
    last_old_index: u64,
}

impl Applied {
    /// The state as of the log's snapshot.
    pub(super) fn restore(log: &Contents) -> Result<Self, EntryError> {
        let mut applied = Self { last_old_index: log.last_index(), ..Self::default() };
        applied.replace(&log.snapshot)?;
        Ok(applied)
    }

    pub(super) fn image(&self) -> &Image {
        &self.image
    }

    pub(super) fn term(&self) -> u64 {
        self.term
    }

    pub(super) fn membership(&self) -> &Membership {
        &self.membership
    }

    /// Returns the earlier membership, if the entry replaces it.
    pub(super) fn apply(&mut self, entry: Entry) -> Result<Option<Membership>, EntryError> {
        let records = records::decode(entry.records)?;
        if entry.index > self.last_old_index {
            records.iter().for_each(|record| announce::record(record, &self.image));
            entry.membership.iter().for_each(announce::membership);
        }
        self.image.replay(entry.index, &records, self.unpublished.get_or_insert_default())?;
        self.term = entry.term;
        Ok(entry.membership.map(|membership| mem::replace(&mut self.membership, membership)))
    }

    /// Skips ahead to a snapshot. Every topic in it counts as changed.
    pub(super) fn replace(&mut self, snapshot: &Snapshot) -> Result<(), EntryError> {
        let (mut image, mut delta) = (Image::default(), Delta::default());
        image.replay(snapshot.index, &records::decode(snapshot.records.clone())?, &mut delta)?;
        let earlier = self.image.topics().map(|topic| topic.id);
        delta.deleted_topics.extend(earlier.filter(|&id| image.topic_by_id(id).is_none()));
        delta.broker_settings_changed = true;
        self.unpublished.get_or_insert_default().merge(delta);
        (self.image, self.term, self.membership) = (image, snapshot.term, snapshot.membership.clone());
        Ok(())
    }

    pub(super) fn take_update(&mut self) -> Option<Update> {
        self.unpublished.take().map(|delta| Update { image: Arc::new(self.image.clone()), delta })
    }

    pub(super) fn to_snapshot(&self) -> Snapshot {
        Snapshot {
            index: self.image.index(),
            term: self.term,
            membership: self.membership.clone(),
            records: records::encode(self.image.to_records()).into(),
        }
    }
}
