//! The settings of one topic.

use super::log;
use super::notation::*;
use super::refused::NO_REMOTE_STORAGE;
use crate::settings::setting::{Range, Setting};

const VALIDATION_LEVELS: &[&str] = &["none", "id", "full"];
const STRATEGIES: &[&str] = &[
    "TopicNameStrategy",
    "RecordNameStrategy",
    "TopicRecordNameStrategy",
    "io.confluent.kafka.serializers.subject.TopicNameStrategy",
    "io.confluent.kafka.serializers.subject.RecordNameStrategy",
    "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy",
];

settings! {
    ALL:
    CLEANUP_POLICY = overriding(&log::LOG_CLEANUP_POLICY, "cleanup.policy");
    RETENTION_MS = overriding(&log::LOG_RETENTION_MS, "retention.ms").between(-1, i64::MAX);
    RETENTION_BYTES = overriding(&log::LOG_RETENTION_BYTES, "retention.bytes");
    SEGMENT_BYTES = overriding(&log::LOG_SEGMENT_BYTES, "segment.bytes");
    /// For tests: takes the place of `segment.bytes`, without its minimum.
    INTERNAL_SEGMENT_BYTES = int("internal.segment.bytes").at_least(1);
    SEGMENT_MS = overriding(&log::LOG_ROLL_MS, "segment.ms");
    SEGMENT_JITTER_MS = overriding(&log::LOG_ROLL_JITTER_MS, "segment.jitter.ms");
    INDEX_INTERVAL_BYTES = overriding(&log::LOG_INDEX_INTERVAL_BYTES, "index.interval.bytes");
    SEGMENT_INDEX_BYTES = overriding(&log::LOG_INDEX_SIZE_MAX_BYTES, "segment.index.bytes");
    FLUSH_MESSAGES = overriding(&log::LOG_FLUSH_INTERVAL_MESSAGES, "flush.messages");
    FLUSH_MS = overriding(&log::LOG_FLUSH_INTERVAL_MS, "flush.ms");
    MAX_MESSAGE_BYTES = overriding(&log::MESSAGE_MAX_BYTES, "max.message.bytes");
    MIN_INSYNC_REPLICAS = overriding(&log::MIN_INSYNC_REPLICAS, "min.insync.replicas");
    COMPRESSION_TYPE = overriding(&log::COMPRESSION_TYPE, "compression.type");
    COMPRESSION_GZIP_LEVEL = overriding(&log::COMPRESSION_GZIP_LEVEL, "compression.gzip.level");
    COMPRESSION_LZ4_LEVEL = overriding(&log::COMPRESSION_LZ4_LEVEL, "compression.lz4.level");
    COMPRESSION_ZSTD_LEVEL = overriding(&log::COMPRESSION_ZSTD_LEVEL, "compression.zstd.level");
    TIMESTAMP_TYPE = overriding(&log::LOG_TIMESTAMP_TYPE, "message.timestamp.type");
    TIMESTAMP_BEFORE_MAX_MS =
        overriding(&log::LOG_TIMESTAMP_BEFORE_MAX_MS, "message.timestamp.before.max.ms");
    TIMESTAMP_AFTER_MAX_MS = overriding(&log::LOG_TIMESTAMP_AFTER_MAX_MS, "message.timestamp.after.max.ms");
    UNCLEAN_ELECTION = overriding(&log::UNCLEAN_LEADER_ELECTION_ENABLE, "unclean.leader.election.enable");
    /// The replicas that feed followers at `leader.replication.throttled.rate`, until those are in sync.
    LEADER_THROTTLED_REPLICAS =
        list("leader.replication.throttled.replicas").within(Range::Replica).default("");
    /// The replicas that fetch at `follower.replication.throttled.rate`, until they are in sync.
    FOLLOWER_THROTTLED_REPLICAS =
        list("follower.replication.throttled.replicas").within(Range::Replica).default("");
    /// Whether share groups may send their dead letters here.
    TAKES_DEAD_LETTERS = boolean("errors.deadletterqueue.group.enable").default("false");
    /// Only for `_schemas`: whether Ottla's Schema Registry writes it, so that clients cannot.
    REGISTRY_STORE = boolean("ottla.schema.registry.store");
    /// Where a record has its id: a partition then keeps only the first record with each. Off unless set.
    DEDUP_ID = string("ottla.dedup.id").within(Range::RecordId).default("");
    /// How long an id is remembered at least, from its record's arrival.
    DEDUP_WINDOW_MS = long("ottla.dedup.window.ms").at_least(1).default("600000");
    PREALLOCATE = overriding(&log::LOG_PREALLOCATE, "preallocate");
    FILE_DELETE_DELAY_MS = overriding(&log::LOG_SEGMENT_DELETE_DELAY_MS, "file.delete.delay.ms");
    DELETE_RETENTION_MS = overriding(&log::LOG_CLEANER_DELETE_RETENTION_MS, "delete.retention.ms");
    MIN_COMPACTION_LAG_MS = overriding(&log::LOG_CLEANER_MIN_LAG_MS, "min.compaction.lag.ms");
    MAX_COMPACTION_LAG_MS = overriding(&log::LOG_CLEANER_MAX_LAG_MS, "max.compaction.lag.ms");
    MIN_CLEANABLE_DIRTY_RATIO =
        overriding(&log::LOG_CLEANER_MIN_CLEANABLE_RATIO, "min.cleanable.dirty.ratio");
    /// With `id`, a record's value must name a schema that is registered under its subject. With `full`, it must also
    /// decode against that schema.
    VALUE_VALIDATION = string("ottla.value.schema.validation").one_of(VALIDATION_LEVELS).default("none");
    /// How the subject for a value's schema is named. The class's package may be left out.
    VALUE_STRATEGY = string("ottla.value.subject.name.strategy").one_of(STRATEGIES).default("TopicNameStrategy");
    /// `true` means `ottla.value.schema.validation=id`, unless that is set too.
    CONFLUENT_VALUE_VALIDATION = boolean("confluent.value.schema.validation");
    /// Stands for `ottla.value.subject.name.strategy`, unless that is set too.
    CONFLUENT_VALUE_STRATEGY = string("confluent.value.subject.name.strategy").one_of(STRATEGIES);
    /// With `id`, a record's key must name a schema that is registered under its subject. With `full`, it must also
    /// decode against that schema.
    KEY_VALIDATION = string("ottla.key.schema.validation").one_of(VALIDATION_LEVELS).default("none");
    /// How the subject for a key's schema is named. The class's package may be left out.
    KEY_STRATEGY = string("ottla.key.subject.name.strategy").one_of(STRATEGIES).default("TopicNameStrategy");
    /// `true` means `ottla.key.schema.validation=id`, unless that is set too.
    CONFLUENT_KEY_VALIDATION = boolean("confluent.key.schema.validation");
    /// Stands for `ottla.key.subject.name.strategy`, unless that is set too.
    CONFLUENT_KEY_STRATEGY = string("confluent.key.subject.name.strategy").one_of(STRATEGIES);
    /// Always false: there is no remote storage.
    REMOTE_STORAGE_ENABLE = boolean("remote.storage.enable")
        .default("false").only(&["false"], NO_REMOTE_STORAGE);
    LOCAL_RETENTION_MS = overriding(&log::LOG_LOCAL_RETENTION_MS, "local.retention.ms");
    LOCAL_RETENTION_BYTES = overriding(&log::LOG_LOCAL_RETENTION_BYTES, "local.retention.bytes");
    /// No effect: there is no remote storage.
    REMOTE_LOG_COPY_DISABLE = boolean("remote.log.copy.disable").default("false").without_effect();
    /// No effect: there is no remote storage.
    REMOTE_LOG_DELETE_ON_DISABLE = boolean("remote.log.delete.on.disable").default("false").without_effect();
}
