//! Partitions and their replication. Each is told by its leader or, while it has none, by the active controller.

use std::fmt;

use ottla_broker::metrics::{Figures, Led};
use ottla_cluster::image::{Image, Partition, Topic};
use ottla_protocol::NodeId;
use prometheus_client::encoding::EncodeLabelSet;

use super::cluster::image_to_tell;
use super::page::Page;

#[derive(Clone, Copy)]
struct Told<'a> {
    topic: &'a Topic,
    index: i32,
    state: &'a Partition,
}

impl<'a> Told<'a> {
    fn labels(&self) -> impl EncodeLabelSet + use<'a> {
        ([("partition", self.index)], [("topic", &self.topic.name)])
    }
}

pub(super) fn write(page: &mut Page, figures: &Figures) -> fmt::Result {
    let told = |led: &Led| {
        let topic = figures.image.topic_by_id(led.id.topic)?;
        Some(Told { topic, index: led.id.index, state: topic.partition(led.id.index)? })
    };
    let (led, offsets): (Vec<_>, Vec<_>) =
        figures.hosted.led.iter().filter_map(|led| Some((told(led)?, led))).unzip();
    let each = |offset: fn(&Led) -> i64| {
        led.iter().zip(&offsets).map(move |(told, led)| (told.labels(), offset(led)))
    };
    page.gauges(
        "kafka_topic_partition_current_offset",
        "The high watermark",
        each(|it| it.high_watermark.0),
    )?;
    page.gauges("kafka_topic_partition_oldest_offset", "The log's start", each(|it| it.start.0))?;

    let offline = image_to_tell(figures).map(leaderless);
    page.gauge("ottla_offline_partitions", "Partitions without a leader", offline.as_ref().map(Vec::len))?;
    replication(page, figures, &led)?;
    states(page, &[led, offline.unwrap_or_default()].concat())
}

fn leaderless(image: &Image) -> Vec<Told<'_>> {
    let all = image
        .topics()
        .flat_map(|topic| (0..).zip(&topic.partitions).map(|(index, state)| Told { topic, index, state }));
    all.filter(|told| told.state.leader.is_none()).collect()
}

fn states(page: &mut Page, all: &[Told]) -> fmt::Result {
    let mut write = |name, help, value: fn(&Partition) -> i64| {
        page.gauges(name, help, all.iter().map(|told| (told.labels(), value(told.state))))
    };
    write("kafka_topic_partition_leader", "The leader's id, or -1", |it| {
        it.leader.unwrap_or(NodeId::NONE).0.into()
    })?;
    write("kafka_topic_partition_leader_is_preferred", "Whether the first replica leads", |it| {
        (it.leader.as_ref() == it.replicas.first()).into()
    })?;
    write("kafka_topic_partition_replicas", "The number of replicas", |it| it.replicas.len() as i64)?;
    write("kafka_topic_partition_in_sync_replica", "The number of in-sync replicas", |it| {
        it.in_sync.len() as i64
    })?;
    write("kafka_topic_partition_under_replicated_partition", "Whether a replica is out of sync", |it| {
        (it.in_sync.len() < it.replicas.len()).into()
    })
}

fn replication(page: &mut Page, figures: &Figures, led: &[Told]) -> fmt::Result {
    page.gauge("ottla_replicas", "Replicas on this node", Some(figures.hosted.replicas))?;
    page.gauge("ottla_led_partitions", "Partitions that this node leads", Some(led.len()))?;
    let count = |least: &dyn Fn(&Told) -> usize| {
        Some(led.iter().filter(|it| it.state.in_sync.len() < least(it)).count())
    };
    let lacking = count(&|it| it.state.replicas.len() - it.state.adding.len());
    page.gauge(
        "ottla_under_replicated_partitions",
        "Those with a replica out of sync, new ones aside",
        lacking,
    )?;
    let refusing = count(&|it| figures.image.min_in_sync(it.topic, it.state));
    page.gauge(
        "ottla_under_min_in_sync_partitions",
        "Those with fewer in sync than min.insync.replicas",
        refusing,
    )?;
    let lags = figures.hosted.follower_lags.iter().map(|(follower, &lag)| ([("follower", follower.0)], lag));
    page.gauges(
        "ottla_follower_lag_records",
        "Records that the follower lacks of this node's partitions",
        lags,
    )
}
