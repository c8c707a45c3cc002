//! Produce: what is stored, what is refused, and the order of the answers.

use bytes::Bytes;
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ApiVersionsRequest;

use crate::client::*;
use crate::fixture::{Node, wait_until};

const HOUR_MS: i64 = 3_600_000;
/// The last version that names a topic rather than giving its id.
const BY_NAME: i16 = 12;

#[test]
fn batches_get_consecutive_offsets() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    assert_eq!(client.write(&partition, &["a", "b"]), 0);
    assert_eq!(client.write(&partition, &["c"]), 2);

    assert_eq!(client.read_values(&partition), ["a", "b", "c"]);
}

#[test]
fn null_and_empty_differ_and_header_keys_may_repeat() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let (plain, empty) = (Record::new(now_ms(), b"value"), Some(Bytes::new()));
    let headers = vec![("k".into(), Some("1".into())), ("k".into(), None), ("k".into(), empty.clone())];
    let batch = Batch::new([
        Record { key: None, value: None, ..plain.clone() },
        Record { key: empty.clone(), value: empty, ..plain.clone() },
        Record { key: Some("key".into()), headers, ..plain },
    ]);

    client.produce(&partition, &batch).unwrap();

    assert_eq!(client.read_records(&partition), batch.records);
}

#[test]
fn acks_1_and_acks_all_are_answered_and_acks_0_is_not() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let request = |acks, value| produce_request(&partition, &Batch::of(&[value])).with_acks(acks);

    let _never_answered = client.send(&request(0, "none"));
    assert_eq!(client.call(&request(1, "leader")).base_offset(), Ok(1));
    assert_eq!(client.call(&request(-1, "all")).base_offset(), Ok(2));

    assert_eq!(client.read_values(&partition), ["none", "leader", "all"]);
}

#[test]
fn acks_0_records_are_stored_though_the_producer_hangs_up_at_once() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    let mut producer = Node::shared().client();
    for _ in 0..50 {
        let _never_answered = producer.send(&produce_request(&partition, &Batch::of(&["a"])).with_acks(0));
    }
    drop(producer);

    wait_until("all the records", || client.offsets(&partition) == (0..50));
}

#[test]
fn acks_2_is_refused() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    let response = client.call(&produce_request(&partition, &Batch::of(&["a"])).with_acks(2));

    assert_eq!(response.base_offset(), Err(InvalidRequiredAcks));
    assert_eq!(client.offsets(&partition), 0..0);
}

#[test]
fn an_error_under_acks_0_closes_the_connection_after_the_other_partitions_are_written() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let mut request = produce_request(&partition, &Batch::of(&["a"])).with_acks(0);
    let wanted = &mut request.topic_data[0].partition_data;
    wanted.insert(0, wanted[0].clone().with_index(1));

    let _never_answered = client.send(&request);

    assert!(client.gets_closed());
    assert_eq!(Node::shared().client().read_values(&partition), ["a"]);
}

#[test]
fn a_minimum_of_two_in_sync_replicas_does_not_block_a_topic_with_one() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("min.insync.replicas", "2")]);

    assert_eq!(client.produce(&partition, &Batch::of(&["a"])), Ok(0));
    assert_eq!(client.read_values(&partition), ["a"]);
}

#[test]
fn producing_never_creates_a_topic() {
    let mut client = Node::shared().client();
    let missing = Topic::missing();
    let request = produce_request(&missing.partition(0), &Batch::of(&["a"]));

    assert_eq!(client.call_at(BY_NAME, &request).base_offset(), Err(UnknownTopicOrPartition));
    assert_eq!(client.call(&request).base_offset(), Err(UnknownTopicId));

    client.let_kafka_catch_up();
    assert_eq!(client.describe_topic(&missing.name), Err(UnknownTopicOrPartition));
}

