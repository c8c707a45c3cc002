//! The settings of the broker's cleaner, which compacts logs.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    CLEANER:
    /// Whether this broker compacts. Without it, compacted topics grow, and other replicas keep their tombstones.
    LOG_CLEANER_ENABLE = boolean("log.cleaner.enable").default("true");
    /// How many logs are compacted at a time. 0 pauses compaction.
    LOG_CLEANER_THREADS = int("log.cleaner.threads").at_least(0).default("1").dynamic();
    /// How long the cleaner waits before it looks for work again.
    LOG_CLEANER_BACKOFF_MS = long("log.cleaner.backoff.ms").at_least(0).default("15000").dynamic();
    /// The most memory for keys, shared among the logs being compacted, at 34 bytes a key. None is held in between.
    LOG_CLEANER_DEDUPE_BUFFER_SIZE = long("log.cleaner.dedupe.buffer.size")
        .at_least(1).default("134217728").dynamic();
    /// How fast the cleaner reads and writes, over all logs.
    LOG_CLEANER_IO_MAX_BYTES_PER_SECOND = double("log.cleaner.io.max.bytes.per.second")
        .default("1.7976931348623157e308").dynamic();
    /// No effect: the table of keys is filled to four fifths.
    LOG_CLEANER_IO_BUFFER_LOAD_FACTOR = double("log.cleaner.io.buffer.load.factor")
        .default("0.9").dynamic().without_effect();
    /// No effect: the cleaner's buffers follow the size of a batch.
    LOG_CLEANER_IO_BUFFER_SIZE = int("log.cleaner.io.buffer.size")
        .at_least(0).default("524288").dynamic().without_effect();
}
