//! The broker settings that give every topic its defaults.

use super::notation::*;
use crate::settings::setting::{Range, Setting};

const NEVER: &str = "9223372036854775807";

settings! {
    LOG_DEFAULTS:
    /// With `delete`, segments are removed by age and size. With `compact`, each key's latest record is kept.
    /// With neither, everything is.
    LOG_CLEANUP_POLICY = list("log.cleanup.policy").one_of(&["compact", "delete"]).default("delete").dynamic();
    /// How long a tombstone or a marker is kept at least, from its first compaction.
    LOG_CLEANER_DELETE_RETENTION_MS = long("log.cleaner.delete.retention.ms")
        .at_least(0).default("86400000").dynamic();
    /// How old all of a segment's records must be before it is compacted.
    LOG_CLEANER_MIN_LAG_MS = long("log.cleaner.min.compaction.lag.ms").at_least(0).default("0").dynamic();
    /// The age of a segment's first record at which it is sealed and compacted, however clean the log is.
    LOG_CLEANER_MAX_LAG_MS = long("log.cleaner.max.compaction.lag.ms").at_least(1).default(NEVER).dynamic();
    /// A log is compacted when more than this share of its sealed bytes has not been yet.
    LOG_CLEANER_MIN_CLEANABLE_RATIO = double("log.cleaner.min.cleanable.ratio")
        .within(Range::Fraction).default("0.5").dynamic();
    /// How long a segment is kept after its newest record. -1 means for ever.
    LOG_RETENTION_MS = long("log.retention.ms").non_zero().or_else(&LOG_RETENTION_MINUTES).dynamic();
    /// `log.retention.ms` in minutes.
    LOG_RETENTION_MINUTES = int("log.retention.minutes")
        .in_minutes().non_zero().or_else(&LOG_RETENTION_HOURS);
    /// `log.retention.ms` in hours.
    LOG_RETENTION_HOURS = int("log.retention.hours").in_hours().non_zero().default("168");
    /// The size that a partition is trimmed to, by whole segments. -1 means no limit.
    LOG_RETENTION_BYTES = long("log.retention.bytes").default("-1").dynamic();
    /// The size at which a new segment is started.
    LOG_SEGMENT_BYTES = int("log.segment.bytes").at_least(1 << 20).default("1073741824").dynamic();
    /// The age at which a new segment is started.
    LOG_ROLL_MS = long("log.roll.ms").at_least(1).or_else(&LOG_ROLL_HOURS).dynamic();
    /// `log.roll.ms` in hours.
    LOG_ROLL_HOURS = int("log.roll.hours").in_hours().at_least(1).default("168");
    /// A segment may be started up to this much early, so that partitions do not all roll at once.
    LOG_ROLL_JITTER_MS = long("log.roll.jitter.ms").at_least(0).or_else(&LOG_ROLL_JITTER_HOURS).dynamic();
    /// `log.roll.jitter.ms` in hours.
    LOG_ROLL_JITTER_HOURS = int("log.roll.jitter.hours").in_hours().at_least(0).default("0");
    /// How many bytes of records lie between two entries of an index.
    LOG_INDEX_INTERVAL_BYTES = int("log.index.interval.bytes").at_least(0).default("4096").dynamic();
    /// The size of an index at which a new segment is started.
    LOG_INDEX_SIZE_MAX_BYTES = int("log.index.size.max.bytes").at_least(4).default("10485760").dynamic();
    /// After how many records a partition is synced. With 1, a record is on disk before it is acknowledged.
    LOG_FLUSH_INTERVAL_MESSAGES = long("log.flush.interval.messages").at_least(1).default(NEVER).dynamic();
    /// How long a record may stay unsynced.
    LOG_FLUSH_INTERVAL_MS = long("log.flush.interval.ms")
        .at_least(0).or_else(&LOG_FLUSH_SCHEDULER_INTERVAL_MS).dynamic();
    /// Stands in for `log.flush.interval.ms` when that is not set.
    LOG_FLUSH_SCHEDULER_INTERVAL_MS = long("log.flush.scheduler.interval.ms").at_least(0).default(NEVER);
    /// The largest batch, measured after compression.
    MESSAGE_MAX_BYTES = int("message.max.bytes").at_least(0).default("1048588").dynamic();
    /// How many replicas must be in sync for a produce with `acks=all`. Of the nodes' files, only the
    /// active controller's counts.
    MIN_INSYNC_REPLICAS = int("min.insync.replicas").at_least(1).default("1").dynamic();
    /// The codec that batches are stored in. `producer` keeps them as they come, which costs least.
    COMPRESSION_TYPE = string("compression.type")
        .one_of(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]).default("producer").dynamic();
    /// The level at which the broker compresses with gzip. -1 is the codec's own choice.
    COMPRESSION_GZIP_LEVEL = int("compression.gzip.level").between(-1, 9).non_zero().default("-1").dynamic();
    /// The level at which the broker compresses with zstd.
    COMPRESSION_ZSTD_LEVEL = int("compression.zstd.level").between(-131_072, 22).default("3").dynamic();
    /// Whether records keep the producer's time or get the broker's.
    LOG_TIMESTAMP_TYPE = string("log.message.timestamp.type")
        .one_of(&["CreateTime", "LogAppendTime"]).default("CreateTime").dynamic();
    /// How far a producer's timestamp may lie behind the broker's clock.
    LOG_TIMESTAMP_BEFORE_MAX_MS = long("log.message.timestamp.before.max.ms")
        .at_least(0).default(NEVER).dynamic();
    /// How far a producer's timestamp may lie ahead of the broker's clock.
    LOG_TIMESTAMP_AFTER_MAX_MS = long("log.message.timestamp.after.max.ms")
        .at_least(0).default("3600000").dynamic();
    /// No effect: the broker compresses with lz4 at one level.
    COMPRESSION_LZ4_LEVEL = int("compression.lz4.level")
        .between(1, 17).default("9").dynamic().without_effect();
    /// Whether a replica that lacks committed records may lead when no other can. Those records are lost.
    UNCLEAN_LEADER_ELECTION_ENABLE = boolean("unclean.leader.election.enable").default("false").dynamic();
    /// No effect: segments grow as they are written.
    LOG_PREALLOCATE = boolean("log.preallocate").default("false").dynamic().without_effect();
    /// No effect: a removed segment stays readable for as long as a fetch holds it.
    LOG_SEGMENT_DELETE_DELAY_MS = long("log.segment.delete.delay.ms")
        .at_least(0).default("60000").dynamic().without_effect();
    /// No effect: there is no remote storage.
    LOG_LOCAL_RETENTION_MS = long("log.local.retention.ms")
        .at_least(-2).default("-2").dynamic().without_effect();
    /// No effect: there is no remote storage.
    LOG_LOCAL_RETENTION_BYTES = long("log.local.retention.bytes")
        .at_least(-2).default("-2").dynamic().without_effect();
}
