//! The members of a share group, which accept, release, reject and ignore records, and the operator who watches it.

use std::ops::ControlFlow;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::share_fetch_request::{AcknowledgementBatch, FetchPartition, FetchTopic};
use kafka_protocol::messages::share_fetch_response::PartitionData;
use kafka_protocol::messages::*;
use ottla_protocol::batch;

use super::client::{Client, Trouble, accepted, topic_name};
use crate::checker::queue::{Answer, Delivery, Said};
use crate::checker::{Sighting, Witness, serial_of};
use crate::cluster::shape::{DEAD_LETTER_TOPIC, TOPIC};
use crate::world::{self, Time, pick};

const GROUP: &str = "queue";
const GROUP_RESOURCE: i8 = 32;
const GROUP_SETTINGS: [(&str, &str); 4] = [
    ("share.auto.offset.reset", "earliest"),
    ("share.delivery.count.limit", "3"),
    ("errors.deadletterqueue.topic.name", DEAD_LETTER_TOPIC),
    ("errors.deadletterqueue.copy.record.enable", "true"),
];

/// Sets the group up, and then reads its offsets whenever the cluster rests.
pub(super) async fn oversee(mut client: Client) {
    while let Err(trouble) = set_up(&mut client).await {
        client.conclude(Err(trouble)).await;
    }
    client.board.notes().has_queue = true;
    loop {
        client.pause(200..=400).await;
        if client.board.notes().is_resting {
            let outcome = describe(&mut client).await;
            client.conclude(outcome).await;
        }
    }
}

async fn set_up(client: &mut Client) -> Result<(), Trouble> {
    let node = client.any_broker();
    let enabled = CreatableTopicConfig::default()
        .with_name("errors.deadletterqueue.group.enable".into())
        .with_value(Some("true".into()));
    let topic = CreatableTopic::default()
        .with_name(topic_name(DEAD_LETTER_TOPIC))
        .with_num_partitions(1)
        .with_replication_factor(client.board.shape.replicas as i16)
        .with_configs(vec![enabled]);
    let created = client.call(node, CreateTopicsRequest::default().with_topics(vec![topic])).await?;
    if created.topics[0].error_code != ResponseError::TopicAlreadyExists.code() {
        accepted(node, created.topics[0].error_code)?;
    }
    let settings = GROUP_SETTINGS.map(|(name, value)| {
        AlterableConfig::default().with_name(name.into()).with_value(Some(value.into()))
    });
    let resource = AlterConfigsResource::default()
        .with_resource_type(GROUP_RESOURCE)
        .with_resource_name(GROUP.into())
        .with_configs(settings.into());
    let request = IncrementalAlterConfigsRequest::default().with_resources(vec![resource]);
    accepted(node, client.call(node, request).await?.responses[0].error_code)
}

async fn describe(client: &mut Client) -> Result<(), Trouble> {
    let (node, at) = (client.any_broker(), world::now());
    let group = DescribeShareGroupOffsetsRequestGroup::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_topics(None);
    let described =
        client.call(node, DescribeShareGroupOffsetsRequest::default().with_groups(vec![group])).await?;
    accepted(node, described.groups[0].error_code)?;
    for partition in described.groups[0].topics.iter().flat_map(|topic| &topic.partitions) {
        client.board.history().queue.starts.insert(partition.partition_index, (at, partition.start_offset));
    }
    Ok(())
}

/// It keeps to one partition, whatever it is assigned, and has the client's name.
struct Worker {
    client: Client,
    partition: i32,
    /// The leader, the topic and the epoch of the session's next request.
    session: Option<(i32, FetchTopic, i32)>,
    held: Vec<Delivery>,
}

pub(super) async fn work(client: Client, partition: i32) {
    let mut worker = Worker { client, partition, session: None, held: Vec::new() };
    while !worker.client.board.notes().has_queue {
        worker.client.pause(100..=200).await;
    }
    loop {
        // Now and then its locks time out.
        let longest = if worker.client.rng.u8(..40) == 0 { 3000 } else { 600 };
        worker.client.pause(10..=longest).await;
        let outcome = worker.answer_and_fetch().await;
        worker.client.conclude(outcome).await;
    }
}

