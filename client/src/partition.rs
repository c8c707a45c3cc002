//! A partition by its topic's name, and the nesting that requests want.

use std::collections::BTreeMap;
use std::fmt;

use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;
use serde::Serialize;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

/// An outcome for each partition that was asked about.
pub type ByPartition<T> = BTreeMap<TopicPartition, Result<T>>;

impl TopicPartition {
    pub fn new(topic: impl Into<String>, partition: i32) -> Self {
        Self { topic: topic.into(), partition }
    }

    /// As [`Error::check`], about this partition.
    pub(crate) fn check(&self, code: i16, message: Option<&StrBytes>) -> Result<()> {
        Error::check(code, message, format_args!("partition {self}"))
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

/// Gathers partitions under their topics, which keep the order in which they first appear.
pub(crate) fn by_topic<T>(
    items: impl IntoIterator<Item = (TopicPartition, T)>,
) -> Vec<(TopicName, Vec<(i32, T)>)> {
    let (mut topics, mut places) = (Vec::new(), BTreeMap::new());
    for (TopicPartition { topic, partition }, item) in items {
        let place = *places.entry(topic).or_insert_with_key(|topic| {
            topics.push((wire(topic), Vec::new()));
            topics.len() - 1
        });
        topics[place].1.push((partition, item));
    }
    topics
}

/// As [`by_topic`], for a request that only names its partitions.
pub(crate) fn indexes_by_topic(
    partitions: impl IntoIterator<Item = TopicPartition>,
) -> impl Iterator<Item = (TopicName, Vec<i32>)> {
    let topics = by_topic(partitions.into_iter().map(|id| (id, ()))).into_iter();
    topics.map(|(name, partitions)| (name, partitions.into_iter().map(|(index, ())| index).collect()))
}

/// A name as one of the codec's string types.
pub(crate) fn wire<T: From<StrBytes>>(name: &str) -> T {
    StrBytes::from_string(name.to_owned()).into()
}
