//! An operator's requests about topics and partitions.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, CreateTopicsRequest, DeleteRecordsRequest,
    DeleteTopicsRequest, ElectLeadersRequest,
};

use super::client::{Client, Trouble, accepted, topic_name};
use crate::cluster::shape::{MERGED_TOPIC, TOPIC};
use crate::world::tell;

/// Comes and goes, to keep the metadata log and the folders busy.
const SCRATCH_TOPIC: &str = "scratch";
/// Ten days: longer than a run, however its clocks jump.
const WINDOW_MS: u32 = 864_000_000;
const TIMEOUT_MS: i32 = 5000;

#[derive(Debug)]
pub(crate) enum Chore {
    /// No replicas cancel a reassignment.
    Reassign {
        topic: &'static str,
        index: i32,
        replicas: Option<Vec<i32>>,
    },
    ElectPreferredLeaders,
    DeleteRecords {
        index: i32,
        before: i64,
    },
    RecreateScratchTopic,
}

pub(super) async fn create_topic(mut client: Client, name: &'static str) {
    loop {
        match create(&mut client, name).await {
            Ok(()) | Err(Trouble::Refused(_, ResponseError::TopicAlreadyExists)) => return,
            outcome => client.conclude(outcome).await,
        }
    }
}

/// Tries once.
pub(super) async fn carry_out(mut client: Client, chore: Chore) {
    let outcome = match &chore {
        Chore::Reassign { topic, index, replicas } => {
            reassign(&mut client, topic, *index, replicas.as_deref()).await
        }
        Chore::ElectPreferredLeaders => elect_preferred_leaders(&mut client).await,
        Chore::DeleteRecords { index, before } => delete_records(&mut client, *index, *before).await,
        Chore::RecreateScratchTopic => recreate_scratch_topic(&mut client).await,
    };
    tell(format_args!(
        "{chore:?}: {}",
        outcome.map_or_else(|trouble| trouble.to_string(), |()| "done".to_owned())
    ));
}

async fn create(client: &mut Client, name: &'static str) -> Result<(), Trouble> {
    let (node, shape) = (client.any_broker(), &client.board.shape);
    let policy = if shape.is_compacted(name) { "compact,delete" } else { "delete" };
    let mut settings = vec![
        ("internal.segment.bytes", shape.segment_bytes.to_string()),
        ("cleanup.policy", policy.to_owned()),
    ];
    if name == MERGED_TOPIC {
        settings
            .extend([("ottla.dedup.id", "key".to_owned()), ("ottla.dedup.window.ms", WINDOW_MS.to_string())]);
    }
    let settings = settings.into_iter().map(|(name, value)| {
        CreatableTopicConfig::default().with_name(name.into()).with_value(Some(value.into()))
    });
    let topic = CreatableTopic::default()
        .with_name(topic_name(name))
        .with_num_partitions(if name == MERGED_TOPIC { 1 } else { shape.partitions })
        .with_replication_factor(shape.replicas as i16)
        .with_configs(settings.collect());
    let request = CreateTopicsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(vec![topic]);
    accepted(node, client.call(node, request).await?.topics[0].error_code)
}

async fn recreate_scratch_topic(client: &mut Client) -> Result<(), Trouble> {
    let (node, names) = (client.any_broker(), vec![topic_name(SCRATCH_TOPIC)]);
    client
        .call(node, DeleteTopicsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topic_names(names))
        .await?;
    create(client, SCRATCH_TOPIC).await
}

async fn reassign(
    client: &mut Client,
    topic: &'static str,
    index: i32,
    to: Option<&[i32]>,
) -> Result<(), Trouble> {
    let (node, replicas) =
        (client.any_broker(), to.map(|nodes| nodes.iter().copied().map(BrokerId).collect()));
    let partition = ReassignablePartition::default().with_partition_index(index).with_replicas(replicas);
    let topic = ReassignableTopic::default().with_name(topic_name(topic)).with_partitions(vec![partition]);
    let request =
        AlterPartitionReassignmentsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(vec![topic]);
    let response = client.call(node, request).await?;
    accepted(node, response.error_code)?;
    accepted(node, response.responses[0].partitions[0].error_code)
}

async fn elect_preferred_leaders(client: &mut Client) -> Result<(), Trouble> {
    let node = client.any_broker();
    let request = ElectLeadersRequest::default().with_timeout_ms(TIMEOUT_MS).with_topic_partitions(None);
    accepted(node, client.call(node, request).await?.error_code)
}

async fn delete_records(client: &mut Client, index: i32, before: i64) -> Result<(), Trouble> {
    let node = client.leader(index).await?.node;
    client.board.history().trims.push((index, before));
    let partition = DeleteRecordsPartition::default().with_partition_index(index).with_offset(before);
    let topic = DeleteRecordsTopic::default().with_name(topic_name(TOPIC)).with_partitions(vec![partition]);
    let request = DeleteRecordsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(vec![topic]);
    accepted(node, client.call(node, request).await?.topics[0].partitions[0].error_code)
}
