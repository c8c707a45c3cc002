//! Time.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use ottla_protocol::{Now, Timestamp};

pub(crate) fn now() -> Now {
    Now { instant: instant(), wall: wall() }
}

pub(crate) fn instant() -> Instant {
    tokio::time::Instant::now().into_std()
}

pub(crate) fn wall() -> Timestamp {
    Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A time-out from a request. A negative one has already run out.
pub(crate) fn millis(millis: i32) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

/// Sleeps until the deadline or, with none, for ever.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

/// The future's output, unless the deadline comes first.
pub(crate) async fn before<T>(deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout_at(deadline.into(), future).await.ok()
}
