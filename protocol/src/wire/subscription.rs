//! The payloads of the classic group protocol that the broker looks into: a consumer's subscription and its
//! assignment.

use bytes::{BufMut, Bytes, BytesMut};

use super::read;

/// An empty name takes 2 bytes in the payload and 24 in memory, so the count needs a bound of its own.
/// This is more topics than a cluster holds.
const MAX_TOPICS: usize = 1 << 20;

/// Each version of either payload starts as the one before does, so later ones need not be known.
const LAST_VERSION: i16 = 3;

/// Topics' names, each with indexes of its partitions.
pub type NamedPartitions = Vec<(String, Vec<i32>)>;

/// A consumer's JoinGroup metadata.
#[derive(Debug, PartialEq, Eq)]
pub struct ConsumerSubscription {
    pub version: i16,
    pub topics: Vec<String>,
    pub owned: NamedPartitions,
    pub rack: Option<String>,
}

impl ConsumerSubscription {
    pub fn read(mut metadata: &[u8]) -> Option<Self> {
        let rest = &mut metadata;
        let (version, topics) = (version(rest)?, topics(rest)?);
        user_data(rest)?;
        let owned = if version >= 1 { partitions(rest)? } else { Vec::new() };
        if version >= 2 {
            let _generation = read::fixed::<4>(rest).ok()?;
        }
        let rack = if version >= 3 { name(rest).filter(|rack| !rack.is_empty()) } else { None };
        Some(Self { version, topics, owned, rack })
    }
}

/// The topics in a consumer's JoinGroup metadata, or `None` if that does not start as a subscription does.
pub fn subscribed_topics(mut metadata: &[u8]) -> Option<Vec<String>> {
    let rest = &mut metadata;
    version(rest)?;
    topics(rest).filter(|_| user_data(rest).is_some())
}

/// Its partitions and its assignor's own data, or `None` if it does not parse.
pub fn read_assignment(mut assignment: &[u8]) -> Option<(NamedPartitions, &[u8])> {
    let rest = &mut assignment;
    version(rest)?;
    Some((partitions(rest)?, user_data(rest)?))
}

/// For a consumer whose subscription has `version`. The names must be those of topics, which are short.
pub fn write_assignment(version: i16, assigned: &NamedPartitions) -> Bytes {
    let mut out = BytesMut::new();
    out.put_i16(version.min(LAST_VERSION));
    out.put_i32(assigned.len() as i32);
    for (topic, indexes) in assigned {
        out.put_i16(topic.len() as i16);
        out.put_slice(topic.as_bytes());
        out.put_i32(indexes.len() as i32);
        indexes.iter().for_each(|&index| out.put_i32(index));
    }
    // No user data.
    out.put_i32(-1);
    out.freeze()
}

fn version(rest: &mut &[u8]) -> Option<i16> {
    Some(i16::from_be_bytes(read::fixed(rest).ok()?)).filter(|&version| version >= 0)
}

fn name(rest: &mut &[u8]) -> Option<String> {
    Some(str::from_utf8(read::string(rest).ok()??).ok()?.to_owned())
}

fn topics(rest: &mut &[u8]) -> Option<Vec<String>> {
    let count = read::length(rest).ok()?.filter(|&count| count <= MAX_TOPICS)?;
    (0..count).map(|_| name(rest)).collect()
}

fn partitions(rest: &mut &[u8]) -> Option<NamedPartitions> {
    let count = Some(read::length(rest).ok()?.unwrap_or(0)).filter(|&count| count <= MAX_TOPICS)?;
    let topics = (0..count).map(|_| {
        let (topic, count) = (name(rest)?, read::length(rest).ok()?.unwrap_or(0));
        let indexes = (0..count).map(|_| read::fixed(rest).ok().map(i32::from_be_bytes));
        Some((topic, indexes.collect::<Option<_>>()?))
    });
    topics.collect()
}

fn user_data<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = read::length(rest).ok()?.unwrap_or(0);
    read::take(rest, len).ok()
}
