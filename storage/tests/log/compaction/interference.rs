//! Crashes, readers, truncations, retention, moves, full disks and damage, in the middle of a cleaning.

use std::path::Path;
use std::sync::Arc;

use ottla_protocol::batch::Outcome::{Abort, Commit};
use ottla_storage::disk::Disk;
use ottla_storage::{CleanedSegment, FileCache, FutureLog, LogDir};

use super::keeping::with_gap_to_come;
use super::*;

const DIRTY: &str = "0:a=1 1:b=1 2:a=2 5:c=1 6:b 7:c=2 8:d=1";
const CLEAN: &str = "2:a=2 6:b 7:c=2 8:d=1";

/// Three sealed segments that a cleaning merges, and a record in the active one.
fn dirty(seed: u64) -> Node {
    let mut node = Node::on(formatted_disk(seed), compacted());
    node.put("a=1 b=1 a=2");
    node.put_in_transaction(1, "a=aborted");
    node.seal();
    node.end_transaction(1, Abort);
    node.put("c=1");
    node.seal();
    node.put("b c=2");
    node.seal();
    node.put("d=1");
    node.flush(FlushDepth::Everything);
    node
}

fn written(cleaning: &mut Cleaning) -> Box<CleanedSegment> {
    match cleaning.advance(u64::MAX).unwrap() {
        CleaningStep::Wrote(segment) => segment,
        _ => panic!("the cleaning wrote nothing"),
    }
}

#[track_caller]
fn assert_tidy(node: &Node) {
    assert!(!node.files().iter().any(|file| file.ends_with(".cleaned")), "{:?}", node.files());
    assert_eq!(node.log.size_bytes(), node.stored().len() as u64);
    assert_eq!(node.log.first_damage(), None);
}

