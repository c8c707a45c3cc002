//! Compacted topics on one node.

use std::fs;

use kafka_protocol::ResponseError::{InvalidRecord, PolicyViolation, UnstableOffsetCommit};

use crate::client::Change::{Delete, Set};
use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_for, wait_until};

fn compacted(client: &mut Client, more: &[(&str, &str)]) -> Partition {
    client.new_partition(&[&EAGERLY_COMPACTED, more].concat())
}

#[test]
fn each_key_keeps_its_latest_record_in_every_codec() {
    let mut client = Node::shared().client();
    for codec in [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd] {
        let partition = compacted(&mut client, &[]);
        for words in ["a=1 b=1 a=2 c=1", "c=2 d=1 d", "end=1"] {
            client.put(&partition, Batch::keyed(words).compressed(codec));
        }

        client.wait_for_table(&partition, "1:b=1 2:a=2 4:c=2 6:d 7:end=1");

        let batches = client.read_batches(&partition);
        assert!(batches.iter().all(|batch| batch.codec == codec));
        assert_eq!(client.offsets(&partition), 0..8);
        let deleted = &batches[1].records[1];
        assert_eq!(deleted.timestamp, batches[1].max_timestamp);
        assert_eq!(client.look_up(&partition, 0), (1, batches[0].max_timestamp));
        assert_eq!(table_of(&client.fetch(&partition, 5).batches().unwrap()[..1]), "4:c=2 6:d");
    }
}

#[test]
fn a_record_without_a_key_is_refused_and_so_is_deleting_by_offset() {
    let mut client = Node::shared().client();
    let partition = compacted(&mut client, &[]);

    assert_eq!(client.produce(&partition, &Batch::of(&["keyless"])), Err(InvalidRecord));
    assert_eq!(client.delete_records(&partition, 0), Err(PolicyViolation));
}

#[test]
fn a_topic_with_both_policies_and_the_default_factor_takes_only_keys_and_can_be_deleted_by_offset() {
    let mut client = Node::shared().client();
    let wanted = creatable(&unique_name("topic"), 1, &[("cleanup.policy", "compact,delete")]);
    let partition = client.create_topic(wanted.with_replication_factor(-1)).unwrap().partition(0);
    client.produce(&partition, &Batch::keyed("a=1 b=1")).unwrap();

    assert_eq!(client.produce(&partition, &Batch::of(&["keyless"])), Err(InvalidRecord));
    assert_eq!(client.delete_records(&partition, 1), Ok(1));

    assert_eq!(client.offsets(&partition), 1..2);
}

#[test]
fn a_tombstone_goes_after_its_retention() {
    let mut client = Node::shared().client();
    let partition = compacted(&mut client, &[("delete.retention.ms", "0")]);
    for words in ["a=1 b=1", "a", "c=1"] {
        client.put(&partition, Batch::keyed(words));
    }

    // Kafka looks at a tombstone again only when there is more to clean.
    wait_until("the tombstone to go", || {
        client.put(&partition, Batch::keyed("end=1"));
        table_of(&client.read_batches(&partition)).starts_with("1:b=1 3:c=1")
    });
}

#[test]
fn a_topic_that_becomes_compacted_is_cleaned_and_with_delete_also_expires() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&EAGERLY_COMPACTED[1..]);
    let topic = Resource::topic(&partition.topic);
    for words in ["a=1", "a=2", "end=1"] {
        client.put(&partition, Batch::keyed(words));
    }

    client.alter(&topic, &[Set("cleanup.policy", "compact"), Set("retention.ms", "1")]).unwrap();
    client.wait_for_table(&partition, "1:a=2 2:end=1");

    client.alter(&topic, &[Set("cleanup.policy", "compact,delete")]).unwrap();
    wait_until("the records to expire", || client.offsets(&partition) == (3..3));
}

#[test]
fn the_greatest_lag_cleans_a_log_that_nobody_writes_to() {
    skip_on_kafka!("Kafka seals a segment only when it appends");
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("cleanup.policy", "compact"), ("max.compaction.lag.ms", "50")]);

    client.produce(&partition, &Batch::keyed("a=1 a=2")).unwrap();

    client.wait_for_table(&partition, "1:a=2");
}

#[test]
fn a_read_gets_to_the_end_of_a_cleaned_log_that_ends_in_a_marker_past_its_retention() {
    const DELETE_HORIZON: i16 = 1 << 6;
    skip_on_kafka!("Kafka seals a segment only when it appends");
    let client = &mut Node::shared().client();
    let settings = [("max.compaction.lag.ms", "50"), ("delete.retention.ms", "0")];
    let (partition, canary) = (compacted(client, &settings), compacted(client, &settings));
    let mut transactor = Transactor::start(client, Protocol::Original);
    let aborted =
        Batch { flags: Batch::TRANSACTIONAL, ..Batch::keyed("a=2").sent_by(transactor.producer, 0) };
    let request = produce_request(&partition, &aborted).with_transactional_id(Some(transactor.id.clone()));
    client.put(&partition, Batch::keyed("a=1"));
    patiently(|| transactor.add(client, &partition)).unwrap();
    patiently(|| client.call_at(11, &request).base_offset()).unwrap();
    transactor.end(client, ABORT).unwrap();

    wait_until("the marker to be cleaned", || {
        client.read_batches(&partition).last().unwrap().flags & DELETE_HORIZON != 0
    });
    // By the time that a later tombstone has gone, the marker could have gone too.
    for words in ["gone", "end=1"] {
        client.put(&canary, Batch::keyed(words));
    }
    client.wait_for_table(&canary, "1:end=1");

    let batches = client.fetch_committed(&partition, 2).batches().unwrap();
    assert_eq!((only(batches).next_offset(), client.offsets(&partition).end), (3, 3));
    assert_eq!(table_of(&client.read_batches(&partition)), "0:a=1");
}

