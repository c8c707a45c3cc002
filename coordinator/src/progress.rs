//! How far a group has come, for the metrics.

use std::ops::Bound;
use std::sync::Arc;

use ottla_protocol::{Offset, PartitionId};

/// A share group has two: one with its members, and one with its offsets, each from the shard that keeps those.
pub struct Progress {
    pub name: Arc<str>,
    pub is_share: bool,
    pub members: Option<usize>,
    /// Each with the number of records after it that are settled too. Those of one topic are together.
    pub offsets: Vec<(PartitionId, Offset, i64)>,
}

/// The names that follow one, or all.
pub(crate) fn after(name: Option<&str>) -> (Bound<&str>, Bound<&str>) {
    (name.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded)
}
