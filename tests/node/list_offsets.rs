//! ListOffsets: the ends of a log, and look-ups by time.

use kafka_protocol::ResponseError::*;

use crate::client::*;
use crate::fixture::Node;

const NO_MATCH: (i64, i64) = (-1, -1);

#[test]
fn an_empty_log_starts_and_ends_at_0_and_matches_no_time() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    assert_eq!(client.look_up(&partition, EARLIEST), (0, -1));
    assert_eq!(client.look_up(&partition, LATEST), (0, -1));
    assert_eq!(client.look_up(&partition, 0), NO_MATCH);
    assert_eq!(client.look_up(&partition, MAX_TIMESTAMP), NO_MATCH);
}

#[test]
fn the_ends_follow_produces_and_deletions_and_nothing_is_tiered() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b", "c"]);
    client.delete_records(&partition, 1).unwrap();

    assert_eq!(client.look_up(&partition, EARLIEST), (1, -1));
    assert_eq!(client.look_up(&partition, EARLIEST_LOCAL), (1, -1));
    assert_eq!(client.look_up(&partition, LATEST), (3, -1));
    assert_eq!(client.look_up(&partition, LATEST_TIERED), NO_MATCH);

    let read_committed = client.call(&list_offsets_request(&partition, LATEST).with_isolation_level(1));
    assert_eq!(only(only(read_committed.topics).partitions).offset, 3);
}

#[test]
fn a_time_is_found_exactly_inside_a_batch_of_any_codec() {
    let mut client = Node::shared().client();
    let t = now_ms();

    for codec in [Codec::None].into_iter().chain(Codec::COMPRESSING) {
        let partition = client.new_partition(&[]);
        client.produce(&partition, &Batch::at_times(&[t, t + 10, t + 20]).compressed(codec)).unwrap();

        assert_eq!(client.look_up(&partition, 0), (0, t), "{codec:?}");
        assert_eq!(client.look_up(&partition, t + 10), (1, t + 10), "{codec:?}");
        assert_eq!(client.look_up(&partition, t + 11), (2, t + 20), "{codec:?}");
        assert_eq!(client.look_up(&partition, t + 21), NO_MATCH, "{codec:?}");
    }
}

#[test]
fn the_largest_timestamp_is_found_at_its_first_record() {
    let mut client = Node::shared().client();
    let t = now_ms();

    for codec in [Codec::None, Codec::Zstd] {
        let partition = client.new_partition(&[]);
        for times in [[t, t + 1, t + 2], [t + 3, t + 9, t + 9], [t + 9, t + 4, t + 5]] {
            client.produce(&partition, &Batch::at_times(&times).compressed(codec)).unwrap();
        }

        assert_eq!(client.look_up(&partition, MAX_TIMESTAMP), (4, t + 9), "{codec:?}");
    }
}

#[test]
fn a_look_up_finds_the_first_record_at_or_after_the_time_among_segments_of_unordered_times() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("segment.bytes", "1048576")]);
    let (start, mut random) = (now_ms(), fastrand::Rng::with_seed(1));
    let times: Vec<_> = (0..600).map(|n| start + 10 * n + random.i64(-200..200)).collect();
    for times in times.chunks(3) {
        let batch = Batch::new(times.iter().map(|&time| Record::new(time, &[0; 5000])));
        client.produce(&partition, &batch).unwrap();
    }

    for wanted in (start - 300..start + 6300).step_by(37) {
        let first = (0..).zip(times.iter().copied()).find(|&(_, time)| time >= wanted);
        assert_eq!(client.look_up(&partition, wanted), first.unwrap_or(NO_MATCH));
    }
    assert_eq!(client.look_up(&partition, MAX_TIMESTAMP).1, times.into_iter().max().unwrap());
}

#[test]
fn a_look_up_never_answers_with_a_deleted_record() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let t = now_ms();
    client.produce(&partition, &Batch::at_times(&[t, t + 1, t + 2])).unwrap();

    client.delete_records(&partition, 2).unwrap();

    assert_eq!(client.look_up(&partition, t), (2, t + 2));
}

#[test]
fn under_log_append_time_a_look_up_goes_by_the_brokers_clock() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("message.timestamp.type", "LogAppendTime")]);

    let appended =
        client.call(&produce_request(&partition, &Batch::at_times(&[1, 2]))).partition().log_append_time_ms;

    assert_eq!(client.look_up(&partition, 2), (0, appended));
    assert_eq!(client.look_up(&partition, MAX_TIMESTAMP), (0, appended));
    assert_eq!(client.look_up(&partition, appended + 1), NO_MATCH);
}

#[test]
fn an_unknown_topic_or_partition_is_an_error() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[]);

    assert_eq!(client.list_offset(&topic.partition(1), LATEST), Err(UnknownTopicOrPartition));
    assert_eq!(client.list_offset(&Topic::missing().partition(0), LATEST), Err(UnknownTopicOrPartition));
}

#[test]
fn a_special_timestamp_needs_the_version_that_brought_it() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    for (timestamp, since) in [(MAX_TIMESTAMP, 7), (EARLIEST_LOCAL, 8), (LATEST_TIERED, 9)] {
        let mut ask = |version| {
            let response = client.call_at(version, &list_offsets_request(&partition, timestamp));
            outcome(only(only(response.topics).partitions).error_code)
        };
        assert_eq!((ask(since - 1), ask(since)), (Err(UnsupportedVersion), Ok(())), "timestamp {timestamp}");
    }
}

#[test]
fn a_partition_that_is_asked_for_twice_is_an_invalid_request() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let mut request = list_offsets_request(&partition, LATEST);
    request.topics[0].partitions.extend(only(list_offsets_request(&partition, EARLIEST).topics).partitions);

    let answers = only(client.call(&request).topics).partitions;

    assert_eq!(outcome(answers[0].error_code), Err(InvalidRequest));
}
