//! What the common operations ask of the disk.

use std::time::Duration;

use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::{Flush, FlushDepth, Log, LogDir};

use crate::fixture::*;

fn write_one(log: &mut Log) {
    log.append(&mut record_at(0), LeaderEpoch(0), NOW).unwrap();
}

fn create_logs(dir: &LogDir, count: i32) -> Vec<Log> {
    (0..count).map(|index| dir.create_log(&name(index), small(), NOW).unwrap()).collect()
}

#[test]
fn an_append_is_one_call_and_a_tail_read_none() {
    let mut node = Node::with_records(3);
    node.disk.take_activity();
    node.append(sequenced(1, 0, 0)).unwrap();
    assert_eq!(node.disk.take_activity().calls, 1);

    let slice = node.log.plan_read(Offset(1), Offset(4)).unwrap().unwrap().resolve(250, true).unwrap();
    assert_eq!((slice.len, node.disk.take_activity().calls), (200, 0));
}

#[test]
fn a_flush_of_records_is_one_call_in_the_steady_state() {
    let mut node = Node::with_records(1);
    node.flush(FlushDepth::Records);
    node.write(1);
    node.disk.take_activity();
    node.flush(FlushDepth::Records);
    assert_eq!((node.disk.take_activity().calls, node.log.synced_offset()), (1, Offset(2)));
}

#[test]
fn an_empty_log_needs_no_descriptor_and_no_sync() {
    let mut node = Node::new(small());
    node.disk.take_activity();
    let mut log = node.dir.create_log(&name(1), small(), NOW).unwrap();
    log.begin_epoch(LeaderEpoch(1));
    assert!(log.begin_flush(FlushDepth::Everything).is_none());
    assert_eq!((node.disk.open_files(), node.disk.take_activity().syncs), (0, 0));

    node.restart();
    assert!(node.log.begin_flush(FlushDepth::Everything).is_none());
}

#[test]
fn an_idle_log_gives_its_descriptors_back() {
    let mut node = Node::with_records(25);
    node.flush(FlushDepth::Records);
    node.retain(NOW + Duration::from_secs(300));
    assert_eq!(node.disk.open_files(), 0);
}

#[test]
fn opening_a_log_touches_none_of_its_segments() {
    let mut node = Node::with_records(202);
    node.stop();
    let (_, dir) = open_dir(&node.disk, 10).unwrap();
    node.disk.take_activity();
    let mut log = dir.open_log(&name(0), small(), NOW).unwrap();

    // The folder's list, `partition.metadata`, the snapshot, and the active segment's size.
    assert_eq!(node.disk.take_activity().calls, 4);
    assert!(log.begin_flush(FlushDepth::Everything).is_none());
}

#[test]
fn a_written_file_is_synced_before_its_descriptor_is_evicted() {
    let disk = formatted_disk(1);
    let (files, dir) = open_dir(&disk, 40).unwrap();
    let mut logs = create_logs(&dir, 410);
    disk.take_activity();
    for log in &mut logs {
        write_one(log);
        assert!(disk.open_files() <= 41);
        if files.needs_trim() {
            files.trim();
        }
    }
    assert_eq!((disk.take_activity().syncs, disk.open_files()), (10, 40));

    disk.power_cut();
    let (_, dir) = open_dir(&disk, 40).unwrap();
    assert!(
        (0..410).all(|index| dir.open_log(&name(index), small(), NOW).unwrap().end_offset() == Offset(1))
    );
}

#[test]
fn many_logs_flush_with_two_syncs() {
    let disk = formatted_disk(1);
    let (_, dir) = open_dir(&disk, 1000).unwrap();
    let mut logs = create_logs(&dir, 100);
    logs.iter_mut().for_each(write_one);
    disk.take_activity();

    let flushes = logs.iter_mut().filter_map(|log| log.begin_flush(FlushDepth::Everything)).collect();
    logs.iter_mut().zip(Flush::run_all(flushes)).for_each(|(log, done)| log.finish_flush(done.unwrap()));
    assert_eq!(disk.take_activity().syncs, 2);
    assert!(logs.iter_mut().all(|log| log.begin_flush(FlushDepth::Everything).is_none()));

    disk.power_cut();
    let (_, dir) = open_dir(&disk, 1000).unwrap();
    assert!(
        (0..100).all(|index| dir.open_log(&name(index), small(), NOW).unwrap().synced_offset() == Offset(1))
    );
    assert_eq!(disk.take_activity().bytes_read, 0);
}

#[test]
fn a_sealed_index_is_mapped_once_until_others_push_it_out() {
    let mut node = Node::with_records(45);
    node.stop();
    node.restart();
    let calls_to_read = |from| {
        node.disk.take_activity();
        node.read(from, NO_LIMIT).unwrap();
        node.disk.take_activity().calls
    };
    let (_, mapped) = (calls_to_read(5), calls_to_read(5));
    [15, 25].into_iter().for_each(|from| _ = calls_to_read(from));
    // The fixture has room for two segments' mappings. Each index is opened and mapped.
    assert_eq!(calls_to_read(5), mapped + 4);
}
