//! Starting on files that a power cut or a bad disk has damaged.

use std::fs;
use std::path::Path;

use crate::client::*;
use crate::fixture::{Node, is_kafka, skip_on_kafka};

const FILLED_BATCHES: i64 = 60;

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[track_caller]
fn assert_log_names(node: &Node, file: &Path) {
    if !is_kafka() {
        node.wait_for_log(&file.display().to_string());
    }
}

/// Three segments of one-record batches, where the record at offset n has the time `start + n`.
fn filled_partition(client: &mut Client, start: i64) -> Partition {
    let partition = client.new_partition(&[("segment.bytes", "1048576")]);
    for offset in 0..FILLED_BATCHES {
        client.produce(&partition, &Batch::of(&[vec![b'x'; 50_000]]).dated(start + offset)).unwrap();
    }
    partition
}

#[track_caller]
fn assert_finds_every_offset_and_time(client: &mut Client, partition: &Partition, start: i64) {
    for offset in 0..FILLED_BATCHES {
        let response = client.call(&fetch_request(&[(partition, offset)]).with_max_bytes(1));
        assert_eq!(only(response.batches().unwrap()).base_offset, offset);
        assert_eq!(client.look_up(partition, start + offset), (offset, start + offset));
    }
}

#[test]
fn a_torn_tail_is_cut_and_reported_and_its_producer_can_send_it_again() {
    let tears: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() - 3),
        |bytes| bytes.iter_mut().rev().take(20).for_each(|byte| *byte = 0),
        |bytes| bytes.truncate(bytes.len() / 2 + 5),
    ];
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let producer = client.new_producer();
    let (kept, torn) = (Batch::of(&["kept"]).sent_by(producer, 0), Batch::of(&["torn"]).sent_by(producer, 1));
    let partitions = tears.map(|_| client.new_partition(&[]));
    for partition in &partitions {
        client.produce(partition, &kept).unwrap();
        client.produce(partition, &torn).unwrap();
    }

    node.kill();
    for (partition, tear) in partitions.iter().zip(tears) {
        edit(&only(node.files(partition, "log")), tear);
    }
    node.start();

    let mut client = node.client();
    for partition in &partitions {
        assert_log_names(&node, &only(node.files(partition, "log")));
        assert_eq!(client.read_values(partition), ["kept"]);
        assert_eq!(client.produce(partition, &torn), Ok(1));
        assert_eq!(client.read_values(partition), ["kept", "torn"]);
    }
}

#[test]
fn zeros_after_the_last_batch_cost_no_record() {
    let mut node = Node::running(&[]);
    let partition = node.client().new_partition(&[]);
    node.client().write(&partition, &["before"]);

    node.kill();
    edit(&only(node.files(&partition, "log")), |bytes| bytes.extend([0; 4096]));
    node.start();

    node.client().write(&partition, &["after"]);
    assert_eq!(node.client().read_values(&partition), ["before", "after"]);
}

#[test]
fn lost_indexes_are_rebuilt() {
    let (mut node, start) = (Node::running(&[]), now_ms());
    let partition = filled_partition(&mut node.client(), start);

    node.stop();
    for index in [node.files(&partition, "index"), node.files(&partition, "timeindex")].concat() {
        fs::remove_file(index).unwrap();
    }
    node.start();

    assert_finds_every_offset_and_time(&mut node.client(), &partition, start);
}

#[test]
fn zeroed_indexes_mislead_neither_retention_nor_a_look_up() {
    skip_on_kafka!("Kafka takes a zeroed time index for very old records");
    let (mut node, start) = (Node::running(&[]), now_ms());
    let partition = filled_partition(&mut node.client(), start);

    node.stop();
    for index in [node.files(&partition, "index"), node.files(&partition, "timeindex")].concat() {
        edit(&index, |bytes| bytes.fill(0));
    }
    node.start();

    node.client().wait_for_retention_to_pass();
    assert_finds_every_offset_and_time(&mut node.client(), &partition, start);
}

#[test]
fn damage_among_synced_records_is_named_and_never_cuts_the_log() {
    skip_on_kafka!("this is how Ottla treats damage");
    let mut node = Node::running(&[]);
    let partition = filled_partition(&mut node.client(), now_ms());
    node.restart();

    node.kill();
    let oldest = node.files(&partition, "log").remove(0);
    edit(&oldest, |bytes| bytes[..100].fill(0xff));
    node.start();

    let mut client = node.client();
    assert_eq!(client.offsets(&partition), 0..FILLED_BATCHES);
    assert_eq!(client.fetch(&partition, 5).batches().unwrap()[0].base_offset, 5);
    let from_the_damage = client.fetch(&partition, 0).batches();
    assert!(from_the_damage.is_err() || from_the_damage.is_ok_and(|batches| batches[0].base_offset == 1));
    assert_log_names(&node, &oldest);
}

#[test]
fn a_folder_that_the_metadata_does_not_know_is_neither_served_nor_destroyed() {
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let old = client.new_partition(&[]);
    client.write(&old, &["old"]);
    node.stop();
    let (folder, backup) = (node.log_dir().join(old.to_string()), node.folder().join("backup"));
    fs::rename(&folder, &backup).unwrap();
    node.start();
    node.client().delete_topic(&old.topic).unwrap();

    node.stop();
    fs::rename(&backup, &folder).unwrap();
    node.start();

    let new = node.client().create_topic(creatable(&old.topic.name, 1, &[])).unwrap().partition(0);
    assert_eq!(node.client().offsets(&new), 0..0);
    node.wait_for_log(&old.to_string());
    let mut folders = fs::read_dir(node.log_dir()).unwrap().map(|entry| entry.unwrap().path());
    assert!(folders.any(|found| {
        fs::read(found.join("00000000000000000000.log")).is_ok_and(|log| log.ends_with(b"old\0"))
    }));
}

#[test]
fn a_damaged_old_commit_does_not_take_the_groups_with_it() {
    skip_on_kafka!("what follows damage is our own rule");
    let mut node = Node::running(&[("offsets.topic.num.partitions", "1")]);
    let mut client = node.client();
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    (1..=20).for_each(|offset| client.commit(&group, &partition, offset).unwrap());
    let id = client.describe_topic("__consumer_offsets").unwrap().topic_id;
    let offsets = Topic { name: text("__consumer_offsets"), id }.partition(0);

    node.stop();
    edit(&only(node.files(&offsets, "log")), |bytes| bytes[100] ^= 0xff);
    node.start();

    assert_eq!(node.client().committed_offset(&group, &partition), 20);
    node.wait_for_log("__consumer_offsets-0");
}
