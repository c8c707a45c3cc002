//! The sending side of a connection, and the watch on whether bytes still move on it.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use ottla_storage::FileSlice;
use tokio::sync::oneshot;

use super::Hangup;
use super::stream::Sender;
use crate::world::clock;

/// Idleness is sampled this many times in its limit, so that no request has to set a timer.
const IDLE_SAMPLES: u32 = 4;

pub(crate) struct Link {
    outgoing: Sender,
    moved: AtomicBool,
    is_dismissed: AtomicBool,
    has_request: AtomicBool,
    is_established: AtomicBool,
    has_backlog: AtomicBool,
}

impl Link {
    pub(super) fn new(outgoing: Sender) -> Self {
        // Clients take an orderly end before their first answer for a lack of TLS or SASL, and give up. After a reset
        // they try again, so that is what a stop or a crash must look like until then.
        outgoing.reset_on_close(true);
        let [moved, is_dismissed, has_request, is_established, has_backlog] = Default::default();
        Self { outgoing, moved, is_dismissed, has_request, is_established, has_backlog }
    }

    /// For the TLS handshake, which comes before the first reply.
    pub(super) fn sender(&self) -> &Sender {
        &self.outgoing
    }

    /// The client has got beyond asking for versions, so the next reply is its first answer.
    pub(super) fn note_request(&self) {
        self.has_request.store(true, Ordering::Relaxed);
    }

    /// Whether more was read with the request that is about to be served.
    pub(super) fn note_backlog(&self, has_backlog: bool) {
        self.has_backlog.store(has_backlog, Ordering::Relaxed);
    }

    /// Ends once another request stands behind the one that is being served.
    pub(crate) async fn next_request(&self) {
        if !self.has_backlog.load(Ordering::Relaxed) {
            self.outgoing.spoke().await;
        }
    }

    /// From now on the connection ends in order, after all that was sent.
    pub(super) fn establish(&self) {
        if !self.is_established.load(Ordering::Relaxed) {
            self.is_established.store(true, Ordering::Relaxed);
            self.outgoing.reset_on_close(false);
        }
    }

    /// Runs the connection's work, and lets it see when the listener has dropped its end of `dismissal`.
    pub(super) async fn run<T>(
        &self,
        dismissal: oneshot::Receiver<Infallible>,
        work: impl Future<Output = T>,
    ) -> T {
        let watch = async {
            _ = dismissal.await;
            self.is_dismissed.store(true, Ordering::Relaxed);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = watch => never,
            output = work => output,
        }
    }

    /// Ends once the node is stopping. It needs no waker, and so no lock: `run` polls the work after setting the flag.
    pub(super) async fn dismissed(&self) {
        poll_fn(|_| if self.is_dismissed.load(Ordering::Relaxed) { Poll::Ready(()) } else { Poll::Pending })
            .await;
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

    /// Takes no request for a while. Those that the client has sent are still served, even if it leaves.
    pub(super) async fn rest(&self, until: Instant) -> Result<(), Hangup> {
        clock::before(until, self.dismissed()).await.map_or(Ok(()), |()| Err(Hangup::Stopping))
    }

    /// Waits for something that may take long, unless the client leaves or the node stops first.
    pub(crate) async fn unless_closed<T>(&self, wait: impl Future<Output = T>) -> Result<T, Hangup> {
        tokio::select! {
            biased;
            output = wait => Ok(output),
            () = self.outgoing.closed() => Err(io::Error::from(ErrorKind::UnexpectedEof).into()),
            () = self.dismissed() => Err(Hangup::Stopping),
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
        if self.has_request.load(Ordering::Relaxed) {
            self.establish();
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

impl Drop for Link {
    fn drop(&mut self) {
        if *self.is_established.get_mut() {
            self.outgoing.say_goodbye();
        }
    }
}
