//! A consumer that follows leader epochs as Kafka's does, and reads from a follower when it is sent to one.

use std::ops::ControlFlow;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::{FetchRequest, ListOffsetsRequest, OffsetForLeaderEpochRequest};
use ottla_protocol::batch::{self, Batch};

use super::client::{Client, Leader, Trouble, accepted, topic_name};
use crate::checker::{LogEnd, Sighting, Witness, serial_of};
use crate::cluster::shape::{TOPIC, rack};
use crate::world::{self, pick};

const EARLIEST: i64 = -2;
const LATEST: i64 = -1;

struct Consumer {
    client: Client,
    partition: i32,
    rack: String,
    position: i64,
    /// Of the batch before `position`.
    last_epoch: Option<i32>,
    /// How far the log is known to be committed.
    committed: i64,
    /// The leader that has confirmed the position.
    validated_by: Option<Leader>,
    follower: Option<i32>,
}

pub(super) async fn consume(mut client: Client, partition: i32) {
    let rack = rack(client.any_broker());
    let (last_epoch, validated_by, follower) = (None, None, None);
    let mut consumer =
        Consumer { client, partition, rack, position: 0, last_epoch, committed: 0, validated_by, follower };
    loop {
        let outcome = consumer.poll().await;
        if outcome.is_err() {
            consumer.follower = None;
        }
        consumer.client.conclude(outcome).await;
        consumer.client.pause(1..=400).await;
    }
}

impl Consumer {
    async fn poll(&mut self) -> Result<(), Trouble> {
        let leader = self.client.leader(self.partition).await?;
        if self.validated_by != Some(leader) {
            self.validate_position(leader).await?;
            self.validated_by = Some(leader);
            // Just after an election is when the answer could be too low.
            _ = self.ask_latest(leader).await;
        }
        if self.client.rng.u8(..100) == 0 {
            (self.position, self.last_epoch) = ((self.position - self.client.rng.i64(1..200)).max(0), None);
        }
        match self.fetch(leader).await {
            Err(Trouble::Refused(node, ResponseError::OffsetOutOfRange)) if node == leader.node => {
                self.reset_position(leader).await
            }
            outcome => outcome,
        }
    }

    async fn validate_position(&mut self, leader: Leader) -> Result<(), Trouble> {
        let Some(last_epoch) = self.last_epoch else { return Ok(()) };
        let partition = OffsetForLeaderPartition::default()
            .with_partition(self.partition)
            .with_current_leader_epoch(leader.epoch)
            .with_leader_epoch(last_epoch);
        let topic =
            OffsetForLeaderTopic::default().with_topic(topic_name(TOPIC)).with_partitions(vec![partition]);
        let request =
            OffsetForLeaderEpochRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
        let response = self.client.call(leader.node, request).await?;
        let response = &response.topics[0].partitions[0];
        accepted(leader.node, response.error_code)?;
        self.note_end("the end of an epoch", leader, response.end_offset, self.position);
        Ok(())
    }

    async fn reset_position(&mut self, leader: Leader) -> Result<(), Trouble> {
        let start = self.list_offset(leader, EARLIEST).await?;
        if start > self.position {
            (self.position, self.last_epoch) = (start, None);
            return Ok(());
        }
        self.ask_latest(leader).await
    }

    async fn ask_latest(&mut self, leader: Leader) -> Result<(), Trouble> {
        let latest = self.list_offset(leader, LATEST).await?;
        self.note_end("the latest offset", leader, latest, self.committed.max(self.position));
        self.committed = latest;
        Ok(())
    }

    /// Writes down where the leader says that the log ends, and goes back to there if need be.
    fn note_end(&mut self, question: &'static str, leader: Leader, answer: i64, known: i64) {
        let (partition, node, at) = (self.partition, leader.node, world::now());
        self.client.board.history().log_ends.push(LogEnd { question, partition, answer, known, node, at });
        if answer < self.position {
            (self.position, self.last_epoch, self.committed) = (answer.max(0), None, 0);
        }
    }

    async fn list_offset(&mut self, leader: Leader, timestamp: i64) -> Result<i64, Trouble> {
        let partition = ListOffsetsPartition::default()
            .with_partition_index(self.partition)
            .with_current_leader_epoch(leader.epoch)
            .with_timestamp(timestamp);
        let topic = ListOffsetsTopic::default().with_name(topic_name(TOPIC)).with_partitions(vec![partition]);
        let request = ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
        let response = self.client.call(leader.node, request).await?;
        let response = &response.topics[0].partitions[0];
        accepted(leader.node, response.error_code).map(|()| response.offset)
    }

    async fn fetch(&mut self, leader: Leader) -> Result<(), Trouble> {
        let node = self.follower.unwrap_or(leader.node);
        let partition = FetchPartition::default()
            .with_partition(self.partition)
            .with_current_leader_epoch(leader.epoch)
            .with_fetch_offset(self.position)
            .with_partition_max_bytes(pick(&mut self.client.rng, &[500, 1 << 20, 1 << 20]));
        let topic = FetchTopic::default().with_topic(topic_name(TOPIC)).with_partitions(vec![partition]);
        let request =
            FetchRequest::default().with_max_wait_ms(400).with_min_bytes(1).with_topics(vec![topic]);
        let response = self.client.call(node, request.with_rack_id(self.rack.clone().into())).await?;
        accepted(node, response.error_code)?;
        let response = &response.responses[0].partitions[0];
        accepted(node, response.error_code)?;
        self.follower = Some(response.preferred_read_replica.0).filter(|&node| node >= 0).or(self.follower);
        self.committed = self.committed.max(response.high_watermark);
        let records = response.records.clone().unwrap_or_default();
        // The last batch may be cut short.
        batch::batches(&records).map_while(Result::ok).for_each(|batch| self.read(node, batch));
        Ok(())
    }

    fn read(&mut self, node: i32, batch: Batch<'_>) {
        let header = batch.header();
        batch.verify_crc().expect("the node serves sound batches");
        let may_leap = self.client.board.shape.compacts;
        assert!(
            may_leap || header.base_offset.0 <= self.position,
            "node {node} skips offset {}",
            self.position
        );
        let (board, partition, at) = (&self.client.board, self.partition, world::now());
        let history = &mut *board.history();
        let walked = batch.for_each_record(usize::MAX, |record| {
            let serial = record
                .value
                .map_or(Some(record.timestamp.0 as usize), serial_of)
                .expect("the node serves what a producer sent");
            let offset = record.offset.0;
            history.sightings.push(Sighting { partition, offset, serial, by: Witness::Consumer, node, at });
            board.notes().note_progress(&self.client.name, history.sent[serial].at);
            ControlFlow::<()>::Continue(())
        });
        walked.expect("the node serves sound batches");
        (self.position, self.last_epoch) = (header.next_offset().0, Some(header.leader_epoch.0));
    }
}
