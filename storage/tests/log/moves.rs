//! A log's move to another directory, whatever happens to the log or the disks meanwhile.

use std::path::Path;
use std::sync::Arc;

use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::disk::{Disk, FakeDisk};
use ottla_storage::{FileCache, FlushDepth, FutureLog, LogDir, MoveError};

use crate::fixture::*;

const OTHER: &str = "/other";
const START: i64 = 3;
const HIGH_WATERMARK: Offset = Offset(24);
/// The offset of the last record, which is producer 9's first.
const LAST: i64 = 25;

struct Moving {
    node: Node,
    target: LogDir,
    future: FutureLog,
}

fn open(disk: &FakeDisk, path: &str) -> LogDir {
    LogDir::open(FileCache::new(Arc::new(disk.clone()), 100, 4), Path::new(path)).unwrap()
}

fn folders(disk: &FakeDisk, path: &str) -> Vec<String> {
    disk.list(Path::new(path)).unwrap().into_iter().filter(|it| it.is_dir).map(|it| it.name).collect()
}

impl Moving {
    /// Three synced segments, two leader epochs, a producer, and a start within a segment.
    fn new(seed: u64) -> Self {
        let disk = formatted_disk(seed);
        disk.create_dir(Path::new(OTHER)).unwrap();
        disk.write_back();
        let (target, mut node) = (open(&disk, OTHER), Node::on(disk, small()));
        node.write(LAST);
        node.log.begin_epoch(LeaderEpoch(4));
        node.append(sequenced(9, 0, 0)).unwrap();
        node.log.advance_start(Offset(START));
        node.flush(FlushDepth::Everything);
        node.dir.write_checkpoints(&[node.log.checkpoint(HIGH_WATERMARK)]).unwrap();
        Self { future: FutureLog::new(&target, &name(0)), node, target }
    }

    fn copy(&mut self, max_bytes: u64) -> Result<u64, MoveError> {
        self.future.advance(&self.node.log.plan_copy(), max_bytes)
    }

    fn switch(&mut self) -> Result<(), MoveError> {
        self.node.log.move_to(&self.target, &mut self.future, HIGH_WATERMARK, NOW)
    }

    /// As the broker does it, with the clearing up after either end.
    fn run(&mut self) -> bool {
        match self.copy(15 * BATCH + 7).and_then(|_| self.switch()) {
            Ok(()) => return self.node.dir.purge_deleted().is_ok(),
            Err(MoveError::Source(_) | MoveError::Target(_)) => _ = self.future.discard(),
            Err(MoveError::Undecided(_) | MoveError::Stranded(_)) => {}
        }
        false
    }
}

/// Starts on both directories, of which exactly one must have the log.
fn start(disk: &FakeDisk) -> Node {
    let dirs = [DATA, OTHER].map(|path| open(disk, path));
    for dir in &dirs {
        dir.settle_moves(&dirs.each_ref(), true).unwrap();
        dir.purge_deleted().unwrap();
    }
    assert_eq!([folders(disk, DATA), folders(disk, OTHER)].concat(), ["orders-0"]);
    let dir = dirs.into_iter().find(|dir| !dir.stored_logs().unwrap().is_empty()).unwrap();
    Node { log: dir.open_log(&name(0), small(), NOW).unwrap(), disk: disk.clone(), dir, config: small() }
}

#[track_caller]
fn assert_whole(mut node: Node) {
    assert_eq!((node.log.start_offset(), node.consume(START)), (Offset(START), range(START..LAST + 1)));
    assert_eq!(node.log.synced_offset(), Offset(LAST + 1));
    assert_eq!(node.log.end_of_epoch(LeaderEpoch(3)), Some((LeaderEpoch(0), Offset(LAST))));
    assert_eq!(node.dir.high_watermark(&node.log), Some(HIGH_WATERMARK));
    node.append(sequenced(9, 0, 0)).unwrap();
    assert_eq!(node.log.end_offset(), Offset(LAST + 1), "the producer's batch is known for a duplicate");
    assert!(!reports().contains("Rebuilding"));
}

#[test]
fn a_kill_or_a_power_cut_at_any_step_leaves_one_whole_log() {
    for seed in 0..12 {
        for calls in 0.. {
            let mut moving = Moving::new(seed);
            let disk = moving.node.disk.clone();
            disk.crash_after(calls);
            let has_finished = moving.run();
            if seed % 4 == 0 {
                disk.kill()
            } else {
                disk.power_cut()
            }
            drop(start(&disk));
            disk.power_cut();

            let node = start(&disk);
            assert!(!has_finished || node.dir.path() == Path::new(OTHER));
            assert_whole(node);
            if has_finished {
                break;
            }
        }
    }
}

#[test]
fn appends_retention_and_a_truncation_during_the_copy_all_arrive() {
    let mut moving = Moving::new(1);
    moving.copy(u64::MAX).unwrap();
    moving.node.log.truncate_to(Offset(22)).unwrap();
    moving.node.write(9);
    assert_eq!(moving.future.offset_lag(&moving.node.log.plan_copy()), 31);
    moving.copy(25 * BATCH).unwrap();
    assert_eq!(moving.future.offset_lag(&moving.node.log.plan_copy()), 6);
    moving.node.log.advance_start(Offset(12));
    moving.node.retain(NOW);
    moving.node.write(14);

    moving.switch().unwrap();

    moving.node.disk.power_cut();
    let node = start(&moving.node.disk);
    assert_eq!((node.log.start_offset(), node.consume(12)), (Offset(12), range(12..45)));
    assert_eq!(node.log.latest_epoch(), Some(LeaderEpoch(0)));
    assert!(!reports().contains("Removing"));
}

#[test]
fn a_full_or_failed_target_leaves_the_log_where_it_was() {
    let faults: [fn(&FakeDisk); 2] = [|disk| disk.set_free_bytes(Some(BATCH)), FakeDisk::fail_next_sync];
    for fault in faults {
        let mut moving = Moving::new(1);
        fault(&moving.node.disk);

        assert!(matches!(moving.copy(u64::MAX), Err(MoveError::Target(_))));

        moving.future.discard().unwrap();
        assert!(folders(&moving.node.disk, OTHER).is_empty());
        assert_whole(moving.node);
    }
}

#[test]
fn a_whole_copy_waits_while_the_directory_of_its_original_is_offline() {
    let mut moving = Moving::new(1);
    assert!(moving.run());
    let (disk, other) = (&moving.node.disk, Path::new(OTHER));
    disk.rename(&other.join("orders-0"), &other.join("orders-0.moved")).unwrap();

    moving.target.settle_moves(&[&moving.target], false).unwrap();

    assert_eq!(folders(disk, OTHER), ["orders-0.moved"]);
    assert_whole(start(disk));
}
