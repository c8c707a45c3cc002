//! Appending, rolling and leader epochs.

use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::{FlushDepth, LogConfig};

use crate::fixture::*;

#[test]
fn batches_get_consecutive_offsets() {
    let mut node = Node::new(small());
    let first = node.append(fill(BatchBuilder::new(), &[5, 9, 7])).unwrap();
    let second = node.append(record_at(1)).unwrap();

    assert_eq!((first.base_offset, first.next_offset, first.max_timestamp.0), (Offset(0), Offset(3), 9));
    assert_eq!((second.base_offset, node.log.end_offset()), (Offset(3), Offset(4)));
}

#[test]
fn a_full_segment_rolls() {
    let mut node = Node::with_records(10);
    assert!(node.append(record_at(0)).unwrap().rolled);
    assert_eq!((node.segments(), node.log.size_bytes()), (vec![0, 10], 11 * BATCH));
}

#[test]
fn a_batch_larger_than_a_segment_is_refused() {
    let mut node = Node::new(small());
    let error = node.append(fill(BatchBuilder::new(), &[0; 30])).unwrap_err();
    assert_eq!(error.code(), ResponseError::RecordListTooLarge);
}

#[test]
fn a_segment_ages_by_its_records_timestamps_across_a_restart() {
    let mut node = Node::new(LogConfig { segment_age: Duration::from_secs(1), ..small() });
    node.append(record_at(5000)).unwrap();
    node.stop();
    node.restart();

    assert!(!node.append(record_at(6000)).unwrap().rolled);
    assert!(node.append(record_at(6001)).unwrap().rolled);
}

#[test]
fn a_segment_without_timestamps_ages_by_the_clock() {
    let mut node = Node::new(LogConfig { segment_age: Duration::from_secs(1), ..small() });
    let mut rolls_after = |millis| {
        let now = NOW + Duration::from_millis(millis);
        node.log.append(&mut record_at(-1), LeaderEpoch(0), now).unwrap().rolled
    };
    assert_eq!([rolls_after(0), rolls_after(1000), rolls_after(1001)], [false, false, true]);
}

#[test]
fn jitter_spreads_the_rolls() {
    let (segment_age, segment_jitter) = (Duration::from_millis(200), Duration::from_millis(100));
    let mut node = Node::new(LogConfig { segment_age, segment_jitter, ..LogConfig::default() });
    node.write(200);

    let lengths: Vec<_> = node.segments().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(lengths.iter().all(|length| (11..=21).contains(length)), "{lengths:?}");
    assert!(lengths.iter().any(|length| *length != lengths[0]), "{lengths:?}");
}

#[test]
fn a_full_index_rolls_the_segment() {
    let mut node = Node::new(LogConfig { index_interval_bytes: 0, max_index_bytes: 48, ..small() });
    node.write(9);
    node.stop();

    assert_eq!(node.segments(), [0, 4, 8]);
    assert!(node.content(&segment(0, "timeindex")).len() <= 48);
}

#[test]
fn an_epoch_ends_where_the_next_begins() {
    let mut node = Node::new(small());
    for epoch in [2, 4, 5, 7] {
        node.log.begin_epoch(LeaderEpoch(epoch));
        node.write(if epoch == 5 { 0 } else { 3 });
    }
    let end_of = |epoch| node.log.end_of_epoch(LeaderEpoch(epoch)).map(|(epoch, end)| (epoch.0, end.0));

    assert_eq!([end_of(2), end_of(3), end_of(5), end_of(7)], [(2, 3), (2, 3), (4, 6), (7, 9)].map(Some));
    assert_eq!([end_of(1), end_of(8), end_of(-1)], [Some((1, 0)), None, None]);
    assert_eq!(node.log.epoch_at(Offset(5)), Some(LeaderEpoch(4)));
}

#[test]
fn a_deposed_leader_cannot_append() {
    let mut node = Node::new(small());
    node.log.begin_epoch(LeaderEpoch(3));
    node.log.begin_epoch(LeaderEpoch(2));
    assert_reported("takes no records in leader epoch 2: it has epoch 3");

    let error = node.log.append(&mut record_at(0), LeaderEpoch(2), NOW).unwrap_err();
    assert_eq!(error.code(), ResponseError::NotLeaderOrFollower);
}

#[test]
fn an_epoch_without_records_survives_a_restart_with_no_flush() {
    let mut node = Node::with_records(3);
    node.stop();
    node.restart();
    node.log.begin_epoch(LeaderEpoch(9));
    assert!(node.log.begin_flush(FlushDepth::Everything).is_none());
    node.checkpoint();
    node.cut_power();

    assert_eq!(node.log.latest_epoch(), Some(LeaderEpoch(9)));
    assert_eq!(node.log.end_of_epoch(LeaderEpoch(0)), Some((LeaderEpoch(0), Offset(3))));
}
