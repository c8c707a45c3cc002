//! Knows whether a file or a folder has changed since it was last synced.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use crate::StorageError;

#[derive(Default)]
pub(super) struct Unsynced {
    changes: AtomicU64,
    synced: AtomicU64,
    /// Linux reports a lost write to only one of two syncs that overlap, so they must not.
    turn: Mutex<()>,
}

/// The changes up to some moment. A sync that starts later covers them.
#[derive(Clone, Copy)]
pub(crate) struct Changes(u64);

impl Unsynced {
    /// To be called after the change, never before it.
    pub(super) fn note_change(&self) {
        self.changes.fetch_add(1, SeqCst);
    }

    pub(super) fn changes(&self) -> Changes {
        Changes(self.changes.load(SeqCst))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.synced.load(SeqCst) >= self.changes.load(SeqCst)
    }

    pub(super) fn note_synced(&self, changes: Changes) {
        self.synced.fetch_max(changes.0, SeqCst);
    }

    /// Runs `sync` unless there is nothing for it to do.
    pub(super) fn sync(&self, sync: impl FnOnce() -> Result<(), StorageError>) -> Result<(), StorageError> {
        let _turn = self.turn.lock();
        let changes = self.changes();
        if !self.is_empty() {
            sync()?;
            self.note_synced(changes);
        }
        Ok(())
    }
}
