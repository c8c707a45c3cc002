//! Time.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use ottla_protocol::{Now, Timestamp};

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
    tokio::select! {
        biased;
        output = future => Some(output),
        () = sleep_until(Some(deadline)) => None,
    }
}
