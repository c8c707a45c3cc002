//! Keeps a client or a failing disk from flooding the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::world::clock;

/// Lines that may come at once.
const BURST: u32 = 20;
/// The pause between lines after a burst.
const INTERVAL: Duration = Duration::from_millis(250);

/// Rations one kind of log line.
#[derive(Default)]
pub(crate) struct LogThrottle(Mutex<State>);

#[derive(Default)]
struct State {
    /// When the lines so far would have ended, had they come one an interval.
    busy_until: Option<Instant>,
    left_out: u64,
}

impl LogThrottle {
    pub(crate) fn warn(&self, line: std::fmt::Arguments<'_>) {
        let admitted = self.0.lock().admit(clock::instant());
        match admitted {
            None => {}
            Some(0) => tracing::warn!("{line}"),
            Some(left_out) => tracing::warn!("{line} ({left_out} similar lines were left out)"),
        }
    }
}

impl State {
    /// If a line may be written now, how many were left out before it.
    fn admit(&mut self, now: Instant) -> Option<u64> {
        let busy_until = self.busy_until.map_or(now, |busy_until| busy_until.max(now));
        if busy_until >= now + INTERVAL * BURST {
            self.left_out += 1;
            return None;
        }
        self.busy_until = Some(busy_until + INTERVAL);
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_lines_are_counted_until_the_next_is_due() {
        let (mut state, start) = (State::default(), clock::instant());
        let admitted = (0..BURST + 3).filter_map(|_| state.admit(start)).count();

        assert_eq!(admitted, BURST as usize);
        assert_eq!(state.admit(start + INTERVAL), Some(3));
        assert_eq!(state.admit(start + INTERVAL), None);
    }
}
