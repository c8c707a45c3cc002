//! What all replies to fetches may hold together until their readers take them: open files, and copies of records.
//!
//! Nobody waits for it. Once slow readers have used it up, replies are only smaller.

use std::sync::Arc;

use bytes::Bytes;

use crate::budget::{Budget, Share};

const MAX_COPIED_BYTES: usize = 64 << 20;
/// A reply may copy this much whatever the others hold.
pub(super) const FREE_COPIED_BYTES: usize = 64 << 10;

pub(crate) struct ReplyBudget {
    pub(super) descriptors: Arc<Budget>,
    pub(super) copied_bytes: Arc<Budget>,
}

impl ReplyBudget {
    pub(crate) fn new(descriptors: usize) -> Arc<Self> {
        Arc::new(Self { descriptors: Budget::new(descriptors), copied_bytes: Budget::new(MAX_COPIED_BYTES) })
    }

    /// How much a new reply may copy.
    pub(crate) fn room_to_copy(&self) -> usize {
        self.copied_bytes.left().max(FREE_COPIED_BYTES)
    }

    /// The records count until they are dropped.
    pub(crate) fn charge(&self, records: Vec<u8>) -> Bytes {
        Bytes::from_owner(Charged { _share: self.copied_bytes.charge(records.len()), records })
    }
}

struct Charged {
    records: Vec<u8>,
    _share: Share,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.records
    }
}
