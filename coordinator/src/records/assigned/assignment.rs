//! The values of `TargetAssignmentMember` and `CurrentMemberAssignment`: the partitions that a member is to
//! have, and those that it has.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use ottla_protocol::{PartitionId, TopicId};
use uuid::Uuid;

use super::Kind;
use crate::records::RecordError;
use crate::records::fields::{Reader, Writer};

pub(crate) type Partitions = BTreeSet<PartitionId>;

/// Partitions, each with the member's epoch when it got them. A share group keeps no such epochs.
pub(crate) type Held = BTreeMap<PartitionId, i32>;

/// How far a member has come towards its target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    pub epoch: i32,
    /// What the member still has, if the answer that told it of `epoch` was lost.
    pub previous_epoch: i32,
    pub state: MemberState,
    pub assigned: Held,
    /// Taken out of its assignment, but its own until it confirms.
    pub revoking: Held,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MemberState {
    #[default]
    Stable = 0,
    Revoking = 1,
    /// Others have yet to give up some of its target.
    Waiting = 2,
}

impl Standing {
    pub(super) fn read(kind: Kind, value: &mut Reader) -> Result<Self, RecordError> {
        Ok(Self {
            epoch: value.i32()?,
            previous_epoch: value.i32()?,
            state: match value.array()? {
                [0] => MemberState::Stable,
                [1] => MemberState::Revoking,
                [2] => MemberState::Waiting,
                _ => return Err(RecordError::Damaged("a member is in an unknown state")),
            },
            assigned: read_held(value)?,
            revoking: if kind == Kind::Consumer { read_held(value)? } else { Held::new() },
        })
    }

    pub(super) fn write(&self, kind: Kind, out: Writer) -> Writer {
        let out = out.i32(self.epoch).i32(self.previous_epoch).varint(self.state as usize);
        match kind {
            Kind::Consumer => write_held(&self.revoking, write_held(&self.assigned, out)).no_tags(),
            Kind::Share => write_partitions(self.assigned.keys(), out).no_tags(),
        }
    }
}

/// Each topic's indexes, from partitions that come in their order.
pub(crate) fn by_topic<'a>(
    partitions: impl IntoIterator<Item = &'a PartitionId>,
) -> Vec<(TopicId, Vec<i32>)> {
    let mut topics: Vec<(TopicId, Vec<i32>)> = Vec::new();
    for partition in partitions {
        match topics.last_mut() {
            Some((topic, indexes)) if *topic == partition.topic => indexes.push(partition.index),
            _ => topics.push((partition.topic, vec![partition.index])),
        }
    }
    topics
}

pub(super) fn read_target(value: &mut Reader) -> Result<Partitions, RecordError> {
    Ok(read_held(value)?.into_keys().collect())
}

pub(super) fn write_target(target: &Partitions, out: Writer) -> Writer {
    write_partitions(target, out).no_tags()
}

fn read_held(value: &mut Reader) -> Result<Held, RecordError> {
    let topics: Vec<_> = value.list(|entry| {
        let topic = TopicId(Uuid::from_bytes(entry.array()?));
        let indexes: Vec<_> = entry.list(Reader::i32)?;
        let epochs = entry.first_tag()?.map_or(Ok(Vec::new()), |mut field| field.list(Reader::i32))?;
        let partitions = indexes.into_iter().map(move |index| PartitionId { topic, index });
        Ok(partitions.zip(epochs.into_iter().chain(iter::repeat(0))))
    })?;
    Ok(topics.into_iter().flatten().collect())
}

fn write_partitions<'a>(partitions: impl IntoIterator<Item = &'a PartitionId>, out: Writer) -> Writer {
    out.list(by_topic(partitions), |out, (topic, indexes)| write_topic(topic, indexes, out).no_tags())
}

fn write_held(held: &Held, out: Writer) -> Writer {
    let mut epochs = held.values().copied();
    out.list(by_topic(held.keys()), |out, (topic, indexes)| {
        let epochs = Writer::default().list(epochs.by_ref().take(indexes.len()), Writer::i32);
        write_topic(topic, indexes, out).first_tag(epochs)
    })
}

fn write_topic(topic: TopicId, indexes: Vec<i32>, out: Writer) -> Writer {
    out.raw(topic.0.as_bytes()).list(indexes, Writer::i32)
}
