//! What a follower does: appends that keep their offsets, and truncation.

use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::disk::Disk;
use ottla_storage::{AppendError, FlushDepth, LogConfig};

use crate::fixture::*;

fn from_leader(offsets: impl IntoIterator<Item = i64>, epoch: i32) -> Vec<u8> {
    offsets.into_iter().flat_map(|offset| stamped(record_at(offset * 10), offset, epoch)).collect()
}

#[test]
fn a_follower_writes_the_leaders_files_with_one_call_a_segment() {
    let (mut leader, mut follower) = (Node::with_records(25), Node::new(small()));
    follower.disk.take_activity();
    follower.log.append_replicated(&from_leader(0..25, 0), NOW).unwrap();
    assert_eq!(follower.disk.take_activity().writes, 3);

    leader.stop();
    follower.stop();
    for file in
        [0, 10, 20].into_iter().flat_map(|base| ["log", "index", "timeindex"].map(|it| segment(base, it)))
    {
        assert_eq!(follower.content(&file), leader.content(&file));
    }
}

#[test]
fn a_follower_keeps_epochs_and_gaps_and_refuses_no_sequence() {
    let mut node = Node::new(small());
    let batches = [stamped(sequenced(1, 5, 7), 0, 2), stamped(sequenced(1, 3, 99), 4, 6)].concat();
    node.log.append_replicated(&batches, NOW).unwrap();
    node.restart();

    assert_eq!((node.consume(0), node.consume(2)), (vec![0, 4], vec![4]));
    assert_eq!(node.log.end_of_epoch(LeaderEpoch(2)), Some((LeaderEpoch(2), Offset(4))));
    assert!(node.append(sequenced(1, 3, 99)).unwrap().duplicate);
}

#[test]
fn known_batches_and_a_last_partial_one_are_skipped() {
    let mut node = Node::with_records(3);
    node.log.append_replicated(&from_leader(1..6, 0)[..470], NOW).unwrap();
    assert_eq!(node.consume(0), range(0..5));
}

#[test]
fn a_corrupt_or_disordered_batch_keeps_all_of_them_out() {
    let mut corrupt = from_leader(0..3, 0);
    corrupt[290] ^= 1;
    for batches in [corrupt, from_leader([0, 2, 1], 0), stamped(record_at(0), i64::MAX, 0)] {
        let mut node = Node::new(small());
        assert!(node.log.append_replicated(&batches, NOW).unwrap_err().is_damage());
        assert_eq!(node.log.end_offset(), Offset(0));
    }
}

#[test]
fn offsets_that_an_index_cannot_hold_roll_the_segment() {
    let (last, far) = (i64::from(i32::MAX), 1 << 40);
    let mut node = Node::new(small());
    node.log
        .append_replicated(&[0, last].map(|offset| stamped(record_at(0), offset, 0)).concat(), NOW)
        .unwrap();
    assert!(node.append(record_at(0)).unwrap().rolled);
    node.log.append_replicated(&stamped(record_at(0), far, 0), NOW).unwrap();
    node.restart();
    assert_eq!((node.segments(), node.consume(0)), (vec![0, last + 1, far], vec![0, last, last + 1, far]));
}

#[test]
fn a_truncation_takes_whole_batches_and_goes_on_in_a_new_file() {
    let mut node = Node::with_records(12);
    node.append(fill(BatchBuilder::new(), &[1, 2, 3])).unwrap();
    node.write(10);
    let served =
        node.log.plan_read(Offset(12), Offset(15)).unwrap().unwrap().resolve(NO_LIMIT, true).unwrap();

    node.log.truncate_to(Offset(13)).unwrap();
    node.write(5);
    assert_eq!((node.segments(), node.consume(0)), (vec![0, 10, 12], range(0..17)));
    assert!(bytes_of(&served).is_err());
}

#[test]
fn a_truncation_rebuilds_producers_from_the_previous_snapshot() {
    let mut node = Node::new(LogConfig::default());
    for sequence in 0..1020 {
        node.append(sequenced(1, 0, sequence)).unwrap();
        if sequence == 999 || sequence == 1019 {
            node.flush(FlushDepth::Everything);
        }
    }
    node.disk.take_activity();
    node.log.truncate_to(Offset(1002)).unwrap();
    assert!(node.disk.take_activity().bytes_read <= 20 * BATCH);

    assert_eq!(node.append(sequenced(1, 0, 997)).unwrap().base_offset, Offset(997));
    assert!(node.append(sequenced(1, 0, 1003)).is_err());
    assert!(!node.append(sequenced(1, 0, 1002)).unwrap().duplicate);
}

#[test]
fn a_truncation_that_removes_nothing_still_drops_empty_epochs() {
    let mut node = Node::with_records(3);
    node.log.begin_epoch(LeaderEpoch(4));
    node.log.truncate_to(Offset(3)).unwrap();
    assert_eq!(node.log.latest_epoch(), Some(LeaderEpoch(0)));
}

#[test]
fn checkpoints_and_flushes_from_before_a_truncation_count_for_nothing() {
    let mut node = Node::with_records(25);
    node.log.advance_start(Offset(20));
    node.stop();
    node.write(1);
    let stale = node.log.begin_flush(FlushDepth::Everything).unwrap();

    node.log.restart_at(Offset(5)).unwrap();
    node.write(2);
    node.log.finish_flush(stale.run().unwrap());
    assert_eq!(node.log.synced_offset(), Offset(5));
    node.restart();
    assert_eq!((node.log.start_offset(), node.consume(5), node.segments()), (Offset(5), vec![5, 6], vec![5]));
}

