//! Exercises of the APIs that write and read a log.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::InitProducerIdRequest;

use crate::client::*;

pub(super) fn produce_appends(client: &mut Client, version: i16) {
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    let mut produce = |batch| client.call_at(version, &produce_request(&partition, &batch)).base_offset();

    assert_eq!(produce(Batch::of(&["b"])), Ok(1));
    assert_eq!(produce(Batch::at_times(&[2 * now_ms()])), Err(InvalidTimestamp));

    assert_eq!(client.read_values(&partition), ["a", "b"]);
}

pub(super) fn fetch_reads(client: &mut Client, version: i16) {
    let topic = client.new_topic(4, &[]);
    let [small, empty, large, overrun] = [0, 1, 2, 3].map(|index| topic.partition(index));
    let long_value = "x".repeat(200_000);
    client.write(&small, &["a"]);
    client.write(&large, &[&long_value]);

    let response =
        client.call_at(version, &fetch_request(&[(&small, 0), (&empty, 0), (&large, 0), (&overrun, 1)]));

    let [small, empty, large, overrun] = response.partitions().try_into().unwrap();
    assert_eq!((small.high_watermark, only(small.values()).as_str()), (1, "a"));
    assert_eq!(empty.batches(), Ok(vec![]));
    assert!(large.values() == [long_value]);
    assert_eq!(overrun.batches(), Err(OffsetOutOfRange));
}

pub(super) fn list_offsets_finds_a_time(client: &mut Client, version: i16) {
    let (partition, t) = (client.new_partition(&[]), now_ms());
    client.produce(&partition, &Batch::at_times(&[t, t + 5])).unwrap();
    let mut look_up = |partition, time| {
        let found =
            only(only(client.call_at(version, &list_offsets_request(partition, time)).topics).partitions);
        outcome(found.error_code).map(|()| (found.offset, found.timestamp))
    };

    assert_eq!(look_up(&partition, t + 1), Ok((1, t + 5)));
    assert_eq!(look_up(&partition, LATEST), Ok((2, -1)));
    assert_eq!(look_up(&partition.topic.partition(1), LATEST), Err(UnknownTopicOrPartition));
}

pub(super) fn delete_records_moves_the_start(client: &mut Client, version: i16) {
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b"]);
    let mut delete = |before| {
        only(only(client.call_at(version, &partition.delete_records_request(before)).topics).partitions)
    };

    assert_eq!(delete(1).low_watermark, 1);
    assert_eq!(outcome(delete(3).error_code), Err(OffsetOutOfRange));
}

pub(super) fn init_producer_id_gives_a_usable_id(client: &mut Client, version: i16) {
    let (partition, earlier) = (client.new_partition(&[]), client.new_producer());

    let response = client.call_at(version, &InitProducerIdRequest::default().with_transactional_id(None));

    assert_eq!((outcome(response.error_code), response.producer_epoch), (Ok(()), 0));
    assert!(response.producer_id.0 > earlier.id);
    let producer = Producer { id: response.producer_id.0, epoch: 0 };
    assert_eq!(client.produce(&partition, &Batch::of(&["a"]).sent_by(producer, 0)), Ok(0));
}

pub(super) fn describe_producers_shows_the_last_sequence(client: &mut Client, version: i16) {
    let (partition, producer) = (client.new_partition(&[]), client.new_producer());
    client.produce(&partition, &Batch::of(&["a", "b"]).sent_by(producer, 0)).unwrap();
    let mut describe = |partition| {
        only(only(client.call_at(version, &describe_producers_request(partition)).topics).partitions)
    };

    let found = only(describe(&partition).active_producers);
    assert_eq!((found.producer_id.0, found.producer_epoch, found.last_sequence), (producer.id, 0, 1));
    assert_eq!((found.coordinator_epoch, found.current_txn_start_offset), (-1, -1));
    let beyond = partition.topic.partition(1);
    assert_eq!(outcome(describe(&beyond).error_code), Err(UnknownTopicOrPartition));
}

pub(super) fn offset_for_leader_epoch_finds_the_end(client: &mut Client, version: i16) {
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b"]);

    let end = only(only(client.call_at(version, &partition.end_of_epoch_request(0)).topics).partitions);

    assert_eq!((outcome(end.error_code), end.leader_epoch, end.end_offset), (Ok(()), 0, 2));
}
