//! Retention by time, size and the log's start.

use std::time::Duration;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{FlushDepth, LogConfig};

use crate::fixture::*;

fn keeping_one_second() -> LogConfig {
    LogConfig { retention_age: Some(Duration::from_secs(1)), ..small() }
}

#[test]
fn a_segment_goes_when_its_newest_record_is_too_old() {
    let mut node = Node::with_records(25);
    node.configure(keeping_one_second());
    node.retain(Timestamp(1190));
    assert_eq!((node.log.start_offset(), node.segments()), (Offset(10), vec![10, 20]));
    assert!(!node.files().iter().any(|file| file.starts_with("00000000000000000000")));
}

#[test]
fn the_active_segment_goes_too_and_offsets_go_on() {
    let mut node = Node::with_records(25);
    node.configure(keeping_one_second());
    node.retain(NOW);
    node.cut_power();

    assert_eq!((node.log.start_offset(), node.segments()), (Offset(25), vec![25]));
    assert!(node.log.apply_retention(Offset(25), NOW + Duration::from_secs(9)).unwrap().is_none());
}

#[test]
fn records_without_timestamps_age_from_their_append() {
    let mut node = Node::new(keeping_one_second());
    node.append(record_at(-1)).unwrap();
    node.retain(NOW + Duration::from_millis(1000));
    assert_eq!(node.log.start_offset(), Offset(0));
    node.retain(NOW + Duration::from_millis(1001));
    assert_eq!(node.log.start_offset(), Offset(1));
}

#[test]
fn retention_by_size_keeps_at_least_the_limit() {
    let mut node = Node::with_records(35);
    node.configure(LogConfig { retention_bytes: Some(16 * BATCH), ..small() });
    node.retain(NOW);
    assert_eq!(node.log.size_bytes(), 25 * BATCH);
}

#[test]
fn the_start_never_passes_the_high_watermark() {
    let mut node = Node::with_records(25);
    node.configure(keeping_one_second());
    node.log.apply_retention(Offset(19), NOW).unwrap();
    assert_eq!(node.log.start_offset(), Offset(10));
}

#[test]
fn deleted_records_stay_deleted_and_their_segments_go() {
    let mut node = Node::with_records(25);
    node.log.advance_start(Offset(13));
    node.flush(FlushDepth::Records);
    node.checkpoint();
    node.cut_power();
    node.retain(NOW);

    assert_eq!((node.log.start_offset(), node.segments()), (Offset(13), vec![10, 20]));
    assert_eq!([12, 13].map(|offset| node.log.epoch_at(Offset(offset))), [None, Some(LeaderEpoch(0))]);
}

#[test]
fn a_dropped_removal_is_made_up_for() {
    let mut node = Node::with_records(25);
    node.log.advance_start(Offset(10));
    drop(node.log.apply_retention(Offset(25), NOW).unwrap());
    node.retain(NOW);
    assert_eq!(node.segments(), [10, 20]);
}

#[test]
fn retention_frees_a_disk_that_has_no_room_for_a_snapshot() {
    let mut node = Node::with_records(25);
    node.configure(keeping_one_second());
    node.disk.set_free_bytes(Some(0));
    node.retain(Timestamp(1191));
    node.write(1);
    node.restart();
    assert_eq!((node.segments(), node.consume(20)), (vec![20], range(20..26)));
}

#[test]
fn a_crash_at_any_call_of_a_removal_leaves_no_hole() {
    for (calls, free_bytes) in (0..70).flat_map(|calls| [(calls, None), (calls, Some(0))]) {
        let mut node = Node::on(formatted_disk(calls), keeping_one_second());
        node.write(35);
        node.flush(FlushDepth::Records);
        let removal = node.log.apply_retention(Offset(35), Timestamp(1291)).unwrap().unwrap();
        node.disk.set_free_bytes(free_bytes);
        node.disk.crash_after(calls);
        let is_done = removal.run().is_ok();
        node.cut_power();

        let start = node.log.start_offset().0;
        assert_eq!(node.consume(start), range(start..35), "after {calls} calls");
        assert!(start == 30 || !is_done && start < 30 && calls < 69);
    }
}
