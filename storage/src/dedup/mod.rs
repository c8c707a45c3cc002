//! What a log remembers in order to keep only the first record with each id. See `docs/deduplication.md`.
//!
//! An id is remembered only once its record is in the log, and is forgotten if the record is truncated. So whatever
//! is dropped as a duplicate has its original at a known offset.

mod arrivals;
mod identifier;
mod ids;
mod index;
mod memory;
mod offer;
mod sequences;

use std::sync::Arc;
use std::time::Duration;

use ottla_protocol::{Offset, Timestamp};

pub(crate) use self::arrivals::{Arrivals, FILE as ARRIVALS_FILE, Mark};
pub use self::identifier::{FoundIds, Identifier};
pub(crate) use self::ids::Ids;
pub use self::memory::IdMemory;
pub use self::offer::{Offer, OfferError, Selection};
pub(crate) use self::sequences::Sequences;
pub use self::sequences::is_after;

/// A topic's settings for de-duplication.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DedupConfig {
    /// `ottla.dedup.id`
    pub id: IdSource,
    /// `ottla.dedup.window.ms`
    pub window: Duration,
}

/// Where a record has its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdSource {
    Key,
    /// The last header of this name.
    Header(Arc<str>),
}

/// The records that arrived lately.
pub(crate) struct Window {
    pub identifier: Identifier,
    pub span: Duration,
    pub ids: Ids,
    pub arrivals: Arrivals,
    pub sequences: Sequences,
}

impl Window {
    pub(crate) fn note_arrival(&mut self, end: Offset, now: Timestamp) {
        self.arrivals.note(end, now, self.span);
    }

    pub(crate) fn expire(&mut self, now: Timestamp) {
        self.arrivals.expire(now - self.span);
        self.ids.forget_before(self.arrivals.expired_end());
    }

    pub(crate) fn truncate(&mut self, end: Offset) {
        self.arrivals.truncate(end);
        self.ids.truncate(end);
    }
}
