//! A full disk and failing syncs.

use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::{AppendError, Flush, FlushDepth};

use crate::fixture::*;

#[test]
fn a_short_write_leaves_nothing_behind_and_the_log_usable() {
    let mut node = Node::with_records(3);
    node.disk.set_free_bytes(Some(70));
    let refused = node.append(sequenced(1, 0, 0));
    assert!(matches!(refused, Err(AppendError::Storage(error)) if error.is_disk_full()));
    assert_eq!(node.content(&segment(0, "log")).len() as u64, 3 * BATCH);

    node.disk.set_free_bytes(None);
    assert!(!node.append(sequenced(1, 0, 0)).unwrap().duplicate);
    node.restart();
    assert_eq!(node.consume(0), range(0..4));
}

#[test]
fn a_flush_that_runs_out_of_room_can_be_repeated() {
    for free_bytes in (0..200).step_by(10) {
        let mut node = Node::with_records(25);
        node.disk.set_free_bytes(Some(free_bytes));
        assert!(flush(&mut node.log, FlushDepth::Everything).unwrap_err().is_disk_full());

        node.disk.set_free_bytes(None);
        node.stop();
        node.cut_power();
        assert_eq!((node.consume(0), reports()), (range(0..25), String::new()));
    }
}

#[test]
fn a_failed_sync_is_never_retried_and_the_stop_is_not_clean() {
    let mut node = Node::with_records(3);
    node.disk.fail_next_sync();
    let error = flush(&mut node.log, FlushDepth::Records).unwrap_err();
    assert!(!error.is_damage() && !error.is_disk_full());

    node.disk.take_activity();
    assert!(flush(&mut node.log, FlushDepth::Everything).is_err());
    assert!(node.append(record_at(0)).is_err());
    assert!(node.dir.mark_clean_shutdown(7).is_err());
    assert_eq!((node.disk.take_activity().syncs, node.log.synced_offset()), (0, Offset(0)));
}

#[test]
fn a_sync_that_fails_in_the_cache_fails_the_next_append() {
    for count in [3, 50] {
        let disk = formatted_disk(1);
        let (files, dir) = open_dir(&disk, 2).unwrap();
        let mut logs: Vec<_> =
            (0..count).map(|index| dir.create_log(&name(index), small(), NOW).unwrap()).collect();
        logs.iter_mut().for_each(|log| _ = log.append(&mut record_at(0), LeaderEpoch(0), NOW).unwrap());
        disk.fail_next_sync();
        files.trim();

        assert!(!files.needs_trim());
        assert!(logs[0].append(&mut record_at(0), LeaderEpoch(0), NOW).is_err());
        assert!(flush(&mut logs[1], FlushDepth::Records).is_err());
    }
}

#[test]
fn a_failed_sync_of_the_volume_fails_every_flush_in_it() {
    let node = Node::new(small());
    let flushes = (1..50).map(|index| {
        let mut log = node.dir.create_log(&name(index), small(), NOW).unwrap();
        log.append(&mut record_at(0), LeaderEpoch(0), NOW).unwrap();
        log.begin_flush(FlushDepth::Everything).unwrap()
    });
    let flushes = flushes.collect();
    node.disk.fail_next_sync();
    assert!(Flush::run_all(flushes).iter().all(Result::is_err));
}
