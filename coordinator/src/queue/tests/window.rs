//! Stories of one window.

use std::ops::Range;

use ottla_protocol::LeaderEpoch;

use super::*;

struct Story {
    log: String,
    window: Window,
    rules: DeliveryRules,
    now: Instant,
}

impl Story {
    fn over(log: &str) -> Self {
        Self {
            log: log.to_owned(),
            window: Window::starting_at(Offset(0)),
            rules: RULES,
            now: some_instant(),
        }
    }

    /// The offsets, each range with its delivery count.
    fn claim(&mut self, claim: &Claim) -> Vec<(Range<i64>, i16)> {
        let Some(from) = self.window.next(&self.rules) else { return Vec::new() };
        let grants = self.window.acquire(claim, &scan(&self.log, from), self.now, &self.rules);
        grants.into_iter().map(|it| (it.offsets.start.0..it.offsets.end.0, it.deliveries)).collect()
    }

    fn take(&mut self, member: &str, max_records: i64) -> Vec<(Range<i64>, i16)> {
        self.claim(&claim(member, max_records, false))
    }

    fn say(&mut self, member: &str, offsets: Range<i64>, verdict: Verdict) -> Result<(), Refusal> {
        let said = [Acknowledgement { offsets: Offset(offsets.start)..Offset(offsets.end), verdict }];
        self.window.acknowledge(member, &said, self.now, &self.rules)
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.window.expire(self.now, &self.rules);
    }
}

#[test]
fn one_mode_finishes_its_last_batch_and_the_other_keeps_to_the_count() {
    let mut story = Story::over("aaabbb.bcccddd");

    assert_eq!(story.claim(&claim("ann", 4, true)), [(0..6, 1), (7..8, 1)]);
    assert_eq!(story.claim(&claim("bob", 4, false)), [(8..12, 1)]);
    assert_eq!(story.claim(&claim("cy", 1, true)), [(12..14, 1)]);
}

#[test]
fn only_the_holder_acknowledges_and_a_refusal_changes_nothing() {
    let mut story = Story::over("aaaa");
    story.take("ann", 2);
    story.take("bob", 1);
    let before = story.window.clone();

    assert_eq!(story.say("ann", 0..3, Verdict::Accept), Err(Refusal::NotHeld(Offset(2))));
    assert_eq!(story.say("bob", 2..4, Verdict::Accept), Err(Refusal::NotHeld(Offset(3))));
    assert_eq!(story.window, before);
    assert_eq!(story.say("ann", 0..2, Verdict::Accept), Ok(()));
    assert_eq!(story.say("ann", 0..1, Verdict::Reject), Err(Refusal::NotHeld(Offset(0))));
}

#[test]
fn a_renewed_lock_outlasts_its_neighbours() {
    let mut story = Story::over("aaa");
    story.take("ann", 3);
    story.wait(20);
    story.say("ann", 1..2, Verdict::Renew).unwrap();
    story.wait(10);

    assert_eq!(story.take("bob", 9), [(0..1, 2), (2..3, 2)]);
    story.rules.may_renew = false;
    assert_eq!(story.say("ann", 1..2, Verdict::Renew), Err(Refusal::NoRenewals));
    assert_eq!(story.say("ann", 1..2, Verdict::Accept), Ok(()));
}

#[test]
fn a_record_that_kills_its_consumers_takes_no_neighbour_with_it() {
    const POISON: i64 = 37;
    let mut story = Story::over(&"a".repeat(64));
    story.rules.has_dead_letters = true;

    while let [(offsets, _), ..] = story.claim(&claim("ann", 64, true)).as_slice() {
        let verdict = if offsets.contains(&POISON) { Verdict::Release } else { Verdict::Accept };
        story.say("ann", offsets.clone(), verdict).unwrap();
        story.window.release_all("ann", &story.rules);
    }

    let poison = Doomed { offset: Offset(POISON), deliveries: 5, cause: Cause::OutOfDeliveries };
    assert_eq!(story.window.doomed().collect::<Vec<_>>(), [poison]);
    assert_eq!(story.window.start(), poison.offset);
    story.window.bury(&[poison]);
    assert_eq!(story.window.start(), Offset(64));
}

#[test]
fn only_unsettled_records_count_against_the_locks() {
    let mut story = Story::over(&format!("a{}bbbb", ".".repeat(1000)));
    story.rules.max_locks = 3;

    assert_eq!(story.take("ann", 9), [(0..1, 1), (1001..1003, 1)]);
    assert_eq!(story.window.next(&story.rules), None);
    story.say("ann", 1001..1003, Verdict::Accept).unwrap();
    assert_eq!(story.take("bob", 9), [(1003..1005, 1)]);
}

#[test]
fn a_huge_batch_is_handed_out_in_parts() {
    let mut story = Story::over(&"a".repeat(30_000));

    assert_eq!(story.claim(&claim("ann", 1, true)), [(0..20_000, 1)]);
}

#[test]
fn a_window_that_is_taken_over_has_no_locks_and_a_delivery_left_for_each_record() {
    let mut story = Story::over("abc");
    story.rules.max_deliveries = 2;
    story.take("ann", 2);
    story.say("ann", 0..1, Verdict::Release).unwrap();
    assert_eq!(story.take("ann", 1), [(0..1, 2)]);

    story.window = Window::restore(&story.window.store(LeaderEpoch(0)), &story.rules);

    assert_eq!(story.take("bob", 9), [(0..2, 2), (2..3, 1)]);
}

#[test]
fn offsets_that_the_log_lost_are_new_again() {
    let mut story = Story::over("aaaa");
    story.take("ann", 4);
    story.say("ann", 0..3, Verdict::Accept).unwrap();

    story.window.truncate(Offset(2));

    assert_eq!(story.take("bob", 9), [(2..4, 1)]);
}

#[test]
fn batches_of_acknowledgements_are_read_or_refused() {
    let read = |batches: &[(i64, i64, &[i8])]| Acknowledgement::read_all(batches.iter().copied(), false);
    let said = |first, end, verdict| Acknowledgement { offsets: Offset(first)..Offset(end), verdict };

    assert_eq!(
        read(&[(0, 4, &[1]), (7, 10, &[2, 2, 0, 3])]).unwrap(),
        [
            said(0, 5, Verdict::Accept),
            said(7, 9, Verdict::Release),
            said(9, 10, Verdict::Accept),
            said(10, 11, Verdict::Reject)
        ]
    );
    let malformed: [&[(i64, i64, &[i8])]; 8] = [
        &[(1, 0, &[1])],
        &[(-1, 0, &[1])],
        &[(i64::MAX, i64::MAX, &[1])],
        &[(0, 1, &[1]), (1, 2, &[1])],
        &[(0, 0, &[])],
        &[(0, 2, &[1, 1])],
        &[(0, 0, &[4])],
        &[(0, 0, &[5])],
    ];
    for batches in malformed {
        assert!(matches!(read(batches), Err(Refusal::Malformed(_))), "{batches:?}");
    }
}
