//! Whole clusters of real nodes in one thread, under a seed. `docs/simulation.md` is the guide, and `run.rs` the
//! place to begin reading.

mod checker;
mod clients;
mod cluster;
mod run;
mod storm;
mod world;

use std::env;
use std::ops::Range;

use tracing::Level;

const QUICK_SEEDS: Range<u64> = 0..12;

#[test]
fn the_quick_seeds_pass() {
    sweep(QUICK_SEEDS);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in QUICK_SEEDS.take(3) {
        let ((first_outcome, first), (second_outcome, second)) =
            (run::run(seed, Level::INFO), run::run(seed, Level::INFO));
        first
            .text
            .lines()
            .zip(second.text.lines())
            .for_each(|(first, second)| assert_eq!(first, second, "seed {seed}"));
        assert!(
            first == second && first_outcome == second_outcome,
            "seed {seed} sends other bytes in a second run"
        );
    }
}

#[test]
#[ignore = "scripts/simulate runs it"]
fn chosen_seeds() {
    let number = |name| env::var(name).ok()?.parse::<u64>().ok();
    let first = number("SIMULATION_FIRST").expect("SIMULATION_FIRST is a seed");
    match number("SIMULATION_END") {
        Some(end) => sweep((first..end).step_by(number("SIMULATION_STEP").unwrap_or(1) as usize)),
        None => replay(first),
    }
}

/// Prints a line for each seed that fails.
fn sweep(seeds: impl Iterator<Item = u64>) {
    let fails = |&seed: &u64| {
        run::run(seed, Level::INFO).0.inspect_err(|why| println!("seed {seed}: {why}")).is_err()
    };
    let failed: Vec<_> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "the seeds {failed:?} fail. `scripts/simulate SEED` tells the story of one");
}

fn replay(seed: u64) {
    let level = env::var("SIMULATION_LOG").map_or(Ok(Level::INFO), |level| level.parse());
    let (outcome, story) = run::run(seed, level.expect("SIMULATION_LOG is a log level"));
    print!("{}", story.text);
    outcome.unwrap_or_else(|why| panic!("seed {seed}: {why}"));
}
