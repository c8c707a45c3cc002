//! Random histories of one log, checked against a model. `PROPTEST_CASES` sets how many.

mod compaction;
mod expected;
mod restart;
mod run;
mod transactions;

use ottla_protocol::batch::{Codec, Outcome};
use ottla_storage::FlushDepth;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const FIRST_TRANSACTIONAL: i64 = 3;
const PRODUCERS: i64 = 6;

/// Offsets are given in percent of the log, so that a step fits whatever came before it.
#[derive(Clone, Debug)]
enum Step {
    Append(Draft),
    AppendOnFullDisk(Draft, u64),
    Replicate(Vec<(i64, Draft)>),
    Retry {
        producer: i64,
        back: usize,
    },
    SkipSequence {
        producer: i64,
    },
    Elect,
    Wait {
        seconds: u64,
    },
    Read {
        from: u8,
        up_to: u8,
        max_bytes: usize,
        whole_first: bool,
        is_late: bool,
    },
    ReadCommitted {
        from: u8,
        up_to: u8,
        max_bytes: usize,
        is_late: bool,
    },
    ListAborted,
    /// The high watermark rises to here.
    Commit(u8),
    Search {
        age: Option<i64>,
        up_to: u8,
    },
    AdvanceStart(u8),
    Retain {
        high_watermark: u8,
        is_late: bool,
    },
    Flush {
        depth: FlushDepth,
        is_late: bool,
    },
    /// Runs one of the plans, flushes and removals that were left for later.
    CatchUp(usize),
    Checkpoint,
    Trim,
    Truncate(u8),
    RestartAt(i64),
    Stop {
        spoils: Option<usize>,
    },
    Crash(Crash),
    /// The crash comes in the middle of some later step.
    CrashAfter(u64, Crash),
    FailNextSync,
}

#[derive(Clone, Debug)]
struct Draft {
    /// With whether it starts a new epoch. Those from [`FIRST_TRANSACTIONAL`] on write in transactions.
    producer: Option<(i64, bool)>,
    /// A transactional producer gets this marker in place of the records.
    ends: Option<Outcome>,
    /// How long before now each record was stamped.
    ages: Vec<i64>,
    value_len: usize,
    codec: Codec,
}

#[derive(Clone, Copy, Debug)]
struct Crash {
    cuts_power: bool,
    /// A second crash, after so many calls of the recovery.
    again_after: Option<(u64, bool)>,
}

fn draft() -> impl Strategy<Value = Draft> {
    let producer = proptest::option::weighted(0.7, (0..PRODUCERS, prop::bool::weighted(0.1)));
    let ends = proptest::option::weighted(0.4, prop_oneof![Just(Outcome::Abort), Just(Outcome::Commit)]);
    let codec = prop_oneof![4 => Just(Codec::None), 1 => Just(Codec::Snappy)];
    (producer, ends, vec(0..20_000i64, 1..4), 0..60usize, codec)
        .prop_map(|(producer, ends, ages, value_len, codec)| Draft { producer, ends, ages, value_len, codec })
}

fn crash() -> impl Strategy<Value = Crash> {
    (any::<bool>(), proptest::option::weighted(0.3, (0..40u64, any::<bool>())))
        .prop_map(|(cuts_power, again_after)| Crash { cuts_power, again_after })
}

fn step() -> impl Strategy<Value = Step> {
    let (percent, flag) = (|| 0..120u8, any::<bool>);
    let depth = prop_oneof![Just(FlushDepth::Records), Just(FlushDepth::Everything)];
    let gap = prop_oneof![4 => Just(0), 1 => 1..5i64];
    let read = (percent(), percent(), 0..900usize, flag(), flag()).prop_map(
        |(from, up_to, max_bytes, whole_first, is_late)| Step::Read {
            from,
            up_to,
            max_bytes,
            whole_first,
            is_late,
        },
    );
    let read_committed =
        (percent(), 60..120u8, 0..900usize, flag()).prop_map(|(from, up_to, max_bytes, is_late)| {
            Step::ReadCommitted { from, up_to, max_bytes, is_late }
        });
    let search =
        (proptest::option::of(0..90_000i64), percent()).prop_map(|(age, up_to)| Step::Search { age, up_to });
    let retain =
        (percent(), flag()).prop_map(|(high_watermark, is_late)| Step::Retain { high_watermark, is_late });
    prop_oneof![
        50 => draft().prop_map(Step::Append),
        2 => (draft(), 0..100u64).prop_map(|(draft, free)| Step::AppendOnFullDisk(draft, free)),
        5 => vec((gap, draft()), 1..8).prop_map(Step::Replicate),
        8 => (0..PRODUCERS, 0..5usize).prop_map(|(producer, back)| Step::Retry { producer, back }),
        2 => (0..PRODUCERS).prop_map(|producer| Step::SkipSequence { producer }),
        3 => Just(Step::Elect),
        4 => (0..90u64).prop_map(|seconds| Step::Wait { seconds }),
        12 => read,
        8 => read_committed,
        3 => Just(Step::ListAborted),
        2 => percent().prop_map(Step::Commit),
        8 => search,
        2 => percent().prop_map(Step::AdvanceStart),
        4 => retain,
        8 => (depth, flag()).prop_map(|(depth, is_late)| Step::Flush { depth, is_late }),
        8 => (0..8usize).prop_map(Step::CatchUp),
        4 => Just(Step::Checkpoint),
        1 => Just(Step::Trim),
        3 => (40..110u8).prop_map(Step::Truncate),
        1 => (0..60i64).prop_map(Step::RestartAt),
        2 => proptest::option::of(0..64usize).prop_map(|spoils| Step::Stop { spoils }),
        3 => crash().prop_map(Step::Crash),
        4 => (0..60u64, crash()).prop_map(|(calls, crash)| Step::CrashAfter(calls, crash)),
        1 => Just(Step::FailNextSync),
    ]
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_log_agrees_with_its_model_through_crashes(seed: u64, steps in vec(step(), 1..150)) {
        run::History::new(seed).play(&steps);
    }
}
