//! The only client of a group, which commits ever higher offsets and reads them back.

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{GroupId, OffsetCommitRequest, OffsetFetchRequest};

use super::client::{Client, Trouble, accepted, topic_name};
use crate::checker::{OffsetFact, OffsetFactKind};
use crate::cluster::shape::TOPIC;
use crate::world::{self, Time};

/// The group has the client's name.
struct Committer {
    client: Client,
    coordinator: Option<i32>,
    last_value: i64,
}

pub(super) async fn commit(client: Client) {
    let mut committer = Committer { client, coordinator: None, last_value: 0 };
    loop {
        committer.client.pause(20..=1500).await;
        committer.client.wait_for_turn().await;
        let outcome = committer.commit_and_read().await;
        committer.client.conclude(outcome).await;
    }
}

impl Committer {
    /// A deposed coordinator may answer with old offsets. One that has just taken a commit may not.
    async fn commit_and_read(&mut self) -> Result<(), Trouble> {
        let node = match self.coordinator.take() {
            Some(node) => node,
            None => self.client.group_coordinator(&self.group()).await?,
        };
        let began = world::now();
        self.commit(node).await?;
        self.read(node).await?;
        self.coordinator = Some(node);
        self.client.board.notes().note_progress(&self.client.name, began);
        Ok(())
    }

    async fn commit(&mut self, node: i32) -> Result<(), Trouble> {
        self.last_value += 1;
        let (index, at) = (self.client.rng.i32(0..self.client.board.shape.partitions), world::now());
        let partition = OffsetCommitRequestPartition::default()
            .with_partition_index(index)
            .with_committed_offset(self.last_value);
        let topic =
            OffsetCommitRequestTopic::default().with_name(topic_name(TOPIC)).with_partitions(vec![partition]);
        let request = OffsetCommitRequest::default().with_group_id(self.group()).with_topics(vec![topic]);
        let response = self.client.call(node, request).await;
        let outcome =
            response.and_then(|response| accepted(node, response.topics[0].partitions[0].error_code));
        let kind = match outcome {
            Ok(()) => OffsetFactKind::Committed,
            Err(Trouble::Refused(..)) => OffsetFactKind::Refused,
            Err(_) => OffsetFactKind::Unanswered,
        };
        self.note(index, self.last_value, kind, node, at);
        outcome
    }

    async fn read(&mut self, node: i32) -> Result<(), Trouble> {
        let (indexes, at) = ((0..self.client.board.shape.partitions).collect(), world::now());
        let topic =
            OffsetFetchRequestTopic::default().with_name(topic_name(TOPIC)).with_partition_indexes(indexes);
        let request =
            OffsetFetchRequest::default().with_group_id(self.group()).with_topics(Some(vec![topic]));
        let response = self.client.call(node, request).await?;
        accepted(node, response.error_code)?;
        for partition in &response.topics[0].partitions {
            accepted(node, partition.error_code)?;
            self.note(
                partition.partition_index,
                partition.committed_offset,
                OffsetFactKind::Fetched,
                node,
                at,
            );
        }
        Ok(())
    }

    fn group(&self) -> GroupId {
        GroupId(self.client.name.clone().into())
    }

    fn note(&self, partition: i32, value: i64, kind: OffsetFactKind, node: i32, at: Time) {
        let group = self.client.name.clone();
        self.client.board.history().offsets.push(OffsetFact { group, partition, value, kind, node, at });
    }
}
