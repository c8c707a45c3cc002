//! A log directory: its folders, checkpoints and marker.

use std::path::Path;

use ottla_protocol::{LeaderEpoch, Offset, PartitionId, TopicId};
use ottla_storage::disk::Disk;
use ottla_storage::{FlushDepth, LogName, StoredLog};
use uuid::Uuid;

use crate::fixture::*;

fn recreated() -> LogName {
    LogName { id: PartitionId { topic: TopicId(Uuid::from_u128(8)), index: 0 }, ..name(0) }
}

#[test]
fn only_partitions_are_listed() {
    let node = Node::new(small());
    for folder in
        ["__cluster_metadata-0", "lost+found", "notes", "a-01", "a-0.1-delete", "a-0.2-stray", "a-b-3"]
    {
        node.disk.create_dir(&Path::new(DATA).join(folder)).unwrap();
    }
    let stored = |topic: &str, index, topic_id| StoredLog { topic: topic.to_owned(), index, topic_id };
    assert_eq!(
        node.dir.stored_logs().unwrap(),
        [stored("a-b", 3, None), stored("orders", 0, Some(name(0).id.topic))]
    );
}

#[test]
fn the_marker_of_a_clean_stop_serves_one_start() {
    let mut node = Node::with_records(3);
    assert_eq!(node.dir.clean_stop_epoch(), None);
    node.stop();
    node.cut_power();
    assert_eq!((node.dir.clean_stop_epoch(), node.dir.high_watermark(&node.log)), (Some(7), Some(Offset(3))));
    node.cut_power();
    assert_eq!(node.dir.clean_stop_epoch(), None);
}

#[test]
fn a_high_watermark_from_before_a_truncation_does_not_commit_the_records_that_came_after() {
    let mut node = Node::with_records(5);
    node.checkpoint();
    node.log.truncate_to(Offset(2)).unwrap();
    node.write(3);

    node.restart();
    assert_eq!((node.log.end_offset(), node.dir.high_watermark(&node.log)), (Offset(5), None));

    node.checkpoint();
    node.restart();
    assert_eq!(node.dir.high_watermark(&node.log), Some(Offset(5)));
}

#[test]
fn only_checkpoints_that_change_are_written() {
    let mut node = Node::with_records(3);
    node.checkpoint();
    node.disk.take_activity();
    node.checkpoint();
    assert_eq!(node.disk.take_activity().calls, 0);

    node.write(1);
    node.checkpoint();
    assert_eq!(node.disk.take_activity().writes, 2);
}

#[test]
fn another_topics_folder_is_refused_and_can_be_set_aside() {
    let node = Node::with_records(3);
    let error = node.dir.open_log(&recreated(), small(), NOW).err().unwrap();
    assert!(error.to_string().contains("belongs to the topic with id"));

    let kept = node.dir.set_aside(&node.dir.stored_logs().unwrap()[0]).unwrap();
    node.dir.purge_deleted().unwrap();
    assert_eq!(node.dir.stored_logs().unwrap(), []);
    assert_eq!(node.disk.list(&kept).unwrap().len(), 2);
}

#[test]
fn work_in_flight_on_a_deleted_log_spares_its_successor() {
    let mut node = Node::with_records(25);
    node.log.advance_start(Offset(20));
    node.checkpoint();
    let read = node.log.plan_read(Offset(20), Offset(25)).unwrap().unwrap();
    let flush = node.log.begin_flush(FlushDepth::Everything).unwrap();
    let removal = node.log.apply_retention(Offset(25), NOW).unwrap().unwrap();
    node.log.delete().unwrap();
    node.log = node.dir.create_log(&recreated(), small(), NOW).unwrap();
    node.write(2);

    assert_eq!(read.resolve(NO_LIMIT, true).unwrap().len, 0);
    node.log.finish_flush(flush.run().unwrap());
    removal.run().unwrap();
    node.dir.purge_deleted().unwrap();

    assert_eq!((node.consume(0), node.log.synced_offset()), (vec![0, 1], Offset(0)));
    assert_eq!(node.files(), ["00000000000000000000.log", "partition.metadata"]);
    assert_eq!(node.disk.list(Path::new(DATA)).unwrap().iter().filter(|entry| entry.is_dir).count(), 1);
}

#[test]
fn a_topic_with_the_longest_name_can_be_deleted_again_and_again() {
    let longest = LogName { topic: "t".repeat(249).into(), ..name(9999) };
    let mut node = Node::new(small());
    for _ in 0..2 {
        let mut log = node.dir.create_log(&longest, small(), NOW).unwrap();
        log.append(&mut record_at(0), LeaderEpoch(0), NOW).unwrap();
        log.delete().unwrap();
        node.restart();
    }
    assert_eq!(node.dir.stored_logs().unwrap().len(), 1);
}

#[test]
fn a_log_that_could_not_be_created_can_be_created_later() {
    let node = Node::new(small());
    node.disk.set_free_bytes(Some(0));
    assert!(node.dir.create_log(&name(1), small(), NOW).err().unwrap().is_disk_full());
    node.disk.set_free_bytes(None);
    node.dir.create_log(&name(1), small(), NOW).unwrap();
}