#[test]
fn a_kill_or_power_cut_at_each_call_of_a_cleaning_and_of_its_recovery_leaves_the_old_log_or_the_new() {
    let mut outcomes = BTreeSet::new();
    for calls in 0.. {
        let mut has_finished = false;
        for seed in 0..40 {
            let mut node = dirty(seed);
            let cleaning = node.plan(NOW);
            node.disk.crash_after(calls);
            has_finished = complete(&mut node.log, cleaning).is_ok() && !node.disk.has_crashed();
            if seed % 2 == 0 {
                node.disk.kill()
            } else {
                node.disk.power_cut()
            }
            node.disk.crash_after(seed);
            _ = open_dir(&node.disk, 100).and_then(|(_, dir)| open_or_create(&dir, compacted(), NOW));

            node.cut_power();

            assert!([DIRTY, CLEAN].contains(&node.table().as_str()), "{calls}, {seed}: {}", node.table());
            outcomes.insert(node.table());
            assert_tidy(&node);
            node.clean(NOW);
            assert_eq!((node.table().as_str(), node.segments()), (CLEAN, vec![0, 9]));
            assert!(!reports().contains("ERROR"));
        }
        if has_finished {
            break;
        }
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_reader_keeps_the_bytes_that_it_was_given_and_an_older_plan_finds_nothing() {
    let mut node = dirty(1);
    let plan = || node.log.plan_read(Offset(0), Offset(9)).unwrap().unwrap();
    let (sent, planned) = (plan().resolve(NO_LIMIT, true).unwrap(), plan());
    let mut cleaning = node.plan(NOW);

    let swap = node.log.swap_in(&mut written(&mut cleaning)).unwrap();
    assert_eq!(node.table(), CLEAN);
    swap.run().unwrap();

    assert_eq!(base_offsets(&sent), range(0..4));
    assert_eq!(planned.resolve(NO_LIMIT, true).unwrap().len, 0);
    assert_eq!((node.table().as_str(), reports().as_str()), (CLEAN, ""));
}

#[test]
fn a_truncation_cancels_a_cleaning_wherever_it_stands() {
    for stage in 0..3 {
        let mut node = dirty(1);
        let mut cleaning = node.plan(NOW);
        let mut segment = (stage > 0).then(|| written(&mut cleaning));
        let swap = segment.as_mut().filter(|_| stage > 1).and_then(|segment| node.log.swap_in(segment));

        node.log.truncate_to(Offset(7)).unwrap();

        match (swap, &mut segment) {
            (Some(swap), _) => node.log.finish_flush(swap.run().unwrap()),
            (None, Some(segment)) => assert!(node.log.swap_in(segment).is_none()),
            (None, None) => assert!(!complete(&mut node.log, cleaning).unwrap()),
        }
        drop(segment);
        assert_tidy(&node);
        node.cut_power();
        assert_eq!(node.table(), "0:a=1 1:b=1 2:a=2 5:c=1 6:b");
        assert_eq!(node.log.cleaned_offset(), Offset(0));
    }
}

#[test]
fn a_truncation_takes_the_cleaned_offset_back_with_it() {
    let mut node = dirty(1);
    node.clean(NOW);

    node.log.truncate_to(Offset(6)).unwrap();
    node.cut_power();

    assert_eq!((node.log.cleaned_offset(), node.log.end_offset()), (Offset(5), Offset(5)));
}

#[test]
fn a_cleaning_that_never_ended_still_tells_how_far_records_have_superseded_others() {
    let mut node = dirty(1);
    let mut segment = written(&mut node.plan(NOW));
    assert_eq!(node.log.superseding_end(), Offset(0));

    node.log.swap_in(&mut segment).unwrap().run().unwrap();
    node.cut_power();

    assert_eq!(node.table(), CLEAN);
    assert_eq!((node.log.cleaned_offset(), node.log.superseding_end()), (Offset(0), Offset(8)));
    node.log.truncate_to(Offset(7)).unwrap();
    assert_eq!(node.log.superseding_end(), Offset(7));
}

/// The transaction's record is in a segment before the start, which retention has not yet removed.
fn with_hidden_transaction_whose_marker_is_gone() -> Node {
    let mut node = Node::new(compacted());
    node.put_in_transaction(1, "a=1");
    node.seal();
    node.end_transaction(1, Commit);
    node.put("b=1");
    node.log.advance_start(Offset(1));
    node.log.expire_producers(NOW);
    node.clean_twice();
    assert_eq!(node.outline(), [(0, 1), (2, 1)]);
    node
}

#[test]
fn the_loss_of_both_snapshots_does_not_reopen_a_transaction_from_before_the_start() {
    let mut node = with_hidden_transaction_whose_marker_is_gone();
    node.put_in_transaction(2, "open=1");
    node.stop();

    for file in node.files().iter().filter(|file| file.starts_with("ottla.state")) {
        node.disk.remove_file(&path(file)).unwrap();
    }
    node.restart();

    assert_eq!(node.log.last_stable_offset(Offset(4)), Offset(3));
}

#[test]
fn a_truncation_does_not_reopen_a_transaction_from_before_the_start() {
    let mut node = with_hidden_transaction_whose_marker_is_gone();
    node.put("c=1 d=1");
    node.flush(FlushDepth::Everything);
    node.put("e=1");
    node.flush(FlushDepth::Everything);

    node.log.truncate_to(Offset(4)).unwrap();

    assert_eq!(node.log.last_stable_offset(Offset(4)), Offset(4));
    node.cut_power();
    assert_eq!((node.table().as_str(), node.log.first_damage()), ("2:b=1 3:c=1", None));
}

#[test]
fn retention_cancels_a_cleaning_but_finishes_a_swap_first() {
    let mut node = dirty(1);
    let mut segment = written(&mut node.plan(NOW));
    node.log.advance_start(Offset(4));
    node.retain(NOW);
    assert!(node.log.swap_in(&mut segment).is_none());
    drop(segment);

    let swap = node.log.swap_in(&mut written(&mut node.plan(NOW))).unwrap();
    node.log.advance_start(Offset(8));
    node.retain(NOW);
    assert_eq!(node.segments(), [4, 8]);
    node.retain(NOW);
    swap.run().unwrap();
    assert_eq!(node.segments(), [8]);
}

#[test]
fn a_swap_that_failed_does_not_block_retention_once_compaction_is_off() {
    let mut node = dirty(1);
    let swap = node.log.swap_in(&mut written(&mut node.plan(NOW))).unwrap();
    node.disk.set_free_bytes(Some(0));
    assert!(swap.run().is_err_and(|error| error.is_disk_full()));
    node.disk.set_free_bytes(None);

    node.configure(LogConfig { retention_bytes: Some(1), ..small() });
    node.retain(NOW);
    node.retain(NOW);

    assert_eq!((node.table().as_str(), node.segments()), ("8:d=1", vec![8]));
    assert_tidy(&node);
}

#[test]
fn a_cleaning_of_a_deleted_log_leaves_its_successor_alone() {
    let mut node = dirty(1);
    let (mut cleaning, other) = (node.plan(NOW), Node::new(compacted()).log);
    let swap = node.log.swap_in(&mut written(&mut cleaning)).unwrap();
    std::mem::replace(&mut node.log, other).delete().unwrap();
    node.log = node.dir.create_log(&name(0), compacted(), NOW).unwrap();
    node.put("new=1");

    node.log.finish_flush(swap.run().unwrap());
    complete(&mut node.log, cleaning).unwrap();

    assert_eq!((node.table().as_str(), node.log.cleaned_offset()), ("0:new=1", Offset(0)));
    assert_tidy(&node);
}

#[test]
fn a_move_takes_along_a_swap_that_came_in_its_middle() {
    let mut node = with_gap_to_come();
    node.put("22=2 21=2");
    node.seal();
    node.disk.create_dir(Path::new("/other")).unwrap();
    let target =
        LogDir::open(FileCache::new(Arc::new(node.disk.clone()), 100, 4), Path::new("/other")).unwrap();
    let (mut future, mut cleaning) = (FutureLog::new(&target, &name(0)), node.plan(NOW));
    future.advance(&node.log.plan_copy(), u64::MAX).unwrap();
    let swap = node.log.swap_in(&mut written(&mut cleaning)).unwrap();
    let table = node.table();

    node.log.move_to(&target, &mut future, Offset(28), NOW).unwrap();

    node.log.finish_flush(swap.run().unwrap());
    assert!(!complete(&mut node.log, cleaning).unwrap());
    assert_eq!((node.table(), node.log.first_damage()), (table, None));
}

#[test]
fn on_a_full_disk_a_cleaning_fails_without_harm_and_a_swap_is_finished_later() {
    let mut node = dirty(1);
    node.disk.set_free_bytes(Some(10_000));
    let cleaning = node.log.plan_cleaning(Offset(9), NOW, CleanerLimits { keep_free_bytes: 9_990, ..LIMITS });
    assert!(complete(&mut node.log, cleaning.unwrap()).unwrap_err().is_disk_full());
    assert_eq!(node.table(), DIRTY);
    assert_tidy(&node);

    let swap = node.log.swap_in(&mut written(&mut node.plan(NOW))).unwrap();
    node.disk.set_free_bytes(Some(0));
    assert!(swap.run().is_err_and(|error| error.is_disk_full()));
    assert!(node.table() == CLEAN && node.log.plan_cleaning(Offset(9), NOW, LIMITS).is_none());

    node.disk.set_free_bytes(None);
    node.log.unfinished_swap().unwrap().run().unwrap();
    assert_tidy(&node);
    node.cut_power();
    assert_eq!(node.table(), CLEAN);
}

#[test]
fn a_damaged_segment_is_passed_over_and_later_tombstones_stay_until_it_is_gone() {
    let mut node = Node::new(compacted());
    for words in ["a=1 a=2", "b=1 c=1", "b d=1 d=2 e=1"] {
        node.put(words);
        node.seal();
    }
    node.overwrite(&segment(2, "log"), 135, b"!");
    let damaged = node.content(&segment(2, "log"));

    node.clean_twice();

    assert_reported("Compaction passes over a segment");
    assert_eq!(node.content(&segment(2, "log")), damaged);
    assert_eq!(node.outline(), [(1, 1), (2, 1), (3, 1), (4, 1), (6, 1), (7, 1)]);
    assert!(node.log.cleaned_offset() == Offset(2) && !node.is_due(NOW + 9 * DAY));

    node.log.advance_start(Offset(4));
    node.clean(NOW + DAY);
    node.clean_twice();
    assert_eq!(node.table(), "6:d=2 7:e=1");
}

#[test]
fn a_batch_that_inflates_beyond_the_limit_is_kept() {
    let mut node = Node::new(compacted());
    let words = format!("a={} a=2", "x".repeat(5000));
    node.put_batch(BatchBuilder::new().codec(ottla_protocol::batch::Codec::Zstd), &words);
    node.seal();

    let cleaning =
        node.log.plan_cleaning(Offset(2), NOW, CleanerLimits { max_inflated_bytes: 1000, ..LIMITS });
    complete(&mut node.log, cleaning.unwrap()).unwrap();

    assert_reported("ottla.batch.inflated.max.bytes");
    assert_eq!((node.outline(), node.log.first_damage()), (vec![(0, 2)], None));
}

#[test]
fn a_lost_segment_is_still_known_to_be_lost_after_a_cleaning() {
    let mut node = dirty(1);
    node.disk.remove_file(&segment(4, "log")).unwrap();
    node.restart();

    node.clean(NOW);
    node.restart();

    assert_eq!(node.segments()[..2], [0, 6]);
    assert!(node.log.first_damage().is_some_and(|offset| offset <= Offset(4)));
}
