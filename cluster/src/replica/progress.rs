//! How far one follower has come, and whether it keeps up.

use std::time::{Duration, Instant};

use ottla_protocol::Offset;

#[derive(Debug)]
pub(super) struct Progress {
    /// `Offset::NONE`, like `end`, until the follower has fetched.
    pub start: Offset,
    pub end: Offset,
    /// How far it has compacted, or 0 if that is unknown.
    pub cleaned: Offset,
    pace: Pace,
    /// When it last fetched, and where the leader's log ended then.
    last_fetch: Option<(Instant, Offset)>,
}

/// Lag counts from the moment when a follower is first seen to lack something, not from its last fetch: a session
/// does not look at an idle partition, so that may be hours ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pace {
    Level,
    Behind { since: Instant },
    Lagging,
}

impl Progress {
    /// A member of the in-sync set is taken to keep up until time shows otherwise. Any other has to prove it.
    pub(super) fn unknown(is_in_sync: bool) -> Self {
        let pace = if is_in_sync { Pace::Level } else { Pace::Lagging };
        Self { start: Offset::NONE, end: Offset::NONE, cleaned: Offset(0), pace, last_fetch: None }
    }

    pub(super) fn keeps_up(&self) -> bool {
        self.pace != Pace::Lagging
    }

    pub(super) fn give_up(&mut self) {
        (self.pace, self.last_fetch) = (Pace::Lagging, None);
    }

    pub(super) fn note_fetch(&mut self, start: Offset, end: Offset, leader_end: Offset, now: Instant) {
        // Under steady writes a follower is never level. It keeps up if each fetch takes all there was.
        let caught_up_to = self.last_fetch.filter(|&(_, end_then)| end >= end_then).map(|(then, _)| then);
        self.pace = match (self.pace, caught_up_to) {
            _ if end >= leader_end => Pace::Level,
            (Pace::Level, _) => Pace::Behind { since: now },
            (Pace::Behind { since }, Some(then)) => Pace::Behind { since: since.max(then) },
            (Pace::Lagging, Some(then)) => Pace::Behind { since: then },
            (pace, None) => pace,
        };
        (self.start, self.end, self.last_fetch) = (start, end, Some((now, leader_end)));
    }

    pub(super) fn age(&mut self, leader_end: Offset, max_lag: Duration, now: Instant) {
        match self.pace {
            _ if self.end >= leader_end => self.pace = Pace::Level,
            Pace::Level => self.pace = Pace::Behind { since: now },
            Pace::Behind { since } if now.saturating_duration_since(since) > max_lag => self.give_up(),
            Pace::Behind { .. } | Pace::Lagging => {}
        }
    }
}
