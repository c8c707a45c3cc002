//! Hands records to a member, under a lock.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use ottla_cluster::settings::DeliveryRules;
use ottla_protocol::Offset;

use super::window::{State, Window};

/// Finishing a batch may exceed the limit on locks, but never this, which bounds the stored state.
const MAX_UNSETTLED: i64 = 20_000;

/// What a member asks for.
pub struct Claim {
    pub member: Arc<str>,
    pub max_records: i64,
    /// Whether the last batch is taken to its end, beyond `max_records`.
    pub finishes_batches: bool,
    /// Whether the same fetch has taken records of another partition.
    pub has_others: bool,
}

/// What a read of the log found. Offsets that are not present are gaps, markers or aborted records.
#[derive(Debug)]
pub struct Scan {
    /// From an offset that [`Window::next`] gave.
    pub offsets: Range<Offset>,
    pub present: Vec<Present>,
}

/// Consecutive records of one batch.
#[derive(Debug)]
pub struct Present {
    pub offsets: Range<Offset>,
    /// Where the batch lies in what was read.
    pub batch: Range<usize>,
}

/// Records that a member now holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub offsets: Range<Offset>,
    /// This one included.
    pub deliveries: i16,
}

impl Grant {
    /// Whether its records have failed so often that the fetch must take no others.
    pub fn goes_alone(&self, rules: &DeliveryRules) -> bool {
        is_suspect(self.deliveries - 1, rules)
    }
}

impl Window {
    /// The first offset that could be handed out. There is none while the locks are used up.
    pub fn next(&self, rules: &DeliveryRules) -> Option<Offset> {
        let again = self.runs_from(self.start).find(|(_, state)| matches!(state, State::Available { .. }));
        again.map(|(offsets, _)| offsets.start).or((self.unsettled() < rules.max_locks).then(|| self.end()))
    }

    pub fn acquire(&mut self, claim: &Claim, scan: &Scan, now: Instant, rules: &DeliveryRules) -> Vec<Grant> {
        let (until, unsettled) = (now + rules.lock_duration, self.unsettled());
        let mut taking = Taking { claim, rules, until, unsettled, taken: 0, batch: None, grants: Vec::new() };
        let mut seen = scan.offsets.start;
        let took_all = scan.present.iter().all(|present| {
            self.pass_over(seen..present.offsets.start);
            seen = present.offsets.end;
            taking.take_again(self, present) && taking.take_new(self, present)
        });
        if took_all {
            self.pass_over(seen..scan.offsets.end);
        }
        self.tidy();
        taking.grants
    }

    /// Undoes grants of which the member was never told.
    pub fn take_back(&mut self, from: &str, grants: &[Grant]) {
        for grant in grants {
            self.rewrite(grant.offsets.clone(), |state| match state {
                State::Held { deliveries, member, .. } if **member == *from => {
                    Some(State::Available { deliveries: deliveries - 1 })
                }
                _ => None,
            });
        }
        self.tidy();
    }
}

/// One acquisition. Its methods tell whether it goes on.
struct Taking<'a> {
    claim: &'a Claim,
    rules: &'a DeliveryRules,
    until: Instant,
    unsettled: i64,
    taken: i64,
    /// The batch of the latest grant.
    batch: Option<usize>,
    grants: Vec<Grant>,
}

impl Taking<'_> {
    fn take_again(&mut self, window: &mut Window, present: &Present) -> bool {
        let mut from = present.offsets.start;
        while let Some((run, deliveries)) = first_available(window, from..present.offsets.end) {
            let wanted = run.start..run.end.min(present.offsets.end);
            let suspects = self.suspects_at_once(deliveries, run.end - run.start);
            let allowed = self.allowance(present, i64::MAX).min(suspects.unwrap_or(i64::MAX));
            let granted = wanted.start..wanted.end.min(wanted.start + allowed);
            if !granted.is_empty() {
                let held = self.grant(present, granted.clone(), deliveries.saturating_add(1));
                window.rewrite(granted.clone(), |_| Some(held.clone()));
            }
            if granted != wanted || suspects.is_some() {
                return false;
            }
            from = wanted.end;
        }
        true
    }

    fn take_new(&mut self, window: &mut Window, present: &Present) -> bool {
        let (first, room) = (window.end(), self.rules.max_locks - self.unsettled);
        let allowed = self.allowance(present, room).min(MAX_UNSETTLED - self.unsettled);
        let end = present.offsets.end.min(first + allowed);
        if first < end {
            self.unsettled += end - first;
            window.extend(end, self.grant(present, first..end, 1));
        }
        window.end() >= present.offsets.end
    }

    fn allowance(&self, present: &Present, room: i64) -> i64 {
        let left = (self.claim.max_records - self.taken).min(room).max(0);
        let is_begun = left > 0 || self.batch == Some(present.batch.start);
        if self.claim.finishes_batches && is_begun { i64::MAX } else { left }
    }

    /// A record that kills its consumer must not use up its neighbours' deliveries. So those that have failed
    /// often go out by themselves, in halves, and singly for their last chance.
    fn suspects_at_once(&self, deliveries: i16, run_len: i64) -> Option<i64> {
        if !is_suspect(deliveries, self.rules) {
            return None;
        }
        let is_last_chance = deliveries >= self.rules.max_deliveries - 1;
        let together = if is_last_chance { 1 } else { (run_len / 2).max(1) };
        Some(if self.taken == 0 && !self.claim.has_others { together } else { 0 })
    }

    fn grant(&mut self, present: &Present, offsets: Range<Offset>, deliveries: i16) -> State {
        self.taken += offsets.end - offsets.start;
        self.batch = Some(present.batch.start);
        match self.grants.last_mut() {
            Some(last) if (last.offsets.end, last.deliveries) == (offsets.start, deliveries) => {
                last.offsets.end = offsets.end;
            }
            _ => self.grants.push(Grant { offsets, deliveries }),
        }
        State::Held { deliveries, member: self.claim.member.clone(), until: self.until }
    }
}

fn is_suspect(failed_deliveries: i16, rules: &DeliveryRules) -> bool {
    failed_deliveries >= ((rules.max_deliveries + 1) / 2).max(2)
}

/// The first available run that begins within a range, to its own end.
fn first_available(window: &Window, within: Range<Offset>) -> Option<(Range<Offset>, i16)> {
    let mut runs = window.runs_from(within.start).take_while(|(offsets, _)| offsets.start < within.end);
    runs.find_map(|(offsets, state)| match state {
        State::Available { deliveries } => Some((offsets, *deliveries)),
        _ => None,
    })
}
