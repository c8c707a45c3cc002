//! Kafka's `OffsetCommitKey` and `OffsetCommitValue`.

use ottla_protocol::{LeaderEpoch, Offset, Timestamp, TopicId};
use uuid::Uuid;

use super::RecordError;
use super::fields::{Reader, Writer};

const VERSION: i16 = 4;
const TOPIC_ID_TAG: usize = 0;
/// Ottla's own, far from Kafka's, whose readers skip it. Kafka stores an expiry time by falling back to
/// version 1, but that has no topic id, and a recreated topic could then inherit the offset.
const EXPIRY_TAG: usize = 10_000;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct OffsetKey<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub partition: i32,
}

impl<'a> OffsetKey<'a> {
    pub(super) fn read(mut key: Reader<'a>) -> Result<Self, RecordError> {
        Ok(Self { group: key.string()?, topic: key.string()?, partition: key.i32()? })
    }

    pub(super) fn write(&self, key: Writer) -> Writer {
        key.string(self.group).string(self.topic).i32(self.partition)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct StoredOffset<'a> {
    pub topic_id: TopicId,
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub metadata: &'a str,
    pub committed_at: Timestamp,
    /// OffsetCommit v2 to v4 let the client choose.
    pub expires_at: Option<Timestamp>,
}

impl<'a> StoredOffset<'a> {
    pub(super) fn read(mut value: Reader<'a>) -> Result<Self, RecordError> {
        value.version(VERSION)?;
        let offset = Offset(value.i64()?);
        let leader_epoch = LeaderEpoch(value.i32()?);
        let metadata = value.compact_string()?;
        let committed_at = Timestamp(value.i64()?);
        let (mut topic_id, mut expires_at) = (None, None);
        for _ in 0..value.varint()? {
            match value.tagged_field()? {
                (TOPIC_ID_TAG, mut field) => topic_id = Some(TopicId(Uuid::from_bytes(field.array()?))),
                (EXPIRY_TAG, mut field) => expires_at = Some(Timestamp(field.i64()?)),
                _ => {}
            }
        }
        let topic_id = topic_id.ok_or(RecordError::Damaged("an offset has no topic id"))?;
        Ok(Self { topic_id, offset, leader_epoch, metadata, committed_at, expires_at })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let value = Writer::starting_with(VERSION)
            .i64(self.offset.0)
            .i32(self.leader_epoch.0)
            .compact_string(self.metadata)
            .i64(self.committed_at.0)
            .varint(1 + usize::from(self.expires_at.is_some()))
            .tagged_field(TOPIC_ID_TAG, self.topic_id.0.as_bytes());
        match self.expires_at {
            Some(expiry) => value.tagged_field(EXPIRY_TAG, &expiry.0.to_be_bytes()).finish(),
            None => value.finish(),
        }
    }
}
