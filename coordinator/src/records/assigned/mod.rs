//! Kafka's records of consumer groups and share groups. The two kinds have the same parts under different
//! types, and a share group's lack some fields.

mod assignment;
mod member;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use ottla_protocol::Timestamp;

pub(crate) use self::assignment::{Held, MemberState, Partitions, Standing, by_topic};
pub(crate) use self::member::{ClassicDetails, MemberDetails};
use super::RecordError;
use super::fields::{Reader, Writer};
use crate::StateRecord;

const VERSION: i16 = 0;

const CONSUMER_GROUP: i16 = 3;
const CONSUMER_MEMBER: i16 = 5;
const CONSUMER_TARGET_EPOCH: i16 = 6;
const CONSUMER_TARGET: i16 = 7;
const CONSUMER_STANDING: i16 = 8;
const SHARE_MEMBER: i16 = 10;
const SHARE_GROUP: i16 = 11;
const SHARE_TARGET_EPOCH: i16 = 12;
const SHARE_TARGET: i16 = 13;
const SHARE_STANDING: i16 = 14;
const CONSUMER_PATTERN: i16 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Consumer,
    Share,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct AssignedRecord<'a> {
    pub kind: Kind,
    pub group: &'a str,
    pub entry: Entry<'a>,
}

/// One part of a group, under a member's id or a pattern if there are many. `None` deletes it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Entry<'a> {
    Group(Option<GroupEpoch>),
    TargetEpoch(Option<TargetEpoch>),
    Member(&'a str, Option<MemberDetails>),
    Target(&'a str, Option<Partitions>),
    Standing(&'a str, Option<Standing>),
    Pattern(&'a str, Option<Matched>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GroupEpoch {
    pub epoch: i32,
    /// Of the subscribed topics' ids and sizes, when they were last assigned.
    pub topics_hash: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TargetEpoch {
    pub epoch: i32,
    pub assigned_at: Timestamp,
}

/// The topics that a pattern stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Matched {
    pub topics: BTreeSet<String>,
    pub image_index: i64,
    pub matched_at: Timestamp,
}

impl<'a> AssignedRecord<'a> {
    pub(super) fn read(
        record_type: i16,
        mut key: Reader<'a>,
        mut value: Option<Reader<'a>>,
    ) -> Result<Self, RecordError> {
        let kind = match record_type {
            CONSUMER_GROUP | CONSUMER_MEMBER..=CONSUMER_STANDING | CONSUMER_PATTERN => Kind::Consumer,
            SHARE_MEMBER..=SHARE_STANDING => Kind::Share,
            unknown => return Err(RecordError::UnknownType(unknown)),
        };
        let group = key.string()?;
        value.as_mut().map(|value| value.version(VERSION)).transpose()?;
        let value = value.as_mut();
        let entry = match record_type {
            CONSUMER_GROUP | SHARE_GROUP => {
                Entry::Group(value.map(|it| GroupEpoch::read(kind, it)).transpose()?)
            }
            CONSUMER_TARGET_EPOCH | SHARE_TARGET_EPOCH => {
                Entry::TargetEpoch(value.map(TargetEpoch::read).transpose()?)
            }
            CONSUMER_MEMBER | SHARE_MEMBER => {
                Entry::Member(key.string()?, value.map(|it| MemberDetails::read(kind, it)).transpose()?)
            }
            CONSUMER_TARGET | SHARE_TARGET => {
                Entry::Target(key.string()?, value.map(assignment::read_target).transpose()?)
            }
            CONSUMER_STANDING | SHARE_STANDING => {
                Entry::Standing(key.string()?, value.map(|it| Standing::read(kind, it)).transpose()?)
            }
            _ => Entry::Pattern(key.string()?, value.map(Matched::read).transpose()?),
        };
        Ok(Self { kind, group, entry })
    }

    pub(crate) fn encode(&self) -> StateRecord {
        let (kind, out) = (self.kind, Writer::starting_with(VERSION));
        let (types, name, value) = match &self.entry {
            Entry::Group(it) => ([CONSUMER_GROUP, SHARE_GROUP], None, it.map(|it| it.write(kind, out))),
            Entry::TargetEpoch(it) => {
                ([CONSUMER_TARGET_EPOCH, SHARE_TARGET_EPOCH], None, it.map(|it| it.write(out)))
            }
            Entry::Member(id, it) => {
                ([CONSUMER_MEMBER, SHARE_MEMBER], Some(id), it.as_ref().map(|it| it.write(kind, out)))
            }
            Entry::Target(id, it) => (
                [CONSUMER_TARGET, SHARE_TARGET],
                Some(id),
                it.as_ref().map(|it| assignment::write_target(it, out)),
            ),
            Entry::Standing(id, it) => {
                ([CONSUMER_STANDING, SHARE_STANDING], Some(id), it.as_ref().map(|it| it.write(kind, out)))
            }
            Entry::Pattern(pattern, it) => {
                ([CONSUMER_PATTERN; 2], Some(pattern), it.as_ref().map(|it| it.write(out)))
            }
        };
        let key = Writer::starting_with(types[kind as usize]).string(self.group);
        let key = name.into_iter().fold(key, |key, name| key.string(name));
        StateRecord { key: key.finish(), value: value.map(Writer::finish) }
    }
}

impl Entry<'_> {
    pub(crate) fn is_tombstone(&self) -> bool {
        matches!(
            self,
            Self::Group(None)
                | Self::TargetEpoch(None)
                | Self::Member(_, None)
                | Self::Target(_, None)
                | Self::Standing(_, None)
                | Self::Pattern(_, None)
        )
    }
}

impl GroupEpoch {
    fn read(kind: Kind, value: &mut Reader) -> Result<Self, RecordError> {
        let epoch = value.i32()?;
        let topics_hash = match kind {
            Kind::Consumer => value.first_tag()?.map_or(Ok(0), |mut field| field.i64())?,
            Kind::Share => value.i64()?,
        };
        Ok(Self { epoch, topics_hash })
    }

    fn write(self, kind: Kind, out: Writer) -> Writer {
        match kind {
            Kind::Consumer => out.i32(self.epoch).first_tag(Writer::default().i64(self.topics_hash)),
            Kind::Share => out.i32(self.epoch).i64(self.topics_hash).no_tags(),
        }
    }
}

impl TargetEpoch {
    fn read(value: &mut Reader) -> Result<Self, RecordError> {
        let epoch = value.i32()?;
        let assigned_at = Timestamp(value.first_tag()?.map_or(Ok(0), |mut field| field.i64())?);
        Ok(Self { epoch, assigned_at })
    }

    fn write(self, out: Writer) -> Writer {
        out.i32(self.epoch).first_tag(Writer::default().i64(self.assigned_at.0))
    }
}

impl Matched {
    fn read(value: &mut Reader) -> Result<Self, RecordError> {
        Ok(Self { topics: value.names()?, image_index: value.i64()?, matched_at: Timestamp(value.i64()?) })
    }

    fn write(&self, out: Writer) -> Writer {
        out.names(&self.topics).i64(self.image_index).i64(self.matched_at.0).no_tags()
    }
}
