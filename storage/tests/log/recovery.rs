//! Starting again after a stop, a kill and a power cut.

use ottla_protocol::Offset;
use ottla_storage::disk::Disk;
use ottla_storage::{Flush, FlushDepth, LogConfig};

use crate::fixture::*;

#[test]
fn a_kill_loses_nothing() {
    let mut node = Node::with_records(25);
    node.restart();
    assert_eq!((node.consume(0), reports()), (range(0..25), String::new()));
}

#[test]
fn what_a_kill_left_in_the_page_cache_is_not_taken_for_synced() {
    for seed in 0..20 {
        let mut node = Node::on(formatted_disk(seed), small());
        node.write(25);
        node.restart();
        assert_eq!(node.log.synced_offset(), Offset(0));
        node.flush(FlushDepth::Records);
        node.cut_power();
        assert_eq!(node.consume(0), range(0..25));
    }
}

#[test]
fn recovery_reads_only_what_follows_the_recovery_point_inside_a_segment() {
    let mut node = Node::new(LogConfig::default());
    node.write(1000);
    node.flush(FlushDepth::Everything);
    node.write(3);
    assert_eq!(node.log.unrecovered_bytes(), 3 * BATCH);

    node.disk.take_activity();
    node.restart();
    assert_eq!(node.disk.take_activity().bytes_read, 3 * BATCH);
    assert_eq!((node.log.unrecovered_bytes(), node.consume(0)), (3 * BATCH, range(0..1003)));
}

#[test]
fn a_torn_tail_is_cut_and_reported() {
    let mut node = Node::with_records(15);
    node.shorten(&segment(10, "log"), 3 * BATCH + 70);
    node.restart();

    assert_reported("Cutting 70 torn bytes off \"/data/orders-0/00000000000000000010.log\" at position 300");
    node.write(2);
    assert_eq!(node.consume(0), range(0..15));
}

#[test]
fn a_zeroed_stretch_takes_all_later_segments_with_it() {
    let mut node = Node::with_records(25);
    node.overwrite(&segment(0, "log"), 4 * BATCH + 80, &[0; 10]);
    node.restart();

    assert_reported("from offset 10 on");
    assert_eq!((node.consume(0), node.segments()), (range(0..4), vec![0]));
}

#[test]
fn a_tail_lost_between_two_batches_leaves_no_hole() {
    let mut node = Node::with_records(25);
    node.shorten(&segment(10, "log"), 4 * BATCH);
    node.restart();
    assert_eq!((node.consume(0), node.segments()), (range(0..14), vec![0, 10]));
}

#[test]
fn a_log_that_ends_before_its_checkpointed_start_restarts_there() {
    let mut node = Node::with_records(8);
    node.log.advance_start(Offset(6));
    node.checkpoint();
    node.shorten(&segment(0, "log"), 2 * BATCH);
    node.restart();

    assert_reported("it goes on, empty, at 6");
    node.write(1);
    node.restart();
    assert_eq!((node.log.start_offset(), node.consume(6), node.segments()), (Offset(6), vec![6], vec![6]));
}

#[test]
fn a_lost_folder_does_not_hand_out_synced_offsets_again() {
    let mut node = Node::with_records(8);
    node.stop();
    node.disk.remove_dir_all(&path("")).unwrap();
    node.restart();

    assert_reported("had been synced up to 8");
    assert_eq!((node.log.start_offset(), node.log.end_offset()), (Offset(8), Offset(8)));
}

#[test]
fn a_power_cut_amid_a_flush_of_many_logs_spares_those_that_reported_success() {
    for calls in (0..700).step_by(13) {
        let disk = formatted_disk(calls);
        let mut node = Node::on(disk.clone(), small());
        let flushes = (1..=32).map(|index| {
            node.log = node.dir.create_log(&name(index), small(), NOW).unwrap();
            node.write(5);
            node.log.begin_flush(FlushDepth::Everything).unwrap()
        });
        let flushes = flushes.collect();
        disk.crash_after(calls);
        let outcomes = Flush::run_all(flushes);
        node.cut_power();

        let stored: Vec<_> = node.dir.stored_logs().unwrap().iter().map(|log| log.index).collect();
        for (index, outcome) in (1..).zip(outcomes) {
            let log = stored.contains(&index).then(|| node.dir.open_log(&name(index), small(), NOW).unwrap());
            assert!(outcome.is_err() || log.is_some_and(|log| log.synced_offset() == Offset(5)));
        }
        assert!(!reports().contains("ERROR"), "after {calls} calls");
    }
}
