//! Keeps a client or a failing disk from flooding the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::world::clock;

/// Rations one kind of log line: `BURST` may come at once, and then one in each interval.
#[derive(Default)]
pub(crate) struct LogThrottle<const BURST: u32 = 20, const INTERVAL_MS: u64 = 250>(Mutex<State>);

#[derive(Default)]
struct State {
    /// When the lines so far would have ended, had they come one an interval.
    busy_until: Option<Instant>,
    left_out: u64,
}

impl<const BURST: u32, const INTERVAL_MS: u64> LogThrottle<BURST, INTERVAL_MS> {
    /// If a line may be written now, how many were left out before it.
    pub(crate) fn admit(&self) -> Option<u64> {
        self.0.lock().admit(clock::instant(), BURST, Duration::from_millis(INTERVAL_MS))
    }

    pub(crate) fn warn(&self, line: std::fmt::Arguments<'_>) {
        match self.admit() {
            None => {}
            Some(0) => tracing::warn!("{line}"),
            Some(left_out) => tracing::warn!("{line} ({left_out} similar lines were left out)"),
        }
    }
}

impl State {
    fn admit(&mut self, now: Instant, burst: u32, interval: Duration) -> Option<u64> {
        let busy_until = self.busy_until.map_or(now, |busy_until| busy_until.max(now));
        if busy_until >= now + interval * burst {
            self.left_out += 1;
            return None;
        }
        self.busy_until = Some(busy_until + interval);
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_lines_are_counted_until_the_next_is_due() {
        let (mut state, start) = (State::default(), clock::instant());
        let (burst, interval) = (20, Duration::from_millis(250));
        let admitted = (0..burst + 3).filter_map(|_| state.admit(start, burst, interval)).count();

        assert_eq!(admitted, burst as usize);
        assert_eq!(state.admit(start + interval, burst, interval), Some(3));
        assert_eq!(state.admit(start + interval, burst, interval), None);
    }
}
