//! A topic's settings as its partitions use them.

use std::time::Duration;

use ottla_protocol::batch::{Codec, Compression, ProduceRules};
use ottla_storage::{CompactionConfig, DedupConfig, LogConfig};

use super::dedup;
use super::layers::{Layers, Overrides, View};
use super::replication::Throttled;
use super::setting::items;
use super::table::serving::{OTTLA_BATCH_INFLATED_MAX_BYTES, OTTLA_MAX_PRODUCERS_PER_PARTITION};
use super::table::topic::*;
use super::validation::Validation;
use crate::image::is_internal;

#[derive(Clone, Debug, PartialEq)]
pub struct TopicSettings {
    pub log: LogConfig,
    pub produce: ProduceRules,
    pub dedup: Option<DedupConfig>,
    /// False if the policy is `compact` alone.
    pub allows_delete_records: bool,
    pub throttled_as_leader: Throttled,
    pub throttled_as_follower: Throttled,
    pub flush_messages: u64,
    pub flush_interval: Option<Duration>,
    pub(crate) unclean_election: bool,
    pub takes_dead_letters: bool,
    pub validation: Option<Validation>,
}

impl Layers<'_> {
    /// Allocates only for a throttle or a header's name: it runs for every topic whenever a broker setting changes.
    pub fn topic_settings(&self, topic: &str, own: &Overrides) -> TopicSettings {
        let (view, broker) = (self.of_topic(own), self.of_broker());
        let has_policy = |policy| items(view.text(&CLEANUP_POLICY)).any(|item| item == policy);
        // Whatever its settings say, retention leaves a coordinator's state alone.
        let expires = has_policy("delete") && !is_internal(topic, own);
        let dedup = dedup::config(view);
        // A broker's file may make compaction the default after the topic's settings were accepted.
        let compacts = has_policy("compact") && dedup.is_none();
        TopicSettings {
            log: LogConfig {
                segment_bytes: view
                    .optional(&INTERNAL_SEGMENT_BYTES)
                    .unwrap_or_else(|| view.number(&SEGMENT_BYTES)),
                segment_age: view.duration(&SEGMENT_MS),
                segment_jitter: view.duration(&SEGMENT_JITTER_MS),
                index_interval_bytes: view.number(&INDEX_INTERVAL_BYTES),
                max_index_bytes: view.number(&SEGMENT_INDEX_BYTES),
                retention_age: view.time_limit(&RETENTION_MS).filter(|_| expires),
                retention_bytes: view.optional(&RETENTION_BYTES).filter(|_| expires),
                compaction: compacts.then(|| compaction(view)),
                max_producers: broker.number(&OTTLA_MAX_PRODUCERS_PER_PARTITION),
            },
            produce: ProduceRules {
                max_batch_bytes: view.number(&MAX_MESSAGE_BYTES),
                max_inflated_bytes: broker.number(&OTTLA_BATCH_INFLATED_MAX_BYTES),
                compression: compression(view),
                log_append_time: view.text(&TIMESTAMP_TYPE) == "LogAppendTime",
                max_timestamp_before: view.time_limit(&TIMESTAMP_BEFORE_MAX_MS),
                max_timestamp_after: view.time_limit(&TIMESTAMP_AFTER_MAX_MS),
                require_keys: compacts,
            },
            dedup,
            allows_delete_records: has_policy("delete") || !has_policy("compact"),
            throttled_as_leader: Throttled::read(view.text(&LEADER_THROTTLED_REPLICAS), self.node.node_id),
            throttled_as_follower: Throttled::read(
                view.text(&FOLLOWER_THROTTLED_REPLICAS),
                self.node.node_id,
            ),
            flush_messages: view.number(&FLUSH_MESSAGES),
            flush_interval: view.time_limit(&FLUSH_MS),
            unclean_election: view.flag(&UNCLEAN_ELECTION),
            takes_dead_letters: view.flag(&TAKES_DEAD_LETTERS),
            validation: Validation::of(view),
        }
    }
}

fn compaction(view: View<'_>) -> CompactionConfig {
    CompactionConfig {
        delete_retention: view.duration(&DELETE_RETENTION_MS),
        min_lag: view.duration(&MIN_COMPACTION_LAG_MS),
        max_lag: view.time_limit(&MAX_COMPACTION_LAG_MS),
        min_dirty_ratio: view.real(&MIN_CLEANABLE_DIRTY_RATIO),
    }
}

fn compression(view: View<'_>) -> Option<Compression> {
    let (codec, level) = match view.text(&COMPRESSION_TYPE) {
        "uncompressed" => (Codec::None, None),
        "gzip" => (Codec::Gzip, view.optional(&COMPRESSION_GZIP_LEVEL).filter(|&level| level != -1)),
        "snappy" => (Codec::Snappy, None),
        "lz4" => (Codec::Lz4, None),
        "zstd" => (Codec::Zstd, view.optional(&COMPRESSION_ZSTD_LEVEL)),
        _ => return None,
    };
    Some(Compression { codec, level })
}
