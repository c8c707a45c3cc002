//! Which value counts, and what it means.

use std::time::Duration;

use ottla_protocol::batch::{Codec, Compression};
use ottla_storage::LogConfig;

use super::{node, overrides, unaltered};
use crate::settings::{GroupSettings, Layers, TopicSettings};

const HOUR: Duration = Duration::from_secs(60 * 60);

fn topic(file: &str, own: &[(&str, &str)]) -> TopicSettings {
    unaltered(&node(file)).topic_settings("orders", &overrides(own))
}

#[test]
fn the_defaults_are_kafkas() {
    let topic = topic("", &[]);
    assert_eq!(topic.log, LogConfig::default());
    assert_eq!(topic.produce.max_batch_bytes, 1_048_588);
    assert_eq!((topic.produce.max_timestamp_before, topic.produce.max_timestamp_after), (None, Some(HOUR)));
    assert_eq!((topic.produce.compression, topic.flush_interval), (None, None));

    let groups = unaltered(&node("")).broker_settings().groups;
    assert_eq!(groups, GroupSettings::default());
    assert_eq!(groups.offsets_retention, HOUR * 168);
}

#[test]
fn minus_one_leaves_a_broker_to_choose() {
    let node = node("socket.send.buffer.bytes=-1\nqueued.max.request.bytes=-1\nconnections.max.idle.ms=-1");
    let broker = unaltered(&node).broker_settings();

    assert_eq!((broker.socket_send_buffer, broker.connection_idle), (None, None));
    assert_eq!(broker.request_memory_bytes, 256 << 20);
}

#[test]
fn a_topic_beats_the_broker_which_beats_the_cluster_which_beats_the_file() {
    let node = node("message.max.bytes=4");
    let limit = |own: &[_], broker: &[_], cluster: &[_]| {
        let layers = Layers { node: &node, cluster: &overrides(cluster), broker: &overrides(broker) };
        layers.topic_settings("orders", &overrides(own)).produce.max_batch_bytes
    };
    let (broker, cluster) = ([("message.max.bytes", "2")], [("message.max.bytes", "3")]);

    assert_eq!(limit(&[("max.message.bytes", "1")], &broker, &cluster), 1);
    assert_eq!(limit(&[], &broker, &cluster), 2);
    assert_eq!(limit(&[], &[], &cluster), 3);
    assert_eq!(limit(&[], &[], &[]), 4);
}

#[test]
fn milliseconds_beat_minutes_which_beat_hours() {
    let age = |file| topic(file, &[]).log.retention_age;

    assert_eq!(age("log.retention.hours=2"), Some(HOUR * 2));
    assert_eq!(age("log.retention.minutes=30\nlog.retention.hours=2"), Some(HOUR / 2));
    assert_eq!(age("log.retention.ms=5\nlog.retention.minutes=30"), Some(Duration::from_millis(5)));
    assert_eq!(age("log.retention.ms=-1\nlog.retention.hours=2"), None);
    assert_eq!(age("log.retention.hours=-1"), None);
    assert_eq!(topic("log.roll.hours=3", &[]).log.segment_age, HOUR * 3);
}

#[test]
fn the_flush_schedulers_interval_stands_in_for_the_flush_interval() {
    assert_eq!(topic("log.flush.scheduler.interval.ms=3600000", &[]).flush_interval, Some(HOUR));
}

#[test]
fn retention_spares_committed_offsets_and_topics_without_a_policy() {
    let file = "log.retention.ms=1\nlog.retention.bytes=1";
    let offsets = unaltered(&node(file)).topic_settings("__consumer_offsets", &overrides(&[])).log;
    let without_policy = topic(file, &[("cleanup.policy", "")]).log;

    for log in [offsets, without_policy] {
        assert_eq!((log.retention_age, log.retention_bytes), (None, None));
    }
}

#[test]
fn a_codec_comes_with_its_own_level() {
    let compression =
        |codec| topic("compression.zstd.level=7", &[("compression.type", codec)]).produce.compression;

    assert_eq!(compression("zstd"), Some(Compression { codec: Codec::Zstd, level: Some(7) }));
    assert_eq!(compression("gzip"), Some(Compression { codec: Codec::Gzip, level: None }));
    assert_eq!(compression("uncompressed"), Some(Compression { codec: Codec::None, level: None }));
}

#[test]
fn a_stored_value_that_does_not_fit_gives_way_to_the_next() {
    assert_eq!(topic("log.segment.bytes=2000000", &[("segment.bytes", "-5")]).log.segment_bytes, 2_000_000);
}
