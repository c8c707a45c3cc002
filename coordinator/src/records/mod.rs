//! The records of `__consumer_offsets`, in Kafka's formats so that its tools and lag monitors read them.
//!
//! A key starts with the record's type, and a value with its version. Only what Ottla writes is read back.

mod assigned;
pub(crate) mod fields;
mod flexible;
mod group;
mod offset;
#[cfg(test)]
mod tests;

pub(crate) use self::assigned::{
    AssignedRecord, ClassicDetails, Entry, GroupEpoch, Held, Kind, Matched, MemberDetails, MemberState,
    Partitions, Standing, TargetEpoch, by_topic,
};
use self::fields::{Reader, Writer};
pub(crate) use self::group::{StoredGroup, StoredMember};
pub(crate) use self::offset::{OffsetKey, StoredOffset};
use crate::StateRecord;

const OFFSET_COMMIT: i16 = 1;
const GROUP_METADATA: i16 = 2;

/// A record that cannot be replayed. Skipping it could lose offsets, so its partition is not loaded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("a record has the unknown type {0}; run the release of Ottla that wrote it, or a later one")]
    UnknownType(i16),
    #[error("a record has the unknown version {0}; run the release of Ottla that wrote it, or a later one")]
    UnknownVersion(i16),
    #[error("a record is damaged: {0}; restore the partition from a replica or a backup")]
    Damaged(&'static str),
}

/// Without a value, a record deletes what its key names.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Record<'a> {
    Offset(OffsetKey<'a>, Option<StoredOffset<'a>>),
    Group(&'a str, Option<StoredGroup<'a>>),
    Assigned(AssignedRecord<'a>),
}

impl<'a> Record<'a> {
    pub(crate) fn decode(key: &'a [u8], value: Option<&'a [u8]>) -> Result<Self, RecordError> {
        let mut key = Reader::new(key);
        let value = value.map(Reader::new);
        match key.i16()? {
            OFFSET_COMMIT => {
                Ok(Self::Offset(OffsetKey::read(key)?, value.map(StoredOffset::read).transpose()?))
            }
            GROUP_METADATA => Ok(Self::Group(key.string()?, value.map(StoredGroup::read).transpose()?)),
            other => AssignedRecord::read(other, key, value).map(Self::Assigned),
        }
    }

    pub(crate) fn encode(&self) -> StateRecord {
        match self {
            Self::Offset(key, offset) => StateRecord {
                key: key.write(Writer::starting_with(OFFSET_COMMIT)).finish(),
                value: offset.as_ref().map(StoredOffset::to_bytes),
            },
            Self::Group(id, group) => StateRecord {
                key: Writer::starting_with(GROUP_METADATA).string(id).finish(),
                value: group.as_ref().map(StoredGroup::to_bytes),
            },
            Self::Assigned(record) => record.encode(),
        }
    }
}