#[test]
fn a_crash_at_any_call_leaves_a_truncation_whole_or_undone() {
    for (calls, seed) in (0..120).flat_map(|calls| [(calls, 1), (calls, 2)]) {
        let mut node = Node::on(formatted_disk(calls * seed), small());
        node.write(35);
        node.flush(FlushDepth::Everything);
        node.disk.crash_after(calls);
        let is_done = node.log.truncate_to(Offset(14)).is_ok();
        node.cut_power();

        let offsets = node.consume(0);
        assert!(
            offsets == range(0..14) || !is_done && offsets == range(0..35),
            "after {calls} calls: {offsets:?}"
        );
        assert!(is_done || calls < 119);
    }
}

#[test]
fn a_truncation_that_a_start_finishes_in_a_shortened_segment_leaves_no_snapshot_of_the_lost_records() {
    let mut finished_by_a_start = 0;
    for calls in 0..60 {
        let mut node = Node::with_records(4);
        node.flush(FlushDepth::Everything);
        node.write(4);
        node.disk.crash_after(calls);
        _ = node.log.truncate_to(Offset(6));
        node.disk.kill();
        node.shorten(&segment(0, "log"), 2 * BATCH);

        node.restart();
        let end = node.log.end_offset();
        node.restart();

        assert_eq!(node.log.end_offset(), end, "after {calls} calls");

        if end == Offset(2) {
            finished_by_a_start += 1;
            node.write(1);
            node.flush(FlushDepth::Records);
            node.disk.remove_file(&path("ottla.state")).unwrap();
            node.restart();
            assert_eq!(node.consume(0), range(0..3), "after {calls} calls");
        }
    }
    assert!(finished_by_a_start > 0);
}

#[test]
fn a_log_at_the_last_offset_refuses_what_it_could_not_find_again() {
    let mut node = Node::new(small());
    node.log.restart_at(Offset(i64::MAX - 2)).unwrap();
    node.append(record_at(0)).unwrap();

    assert!(matches!(node.append(record_at(0)), Err(AppendError::OutOfOffsets(_))));
    node.restart();
    assert_eq!(node.consume(i64::MAX - 2), [i64::MAX - 2]);
}

#[test]
fn damage_is_remembered_until_a_truncation_has_cut_it_out() {
    let mut node = Node::with_records(25);
    node.stop();
    node.zero(&segment(10, "log"));
    node.restart();
    assert_eq!(node.log.first_damage(), None);

    node.read(13, NO_LIMIT).unwrap_err();
    assert_eq!(node.log.first_damage(), Some(Offset(10)));
    node.log.truncate_to(Offset(10)).unwrap();
    node.log.append_replicated(&from_leader(10..25, 0), NOW).unwrap();

    assert_eq!(node.log.first_damage(), None);
    assert_eq!(node.consume(0), range(0..25));
}

#[test]
fn a_log_that_lost_its_first_segment_is_copied_again_from_its_start() {
    let mut node = Node::with_records(25);
    node.stop();
    node.disk.remove_file(&segment(0, "log")).unwrap();
    node.restart();
    node.log.advance_start(Offset(0));
    assert_eq!(node.log.first_damage(), Some(Offset(0)));

    node.log.truncate_to(Offset(0)).unwrap();

    assert_eq!((node.log.end_offset(), node.log.first_damage()), (Offset(0), None));
}

#[test]
fn synced_records_that_are_lost_do_not_count_towards_the_intact_end() {
    // Damage counts from the start of its segment.
    for (kept_bytes, intact_end) in [(0, 0), (2 * BATCH, 2), (2 * BATCH + 30, 0)] {
        let mut node = Node::with_records(5);
        node.flush(FlushDepth::Records);
        node.checkpoint();
        node.shorten(&segment(0, "log"), kept_bytes);
        node.restart();

        assert_eq!((node.log.end_offset(), node.log.intact_end()), (Offset(5), Offset(intact_end)));
        node.write(1);
        assert_eq!(node.log.intact_end(), Offset(6));
    }
}

#[test]
fn retention_does_not_hide_that_a_segment_has_lost_its_records() {
    let mut node = Node::with_records(5);
    node.flush(FlushDepth::Records);
    node.checkpoint();
    node.shorten(&segment(0, "log"), 0);
    node.restart();

    node.retain(NOW);

    assert_eq!((node.log.start_offset(), node.log.first_damage()), (Offset(0), Some(Offset(0))));
}

#[test]
fn damage_before_good_records_leaves_the_intact_end_alone() {
    let mut node = Node::with_records(25);
    node.stop();
    node.disk.remove_file(&segment(10, "log")).unwrap();
    node.restart();

    assert_eq!(node.log.intact_end(), Offset(25));
}

#[test]
fn damage_that_the_logs_start_has_passed_needs_no_copy() {
    let mut node = Node::with_records(25);
    node.stop();
    node.disk.remove_file(&segment(10, "log")).unwrap();
    node.restart();

    node.log.advance_start(Offset(15));
    assert_eq!(node.log.first_damage(), Some(Offset(15)));
    node.log.advance_start(Offset(20));
    assert_eq!(node.log.first_damage(), None);
}

#[test]
fn the_epochs_within_some_offsets_come_latest_first_and_without_those_that_have_no_record_there() {
    let mut node = Node::with_records(3);
    for epoch in [2, 5] {
        node.log.begin_epoch(LeaderEpoch(epoch));
        node.write(3);
    }
    node.log.begin_epoch(LeaderEpoch(7));
    let within = |from, to| -> Vec<_> {
        node.log.epochs_within(Offset(from)..Offset(to)).map(|(epoch, start)| (epoch.0, start.0)).collect()
    };

    assert_eq!(within(4, 9), [(5, 6), (2, 4)]);
    assert_eq!(within(3, 6), [(2, 3)]);
    assert_eq!(within(9, 9), []);
}
