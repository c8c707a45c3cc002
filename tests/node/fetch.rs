//! Fetch without a session: positions, byte limits, waiting and errors.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::FetchRequest;

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka};

/// The last version that names a topic rather than giving its id.
const BY_NAME: i16 = 12;
const READ_COMMITTED: i8 = 1;

fn with_partition_max_bytes(mut request: FetchRequest, max_bytes: usize) -> FetchRequest {
    for partition in request.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
        partition.partition_max_bytes = max_bytes as i32;
    }
    request
}

#[test]
fn a_fetch_starts_with_the_whole_batch_that_holds_the_offset() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    client.write(&partition, &["b", "c", "d"]);
    client.write(&partition, &["e"]);

    assert_eq!(client.fetch(&partition, 2).values(), ["b", "c", "d", "e"]);
}

#[test]
fn every_offset_of_a_long_log_is_found() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("segment.bytes", "1048576")]);
    let batch = Batch::of(&[[b'x'; 1500], [b'y'; 1500]]);
    for _ in 0..400 {
        client.produce(&partition, &batch).unwrap();
    }

    for offset in 0..800 {
        let response = client.call(&with_partition_max_bytes(fetch_request(&[(&partition, offset)]), 1));
        assert_eq!(only(response.batches().unwrap()).base_offset, offset - offset % 2);
    }
}

#[test]
fn the_answer_tells_where_the_log_starts_and_ends_at_either_isolation_level() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    client.write(&partition, &["b", "c"]);
    client.delete_records(&partition, 1).unwrap();

    for isolation_level in [0, READ_COMMITTED] {
        let response = client.call(&fetch_request(&[(&partition, 1)]).with_isolation_level(isolation_level));

        let answer = response.partition();
        assert_eq!((answer.log_start_offset, answer.last_stable_offset, answer.high_watermark), (1, 3, 3));
        assert_eq!(answer.preferred_read_replica, -1);
        assert!(answer.aborted_transactions.as_ref().is_none_or(Vec::is_empty));
        assert_eq!(answer.values(), ["b", "c"]);
    }
}

#[test]
fn records_are_empty_and_never_null_on_an_empty_partition_and_on_errors() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[]);
    let missing = Topic::missing().partition(0);

    for version in [4, BY_NAME, 18] {
        for position in
            [(&topic.partition(0), 0), (&topic.partition(0), 9), (&topic.partition(1), 0), (&missing, 0)]
        {
            let response = client.call_at(version, &fetch_request(&[position]));
            assert_eq!(response.partition().records.as_deref(), Some(&[][..]), "v{version}, {position:?}");
        }
    }
}

#[test]
fn an_error_ends_a_long_poll_at_once() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let [quiet, empty, absent] = [0, 1, 2].map(|index| topic.partition(index));
    let missing = Topic::missing().partition(0);
    let cases = [
        (BY_NAME, (&empty, 1), OffsetOutOfRange),
        (BY_NAME, (&empty, -1), OffsetOutOfRange),
        (BY_NAME, (&absent, 0), UnknownTopicOrPartition),
        (BY_NAME, (&missing, 0), UnknownTopicOrPartition),
        (BY_NAME + 1, (&missing, 0), UnknownTopicId),
    ];

    for (version, position, error) in cases {
        assert_eq!(client.call_at(version, &long_poll(&[position])).batches(), Err(error));
    }
    assert_eq!(client.call(&long_poll(&[(&quiet, 0), (&empty, 1)])).batches(), Err(OffsetOutOfRange));
}

#[test]
fn the_first_batch_comes_whole_whatever_the_byte_limits() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b", "c"]);
    client.write(&partition, &["d"]);

    for (offset, limit) in [(0, 0), (0, 1), (2, 1)] {
        let request = fetch_request(&[(&partition, offset)]);
        assert_eq!(client.call(&request.clone().with_max_bytes(limit as i32)).values(), ["a", "b", "c"]);
        assert_eq!(client.call(&with_partition_max_bytes(request, limit)).values(), ["a", "b", "c"]);
    }
}

#[test]
fn only_the_first_partition_with_records_may_pass_the_byte_limits() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(3, &[]);
    let [empty, one, another] = [0, 1, 2].map(|index| topic.partition(index));
    client.write(&one, &["one"]);
    client.write(&another, &["another"]);

    let request = fetch_request(&[(&empty, 0), (&another, 0), (&one, 0)]);

    assert_eq!(client.call(&request.clone().with_max_bytes(1)).values(), ["another"]);
    assert_eq!(client.call(&with_partition_max_bytes(request, 1)).values(), ["another"]);
}

