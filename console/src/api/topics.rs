//! One topic's partitions and settings, and creating a topic.

use axum::Extension;
use axum::extract::Query;
use ottla_client::{CreatedTopic, NewTopic, Partition, Resource, Setting, TopicPartition};
use serde::{Deserialize, Serialize};

use super::cluster::led_partitions;
use super::disks::Disks;
use super::{Answer, Exact, Json, Named};
use crate::Visitor;

#[derive(Deserialize)]
pub(super) struct Wanted {
    name: String,
    sizes: bool,
}

#[derive(Serialize)]
pub(super) struct PartitionRow {
    #[serde(flatten)]
    partition: Partition,
    start: Option<i64>,
    end: Option<i64>,
    bytes: Option<i64>,
}

pub(super) async fn partitions(
    Extension(visitor): Extension<Visitor>,
    Query(Wanted { name, sizes }): Query<Wanted>,
) -> Answer<Vec<PartitionRow>> {
    let client = visitor.impatient();
    let topic = client.topic(&name).await?;
    let led: Vec<_> = led_partitions(&topic).collect();
    let (watermarks, disks) = tokio::join!(client.watermarks(&led), Disks::survey(&client, sizes));
    let watermarks = watermarks?;
    let row = |partition: Partition| {
        let marks = watermarks.get(&TopicPartition::new(&name, partition.index));
        let (start, end) = marks.map(|marks| (marks.start, marks.end)).unzip();
        PartitionRow { start, end, bytes: disks.partition_bytes(&name, &partition), partition }
    };
    Ok(Exact(topic.partitions.into_iter().map(row).collect()))
}

pub(super) async fn settings(
    Extension(visitor): Extension<Visitor>,
    Query(topic): Query<Named>,
) -> Answer<Vec<Setting>> {
    Ok(Exact(visitor.client.settings(&Resource::Topic(topic.name)).await?))
}

#[derive(Deserialize)]
pub(super) struct Creation {
    name: String,
    partitions: Option<i32>,
    replicas: Option<i16>,
    #[serde(default)]
    settings: Vec<(String, String)>,
}

pub(super) async fn create(
    Extension(visitor): Extension<Visitor>,
    Json(Creation { name, partitions, replicas, settings }): Json<Creation>,
) -> Answer<CreatedTopic> {
    let topic = NewTopic { name, partitions, replication_factor: replicas, settings, ..NewTopic::default() };
    Ok(Exact(visitor.client.create_topic(&topic).await?))
}
