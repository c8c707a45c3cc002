//! Creating, growing and deleting topics.

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::{BrokerId, CreatePartitionsRequest, CreateTopicsRequest, DeleteTopicsRequest};
use serde::Serialize;

use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Result, Topic};

/// From this version on, DeleteTopics names a topic by name or id.
const DELETE_BY_STATE: i16 = 6;

/// What is left out is the cluster's default.
#[derive(Clone, Debug, Default)]
pub struct NewTopic {
    pub name: String,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    /// Each partition's replicas, in place of the two counts.
    pub assignment: Vec<Vec<i32>>,
    pub settings: Vec<(String, String)>,
}

/// The counts are -1 where the broker does not tell them.
#[derive(Clone, Debug, Serialize)]
pub struct CreatedTopic {
    pub name: String,
    pub partitions: i32,
    pub replication_factor: i16,
}

impl NewTopic {
    fn to_wire(&self) -> CreatableTopic {
        let replicas = (0..).zip(&self.assignment).map(|(index, nodes)| {
            CreatableReplicaAssignment::default()
                .with_partition_index(index)
                .with_broker_ids(nodes.iter().copied().map(BrokerId).collect())
        });
        let settings = self.settings.iter().map(|(name, value)| {
            CreatableTopicConfig::default().with_name(wire(name)).with_value(Some(wire(value)))
        });
        CreatableTopic::default()
            .with_name(wire(&self.name))
            .with_num_partitions(self.partitions.unwrap_or(-1))
            .with_replication_factor(self.replication_factor.unwrap_or(-1))
            .with_assignments(replicas.collect())
            .with_configs(settings.collect())
    }
}

impl Client {
    pub async fn create_topic(&self, topic: &NewTopic) -> Result<CreatedTopic> {
        let request = &CreateTopicsRequest::default()
            .with_topics(vec![topic.to_wire()])
            .with_timeout_ms(self.broker_timeout_ms());
        let name = &topic.name;
        let create = |node| async move {
            let result = first(self.send_with(node, |_| request.clone()).await?.topics, name)?;
            Error::check(result.error_code, result.error_message.as_ref(), Named("topic", name))?;
            Ok((result.num_partitions, result.replication_factor))
        };
        let (partitions, replication_factor) = self.ask_controller(create).await?;
        self.await_metadata(name, |topic| topic.is_some()).await;
        Ok(CreatedTopic { name: name.clone(), partitions, replication_factor })
    }

    /// Adds partitions until the topic has `total`.
    pub async fn grow_topic(&self, name: &str, total: i32) -> Result<()> {
        let topic =
            CreatePartitionsTopic::default().with_name(wire(name)).with_count(total).with_assignments(None);
        let request = &CreatePartitionsRequest::default()
            .with_topics(vec![topic])
            .with_timeout_ms(self.broker_timeout_ms());
        let grow = |node| async move {
            let result = first(self.send_with(node, |_| request.clone()).await?.results, name)?;
            Error::check(result.error_code, result.error_message.as_ref(), Named("topic", name))
        };
        self.ask_controller(grow).await?;
        self.await_metadata(name, |topic| topic.is_some_and(|topic| topic.partition(total - 1).is_ok()))
            .await;
        Ok(())
    }

    pub async fn delete_topic(&self, name: &str) -> Result<()> {
        let request = |version| {
            let request = DeleteTopicsRequest::default().with_timeout_ms(self.broker_timeout_ms());
            match version {
                DELETE_BY_STATE.. => {
                    request.with_topics(vec![DeleteTopicState::default().with_name(Some(wire(name)))])
                }
                _ => request.with_topic_names(vec![wire(name)]),
            }
        };
        let delete = |node| async move {
            let result = first(self.send_with(node, request).await?.responses, name)?;
            Error::check(result.error_code, result.error_message.as_ref(), Named("topic", name))
        };
        self.ask_controller(delete).await?;
        self.await_metadata(name, |topic| topic.is_none()).await;
        Ok(())
    }

    /// Kafka answers before its brokers know of a change, and the caller's next step is likely to need it.
    async fn await_metadata(&self, name: &str, shows_change: impl Fn(Option<&Topic>) -> bool) {
        let mut backoff = self.hurried().backoff();
        loop {
            let is_behind = match self.look_up_one(name, false).await {
                Ok(topic) => !shows_change(Some(&topic)),
                Err(error) => error.is_missing() && !shows_change(None),
            };
            if !is_behind || !backoff.goes_on().await {
                return;
            }
        }
    }
}

fn first<T>(results: Vec<T>, topic: &str) -> Result<T> {
    results.into_iter().next().ok_or_else(|| Error::unanswered(Named("topic", topic)))
}
