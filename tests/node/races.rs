//! Logs that are cut, deleted or recreated while they are being written and read.

use std::thread;

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::FetchRequest;

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

const SMALL_SEGMENTS: (&str, &str) = ("segment.bytes", "1048576");

/// A consumer in the middle of an answer that is far larger than the sockets' buffers.
struct SlowConsumer {
    client: Client,
    fetching: Pending<FetchRequest>,
    expected: Vec<Record>,
}

impl SlowConsumer {
    fn of(partition: &Partition) -> Self {
        let mut client = Node::shared().client();
        for seed in 0..12 {
            client.produce(partition, &Batch::of_noise(900_000, seed)).unwrap();
        }
        let expected = client.read_records(partition);
        let fetching = client.send(&fetch_request(&[(partition, 0)]));
        assert!(!client.gets_closed());
        Self { client, fetching, expected }
    }

    #[track_caller]
    fn assert_gets_the_rest(mut self) {
        let batches = self.client.receive(self.fetching).batches().unwrap();
        assert!(batches.into_iter().flat_map(|batch| batch.records).eq(self.expected));
    }
}

#[track_caller]
fn assert_says_the_topic_is_gone(error: ResponseError) {
    assert!(matches!(error, UnknownTopicId | UnknownTopicOrPartition | NotLeaderOrFollower), "{error}");
}

#[test]
fn an_answer_under_way_stays_intact_when_its_segment_expires() {
    skip_on_kafka!("Kafka closes a deleted segment under its readers");
    let mut admin = Node::shared().client();
    let partition = admin.new_partition(&[]);
    let consumer = SlowConsumer::of(&partition);
    let segment = only(Node::shared().files(&partition, "log"));

    admin.alter(&Resource::topic(&partition.topic), &[Change::Set("retention.ms", "1")]).unwrap();
    wait_until("the file to go", || !segment.exists());

    consumer.assert_gets_the_rest();
}

#[test]
fn an_answer_under_way_stays_intact_when_its_topic_is_recreated() {
    skip_on_kafka!("Kafka closes a deleted segment under its readers");
    let mut admin = Node::shared().client();
    let old = admin.new_partition(&[]);
    let consumer = SlowConsumer::of(&old);

    admin.delete_topic(&old.topic).unwrap();
    let new = admin.create_topic(creatable(&old.topic.name, 1, &[])).unwrap().partition(0);
    admin.produce(&new, &Batch::of(&[vec![0; 900_000]])).unwrap();

    consumer.assert_gets_the_rest();
}

#[test]
fn a_consumer_on_the_heels_of_deletion_gets_its_records_or_is_out_of_range() {
    skip_on_kafka!("Kafka closes a deleted segment under its readers");
    let mut consumer = Node::shared().client();
    let partition = consumer.new_partition(&[SMALL_SEGMENTS]);

    thread::scope(|scope| {
        let cutter = scope.spawn(|| {
            let mut client = Node::shared().client();
            for offset in 0..100 {
                client.produce(&partition, &Batch::of(&[vec![offset as u8; 300_000]])).unwrap();
                client.delete_records(&partition, (offset - 2).max(0)).unwrap();
            }
        });
        while !cutter.is_finished() {
            let start = consumer.look_up(&partition, EARLIEST).0;
            assert!(consumer.list_offset(&partition, 0).is_ok());
            match consumer.fetch(&partition, start).batches() {
                Err(error) => assert_eq!(error, OffsetOutOfRange),
                Ok(batches) => {
                    for (offset, record) in (start..).zip(batches.into_iter().flat_map(|batch| batch.records))
                    {
                        assert_eq!((record.offset, record.value.unwrap()[0]), (offset, offset as u8));
                    }
                }
            }
        }
    });
}

#[test]
fn a_topic_recreated_under_load_never_shows_the_records_of_its_namesake() {
    skip_on_kafka!("Kafka closes a deleted segment under its readers");
    let mut admin = Node::shared().client();
    let name = unique_name("phoenix");
    let write_and_read_until_it_is_gone = |partition: Partition| {
        let (mut client, id) = (Node::shared().client(), partition.topic.id.to_string());
        loop {
            let written = client.produce(&partition, &Batch::of(&[&id]));
            match written.and_then(|offset| client.fetch(&partition, offset).batches()) {
                Ok(batches) => assert!(batches.iter().all(|batch| batch.records[0].text() == id)),
                Err(error) => return assert_says_the_topic_is_gone(error),
            }
        }
    };

    let mut loads = Vec::new();
    for flush_messages in ["1", "1000"].repeat(10) {
        let topic = admin.create_topic(creatable(&name, 1, &[("flush.messages", flush_messages)])).unwrap();
        let partition = topic.partition(0);
        assert_eq!(admin.offsets(&partition), 0..0);
        loads.extend(
            [partition.clone(), partition.clone()]
                .map(|partition| thread::spawn(move || write_and_read_until_it_is_gone(partition))),
        );
        wait_until("some records", || admin.offsets(&partition).end > 5);
        admin.delete_topic(&topic).unwrap();
    }

    loads.into_iter().for_each(|load| load.join().unwrap());
}

#[test]
fn a_consumer_follows_several_producers_over_rolling_segments_without_a_gap() {
    let mut consumer = Node::shared().client();
    let partition = consumer.new_partition(&[SMALL_SEGMENTS]);
    let mut last_seen = [0; 3];

    thread::scope(|scope| {
        for producer in 0..3 {
            let partition = &partition;
            scope.spawn(move || {
                let mut client = Node::shared().client();
                for count in 1..=100 {
                    client.produce(partition, &Batch::of(&[[producer, count].repeat(10_000)])).unwrap();
                }
            });
        }
        let mut next = 0;
        while next < 300 {
            for batch in consumer.call(&long_poll(&[(&partition, next)])).batches().unwrap() {
                assert_eq!(batch.base_offset, next);
                let value = only(batch.records).value.unwrap();
                let (producer, count) = (usize::from(value[0]), value[1]);
                assert_eq!(count, last_seen[producer] + 1);
                last_seen[producer] = count;
                next += 1;
            }
        }
    });
}