#[test]
fn each_partition_keeps_to_its_limit_and_all_together_to_the_requests() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let (first, second) = (topic.partition(0), topic.partition(1));
    for value in ["1", "2", "3", "4"] {
        client.write(&first, &[value]);
        client.write(&second, &[value]);
    }
    let batch_bytes = Batch::of(&["1"]).encode().len();

    let request = with_partition_max_bytes(fetch_request(&[(&first, 0), (&second, 0)]), 3 * batch_bytes);

    assert_eq!(client.call(&request).values(), ["1", "2", "3", "1", "2", "3"]);
    assert_eq!(
        client.call(&request.with_max_bytes(4 * batch_bytes as i32 + 9)).values(),
        ["1", "2", "3", "1"]
    );
}

#[test]
fn a_fetch_at_the_end_waits_and_a_produce_to_any_of_its_partitions_wakes_it() {
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let (quiet, busy) = (producer.new_partition(&[]), producer.new_partition(&[]));
    producer.write(&busy, &["old"]);

    let polling = consumer.send(&long_poll(&[(&quiet, 0), (&busy, 1)]));
    assert!(consumer.is_kept_waiting());
    producer.write(&busy, &["new"]);

    assert_eq!(consumer.receive(polling).values(), ["new"]);
}

#[test]
fn one_produce_wakes_every_waiting_consumer() {
    let mut producer = Node::shared().client();
    let partition = producer.new_partition(&[]);
    let mut consumers: Vec<_> = (0..20).map(|_| Node::shared().client()).collect();
    let polls: Vec<_> =
        consumers.iter_mut().map(|consumer| consumer.send(&long_poll(&[(&partition, 0)]))).collect();
    assert!(consumers[19].is_kept_waiting());

    producer.write(&partition, &["news"]);

    for (consumer, polling) in consumers.iter_mut().zip(polls) {
        assert_eq!(consumer.receive(polling).values(), ["news"]);
    }
}

#[test]
fn no_wake_up_is_lost_when_a_produce_races_with_the_fetch() {
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = producer.new_partition(&[]);

    for offset in 0..300 {
        let polling = consumer.send(&long_poll(&[(&partition, offset)]));
        producer.write(&partition, &["a"]);
        assert_eq!(consumer.receive(polling).values(), ["a"]);
    }
}

#[test]
fn a_fetch_waits_until_its_partitions_together_have_min_bytes() {
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let topic = producer.new_topic(2, &[]);
    let (first, second) = (topic.partition(0), topic.partition(1));
    let batch_bytes = Batch::of(&["a"]).encode().len() as i32;
    producer.write(&first, &["a"]);

    let polling = consumer.send(&long_poll(&[(&first, 0), (&second, 0)]).with_min_bytes(3 * batch_bytes));
    producer.write(&first, &["b"]);
    assert!(consumer.is_kept_waiting());
    producer.write(&second, &["c"]);

    assert_eq!(consumer.receive(polling).values(), ["a", "b", "c"]);
}

#[test]
fn when_the_wait_runs_out_a_fetch_returns_what_there_is() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    let brief =
        |offset| fetch_request(&[(&partition, offset)]).with_min_bytes(1_000_000).with_max_wait_ms(50);

    assert_eq!(client.call(&brief(0)).values(), ["a"]);
    assert_eq!(client.call(&brief(1)).batches(), Ok(vec![]));
}

#[test]
fn a_fetch_for_no_bytes_does_not_wait() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    assert_eq!(client.call(&long_poll(&[(&partition, 0)]).with_min_bytes(0)).batches(), Ok(vec![]));
}

#[test]
fn min_bytes_does_not_hold_up_a_consumer_at_the_end_of_an_old_segment() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("segment.bytes", "1048576")]);
    for bytes in [600_000, 10, 600_000] {
        client.produce(&partition, &Batch::of(&[vec![0; bytes]])).unwrap();
    }

    let response = client.call(&long_poll(&[(&partition, 1)]).with_min_bytes(100_000));

    assert_eq!(response.batches().unwrap()[0].base_offset, 1);
}

