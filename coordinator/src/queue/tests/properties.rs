//! Whatever members do, a window agrees with a model that keeps one state for each offset, and drains in the end.

use ottla_protocol::LeaderEpoch;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const MEMBERS: &[&str] = &["ann", "bob", "cy"];

#[derive(Clone, Debug)]
enum Deed {
    Take {
        member: &'static str,
        max_records: i64,
        finishes_batches: bool,
        is_told: bool,
    },
    /// Of the nth offset that is held, or else of the nth of all. Its holder speaks, unless a stranger does.
    Say {
        nth: usize,
        len: usize,
        verdict: Verdict,
        by_stranger: bool,
    },
    Wait(u64),
    Leave(&'static str),
    Expire(usize),
    Bury(usize),
    FailOver,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Open,
    Held(&'static str, Instant),
    Doomed(Cause),
    Settled,
}

struct Model {
    log: String,
    rules: DeliveryRules,
    now: Instant,
    window: Window,
    /// For each offset, with its deliveries. One without a record is settled from the start.
    records: Vec<(Fate, i16)>,
}

impl Model {
    fn perform(&mut self, deed: Deed) {
        match deed {
            Deed::Take { member, max_records, finishes_batches, is_told } => {
                self.take(member, max_records, finishes_batches, is_told);
            }
            Deed::Say { nth, len, verdict, by_stranger } => self.say(nth, len, verdict, by_stranger),
            Deed::Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                self.window.expire(self.now, &self.rules);
                let now = self.now;
                self.release(|_, until| until <= now);
            }
            Deed::Leave(gone) => {
                self.window.release_all(gone, &self.rules);
                self.release(|member, _| member == gone);
            }
            Deed::Expire(count) => self.expire(count.min(self.log.len())),
            Deed::Bury(count) => {
                let buried: Vec<_> = self.window.doomed().take(count).collect();
                self.window.bury(&buried);
                buried.iter().for_each(|record| self.records[record.offset.0 as usize].0 = Fate::Settled);
            }
            Deed::FailOver => {
                self.window = Window::restore(&self.window.store(LeaderEpoch(0)), &self.rules);
                for record in self.records.iter_mut().filter(|(fate, _)| matches!(fate, Fate::Held(..))) {
                    *record = (Fate::Open, record.1.min(self.rules.max_deliveries - 1));
                }
            }
        }
    }

    fn take(&mut self, member: &'static str, max_records: i64, finishes_batches: bool, is_told: bool) {
        let Some(from) = self.window.next(&self.rules) else { return };
        let claim = claim(member, max_records, finishes_batches);
        let grants = self.window.acquire(&claim, &scan(&self.log, from), self.now, &self.rules);
        let offsets =
            grants.iter().flat_map(|it| (it.offsets.start.0..it.offsets.end.0).map(|at| (at, it.deliveries)));
        assert!(finishes_batches || offsets.clone().count() as i64 <= max_records);
        for (offset, deliveries) in offsets {
            let record = &mut self.records[offset as usize];
            assert_eq!(*record, (Fate::Open, deliveries - 1), "offset {offset}");
            assert!(deliveries <= self.rules.max_deliveries && self.log.as_bytes()[offset as usize] != b'.');
            if is_told {
                *record = (Fate::Held(member, self.now + self.rules.lock_duration), deliveries);
            }
        }
        if !is_told {
            self.window.take_back(member, &grants);
        }
    }

    fn say(&mut self, nth: usize, len: usize, verdict: Verdict, by_stranger: bool) {
        let holders = self.records.iter().enumerate().filter_map(|(at, record)| match record.0 {
            Fate::Held(holder, _) => Some((at, holder)),
            _ => None,
        });
        let (first, holder) = holders.clone().cycle().nth(nth).unwrap_or((nth, MEMBERS[0]));
        let member = if by_stranger { "stranger" } else { holder };
        let said = [Acknowledgement { offsets: Offset(first as i64)..Offset((first + len) as i64), verdict }];

        let outcome = self.window.acknowledge(member, &said, self.now, &self.rules);

        let holds_all = (first..first + len).all(|at| holders.clone().any(|held| held == (at, member)));
        assert_eq!(outcome.is_ok(), holds_all);
        for at in (first..first + len).filter(|_| holds_all) {
            self.records[at].0 = match verdict {
                Verdict::Accept => Fate::Settled,
                Verdict::Release => self.released(at),
                Verdict::Reject => self.given_up(Cause::Rejected),
                Verdict::Renew => Fate::Held(member, self.now + self.rules.lock_duration),
            };
        }
    }

    /// Retention removes the first records.
    fn expire(&mut self, count: usize) {
        self.log.replace_range(..count, &".".repeat(count));
        self.window.skip_to(Offset(count as i64));
    }

    fn release(&mut self, is_due: impl Fn(&str, Instant) -> bool) {
        for at in 0..self.records.len() {
            if matches!(self.records[at].0, Fate::Held(member, until) if is_due(member, until)) {
                self.records[at].0 = self.released(at);
            }
        }
    }

    fn released(&self, at: usize) -> Fate {
        if self.records[at].1 < self.rules.max_deliveries {
            Fate::Open
        } else {
            self.given_up(Cause::OutOfDeliveries)
        }
    }

    fn given_up(&self, cause: Cause) -> Fate {
        if self.rules.has_dead_letters { Fate::Doomed(cause) } else { Fate::Settled }
    }

    /// The records that are still there, or still someone's concern.
    fn unsettled(&self) -> impl Iterator<Item = (Offset, Fate, i16)> {
        let all = (0..).map(Offset).zip(&self.records).zip(self.log.bytes());
        all.filter(|&((_, &(fate, _)), batch)| fate != Fate::Settled && (fate != Fate::Open || batch != b'.'))
            .map(|((offset, &(fate, deliveries)), _)| (offset, fate, deliveries))
    }

    fn check(&self) {
        let doomed = self.unsettled().filter_map(|(offset, fate, deliveries)| match fate {
            Fate::Doomed(cause) => Some(Doomed { offset, deliveries, cause }),
            _ => None,
        });
        let deadlines = self.unsettled().filter_map(|(_, fate, _)| match fate {
            Fate::Held(_, until) => Some(until),
            _ => None,
        });
        assert!(self.window.doomed().eq(doomed));
        assert_eq!(self.window.next_deadline(), deadlines.min());
        assert!(
            self.unsettled().all(|(offset, ..)| offset >= self.window.start()),
            "the start passed a record"
        );
        assert!(self.window.runs.len() as i64 <= 2 * self.window.unsettled(), "{:?}", self.window);
    }
}

fn deed() -> impl Strategy<Value = Deed> {
    let verdicts =
        select(&[Verdict::Accept, Verdict::Release, Verdict::Release, Verdict::Reject, Verdict::Renew][..]);
    prop_oneof![
        6 => (select(MEMBERS), 1..12_i64, any::<bool>(), prop::bool::weighted(0.9)).prop_map(
            |(member, max_records, finishes_batches, is_told)| Deed::Take { member, max_records, finishes_batches, is_told }
        ),
        8 => (0..40_usize, 1..4_usize, verdicts, prop::bool::weighted(0.1))
            .prop_map(|(nth, len, verdict, by_stranger)| Deed::Say { nth, len, verdict, by_stranger }),
        2 => (0..25_u64).prop_map(Deed::Wait),
        1 => select(MEMBERS).prop_map(Deed::Leave),
        1 => (0..20_usize).prop_map(Deed::Expire),
        1 => (1..5_usize).prop_map(Deed::Bury),
        1 => Just(Deed::FailOver),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_record_has_two_holders_or_returns_once_settled_and_all_are_settled_in_the_end(
        log in "[a.]{0,9}[b.]{0,9}c{0,20}\\.{0,9}[d.]{0,9}e{0,3}\\.{0,2}",
        (max_deliveries, max_locks, has_dead_letters) in (2..6_i16, 1..30_i64, any::<bool>()),
        deeds in prop::collection::vec(deed(), 0..120),
    ) {
        let rules = DeliveryRules { max_deliveries, max_locks, has_dead_letters, ..RULES };
        let records = log.bytes().map(|batch| (if batch == b'.' { Fate::Settled } else { Fate::Open }, 0)).collect();
        let mut model = Model { log, rules, now: some_instant(), window: Window::starting_at(Offset(0)), records };
        for deed in deeds {
            model.perform(deed);
            model.check();
        }

        // A member that never answers uses up every delivery.
        for _ in 0..=model.log.len() * max_deliveries as usize {
            model.take("ann", 7, false, true);
            model.perform(Deed::Wait(30));
            model.perform(Deed::Bury(usize::MAX));
        }
        prop_assert_eq!(model.unsettled().next(), None);
        prop_assert_eq!(&model.window, &Window::starting_at(Offset(model.log.len() as i64)));
    }
}