#[test]
fn each_partition_of_a_request_succeeds_or_fails_alone() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let good = Batch::of(&["a"]);
    let mut request = produce_request(&topic.partition(0), &Batch { base_offset: 7, ..good.clone() });
    for index in [1, 2, -1] {
        let other = only(produce_request(&topic.partition(index), &good).topic_data);
        request.topic_data[0].partition_data.extend(other.partition_data);
    }

    let mut answers = only(client.call(&request).responses).partition_responses;

    answers.sort_by_key(|answer| answer.index);
    let outcomes: Vec<_> = answers.iter().map(|answer| outcome(answer.error_code)).collect();
    let unknown = Err(UnknownTopicOrPartition);
    assert_eq!(outcomes, [unknown, Err(InvalidRecord), Ok(()), unknown]);
    assert_eq!(client.read_values(&topic.partition(1)), ["a"]);
}

#[test]
fn an_internal_topic_takes_no_records_from_a_client() {
    let mut client = Node::shared().client();
    client.new_group();
    let id = client.describe_topic("__consumer_offsets").unwrap().topic_id;
    let internal = Topic { name: text("__consumer_offsets"), id }.partition(0);

    assert_eq!(client.produce(&internal, &Batch::of(&["a"])), Err(InvalidTopicException));
}

#[test]
fn a_batch_with_a_bad_checksum_is_corrupt() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let mut bytes = Batch::of(&["value"]).encode();
    *bytes.iter_mut().nth_back(2).unwrap() ^= 1;

    assert_eq!(client.produce_bytes(&partition, bytes), Err(CorruptMessage));
    assert_eq!(client.produce(&partition, &Batch::of(&["a"])), Ok(0));
}

#[test]
fn a_batch_that_no_producer_would_write_is_invalid() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let good = Batch::of(&["a", "b"]);
    let shifted =
        good.records.iter().map(|record| Record { offset: record.offset + 5, ..record.clone() }).collect();
    let cases = [
        ("two batches", [good.encode(), good.encode()].concat()),
        ("no batch", Vec::new()),
        ("no records", Batch::new([]).encode()),
        ("a base offset", Batch { base_offset: 5, records: shifted, ..good.clone() }.encode()),
        ("too high a count", Batch { record_count: 3, ..good.clone() }.encode()),
        ("too low a count", Batch { record_count: 1, ..good.clone() }.encode()),
        ("a control batch", Batch { flags: Batch::CONTROL, ..good.clone() }.encode()),
        ("a producer without a sequence", good.clone().sent_by(Producer { id: 1, epoch: 0 }, -1).encode()),
    ];

    for (case, bytes) in cases {
        assert_eq!(client.produce_bytes(&partition, bytes), Err(InvalidRecord), "{case}");
    }
    assert_eq!(client.offsets(&partition), 0..0);
}

#[test]
fn the_size_limit_counts_the_whole_batch_as_compressed() {
    let mut client = Node::shared().client();
    let at_the_limit = Batch::of(&[[b'x'; 1000]]);
    let partition = client.new_partition(&[("max.message.bytes", &at_the_limit.encode().len().to_string())]);

    assert_eq!(client.produce(&partition, &at_the_limit), Ok(0));
    assert_eq!(client.produce(&partition, &Batch::of(&[[b'x'; 1001]])), Err(MessageTooLarge));
    assert_eq!(client.produce(&partition, &Batch::of(&[[b'x'; 20_000]]).compressed(Codec::Zstd)), Ok(1));
}

#[test]
fn a_batch_larger_than_a_segment_is_refused() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("segment.bytes", "1048576"), ("max.message.bytes", "2097152")]);

    assert_eq!(client.produce(&partition, &Batch::of(&[vec![0; 1_100_000]])), Err(RecordListTooLarge));
}

#[test]
fn a_record_over_an_hour_ahead_is_refused_and_named() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let now = now_ms();

    let refused =
        client.call(&produce_request(&partition, &Batch::at_times(&[now, now + 2 * HOUR_MS]))).partition();

    assert_eq!(outcome(refused.error_code), Err(InvalidTimestamp));
    assert_eq!(only(refused.record_errors).batch_index, 1);
    assert_eq!(client.produce(&partition, &Batch::at_times(&[now + HOUR_MS / 2])), Ok(0));
}

