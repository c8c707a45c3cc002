//! The sending side of a connection, and the watch on whether bytes still move on it.

use std::io::{self, ErrorKind, IoSlice};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ottla_storage::FileSlice;

use super::Hangup;
use crate::world::clock;
use crate::world::net::Outgoing;

/// Idleness is sampled this many times in its limit, so that no request has to set a timer.
const IDLE_SAMPLES: u32 = 4;

pub(crate) struct Link {
    outgoing: Outgoing,
    moved: AtomicBool,
}

impl Link {
    pub(super) fn new(outgoing: Outgoing) -> Self {
        Self { outgoing, moved: AtomicBool::new(false) }
    }

    pub(super) fn note_progress(&self) {
        self.moved.store(true, Ordering::Relaxed);
    }

    /// Ends once no byte has moved for `limit`.
    pub(super) async fn idle(&self, limit: Option<Duration>) {
        let Some(limit) = limit else { return std::future::pending().await };
        let mut quiet_samples = 0;
        while quiet_samples < IDLE_SAMPLES {
            clock::sleep(limit / IDLE_SAMPLES).await;
            quiet_samples = if self.moved.swap(false, Ordering::Relaxed) { 0 } else { quiet_samples + 1 };
        }
    }

    /// Waits for something that may take long, unless the client leaves first.
    pub(crate) async fn unless_closed<T>(&self, wait: impl Future<Output = T>) -> Result<T, Hangup> {
        tokio::select! {
            biased;
            output = wait => Ok(output),
            () = self.outgoing.closed() => Err(io::Error::from(ErrorKind::UnexpectedEof).into()),
        }
    }

    pub(super) async fn send_all(&self, mut parts: &mut [IoSlice<'_>], more_follows: bool) -> io::Result<()> {
        // Drops leading parts that are empty.
        IoSlice::advance_slices(&mut parts, 0);
        while !parts.is_empty() {
            let sent = self.outgoing.send(parts, more_follows).await?;
            IoSlice::advance_slices(&mut parts, sent);
            self.note_progress();
        }
        Ok(())
    }

    pub(super) async fn send_slice(&self, slice: &FileSlice) -> io::Result<()> {
        let mut sent = 0;
        while sent < slice.len {
            sent += self.outgoing.send_slice(slice, sent).await?;
            self.note_progress();
        }
        Ok(())
    }
}