#[test]
fn a_producer_whose_records_are_all_superseded_goes_on_after_a_kill() {
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let (partition, producer) = (compacted(&mut client, &[]), client.new_producer());
    client.put(&partition, Batch::keyed("a=1 a=2").sent_by(producer, 0));
    client.put(&partition, Batch::keyed("a=3"));
    client.put(&partition, Batch::keyed("end=1"));
    client.wait_for_table(&partition, "2:a=3 3:end=1");

    node.kill_and_restart();

    let mut client = node.client();
    assert_eq!(client.read_batches(&partition)[0].record_count, 0);
    assert_eq!(client.produce(&partition, &Batch::keyed("a=1 a=2").sent_by(producer, 0)), Ok(0));
    assert_eq!(client.produce(&partition, &Batch::keyed("a=4").sent_by(producer, 2)), Ok(4));
}

#[test]
fn many_keys_are_cleaned_in_little_memory_once_the_cleaner_is_given_threads() {
    skip_on_kafka!("Kafka does not pause its cleaner so");
    let node = Node::running(&[("log.cleaner.dedupe.buffer.size", "40000")]);
    let mut client = node.client();
    client.alter(&Resource::cluster(), &[Set("log.cleaner.threads", "0")]).unwrap();
    let partition = compacted(&mut client, &[]);
    for value in 0..3 {
        let words: Vec<_> = (0..3000).map(|key| format!("{key}={value}")).collect();
        client.put(&partition, Batch::keyed(&words.join(" ")));
    }
    client.put(&partition, Batch::keyed("end=1"));
    assert_eq!(client.read_records(&partition).len(), 9001);

    client.alter(&Resource::cluster(), &[Delete("log.cleaner.threads")]).unwrap();

    wait_until("the first two batches to go", || client.read_batches(&partition)[0].base_offset == 6000);
    assert_eq!(client.read_batches(&partition)[0].records.len(), 3000);
}

#[test]
fn committed_offsets_take_no_more_room_with_age_and_are_loaded_again() {
    let mut node = Node::running(&[("offsets.topic.num.partitions", "1")]);
    let mut client = node.client();
    let (partition, idle, busy) = (client.new_partition(&[]), client.new_group(), client.new_group());
    let offsets = Topic { name: text("__consumer_offsets"), ..Topic::missing() };
    client.alter(&Resource::topic(&offsets), &[Set("internal.segment.bytes", "1000")]).unwrap();
    client.commit(&idle, &partition, 7).unwrap();

    (1..=300).for_each(|offset| client.commit(&busy, &partition, offset).unwrap());

    wait_until("the old commits to go", || {
        let segments = node.files(&offsets.partition(0), "log");
        segments.iter().filter_map(|file| fs::metadata(file).ok()).map(|it| it.len()).sum::<u64>() < 3000
    });
    node.kill_and_restart();
    let mut client = node.client();
    client.wait_for_coordinator(&idle);
    assert_eq!([idle, busy].map(|group| client.committed_offset(&group, &partition)), [7, 300]);
}

#[test]
fn transactions_and_their_offsets_are_loaded_again_from_cleaned_logs() {
    let mut node = Node::running(&[
        ("offsets.topic.num.partitions", "1"),
        ("transaction.state.log.num.partitions", "1"),
    ]);
    let client = &mut node.client();
    let (partition, ended, open) = (client.new_partition(&[]), client.new_group(), client.new_group());
    let [mut busy, mut slow] = [(); 2].map(|()| {
        let id = text(&unique_name("transactor"));
        Transactor::start_as(client, &id, Protocol::Bumping, 600_000).unwrap()
    });
    let internal = ["__consumer_offsets", "__transaction_state"]
        .map(|name| Topic { name: text(name), ..Topic::missing() });
    for topic in &internal {
        let changes = [
            Set("internal.segment.bytes", "1000"),
            Set("min.cleanable.dirty.ratio", "0"),
            Set("delete.retention.ms", "0"),
        ];
        client.alter(&Resource::topic(topic), &changes).unwrap();
    }
    let mut run = |client: &mut Client, offsets: std::ops::Range<i64>, outcome| {
        for offset in offsets {
            busy.send_offset(client, &busy.offset_request(&ended, &partition, offset)).unwrap();
            busy.end(client, outcome).unwrap();
        }
    };
    run(client, 0..30, COMMIT);
    run(client, 30..60, ABORT);
    slow.send_offset(client, &slow.offset_request(&open, &partition, 7)).unwrap();
    run(client, 60..70, ABORT);

    wait_until("most records to go", || {
        let segments = internal.iter().flat_map(|topic| node.files(&topic.partition(0), "log"));
        segments.filter_map(|file| fs::metadata(file).ok()).map(|it| it.len()).sum::<u64>() < 8000
    });
    node.kill_and_restart();

    let client = &mut node.client();
    assert_eq!(wait_for("the last marker", || client.stable_offset(&ended, &partition).ok()), 29);
    assert_eq!(client.stable_offset(&open, &partition), Err(UnstableOffsetCommit));
    slow.end(client, COMMIT).unwrap();
    assert_eq!(wait_for("the marker", || client.stable_offset(&open, &partition).ok()), 7);
}