#[test]
fn a_topic_may_refuse_old_records() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("message.timestamp.before.max.ms", &HOUR_MS.to_string())]);

    assert_eq!(
        client.produce(&partition, &Batch::at_times(&[now_ms() - 2 * HOUR_MS])),
        Err(InvalidTimestamp)
    );
    assert_eq!(client.produce(&partition, &Batch::at_times(&[now_ms() - HOUR_MS / 2])), Ok(0));
}

#[test]
fn a_record_without_a_timestamp_is_accepted() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("message.timestamp.before.max.ms", "1000")]);

    assert_eq!(client.produce(&partition, &Batch::at_times(&[-1])), Ok(0));
    assert_eq!(only(client.read_records(&partition)).timestamp, -1);
}

#[test]
fn the_largest_timestamp_of_a_batch_is_recomputed() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let now = now_ms();

    for codec in [Codec::None].into_iter().chain(Codec::COMPRESSING) {
        let batch = Batch { max_timestamp: -1, codec, ..Batch::at_times(&[now - 2, now, now - 1]) };
        let offset = client.produce(&partition, &batch).unwrap();

        assert_eq!(only(client.fetch(&partition, offset).batches().unwrap()).max_timestamp, now, "{codec:?}");
    }
}

#[test]
fn log_append_time_replaces_the_producers_time() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("message.timestamp.type", "LogAppendTime")]);

    for codec in [Codec::None, Codec::Lz4] {
        let before = now_ms();
        let far_ahead = Batch::at_times(&[before + 9 * HOUR_MS]).compressed(codec);
        let answer = client.call(&produce_request(&partition, &far_ahead)).partition();

        assert!((before..=now_ms()).contains(&answer.log_append_time_ms), "{answer:?}");
        let stored = only(client.fetch(&partition, answer.base_offset).batches().unwrap());
        assert_eq!((stored.flags, stored.max_timestamp), (Batch::LOG_APPEND_TIME, answer.log_append_time_ms));
    }
}

#[test]
fn the_answer_has_the_logs_start_and_no_append_time_by_default() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b"]);
    client.delete_records(&partition, 1).unwrap();

    let answer = client.call(&produce_request(&partition, &Batch::of(&["c"]))).partition();

    assert_eq!((answer.base_offset, answer.log_start_offset, answer.log_append_time_ms), (2, 1, -1));
}

#[test]
fn pipelined_batches_are_appended_and_answered_in_order_however_long_each_takes() {
    let mut client = Node::shared().client();
    let partitions = [client.new_partition(&[("flush.messages", "1")]), client.new_partition(&[])];
    let slow = Batch::of(&vec![[b'x'; 1000]; 2000]).compressed(Codec::Gzip);
    let quick = Batch::of(&["a"]);
    let plan: Vec<_> = (0..60).map(|turn| (turn % 2, if turn % 15 == 0 { &slow } else { &quick })).collect();

    let sent: Vec<_> =
        plan.iter().map(|&(to, batch)| client.send(&produce_request(&partitions[to], batch))).collect();

    let mut ends = [0, 0];
    for ((to, batch), pending) in plan.into_iter().zip(sent) {
        assert_eq!(client.receive(pending).base_offset(), Ok(ends[to]));
        ends[to] += i64::from(batch.record_count);
    }
}

#[test]
fn a_request_behind_a_produce_sees_its_records() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("flush.messages", "1")]);

    let producing = client.send(&produce_request(&partition, &Batch::of(&["a"])));
    let fetching = client.send(&fetch_request(&[(&partition, 0)]));
    let asking = client.send_at(0, &ApiVersionsRequest::default());

    assert_eq!(client.receive(producing).base_offset(), Ok(0));
    assert_eq!(client.receive(fetching).values(), ["a"]);
    assert_eq!(outcome(client.receive(asking).error_code), Ok(()));
}

#[test]
fn a_request_may_arrive_a_byte_at_a_time() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let (frame, pending) = client.frame(BY_NAME, &produce_request(&partition, &Batch::of(&["a"])));
    let (last, others) = frame.split_last().unwrap();

    others.chunks(1).for_each(|byte| client.send_bytes(byte));
    assert!(client.is_kept_waiting());
    client.send_bytes(&[*last]);

    assert_eq!(client.receive(pending).base_offset(), Ok(0));
}
