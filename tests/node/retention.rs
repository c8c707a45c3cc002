//! Rolling segments, and dropping records by time, by size and on request.

use kafka_protocol::ResponseError::*;

use crate::client::Change::Set;
use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

const HOUR_MS: i64 = 3_600_000;
const SMALL_SEGMENTS: (&str, &str) = ("segment.bytes", "1048576");

/// Two of these do not fit in a small segment.
fn segment_filler() -> Batch {
    Batch::of(&[vec![b'x'; 600_000]])
}

#[test]
fn a_segment_rolls_when_it_is_full_and_is_named_by_its_first_offset() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[SMALL_SEGMENTS]);

    client.produce(&partition, &segment_filler()).unwrap();
    client.write(&partition, &["fits"]);
    client.produce(&partition, &segment_filler()).unwrap();

    let segments = Node::shared().files(&partition, "log");
    let names: Vec<_> = segments.iter().map(|segment| segment.file_name().unwrap()).collect();
    assert_eq!(names, ["00000000000000000000.log", "00000000000000000002.log"]);
    assert_eq!(client.read_records(&partition).len(), 3);
}

#[test]
fn a_segment_rolls_when_its_records_span_segment_ms() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("segment.ms", &HOUR_MS.to_string())]);
    let start = now_ms() - 3 * HOUR_MS;

    for time in [start, start + HOUR_MS / 2, start + 2 * HOUR_MS] {
        client.produce(&partition, &Batch::at_times(&[time])).unwrap();
    }

    assert_eq!(Node::shared().files(&partition, "log").len(), 2);
}

#[test]
fn segments_go_once_their_newest_record_is_too_old_but_never_from_the_middle() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[SMALL_SEGMENTS, ("retention.ms", "-1")]);
    for age_in_hours in [5, 4, 0, 3] {
        client.produce(&partition, &segment_filler().dated(now_ms() - age_in_hours * HOUR_MS)).unwrap();
    }

    client.alter(&Resource::topic(&partition.topic), &[Set("retention.ms", &HOUR_MS.to_string())]).unwrap();

    client.wait_for_retention_to_pass();
    assert_eq!(client.offsets(&partition), 2..4);
    assert_eq!(client.fetch(&partition, 1).batches(), Err(OffsetOutOfRange));
    wait_until("the files to go", || Node::shared().files(&partition, "log").len() == 2);
}

#[test]
fn a_log_whose_records_have_all_expired_is_emptied_and_keeps_counting() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("retention.ms", &HOUR_MS.to_string())]);

    client.produce(&partition, &Batch::of(&["a", "b"]).dated(now_ms() - 2 * HOUR_MS)).unwrap();

    wait_until("the log to be emptied", || client.offsets(&partition) == (2..2));
    assert_eq!(client.write(&partition, &["c"]), 2);
    assert_eq!(client.read_values(&partition), ["c"]);
}

#[test]
fn the_oldest_segments_go_while_the_rest_still_has_retention_bytes() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[SMALL_SEGMENTS, ("retention.bytes", "1500000")]);

    for _ in 0..6 {
        client.produce(&partition, &segment_filler()).unwrap();
    }

    client.wait_for_retention_to_pass();
    assert_eq!(client.offsets(&partition), 3..6);
    assert_eq!(client.read_records(&partition).len(), 3);
}

#[test]
fn records_without_timestamps_are_as_old_as_their_segment() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    client.produce(&partition, &Batch::at_times(&[-1])).unwrap();

    client.wait_for_retention_to_pass();
    assert_eq!(client.offsets(&partition), 0..1);
}

#[test]
fn retention_never_touches_committed_offsets() {
    let mut node = Node::running(&[("log.retention.ms", "1"), ("log.retention.bytes", "1")]);
    let mut client = node.client();
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    client.commit(&group, &partition, 7).unwrap();

    client.wait_for_retention_to_pass();
    node.restart();

    let mut client = node.client();
    client.wait_for_coordinator(&group);
    assert_eq!(client.committed_offset(&group, &partition), 7);
}

#[test]
fn deleting_records_moves_the_start_forward_only_and_not_past_the_end() {
    const HIGH_WATERMARK: i64 = -1;
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b", "c"]);

    assert_eq!(client.delete_records(&partition, 2), Ok(2));
    assert_eq!(client.fetch(&partition, 1).batches(), Err(OffsetOutOfRange));
    assert_eq!(client.read_values(&partition), ["c"]);

    assert_eq!(client.delete_records(&partition, 1), Ok(2));
    assert_eq!(client.delete_records(&partition, 4), Err(OffsetOutOfRange));
    assert_eq!(client.delete_records(&partition, -2), Err(OffsetOutOfRange));
    assert_eq!(client.delete_records(&partition, HIGH_WATERMARK), Ok(3));
    assert_eq!(client.delete_records(&partition.topic.partition(1), 0), Err(UnknownTopicOrPartition));
}

#[test]
fn deleting_records_frees_the_segments_below_the_start() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[SMALL_SEGMENTS]);
    for _ in 0..3 {
        client.produce(&partition, &segment_filler()).unwrap();
    }

    client.delete_records(&partition, 2).unwrap();

    wait_until("the files to go", || Node::shared().files(&partition, "log").len() == 1);
    assert_eq!(client.read_records(&partition).len(), 1);
}

#[test]
fn records_of_the_offsets_topic_cannot_be_deleted() {
    let mut client = Node::shared().client();
    client.new_group();
    let internal = Topic { name: text("__consumer_offsets"), ..Topic::missing() }.partition(0);

    assert_eq!(client.delete_records(&internal, 0), Err(InvalidTopicException));
}

#[test]
fn expired_records_stay_gone_after_a_kill() {
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let partition = client.new_partition(&[("retention.ms", &HOUR_MS.to_string())]);
    client.produce(&partition, &Batch::of(&["a", "b"]).dated(now_ms() - 2 * HOUR_MS)).unwrap();
    wait_until("the log to be emptied", || client.offsets(&partition) == (2..2));
    client.wait_for_retention_to_pass();

    node.set(&[("log.retention.check.interval.ms", &HOUR_MS.to_string())]);
    node.kill_and_restart();

    assert_eq!(node.client().offsets(&partition), 2..2);
}

#[test]
fn deleted_records_stay_gone_after_a_kill() {
    skip_on_kafka!("Kafka answers DeleteRecords before it has checkpointed the new start");
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b", "c"]);

    client.delete_records(&partition, 2).unwrap();
    node.kill_and_restart();

    assert_eq!(node.client().read_values(&partition), ["c"]);
}

#[test]
fn a_smaller_segment_size_applies_to_the_segment_being_written() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.produce(&partition, &segment_filler()).unwrap();

    client.alter(&Resource::topic(&partition.topic), &[Set(SMALL_SEGMENTS.0, SMALL_SEGMENTS.1)]).unwrap();
    client.produce(&partition, &segment_filler()).unwrap();

    assert_eq!(Node::shared().files(&partition, "log").len(), 2);
}
