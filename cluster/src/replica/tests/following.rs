//! How a follower's log comes to agree with its leader's. A log is written as the epoch of each record.

use std::fmt::Write;

use insta::assert_snapshot;
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, NodeId, Offset, Timestamp};

use crate::image::Partition;
use crate::replica::{EpochEnd, Position, Reaction, Reply, may_copy_again};

const LEADER_EPOCH: LeaderEpoch = LeaderEpoch(9);

fn end_of(log: &[i32], epoch: LeaderEpoch) -> Option<EpochEnd> {
    let end = log.partition_point(|&written| written <= epoch.0);
    let closest = log[..end].last().map_or(epoch, |&closest| LeaderEpoch(closest));
    (epoch != LeaderEpoch::NONE).then_some(EpochEnd { epoch: closest, end: Offset(end as i64) })
}

fn position(offset: usize, last_epoch: Option<&i32>) -> Position {
    let last_epoch = last_epoch.copied().map_or(LeaderEpoch::NONE, LeaderEpoch);
    Position { leader_epoch: LEADER_EPOCH, offset: Offset(offset as i64), last_epoch }
}

/// Has the follower ask until it agrees, and tells of each round.
fn reconcile(leader: &[i32], mut follower: &[i32]) -> String {
    let mut transcript = format!("leader {leader:?}, follower {follower:?}\n");
    loop {
        let asked = position(follower.len(), follower.last());
        let closest = end_of(leader, asked.last_epoch);
        let Some(diverged) = asked.divergence(closest, Offset(leader.len() as i64)) else {
            let shared = leader.iter().zip(follower).take_while(|(a, b)| a == b).count();
            assert_eq!(shared, follower.len(), "{transcript}");
            return transcript;
        };
        let reaction =
            asked.react(Reply::Diverged(diverged), |epoch| end_of(follower, epoch).map(|it| it.end));
        let Reaction::Truncate(offset) = reaction else { panic!("{reaction:?}") };
        follower = &follower[..offset.0 as usize];
        writeln!(transcript, "  epoch {} ends at {}: cuts to {follower:?}", diverged.epoch, diverged.end)
            .unwrap();
    }
}

fn batch(base: i64, records: usize, epoch: LeaderEpoch) -> Vec<u8> {
    let mut builder = BatchBuilder::new();
    (0..records).for_each(|_| builder.push(Timestamp(0), None, Some(b"value")));
    let mut batch = builder.finish();
    batch.stamp(Offset(base), epoch);
    [&batch.header().to_bytes()[..], batch.body()].concat()
}

#[test]
fn a_follower_cuts_exactly_what_its_leader_does_not_have() {
    let stories = [
        reconcile(&[1, 1, 2, 2], &[1, 1, 2]),
        reconcile(&[1, 1, 3], &[1, 1, 1, 1]),
        reconcile(&[1, 1, 1, 3], &[1, 2, 2, 2]),
        reconcile(&[1, 3, 3, 5, 5], &[1, 2, 4, 4, 4]),
        reconcile(&[4, 4], &[1, 2]),
    ];

    assert_snapshot!(stories.concat());
}

#[test]
fn an_empty_follower_beyond_the_leaders_end_goes_back_to_it() {
    let asked = position(20, None);

    let diverged = asked.divergence(None, Offset(15)).unwrap();

    assert_eq!(asked.react(Reply::Diverged(diverged), |_| None), Reaction::Truncate(Offset(15)));
}

#[test]
fn a_follower_behind_the_leaders_start_begins_anew_with_the_batch_that_holds_it() {
    let (start, records) = (Offset(12), &batch(10, 5, LEADER_EPOCH)[..]);

    let behind = position(3, Some(&1)).react(Reply::Agreed { start, records: &[] }, |_| None);
    let restarted = position(12, None).react(Reply::Agreed { start, records }, |_| None);

    assert_eq!(behind, Reaction::Restart(start, &[]));
    assert_eq!(restarted, Reaction::Restart(Offset(10), records));
}

#[test]
fn batches_of_a_later_leader_are_dropped() {
    let (current, later) = (batch(3, 1, LEADER_EPOCH), batch(4, 1, LeaderEpoch(10)));
    let records = &[&current[..], &later].concat();

    let reaction = position(3, Some(&1)).react(Reply::Agreed { start: Offset(0), records }, |_| None);

    assert_eq!(reaction, Reaction::Append(&current));
}

#[test]
fn a_damaged_replica_keeps_what_it_has_while_the_partition_counts_on_it() {
    let may = |in_sync: &[i32], eligible: &[i32]| {
        let nodes = |ids: &[i32]| ids.iter().copied().map(NodeId).collect();
        let state = Partition { in_sync: nodes(in_sync), eligible: nodes(eligible), ..Partition::default() };
        may_copy_again(NodeId(3), &state, 2)
    };

    assert!(may(&[1, 2, 3], &[]) && may(&[1], &[2]));
    assert!(!may(&[1, 3], &[]) && !may(&[1], &[3]));
}
