//! Time.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use ottla_protocol::{Now, Timestamp};
use parking_lot::Mutex;
use tokio::time::Sleep;

pub(crate) fn now() -> Now {
    Now { instant: instant(), wall: wall() }
}

pub(crate) fn instant() -> Instant {
    #[cfg(feature = "simulation")]
    if let Some(host) = super::simulation::host() {
        return host.now().instant;
    }
    Instant::now()
}

pub(crate) fn wall() -> Timestamp {
    #[cfg(feature = "simulation")]
    if let Some(host) = super::simulation::host() {
        return host.now().wall;
    }
    Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A time-out from a request. A negative one has already run out.
pub(crate) fn millis(millis: i32) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

pub(crate) async fn sleep(duration: Duration) {
    sleep_until(instant().checked_add(duration)).await;
}

/// Sleeps until the deadline or, with none, for ever.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    let Some(deadline) = deadline else { return std::future::pending().await };
    #[cfg(feature = "simulation")]
    if let Some(host) = super::simulation::host() {
        return host.sleep_until(deadline).await;
    }
    tokio::time::sleep_until(deadline.into()).await;
}

/// The future's output, unless the deadline comes first.
pub(crate) async fn before<T>(deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
    unless(sleep_until(Some(deadline)), future).await
}

async fn unless<T>(alarm: impl Future<Output = ()>, future: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        output = future => Some(output),
        () = alarm => None,
    }
}

/// For waits that come with each request, one at a time.
///
/// To set or drop a timer takes a lock that all threads share, but to put one off does not. So this one stays set after
/// a wait, and may wake its task once in vain.
#[derive(Default)]
pub(crate) struct Timer(Mutex<Option<Pin<Box<Sleep>>>>);

impl Timer {
    /// As [`sleep_until`].
    pub(crate) async fn sleep_until(&self, deadline: Option<Instant>) {
        #[cfg(feature = "simulation")]
        if super::simulation::host().is_some() {
            return sleep_until(deadline).await;
        }
        let Some(deadline) = deadline.map(Into::into) else { return std::future::pending().await };
        poll_fn(|context| {
            let mut kept = self.0.lock();
            let sleep = kept.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline)));
            if sleep.deadline() != deadline {
                sleep.as_mut().reset(deadline);
            }
            sleep.as_mut().poll(context)
        })
        .await;
    }

    /// As [`before`].
    pub(crate) async fn before<T>(&self, deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
        unless(self.sleep_until(Some(deadline)), future).await
    }
}
