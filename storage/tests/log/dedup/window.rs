//! How long ids are remembered, whatever happens to the log meanwhile.

use std::path::Path;

use ottla_storage::disk::Disk;
use ottla_storage::{FileCache, FlushDepth, FutureLog, LogConfig, LogDir};

use super::*;

const MOMENT: Duration = Duration::from_millis(1);

/// With "old" just outside the window, and "new" in the middle of it.
fn with_old_and_new() -> Replica {
    let mut replica = Replica::new();
    replica.send("old");
    replica.wait(WINDOW / 2);
    replica.send("new");
    replica.wait(WINDOW / 2 + MOMENT);
    replica
}

fn fill_segments(replica: &mut Replica) {
    (0..30).for_each(|id| _ = replica.send(&id.to_string()));
}

#[test]
fn an_id_is_remembered_for_the_window_from_its_arrival_and_a_duplicate_does_not_prolong_that() {
    let mut replica = Replica::new();
    replica.send("a");
    replica.wait(WINDOW);
    assert_eq!(replica.send("a"), "");

    replica.wait(MOMENT);
    assert_eq!(replica.memory.remembered_ids(), 0);
    assert_eq!(replica.send("a"), "a");
}

#[test]
fn a_restart_reads_the_window_again_and_without_its_file_a_longer_one() {
    let mut replica = with_old_and_new();
    replica.restart();
    assert_eq!(replica.send("old new"), "old");

    for spoil in [|node: &Node, file: &Path| node.disk.remove_file(file).unwrap(), Node::zero] {
        let mut replica = with_old_and_new();
        spoil(&replica.node, &path("ottla.arrivals"));
        replica.restart();
        assert_eq!(replica.send("old new"), "");
    }
}

#[test]
fn the_file_does_not_speak_for_records_that_took_the_offsets_of_truncated_ones() {
    let mut replica = Replica::new();
    replica.send("a");
    replica.wait(WINDOW);
    replica.node.log.truncate_to(Offset(0)).unwrap();
    (replica.epoch, replica.now) = (LeaderEpoch(1), replica.now + WINDOW);
    replica.send("b");

    replica.restart();

    assert_eq!(replica.send("a b"), "a");
}

#[test]
fn a_longer_window_takes_old_ids_back_and_a_shorter_one_lets_them_go() {
    let mut replica = with_old_and_new();
    replica.configure(Some((IdSource::Key, 2 * WINDOW)));
    assert_eq!(replica.send("old new"), "");

    replica.configure(Some((IdSource::Key, WINDOW / 4)));
    assert_eq!(replica.send("old new"), "old new");
}

#[test]
fn a_follower_learns_and_truncates_ids_without_reading_its_log() {
    let (mut leader, mut follower) = (Replica::new(), Replica::new());
    for ids in ["a", "b c", "d"] {
        leader.send(ids);
    }
    follower.copy_from(&leader);
    follower.node.log.truncate_to(Offset(2)).unwrap();

    assert!(!follower.needs_scan());
    assert_eq!(follower.send("a b c d"), "b c d");

    follower.node.log.restart_at(Offset(100)).unwrap();
    assert_eq!(follower.send("a b"), "a b");
}

#[test]
fn a_scan_from_before_a_truncation_brings_no_ids() {
    let mut replica = Replica::new();
    replica.send("a");
    replica.restart();
    let scanned = replica.node.log.plan_id_scan().unwrap().unwrap().run().unwrap();
    replica.node.log.truncate_to(Offset(0)).unwrap();
    replica.node.append(batch_of("b")).unwrap();

    replica.node.log.finish_id_scan(scanned);

    assert_eq!(replica.send("a b"), "a");
}

#[test]
fn a_follower_from_far_behind_remembers_only_its_leaders_window() {
    let (leader, mut follower) = (with_old_and_new(), Replica::new());
    follower.now = leader.now;
    follower.copy_from(&leader);
    assert_eq!(follower.memory.remembered_ids(), 1);

    follower.wait(MOMENT);
    follower.restart();

    assert_eq!(follower.send("old new"), "old");
}

#[test]
fn retention_by_size_or_by_old_timestamps_spares_the_window() {
    let limits = [(Some(0), None), (None, Some(MOMENT))];
    for (retention_bytes, retention_age) in limits {
        let mut replica = Replica::on(Node::new(LogConfig { retention_bytes, retention_age, ..small() }));
        replica.wait(WINDOW);
        fill_segments(&mut replica);
        replica.node.retain(replica.now);
        replica.restart();
        assert_eq!(replica.send("0 29"), "");

        replica.wait(WINDOW + MOMENT);
        replica.node.retain(replica.now);
        assert_eq!(replica.node.log.start_offset(), Offset(30));
    }
}

#[test]
fn deleted_records_suppress_their_copies_until_a_restart_finds_them_gone() {
    let mut replica = Replica::new();
    fill_segments(&mut replica);
    replica.node.log.advance_start(Offset(25));
    replica.node.retain(NOW);
    assert_eq!(replica.send("0 29"), "");

    replica.restart();
    assert_eq!(replica.send("0 29"), "0");
}

#[test]
fn a_damaged_original_suppresses_nothing_after_a_restart() {
    let mut replica = Replica::new();
    fill_segments(&mut replica);
    replica.node.stop();
    replica.node.overwrite(&segment(0, "log"), 80, b"rot");
    replica.restart();

    assert_eq!(replica.send("0 1 29"), "0");
}

#[test]
fn a_move_takes_the_ids_and_their_times_along() {
    let mut replica = with_old_and_new();
    let (disk, other) = (replica.node.disk.clone(), Path::new("/other"));
    disk.create_dir(other).unwrap();
    let target = LogDir::open(FileCache::new(Arc::new(disk.clone()), 100, 4), other).unwrap();
    replica.node.flush(FlushDepth::Records);

    replica
        .node
        .log
        .move_to(&target, &mut FutureLog::new(&target, &name(0)), Offset(2), replica.now)
        .unwrap();

    assert!(!replica.needs_scan() && disk.read(&other.join("orders-0/ottla.arrivals")).is_ok());
    assert_eq!(replica.send("old new"), "old");
}

#[test]
fn at_the_cap_the_oldest_ids_go_and_the_log_says_how_far_back_it_still_reaches() {
    let mut replica = Replica::new();
    replica.memory.set_max_bytes(3 * 40);
    replica.send("a b");
    replica.wait(WINDOW / 4);
    replica.send("c");
    replica.wait(WINDOW / 8);
    assert_eq!(replica.node.log.tend_window(replica.now).shrunk_to, None);

    replica.send("d e");

    assert_eq!(replica.node.log.tend_window(replica.now).shrunk_to, Some(WINDOW / 8));
    assert_eq!(replica.send("b c"), "b");
}
