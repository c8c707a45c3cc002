//! The settings that shape one log.

use std::time::Duration;

/// A topic's storage settings. The default is Kafka's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogConfig {
    /// `segment.bytes`
    pub segment_bytes: u64,
    /// `segment.ms`
    pub segment_age: Duration,
    /// `segment.jitter.ms`
    pub segment_jitter: Duration,
    /// `index.interval.bytes`
    pub index_interval_bytes: u32,
    /// `segment.index.bytes`
    pub max_index_bytes: u32,
    /// `retention.ms`
    pub retention_age: Option<Duration>,
    /// `retention.bytes`
    pub retention_bytes: Option<u64>,
    /// `None` unless `cleanup.policy` has `compact`.
    pub compaction: Option<CompactionConfig>,
    /// How many idempotent producers the log remembers.
    pub max_producers: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CompactionConfig {
    /// `delete.retention.ms`
    pub delete_retention: Duration,
    /// `min.compaction.lag.ms`
    pub min_lag: Duration,
    /// `max.compaction.lag.ms`
    pub max_lag: Option<Duration>,
    /// `min.cleanable.dirty.ratio`
    pub min_dirty_ratio: f64,
}

impl Default for LogConfig {
    fn default() -> Self {
        const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);
        Self {
            segment_bytes: 1 << 30,
            segment_age: WEEK,
            segment_jitter: Duration::ZERO,
            index_interval_bytes: 4096,
            max_index_bytes: 10 << 20,
            retention_age: Some(WEEK),
            retention_bytes: None,
            compaction: None,
            max_producers: 100_000,
        }
    }
}