#[test]
fn deleting_the_topic_wakes_a_waiting_fetch_with_an_error() {
    let (mut admin, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = admin.new_partition(&[]);
    let polling = consumer.send(&long_poll(&[(&partition, 0)]));
    assert!(consumer.is_kept_waiting());

    admin.delete_topic(&partition.topic).unwrap();

    let error = consumer.receive(polling).batches().unwrap_err();
    assert!(matches!(error, UnknownTopicOrPartition | UnknownTopicId | NotLeaderOrFollower), "{error}");
}

#[test]
fn a_fetch_without_records_makes_way_for_a_request_that_comes_while_it_waits() {
    skip_on_kafka!("Kafka reads no request until the one before it is answered");
    let mut consumer = Node::shared().client();
    let partition = consumer.new_partition(&[]);
    let polling = consumer.send(&long_poll(&[(&partition, 0)]));
    assert!(consumer.is_kept_waiting());

    let listing = consumer.send(&list_offsets_request(&partition, LATEST));

    assert_eq!(consumer.receive(polling).batches(), Ok(vec![]));
    assert_eq!(only(only(consumer.receive(listing).topics).partitions).offset, 0);
}

#[test]
fn of_fetches_that_come_together_every_second_one_waits() {
    skip_on_kafka!("Kafka reads no request until the one before it is answered");
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = producer.new_partition(&[]);
    let [(frame_1, first), (frame_2, second), (frame_3, _third)] =
        [(); 3].map(|()| consumer.frame(BY_NAME, &long_poll(&[(&partition, 0)])));

    consumer.send_bytes(&[frame_1, frame_2, frame_3].concat());

    assert_eq!(consumer.receive(first).batches(), Ok(vec![]));
    assert!(consumer.is_kept_waiting());
    producer.write(&partition, &["a"]);
    assert_eq!(consumer.receive(second).values(), ["a"]);
}

#[test]
fn a_request_behind_a_fetch_that_gathers_min_bytes_is_answered_after_it() {
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = producer.new_partition(&[]);
    let batch_bytes = Batch::of(&["a"]).encode().len() as i32;
    producer.write(&partition, &["a"]);

    let polling = consumer.send(&long_poll(&[(&partition, 0)]).with_min_bytes(2 * batch_bytes));
    let listing = consumer.send(&list_offsets_request(&partition, LATEST));
    assert!(consumer.is_kept_waiting());
    producer.write(&partition, &["b"]);

    assert_eq!(consumer.receive(polling).values(), ["a", "b"]);
    assert_eq!(only(only(consumer.receive(listing).topics).partitions).offset, 2);
}

#[test]
fn a_reply_far_larger_than_the_sockets_buffers_arrives_intact_while_others_are_served() {
    let (mut producer, mut slow_consumer) = (Node::shared().client(), Node::shared().client());
    let topic = producer.new_topic(5, &[]);
    let partitions = [0, 1, 2, 3, 4].map(|index| topic.partition(index));
    let sizes = [[900_000; 8].as_slice(), &[10], &[], &[900_000; 8], &[10, 70_000]];
    let mut sent = Vec::new();
    for (partition, sizes) in partitions.iter().zip(sizes) {
        for &bytes in sizes {
            let batch = Batch::of_noise(bytes, sent.len() as u64);
            producer.produce(partition, &batch).unwrap();
            sent.push(only(batch.records).value);
        }
    }

    let fetching = slow_consumer.send(&fetch_request(&partitions.each_ref().map(|partition| (partition, 0))));
    assert_eq!(producer.fetch(&partitions[1], 0).batches().unwrap().len(), 1);

    let batches = slow_consumer.receive(fetching).batches().unwrap();
    assert!(batches.into_iter().map(|batch| only(batch.records).value).eq(sent));
    assert_eq!(slow_consumer.offsets(&partitions[0]), 0..8);
}

#[test]
fn consumers_that_hang_up_while_waiting_or_in_mid_reply_harm_nobody() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    for _ in 0..8 {
        client.produce(&partition, &Batch::of(&[vec![0; 900_000]])).unwrap();
    }

    for offset in [0, 8] {
        let mut quitter = Node::shared().client();
        let _never_read = quitter.send(&long_poll(&[(&partition, offset)]));
        quitter.pause();
    }

    client.write(&partition, &["a"]);
    assert_eq!(client.fetch(&partition, 8).values(), ["a"]);
}

#[test]
fn a_fetch_whose_byte_limits_are_full_does_not_wait_for_min_bytes_that_the_log_has() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    for _ in 0..5 {
        client.produce(&partition, &Batch::of(&[[0; 1000]])).unwrap();
    }

    let response =
        client.call(&with_partition_max_bytes(long_poll(&[(&partition, 0)]).with_min_bytes(2500), 2500));

    assert_eq!(response.batches().unwrap().len(), 2);
}

#[test]
fn a_waiting_fetch_whose_offset_is_deleted_learns_that_it_is_out_of_range() {
    let (mut admin, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = admin.new_partition(&[]);
    admin.write(&partition, &["a", "b"]);
    let polling = consumer.send(&long_poll(&[(&partition, 0)]).with_min_bytes(1000));
    assert!(consumer.is_kept_waiting());

    admin.delete_records(&partition, 1).unwrap();
    admin.produce(&partition, &Batch::of(&[[0; 1000]])).unwrap();

    assert_eq!(consumer.receive(polling).batches(), Err(OffsetOutOfRange));
}
