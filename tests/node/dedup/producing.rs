//! What producers and consumers of one node see.

use kafka_protocol::ResponseError::*;

use super::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

#[test]
fn duplicates_leave_no_holes_no_empty_batches_and_no_producer_in_any_codec() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    for codec in [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd] {
        let (partition, producer) = (client.new_partition(&[BY_KEY]), client.new_producer());
        let sent = [(0, "a b"), (2, "b c a d c"), (7, "d a"), (9, "e")];
        let offsets = sent.map(|(sequence, ids)| {
            client.produce(&partition, &events(ids).compressed(codec).sent_by(producer, sequence)).unwrap()
        });

        assert_eq!(offsets, [0, -1, -1, 4]);
        assert_eq!(read(&mut client, &partition), "a b c d e");
        let stored = client.fetch(&partition, 0).batches().unwrap();
        let shapes =
            stored.iter().map(|it| (it.record_count, it.removed_count, it.producer.id, it.base_sequence));
        assert_eq!(shapes.collect::<Vec<_>>(), [(2, 0, -1, -1), (2, 0, -1, -1), (1, 0, -1, -1)]);
        assert!(stored.iter().all(|batch| batch.codec == codec));
    }
}

#[test]
fn survivors_of_a_large_batch_keep_their_timestamps_headers_and_values() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("ottla.dedup.id", "header:event")]);
    let record = |id: i64| Record {
        headers: vec![("other".into(), None), ("event".into(), Some(id.to_string().into()))],
        ..Record::new(5000 - id, &vec![b'a' + id as u8; 400_000])
    };
    client.produce(&partition, &Batch::new([record(0)])).unwrap();

    assert_eq!(client.produce(&partition, &Batch::new((0..4).map(record)).compressed(Codec::Zstd)), Ok(-1));

    assert!(client.read_records(&partition) == Batch::new((0..4).map(record)).records);
    assert_eq!(only(client.fetch(&partition, 1).batches().unwrap()).max_timestamp, 4999);
}

#[test]
fn a_record_without_an_id_is_named_and_its_batch_refused_whole() {
    skip_on_kafka!("Kafka has no de-duplication");
    let node = Node::running(&[]);
    let mut client = node.client();
    let (partition, producer) = (client.new_partition(&[BY_KEY]), client.new_producer());
    for key in [None, Some(Bytes::new())] {
        let mut batch = events("a b").sent_by(producer, 0);
        batch.records[1].key = key;
        let answer = client.call(&produce_request(&partition, &batch)).partition();

        assert_eq!(
            (outcome(answer.error_code), only(answer.record_errors).batch_index),
            (Err(InvalidRecord), 1)
        );
        assert!(answer.error_message.unwrap().contains("record 1 of the batch has no key"));
    }
    assert_eq!(client.produce(&partition, &events("a").sent_by(producer, 0)), Ok(0));
    node.wait_for_log(&format!("Refusing a batch for {partition} from"));
}

#[test]
fn a_transactional_write_is_refused() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[BY_KEY]);
    let batch = Batch { flags: Batch::TRANSACTIONAL, ..events("a").sent_by(client.new_producer(), 0) };
    let request = produce_request(&partition, &batch).with_transactional_id(Some(text("any")));

    let answer = client.call(&request).partition();

    assert_eq!(outcome(answer.error_code), Err(InvalidRecord));
    assert!(answer.error_message.unwrap().contains("takes no transactional writes"));
    assert_eq!(client.offsets(&partition), 0..0);
}

#[test]
fn a_batch_does_not_overtake_a_refused_one_of_a_producer_that_the_leader_does_not_know() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let (partition, producer) = (client.new_partition(&[BY_KEY]), client.new_producer());
    let [first, second] = [(40, "a"), (41, "b")].map(|(sequence, id)| events(id).sent_by(producer, sequence));
    let mut corrupt = first.encode();
    *corrupt.last_mut().unwrap() ^= 1;

    assert_eq!(client.produce_bytes(&partition, corrupt), Err(CorruptMessage));
    assert_eq!(client.produce(&partition, &second), Err(NotEnoughReplicas));

    assert_eq!([first, second].map(|batch| client.produce(&partition, &batch)), [Ok(0), Ok(1)]);
}

#[test]
fn a_producer_that_gives_up_a_refused_batch_is_held_back_only_once() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let (partition, producer) = (client.new_partition(&[BY_KEY]), client.new_producer());
    let (keyless, next) = (Batch::of(&["a"]).sent_by(producer, 0), events("b").sent_by(producer, 1));

    let answers = [&keyless, &next, &next].map(|batch| client.produce(&partition, batch));

    assert_eq!(answers, [Err(InvalidRecord), Err(NotEnoughReplicas), Ok(0)]);
}

#[test]
fn racing_feeds_store_each_event_once_and_in_order() {
    skip_on_kafka!("Kafka has no de-duplication");
    let partition = Node::shared().client().new_partition(&[BY_KEY]);
    let ids: Vec<_> = (0..600).map(|id| id.to_string()).collect();

    std::thread::scope(|scope| {
        for (size, codec) in [(7, Codec::None), (11, Codec::Zstd), (13, Codec::Gzip)] {
            let (mut client, partition, ids) = (Node::shared().client(), &partition, &ids);
            scope.spawn(move || {
                for batch in ids.chunks(size) {
                    client.produce(partition, &events(&batch.join(" ")).compressed(codec)).unwrap();
                }
            });
        }
    });

    assert_eq!(Node::shared().client().read_values(&partition), ids);
}

#[test]
fn ids_outlive_a_kill_and_a_stop_but_not_their_window() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut node = Node::running(&[]);
    let lasting = node.client().new_partition(&[BY_KEY]);
    let brief = node.client().new_partition(&[BY_KEY, ("ottla.dedup.window.ms", "100")]);
    node.client().produce(&lasting, &events("a b")).unwrap();
    node.client().produce(&brief, &events("a")).unwrap();

    for come_back in [Node::kill_and_restart, Node::restart] {
        come_back(&mut node);
        assert_eq!(node.client().produce(&lasting, &events("b a")), Ok(-1));
    }

    assert_eq!(read(&mut node.client(), &lasting), "a b");
    wait_until("the id to expire", || node.client().produce(&brief, &events("a")) == Ok(1));
}

#[test]
fn at_the_cap_the_operator_is_told_that_the_window_has_shrunk() {
    skip_on_kafka!("Kafka has no de-duplication");
    let node = Node::running(&[("ottla.dedup.memory.max.bytes", "4000")]);
    let (mut client, ids) = (node.client(), (0..150).map(|id| id.to_string()).collect::<Vec<_>>());
    let partition = client.new_partition(&[BY_KEY]);
    client.produce(&partition, &events(&ids.join(" "))).unwrap();

    node.wait_for_log(&format!("window of {partition} has shrunk"));

    assert_eq!(["50", "49"].map(|id| client.produce(&partition, &events(id))), [Ok(-1), Ok(150)]);
}
