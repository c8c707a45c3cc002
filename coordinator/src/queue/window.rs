//! The records between the first that is not settled and the last that was handed out.
//!
//! ```text
//!              acquire             accept, or reject without a dead-letter topic
//! Available ------------> Held ----------------------------------------------------> Settled
//!     ^                    | |                                                          ^
//!     +--------------------+ +--------------------------------> Doomed -----------------+
//!       release, time-out       reject, or no deliveries left           the dead letter is committed
//! ```

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use ottla_cluster::settings::DeliveryRules;
use ottla_protocol::Offset;

/// One share group's state for one partition.
///
/// Neighbours in one state are one run. So the runs are at most twice the unsettled records, however far apart those lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// All before it is settled.
    pub(super) start: Offset,
    /// Each begins where the one before it ends. Nothing after the last was ever handed out.
    pub(super) runs: Vec<Run>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub end: Offset,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum State {
    Available { deliveries: i16 },
    Held { deliveries: i16, member: Arc<str>, until: Instant },
    Doomed { deliveries: i16, cause: Cause },
    Settled,
}

/// Why a record is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Rejected,
    OutOfDeliveries,
}

/// A record that waits for its dead letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doomed {
    pub offset: Offset,
    pub deliveries: i16,
    pub cause: Cause,
}

impl State {
    pub(super) fn released(deliveries: i16, rules: &DeliveryRules) -> Self {
        if deliveries < rules.max_deliveries {
            Self::Available { deliveries }
        } else {
            Self::given_up(deliveries, Cause::OutOfDeliveries, rules)
        }
    }

    pub(super) fn given_up(deliveries: i16, cause: Cause, rules: &DeliveryRules) -> Self {
        if rules.has_dead_letters { Self::Doomed { deliveries, cause } } else { Self::Settled }
    }
}

impl Window {
    pub fn starting_at(start: Offset) -> Self {
        Self { start, runs: Vec::new() }
    }

    pub fn start(&self) -> Offset {
        self.start
    }

    pub(super) fn end(&self) -> Offset {
        self.runs.last().map_or(self.start, |run| run.end)
    }

    /// When the next lock times out.
    pub fn next_deadline(&self) -> Option<Instant> {
        let deadlines = self.runs.iter().filter_map(|run| match run.state {
            State::Held { until, .. } => Some(until),
            _ => None,
        });
        deadlines.min()
    }

    /// Releases the records whose locks have timed out.
    pub fn expire(&mut self, now: Instant, rules: &DeliveryRules) {
        self.release_where(rules, |_, until| until <= now);
    }

    /// Releases all that a member holds, since it has gone.
    pub fn release_all(&mut self, gone: &str, rules: &DeliveryRules) {
        self.release_where(rules, |member, _| member == gone);
    }

    fn release_where(&mut self, rules: &DeliveryRules, is_due: impl Fn(&str, Instant) -> bool) {
        self.rewrite(self.start..self.end(), |state| match state {
            State::Held { deliveries, member, until } if is_due(member, *until) => {
                Some(State::released(*deliveries, rules))
            }
            _ => None,
        });
        self.tidy();
    }

    /// Passes over what retention has removed. A record that is held stays its holder's.
    pub fn skip_to(&mut self, log_start: Offset) {
        self.pass_over(self.start..log_start);
        self.tidy();
    }

    /// Forgets all from an offset on, because the log has lost those records and will reuse their offsets.
    pub fn truncate(&mut self, end: Offset) {
        self.start = self.start.min(end);
        let kept = self.split_at(end);
        self.runs.truncate(kept);
    }

    /// In the order of their offsets.
    pub fn doomed(&self) -> impl Iterator<Item = Doomed> {
        let runs = self.runs_from(self.start).filter_map(|(offsets, state)| match *state {
            State::Doomed { deliveries, cause } => Some((offsets, deliveries, cause)),
            _ => None,
        });
        runs.flat_map(|(offsets, deliveries, cause)| {
            (offsets.start.0..offsets.end.0).map(move |it| Doomed { offset: Offset(it), deliveries, cause })
        })
    }

    /// Gives up records whose dead letters are committed.
    pub fn bury(&mut self, records: &[Doomed]) {
        for neighbours in records.chunk_by(|a, b| a.offset + 1 == b.offset) {
            let first = neighbours[0].offset;
            self.rewrite(first..first + neighbours.len() as i64, |state| {
                matches!(state, State::Doomed { .. }).then_some(State::Settled)
            });
        }
        self.tidy();
    }

    pub(super) fn unsettled(&self) -> i64 {
        let runs = self.runs_from(self.start).filter(|(_, state)| **state != State::Settled);
        runs.map(|(offsets, _)| offsets.end - offsets.start).sum()
    }

    /// The runs that end after an offset, the first cut to begin there.
    pub(super) fn runs_from(&self, from: Offset) -> impl Iterator<Item = (Range<Offset>, &State)> {
        let mut begin = from.max(self.start);
        let first = self.runs.partition_point(|run| run.end <= from);
        self.runs[first..]
            .iter()
            .map(move |run| (std::mem::replace(&mut begin, run.end)..run.end, &run.state))
    }

    /// Settles offsets that hold nothing to deliver. They begin no later than the window ends.
    pub(super) fn pass_over(&mut self, offsets: Range<Offset>) {
        if !offsets.is_empty() {
            self.rewrite(offsets.clone(), |state| {
                matches!(state, State::Available { .. }).then_some(State::Settled)
            });
            self.extend(offsets.end, State::Settled);
        }
    }

    pub(super) fn extend(&mut self, end: Offset, state: State) {
        if end <= self.end() {
            return;
        }
        match self.runs.last_mut() {
            Some(last) if last.state == state => last.end = end,
            _ => self.runs.push(Run { end, state }),
        }
    }

    /// Changes the states within a range. The window is untidy afterwards.
    pub(super) fn rewrite(&mut self, offsets: Range<Offset>, change: impl Fn(&State) -> Option<State>) {
        let (first, after_last) = (self.split_at(offsets.start), self.split_at(offsets.end));
        for run in &mut self.runs[first..after_last] {
            if let Some(state) = change(&run.state) {
                run.state = state;
            }
        }
    }

    /// Makes a run begin at an offset, if that is inside the window. Returns how many lie before it.
    fn split_at(&mut self, offset: Offset) -> usize {
        let index = self.runs.partition_point(|run| run.end <= offset);
        let begin = index.checked_sub(1).map_or(self.start, |before| self.runs[before].end);
        if index == self.runs.len() || offset <= begin {
            return index;
        }
        self.runs.insert(index, Run { end: offset, state: self.runs[index].state.clone() });
        index + 1
    }

    /// Joins equal neighbours, and moves the start past what is settled.
    pub(super) fn tidy(&mut self) {
        self.runs.dedup_by(|later, earlier| {
            let is_same = later.state == earlier.state;
            if is_same {
                earlier.end = later.end;
            }
            is_same
        });
        if self.runs.first().is_some_and(|run| run.state == State::Settled) {
            self.start = self.runs.remove(0).end;
        }
    }
}
