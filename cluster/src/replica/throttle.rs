//! Holds the copying of replicas to a rate.

use std::time::{Duration, Instant};

/// Allowance that goes unused is kept for this long, so that the time of the copying itself is not lost.
const MAX_SAVED: Duration = Duration::from_millis(250);

/// Bytes are paid for after they have moved, so a batch of any size gets through.
#[derive(Debug, Default)]
pub struct Throttle {
    owed_bytes: f64,
    reckoned_at: Option<Instant>,
}

impl Throttle {
    pub fn spend(&mut self, bytes: usize) {
        self.owed_bytes += bytes as f64;
    }

    /// How long it is until more may move, if that is not now. The rate may differ from call to call.
    pub fn wait(&mut self, bytes_per_second: u64, now: Instant) -> Option<Duration> {
        let rate = bytes_per_second.max(1) as f64;
        let elapsed = self.reckoned_at.map_or(Duration::ZERO, |then| now.saturating_duration_since(then));
        self.owed_bytes =
            (self.owed_bytes - elapsed.as_secs_f64() * rate).max(-MAX_SAVED.as_secs_f64() * rate);
        self.reckoned_at = self.reckoned_at.max(Some(now));
        (self.owed_bytes > 0.0).then(|| Duration::from_secs_f64(self.owed_bytes / rate))
    }
}
