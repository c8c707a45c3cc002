//! The broker's settings for de-duplication.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// The most memory for the ids that all of a broker's replicas remember, at 40 bytes an id. Beyond it, the
    /// windows of the busiest shrink.
    OTTLA_DEDUP_MEMORY_MAX_BYTES = long("ottla.dedup.memory.max.bytes")
        .at_least(1024).default("1073741824").dynamic();
}
