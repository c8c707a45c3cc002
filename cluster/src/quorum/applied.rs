//! The image that the committed entries add up to.

use std::sync::Arc;

use super::log::{Contents, Entry, Member, Snapshot};
use super::{EntryError, Update, announce};
use crate::image::{Delta, Image};
use crate::records;

pub(super) struct Applied {
    image: Image,
    /// The term of the last entry applied.
    term: u64,
    voters: Vec<Member>,
    /// What has changed since the last update, if anything has been applied.
    unpublished: Option<Delta>,
    /// The entries up to this one are from before the node started, and no news to an operator.
    last_old_index: u64,
}

impl Applied {
    /// The state as of the log's snapshot.
    pub(super) fn restore(log: &Contents) -> Result<Self, EntryError> {
        let Snapshot { index, term, voters, records } = log.snapshot.clone();
        let last_old_index = log.last_index();
        let mut applied = Self { image: Image::default(), term, voters, unpublished: None, last_old_index };
        applied.apply(Entry { index, term, records })?;
        Ok(applied)
    }

    pub(super) fn image(&self) -> &Image {
        &self.image
    }

    pub(super) fn term(&self) -> u64 {
        self.term
    }

    pub(super) fn apply(&mut self, entry: Entry) -> Result<(), EntryError> {
        let records = records::decode(entry.records)?;
        if entry.index > self.last_old_index {
            records.iter().for_each(|record| announce::record(record, &self.image));
        }
        self.term = entry.term;
        Ok(self.image.replay(entry.index, &records, self.unpublished.get_or_insert_default())?)
    }

    pub(super) fn take_update(&mut self) -> Option<Update> {
        self.unpublished.take().map(|delta| Update { image: Arc::new(self.image.clone()), delta })
    }

    pub(super) fn to_snapshot(&self) -> Snapshot {
        Snapshot {
            index: self.image.index(),
            term: self.term,
            voters: self.voters.clone(),
            records: records::encode(self.image.to_records()).into(),
        }
    }
}
