//! Consumer groups and share groups, each told by its coordinator.

use std::fmt;

use ottla_broker::metrics::{Figures, GroupFigures, Place};
use ottla_cluster::image::Image;
use prometheus_client::encoding::EncodeLabelSet;

use super::page::Page;

/// The groups of one kind.
struct Groups<'a> {
    label: &'static str,
    all: &'a [GroupFigures],
    image: &'a Image,
}

pub(super) fn write(page: &mut Page, figures: &Figures) -> fmt::Result {
    let offset = |place: &Place| Some(place.offset.0);
    let lag = |place: &Place| Some(place.lag.as_ref()?.records);
    let seconds = |place: &Place| Some(place.lag.as_ref()?.time?.as_secs_f64());

    let groups = Groups { label: "consumergroup", all: &figures.groups, image: &figures.image };
    page.gauges("kafka_consumergroup_members", "The group's members", groups.members())?;
    page.gauges("kafka_consumergroup_current_offset", "The committed offset", groups.by_partition(offset))?;
    page.gauges(
        "kafka_consumergroup_current_offset_sum",
        "The topic's committed offsets",
        groups.by_topic(offset),
    )?;
    page.gauges(
        "kafka_consumergroup_lag",
        "The high watermark less the committed offset",
        groups.by_partition(lag),
    )?;
    page.gauges("kafka_consumergroup_lag_sum", "The lag in all of the topic", groups.by_topic(lag))?;
    page.gauges(
        "ottla_consumergroup_lag_seconds",
        "The age of the first unread record",
        groups.by_partition(seconds),
    )?;

    let queues = Groups { label: "sharegroup", all: &figures.queues, image: &figures.image };
    page.gauges("ottla_sharegroup_members", "The group's members", queues.members())?;
    page.gauges("ottla_sharegroup_lag", "Records that are not settled", queues.by_partition(lag))?;
    page.gauges("ottla_sharegroup_lag_seconds", "The age of the first of them", queues.by_partition(seconds))
}

impl Groups<'_> {
    fn members(&self) -> impl Iterator<Item = (impl EncodeLabelSet, usize)> {
        self.all.iter().filter_map(|group| Some(([(self.label, &*group.name)], group.members?)))
    }

    fn by_partition<V>(
        &self,
        value: fn(&Place) -> Option<V>,
    ) -> impl Iterator<Item = (impl EncodeLabelSet, V)> {
        self.topics().flat_map(move |(group, topic, places)| {
            places.iter().filter_map(move |place| {
                let labels =
                    (([(self.label, group)], [("partition", place.partition.index)]), [("topic", topic)]);
                Some((labels, value(place)?))
            })
        })
    }

    /// A sum that lacks a part would look like progress, and so is left out.
    fn by_topic(&self, value: fn(&Place) -> Option<i64>) -> impl Iterator<Item = (impl EncodeLabelSet, i64)> {
        self.topics().filter_map(move |(group, topic, places)| {
            let sum = places.iter().try_fold(0_i64, |sum, place| Some(sum.saturating_add(value(place)?)))?;
            Some(([(self.label, group), ("topic", topic)], sum))
        })
    }

    fn topics(&self) -> impl Iterator<Item = (&str, &str, &[Place])> {
        self.all.iter().flat_map(|group| {
            group.places.chunk_by(|a, b| a.partition.topic == b.partition.topic).filter_map(|places| {
                Some((&*group.name, self.image.topic_by_id(places[0].partition.topic)?.name.as_str(), places))
            })
        })
    }
}
