//! The cleaner's part of a broker's settings.

use std::time::Duration;

use super::layers::View;
use super::table::cleaner::*;

/// Each cleaning at a time takes a thread.
const MAX_THREADS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CleanerSettings {
    /// 0 if the cleaner is off.
    pub threads: usize,
    pub backoff: Duration,
    /// For each thread.
    pub key_bytes: usize,
    pub bytes_per_second: u64,
}

impl CleanerSettings {
    pub(super) fn read(view: View<'_>) -> Self {
        let threads = view.number::<usize>(&LOG_CLEANER_THREADS).min(MAX_THREADS);
        Self {
            threads: if view.flag(&LOG_CLEANER_ENABLE) { threads } else { 0 },
            backoff: view.duration(&LOG_CLEANER_BACKOFF_MS).max(Duration::from_millis(1)),
            key_bytes: view.number::<usize>(&LOG_CLEANER_DEDUPE_BUFFER_SIZE) / threads.max(1),
            bytes_per_second: view.real(&LOG_CLEANER_IO_MAX_BYTES_PER_SECOND) as u64,
        }
    }
}
