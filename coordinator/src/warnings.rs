//! Spaces out the warnings about refusals at a limit.

use std::time::{Duration, Instant};

/// A refused client tries again at once, and must not fill the log.
const INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(crate) struct Warnings {
    quiet_until: Option<Instant>,
}

impl Warnings {
    /// Whether one may be logged now. If so, the next has to wait.
    pub(crate) fn take_turn(&mut self, now: Instant) -> bool {
        let is_due = self.quiet_until.is_none_or(|until| until <= now);
        if is_due {
            self.quiet_until = Some(now + INTERVAL);
        }
        is_due
    }
}
