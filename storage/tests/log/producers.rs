//! Idempotent producers.

use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{Offset, ProducerId};
use ottla_storage::{FlushDepth, LogConfig};

use crate::fixture::*;

/// The offset that a batch gets, and whether it was a retry.
fn send(node: &mut Node, id: i64, epoch: i16, sequence: i32) -> Result<(i64, bool), ResponseError> {
    let appended = node.append(sequenced(id, epoch, sequence)).map_err(|error| error.code())?;
    Ok((appended.base_offset.0, appended.duplicate))
}

fn with_batches(count: i32) -> Node {
    let mut node = Node::new(small());
    (0..count).for_each(|sequence| _ = send(&mut node, 1, 0, sequence).unwrap());
    node
}

#[track_caller]
fn assert_remembers_five_of(node: &mut Node, count: i32) {
    for sequence in count - 5..count {
        assert_eq!(send(node, 1, 0, sequence), Ok((sequence.into(), true)));
    }
    assert_eq!(send(node, 1, 0, count - 6), Err(ResponseError::OutOfOrderSequenceNumber));
    assert_eq!(send(node, 1, 0, count + 1), Err(ResponseError::OutOfOrderSequenceNumber));
}

#[test]
fn each_of_the_last_five_batches_gets_its_first_offset_again() {
    assert_remembers_five_of(&mut with_batches(8), 8);
}

#[test]
fn five_batches_are_remembered_after_a_kill_from_both_sides_of_the_snapshot() {
    let mut node = with_batches(6);
    node.flush(FlushDepth::Everything);
    (6..8).for_each(|sequence| _ = send(&mut node, 1, 0, sequence).unwrap());
    node.restart();
    assert_remembers_five_of(&mut node, 8);
}

#[test]
fn producers_outlive_their_records() {
    let mut node = with_batches(8);
    node.configure(LogConfig { retention_bytes: Some(0), ..small() });
    node.retain(NOW);
    node.cut_power();

    assert_eq!((node.log.start_offset(), node.log.size_bytes()), (Offset(8), 0));
    assert_remembers_five_of(&mut node, 8);
}

#[test]
fn a_new_epoch_starts_at_zero_and_fences_the_old() {
    let mut node = with_batches(3);
    assert_eq!(send(&mut node, 1, 1, 3), Err(ResponseError::OutOfOrderSequenceNumber));
    assert_eq!(send(&mut node, 1, 1, 0), Ok((3, false)));
    assert_eq!(send(&mut node, 1, 0, 2), Err(ResponseError::InvalidProducerEpoch));
}

#[test]
fn an_unknown_producer_starts_anywhere_and_its_sequence_wraps() {
    let mut node = Node::new(small());
    let across = || fill(BatchBuilder::new().producer(ProducerId(2), 0, i32::MAX - 1), &[0; 3]);
    assert_eq!(send(&mut node, 1, 4, i32::MAX), Ok((0, false)));
    assert_eq!(send(&mut node, 1, 4, 0), Ok((1, false)));

    node.append(across()).unwrap();
    assert_eq!(send(&mut node, 2, 0, 1), Ok((5, false)));
    assert_eq!(node.append(across()).unwrap().next_offset, Offset(5));
}

#[test]
fn a_producer_beyond_the_limit_is_refused_until_others_expire() {
    let mut node = Node::new(LogConfig { max_producers: 2, ..small() });
    (1..=2).for_each(|id| _ = send(&mut node, id, 0, 0).unwrap());

    let error = node.append(sequenced(3, 0, 0)).unwrap_err();
    assert!(error.to_string().contains("ottla.max.producers.per.partition"));
    assert_eq!(send(&mut node, 2, 0, 1), Ok((2, false)));

    node.log.expire_producers(NOW - Duration::from_millis(1));
    assert!(send(&mut node, 3, 0, 0).is_err());
    node.log.expire_producers(NOW);
    assert_eq!(send(&mut node, 3, 0, 0), Ok((3, false)));
}

#[test]
fn a_follower_keeps_the_latest_producers_when_it_meets_too_many() {
    let mut node = Node::new(LogConfig { max_producers: 2, ..small() });
    for id in 0..5 {
        node.log.append_replicated(&stamped(sequenced(id, 0, 0), id, 0), NOW).unwrap();
    }
    assert_eq!(send(&mut node, 3, 0, 0), Ok((3, true)));
    assert_eq!(send(&mut node, 2, 0, 0), Err(ResponseError::PolicyViolation));
}

#[test]
fn a_producer_ages_by_the_brokers_clock_and_not_by_its_records() {
    let mut node = Node::new(small());
    for (id, timestamp) in [(1, 0), (2, 2 * NOW.0)] {
        node.append(fill(BatchBuilder::new().producer(ProducerId(id), 0, 0), &[timestamp])).unwrap();
    }

    node.log.expire_producers(NOW - Duration::from_millis(1));
    assert_eq!(node.log.producers().count(), 2);
    node.log.expire_producers(NOW);
    assert_eq!(node.log.producers().count(), 0);
}
