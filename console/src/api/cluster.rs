//! A sample of the brokers and topics. The pages draw their rates from the differences between samples.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use axum::Extension;
use axum::extract::Query;
use ottla_client::{Broker, Partition, Topic, TopicPartition, Watermarks};
use serde::{Deserialize, Serialize};

use super::disks::Disks;
use super::{Answer, Exact, now_ms};
use crate::Visitor;

#[derive(Deserialize)]
pub(super) struct Wanted {
    sizes: bool,
}

#[derive(Serialize)]
pub(super) struct Sample {
    at: u64,
    id: Option<String>,
    are_sizes_denied: bool,
    brokers: Vec<BrokerRow>,
    /// Those that have replicas, and do not serve.
    brokers_down: BTreeSet<i32>,
    topics: Vec<TopicRow>,
}

#[derive(Serialize)]
struct BrokerRow {
    id: i32,
    address: String,
    rack: Option<String>,
    leaders: usize,
    replicas: usize,
    bytes: Option<i64>,
    free_bytes: Option<i64>,
}

#[derive(Serialize)]
struct TopicRow {
    name: String,
    internal: bool,
    partitions: usize,
    replicas: usize,
    offline: usize,
    under_replicated: usize,
    /// The offsets between start and end, in the partitions that answered.
    records: i64,
    /// The sum of the end offsets. This and `bytes` are whole or absent, or their rates would leap.
    written: Option<i64>,
    bytes: Option<i64>,
}

pub(super) async fn sample(
    Extension(visitor): Extension<Visitor>,
    Query(wanted): Query<Wanted>,
) -> Answer<Sample> {
    let client = visitor.impatient();
    let (cluster, topics) = tokio::try_join!(client.cluster(), client.topics())?;
    let led: Vec<_> = topics.iter().flat_map(led_partitions).collect();
    let at = now_ms();
    let (watermarks, disks) = tokio::join!(client.watermarks(&led), Disks::survey(&client, wanted.sizes));
    let watermarks = watermarks?;
    Ok(Exact(Sample {
        at,
        id: cluster.id,
        are_sizes_denied: disks.is_denied,
        brokers_down: brokers_down(&cluster.brokers, &topics),
        brokers: broker_rows(cluster.brokers, &topics, &disks),
        topics: topics.into_iter().map(|topic| topic_row(topic, &watermarks, &disks)).collect(),
    }))
}

/// Asking about the others would only wait for a leader.
pub(super) fn led_partitions(topic: &Topic) -> impl Iterator<Item = TopicPartition> {
    let led = topic.partitions.iter().filter(|partition| partition.leader.is_some());
    led.map(|partition| TopicPartition::new(&topic.name, partition.index))
}

fn brokers_down(up: &[Broker], topics: &[Topic]) -> BTreeSet<i32> {
    let replicas = topics.iter().flat_map(|topic| &topic.partitions).flat_map(|each| &each.replicas);
    &replicas.copied().collect::<BTreeSet<_>>() - &up.iter().map(|broker| broker.id).collect()
}

fn broker_rows(brokers: Vec<Broker>, topics: &[Topic], disks: &Disks) -> Vec<BrokerRow> {
    let partitions = || topics.iter().flat_map(|topic| &topic.partitions);
    let leaders = tally(partitions().filter_map(|partition| partition.leader));
    let replicas = tally(partitions().flat_map(|partition| partition.replicas.iter().copied()));
    let row = |broker: Broker| BrokerRow {
        id: broker.id,
        address: broker.address(),
        leaders: leaders.get(&broker.id).copied().unwrap_or(0),
        replicas: replicas.get(&broker.id).copied().unwrap_or(0),
        bytes: disks.used_bytes(broker.id),
        free_bytes: disks.free_bytes(broker.id),
        rack: broker.rack,
    };
    brokers.into_iter().map(row).collect()
}

fn tally(nodes: impl Iterator<Item = i32>) -> HashMap<i32, usize> {
    let mut counts = HashMap::new();
    nodes.for_each(|node| *counts.entry(node).or_default() += 1);
    counts
}

fn topic_row(topic: Topic, watermarks: &BTreeMap<TopicPartition, Watermarks>, disks: &Disks) -> TopicRow {
    let count = |holds: fn(&Partition) -> bool| topic.partitions.iter().filter(|each| holds(each)).count();
    let marks: Vec<_> = topic.topic_partitions().filter_map(|each| watermarks.get(&each)).collect();
    let is_whole = marks.len() == topic.partitions.len();
    TopicRow {
        internal: topic.is_internal,
        partitions: topic.partitions.len(),
        replicas: topic.partitions.iter().map(|each| each.replicas.len()).max().unwrap_or(0),
        offline: count(|partition| partition.leader.is_none()),
        under_replicated: count(Partition::is_under_replicated),
        records: marks.iter().map(|marks| marks.end - marks.start).fold(0, i64::saturating_add),
        written: is_whole.then(|| marks.iter().map(|marks| marks.end).fold(0, i64::saturating_add)),
        bytes: topic.partitions.iter().map(|each| disks.partition_bytes(&topic.name, each)).sum(),
        name: topic.name,
    }
}
