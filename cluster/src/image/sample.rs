//! Images for the tests of code that reads one, made without a controller.

use ottla_protocol::TopicId;
use uuid::Uuid;

use super::{Delta, Image};
use crate::records::{FeatureLevel, NewPartitions, NewTopic, PartitionState, Record};

impl Image {
    /// This image with one more topic, all of whose partitions are on broker 1. Each call gives a new id.
    ///
    /// # Panics
    /// If the topic exists.
    #[must_use]
    pub fn with_topic(self, name: &str, partitions: usize) -> Self {
        let id = TopicId(Uuid::from_u64_pair(1, self.index));
        self.followed_by(Record::NewTopic(NewTopic {
            id: id.0.into(),
            name: name.to_owned(),
            partitions: on_broker_1(partitions),
            ..Default::default()
        }))
    }

    /// This image after a topic has gained partitions.
    ///
    /// # Panics
    /// If there is no such topic.
    #[must_use]
    pub fn with_more_partitions(self, name: &str, added: usize) -> Self {
        let topic = self.topic(name).expect("the topic exists").id.into();
        self.followed_by(Record::NewPartitions(NewPartitions { topic, partitions: on_broker_1(added) }))
    }

    /// This image after a topic's deletion.
    ///
    /// # Panics
    /// If there is no such topic.
    #[must_use]
    pub fn without_topic(self, name: &str) -> Self {
        let id = self.topic(name).expect("the topic exists").id;
        self.followed_by(Record::RemovedTopic(id.0.into()))
    }

    #[must_use]
    pub fn with_feature(self, name: &str, level: i16) -> Self {
        self.followed_by(Record::FeatureLevel(FeatureLevel { name: name.to_owned(), level: level.into() }))
    }

    fn followed_by(mut self, record: Record) -> Self {
        self.replay(self.index + 1, &[record], &mut Delta::default()).expect("the record fits the image");
        self
    }
}

fn on_broker_1(partitions: usize) -> Vec<PartitionState> {
    vec![
        PartitionState { replicas: vec![1], in_sync: vec![1], leader: Some(1), ..Default::default() };
        partitions
    ]
}
