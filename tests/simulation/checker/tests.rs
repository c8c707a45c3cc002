//! The checker's own tests: small histories, each with one breach or one excuse.

use std::time::Duration;

use fastrand::Rng;
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use super::*;
use crate::world::Time;

pub(super) fn at(seconds: u64) -> Time {
    Time::default() + Duration::from_secs(seconds)
}

/// One producer, whose record `n` is sent in second `n` and acknowledged at offset `n`.
pub(super) fn acknowledged(records: usize) -> History {
    let mut history = History::default();
    for serial in 0..records {
        let (offset, at) = (serial as i64, at(serial as u64));
        history.sent.push(Sent { partition: 0, producer_id: 7, at });
        history.sightings.push(Sighting { partition: 0, offset, serial, by: Witness::Producer, node: 0, at });
    }
    history
}

pub(super) fn replica(node: i32, serials: &[Serial]) -> Replica {
    let batches = (0..).zip(serials).map(|(offset, serial)| {
        let mut builder = BatchBuilder::new();
        builder.push(Timestamp(0), None, Some(&serial.to_be_bytes()));
        let mut batch = builder.finish();
        batch.stamp(Offset(offset), LeaderEpoch(0));
        batch.to_bytes()
    });
    Replica { node, segments: batches.collect::<Vec<_>>().concat() }
}

/// The verdict on a cluster of three brokers, of which two must be in sync.
fn judge(flushes: bool, mut history: History, logs: [&[Serial]; 2]) -> Verdict {
    let mut shape = Shape::choose(&mut Rng::with_seed(0));
    (shape.brokers, shape.min_in_sync, shape.flushes) = (vec![0, 1, 2], 2, flushes);
    let replicas = vec![replica(0, logs[0]), replica(1, logs[1])];
    Checker::default().judge(
        &shape,
        &mut history,
        &[Stored { topic: TOPIC.to_owned(), index: 0, is_compacted: false, replicas }],
    )
}

#[track_caller]
pub(super) fn assert_breach(verdict: Verdict, words: &str) {
    assert!(verdict.as_ref().is_err_and(|breach| breach.contains(words)), "{verdict:?}");
}

#[test]
fn a_log_must_hold_each_acknowledged_record_once_and_in_order() {
    let judge = |log: &[Serial]| judge(false, acknowledged(3), [log, log]);

    assert_eq!(judge(&[0, 1, 2]), Ok(()));
    assert_breach(judge(&[0, 1]), "an acknowledged record is lost");
    assert_breach(judge(&[0, 1, 2, 2]), "duplicated");
    assert_breach(judge(&[0, 2, 1]), "reordered");
    assert_breach(judge(&[0, 1, 2, 3]), "nobody sent");
}

#[test]
fn a_record_that_was_served_must_stay_though_it_was_never_acknowledged() {
    let mut history = acknowledged(2);
    history.sightings.truncate(1);
    history.sightings[0].by = Witness::Consumer;

    assert_breach(judge(false, history, [&[1], &[1]]), "an offset shows two values");
}

#[test]
fn replicas_must_agree() {
    assert_breach(judge(false, acknowledged(2), [&[0, 1], &[0]]), "replicas differ");
}

#[test]
fn a_loss_needs_as_many_damaged_brokers_as_must_be_in_sync() {
    let lose_the_last = |flushes, nodes: &[i32], damage, second| {
        let mut history = acknowledged(3);
        history.damage = nodes.iter().map(|&node| (at(second), node, damage)).collect();
        judge(flushes, history, [&[0, 1], &[0, 1]])
    };

    assert_eq!(lose_the_last(false, &[0, 1], Damage::UnsyncedWrites, 9), Ok(()));
    assert_eq!(lose_the_last(true, &[0, 1], Damage::Everything, 9), Ok(()));
    assert_breach(lose_the_last(false, &[0, 0], Damage::Everything, 9), "lost");
    assert_breach(lose_the_last(true, &[0, 1, 2], Damage::UnsyncedWrites, 9), "lost");
    assert_breach(lose_the_last(false, &[0, 1, 2], Damage::Everything, 1), "lost");
}

#[test]
fn a_committed_offset_goes_back_only_to_a_commit_that_may_have_come_late() {
    use OffsetFactKind::{Committed, Fetched, Refused, Unanswered};
    let judge = |first| {
        let fact = |(kind, value)| OffsetFact {
            group: "g".to_owned(),
            partition: 0,
            value,
            kind,
            node: 0,
            at: at(0),
        };
        let offsets = [(first, 1), (Committed, 2), (Fetched, 1)].map(fact).into();
        judge(false, History { offsets, ..History::default() }, [&[], &[]])
    };

    assert_breach(judge(Committed), "went back from 2");
    assert_breach(judge(Refused), "went back from 2");
    assert_eq!(judge(Unanswered), Ok(()));
}

/// The verdict on two compacted replicas, which have kept these of the first 200 records.
fn judge_compacted(keeps: [&dyn Fn(Serial) -> bool; 2]) -> Verdict {
    let replica = |node: usize| {
        let batches = (0..200).filter(|&serial| serial == 199 || keeps[node](serial)).map(|serial| {
            let (Change { key, is_deletion }, mut builder) = (Change::of(serial), BatchBuilder::new());
            builder.push(Timestamp(serial as i64), Some(&key), (!is_deletion).then_some(b"value"));
            let mut batch = builder.finish();
            batch.stamp(Offset(serial as i64), LeaderEpoch(0));
            batch.to_bytes()
        });
        Replica { node: node as i32, segments: batches.collect::<Vec<_>>().concat() }
    };
    let replicas = vec![replica(0), replica(1)];
    let stored = Stored { topic: TOPIC.to_owned(), index: 0, is_compacted: true, replicas };
    Checker::default().judge(&Shape::choose(&mut Rng::with_seed(0)), &mut acknowledged(200), &[stored])
}

#[test]
fn compacted_replicas_must_each_hold_every_keys_latest_value_and_no_deleted_key() {
    let is_latest = |serial| (serial + 1..200).all(|later| Change::of(later).key != Change::of(serial).key);
    let is_value = |serial| !Change::of(serial).is_deletion;
    let is_live = |serial| is_latest(serial) && is_value(serial);
    let lacks_values = |serial| !is_live(serial);

    assert_eq!(judge_compacted([&|_| true, &is_live]), Ok(()));
    assert_breach(judge_compacted([&is_latest, &is_value]), "replicas differ");
    assert_breach(judge_compacted([&is_value, &is_value]), "a deleted key is back");
    assert_breach(judge_compacted([&lacks_values, &lacks_values]), "a key's latest value is lost");
    assert_breach(judge_compacted([&|_| false, &|_| false]), "a key is lost");
}