impl Worker {
    async fn answer_and_fetch(&mut self) -> Result<(), Trouble> {
        let (node, topic, epoch) = match self.session.take() {
            Some(session) => session,
            None => self.join().await?,
        };
        let (answers, began) = (self.decide(), world::now());
        let request = self.request(topic.clone(), epoch, &answers);
        // They may take effect, and be judged, long before the fetch is answered.
        let noted = self.client.board.history().queue.note_answers(answers);
        let told = self.client.call(node, request).await.and_then(|response| {
            accepted(node, response.error_code)?;
            Ok(response.responses[0].partitions[0].clone())
        });
        let confirmed_at = told.as_ref().is_ok_and(|told| told.acknowledge_error_code == 0).then(world::now);
        self.client.board.history().queue.answers[noted]
            .iter_mut()
            .for_each(|it| it.confirmed_at = confirmed_at);
        let told = told?;
        accepted(node, told.error_code)?;
        self.receive(&told, node, began);
        self.session = Some((node, topic, epoch + 1));
        Ok(())
    }

    /// One heartbeat, which makes sure of the group.
    async fn join(&mut self) -> Result<(i32, FetchTopic, i32), Trouble> {
        self.held.clear();
        let node = self.client.any_broker();
        let found = self.client.call(node, FindCoordinatorRequest::default().with_key(GROUP.into())).await?;
        accepted(node, found.error_code)?;
        let heartbeat = ShareGroupHeartbeatRequest::default()
            .with_group_id(GroupId(GROUP.into()))
            .with_member_id(self.client.name.clone().into())
            .with_subscribed_topic_names(Some(vec![topic_name(TOPIC)]));
        accepted(found.node_id.0, self.client.call(found.node_id.0, heartbeat).await?.error_code)?;
        let topics = self.client.metadata(node).await?.topics;
        let topic = topics.iter().find(|it| it.name == Some(topic_name(TOPIC))).ok_or(Trouble::NoLeader)?;
        Ok((
            self.client.leader(self.partition).await?.node,
            FetchTopic::default().with_topic_id(topic.topic_id),
            0,
        ))
    }

    fn decide(&mut self) -> Vec<Answer> {
        let choices =
            [[Some(Said::Accept); 12].as_slice(), &[Some(Said::Release); 3], &[Some(Said::Reject), None]]
                .concat();
        let answers = self.held.drain(..).filter_map(|record| {
            Some(Answer {
                record,
                said: pick(&mut self.client.rng, &choices)?,
                at: world::now(),
                confirmed_at: None,
            })
        });
        answers.collect()
    }

    fn request(&mut self, topic: FetchTopic, epoch: i32, answers: &[Answer]) -> ShareFetchRequest {
        let batches = answers.iter().map(|Answer { record, said, .. }| {
            AcknowledgementBatch::default()
                .with_first_offset(record.offset)
                .with_last_offset(record.offset)
                .with_acknowledge_types(vec![*said as i8])
        });
        let partition = FetchPartition::default()
            .with_partition_index(self.partition)
            .with_acknowledgement_batches(batches.collect());
        ShareFetchRequest::default()
            .with_group_id(Some(GroupId(GROUP.into())))
            .with_member_id(Some(self.client.name.clone().into()))
            .with_share_session_epoch(epoch)
            .with_max_wait_ms(pick(&mut self.client.rng, &[0, 400]))
            .with_max_records(pick(&mut self.client.rng, &[2, 100, 100]))
            .with_topics(vec![topic.with_partitions(vec![partition])])
    }

    fn receive(&mut self, told: &PartitionData, node: i32, asked_at: Time) {
        let (partition, at, mut history) = (self.partition, world::now(), self.client.board.history());
        for batch in batch::batches(told.records.as_deref().unwrap_or_default()) {
            let visited = batch.and_then(|batch| {
                batch.for_each_record(usize::MAX, |record| {
                    let (offset, serial) =
                        (record.offset.0, record.value.and_then(serial_of).expect("it was sent"));
                    if told
                        .acquired_records
                        .iter()
                        .any(|it| (it.first_offset..=it.last_offset).contains(&offset))
                    {
                        history.sightings.push(Sighting {
                            partition,
                            offset,
                            serial,
                            by: Witness::Consumer,
                            node,
                            at,
                        });
                        self.held.push(Delivery { partition, offset, serial, node, asked_at });
                    }
                    ControlFlow::<()>::Continue(())
                })
            });
            visited.expect("the node sends whole batches");
        }
        history.queue.deliveries.extend(&self.held);
        self.client.board.notes().note_progress(&self.client.name, asked_at);
    }
}
