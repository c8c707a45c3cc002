//! What a cleaning keeps.

use ottla_protocol::LeaderEpoch;
use ottla_protocol::batch::Outcome::{Abort, Commit};
use ottla_protocol::batch::{Codec, Header};
use ottla_storage::Search;
use ottla_storage::disk::Disk;

use super::*;

#[test]
fn each_key_keeps_its_latest_record_and_the_active_segment_is_left_alone() {
    let mut node = Node::new(compacted());
    node.put("a=1 b=1 a=2 c=1 b=2");
    node.seal();
    node.put("c=2 c=3");

    let cleaning = node.plan(NOW);
    complete(&mut node.log, cleaning).unwrap();

    assert_eq!(node.table(), "2:a=2 3:c=1 4:b=2 5:c=2 6:c=3");
    assert_eq!((node.log.start_offset(), node.log.cleaned_offset()), (Offset(0), Offset(5)));
    assert_eq!(node.log.size_bytes(), node.stored().len() as u64);
    assert_eq!(node.log.unrecovered_bytes(), 0);
}

#[test]
fn a_thinned_batch_keeps_its_codec_offsets_timestamps_and_headers() {
    for codec in Codec::ALL {
        let mut node = Node::new(compacted());
        let mut builder = BatchBuilder::new().codec(codec);
        let headers = [Header { key: b"h", value: None }, Header { key: b"h", value: Some(b"2") }];
        let large = "x".repeat(200_000);
        for (time, key, value) in
            [(9, "a", Some("old")), (5, "b", None), (7, "a", Some(&large)), (8, "c", None)]
        {
            builder.push_with_headers(
                Timestamp(time),
                Some(key.as_bytes()),
                value.map(str::as_bytes),
                &headers,
            );
        }
        node.configure(LogConfig { segment_bytes: 1 << 20, ..compacted() });
        node.append(builder.finish()).unwrap();
        node.put("c=1");

        node.clean(NOW);

        let stored = node.stored();
        let batch = Batch::parse(&stored).unwrap();
        let header = batch.header();
        assert_eq!((header.codec(), header.base_offset, header.next_offset()), (codec, Offset(0), Offset(4)));
        assert_eq!((header.max_timestamp, header.delete_horizon()), (Timestamp(7), Some(NOW + DAY)));
        let kept: Vec<_> =
            records_of(&batch).into_iter().map(|it| (it.offset.0, it.timestamp.0, it.value)).collect();
        assert_eq!(kept, [(1, 5, None), (2, 7, Some(large))]);
        let differs = |it: ottla_protocol::batch::Record<'_>| {
            if it.headers.eq(headers) { ControlFlow::Continue(()) } else { ControlFlow::Break(it.offset) }
        };
        assert_eq!(batch.for_each_record(NO_LIMIT, differs), Ok(None));
    }
}

#[test]
fn a_tombstone_goes_only_after_its_horizon_and_once_every_replica_has_cleaned_it() {
    let mut node = Node::new(compacted());
    node.put("a=1 a b=1 b c=1");
    node.clean(NOW);
    node.clean(NOW + 9 * DAY);
    assert_eq!(node.table(), "1:a 3:b 4:c=1");
    assert!(!node.is_due(NOW + 9 * DAY));

    node.log.set_cleaned_by_all(Offset(2));
    node.clean(NOW + DAY / 2);
    assert_eq!(node.table(), "1:a 3:b 4:c=1");
    node.stop();
    node.restart();

    assert!(!node.is_due(NOW + DAY / 2) && node.is_due(NOW + DAY));
    node.clean(NOW + DAY);
    assert_eq!(node.table(), "3:b 4:c=1");
    assert!(!node.is_due(NOW + 9 * DAY));
}

#[test]
fn the_last_batch_keeps_its_tombstone_until_another_follows() {
    let mut node = Node::new(compacted());
    node.put("a=1 a");

    node.clean_twice();
    assert_eq!(node.table(), "1:a");
    assert!(!node.is_due(NOW + 9 * DAY));

    node.put("b=1");
    node.clean(NOW + DAY);
    assert_eq!(node.outline(), [(2, 1)]);
}

#[test]
fn aborted_records_go_and_supersede_nothing_and_an_open_transaction_ends_the_cleaning() {
    let mut node = Node::new(compacted());
    node.put("a=1 b=1");
    node.put_in_transaction(1, "a=aborted b");
    node.put_in_transaction(2, "b=2");
    node.seal();
    node.end_transaction(1, Abort);
    node.end_transaction(2, Commit);
    node.seal();
    node.put_in_transaction(3, "a=open");
    node.put("b=3");

    node.clean(NOW);

    assert_eq!(node.outline(), [(0, 1), (4, 1), (5, 1), (6, 1), (7, 1), (8, 1)]);
    assert_eq!((node.table().as_str(), node.log.cleaned_offset()), ("0:a=1 4:b=2", Offset(7)));
    assert!(!node.headers()[1].is_transactional(), "committed data needs its marker no more");
    assert!(!node.files().iter().any(|file| file.ends_with(".txnindex")));
}

#[test]
fn a_marker_goes_like_a_tombstone_unless_it_tells_a_live_producers_epoch() {
    let mut node = Node::new(compacted());
    for outcome in [Commit, Abort, Commit] {
        node.put_in_transaction(1, &format!("{outcome:?}=1"));
        node.end_transaction(1, outcome);
    }
    node.put("z=1");
    node.clean(NOW);
    node.clean(NOW + DAY);
    assert_eq!(node.outline(), [(1, 1), (3, 1), (4, 1), (5, 1), (6, 1)]);

    node.clean_twice();
    assert_eq!(node.outline(), [(4, 1), (5, 1), (6, 1)]);

    node.log.expire_producers(NOW);
    node.clean(NOW + DAY);
    assert_eq!(node.outline(), [(4, 1), (6, 1)]);
    node.disk.remove_file(&path("ottla.state")).unwrap();
    _ = node.disk.remove_file(&path("ottla.state.previous"));
    node.restart();
    assert_eq!(node.table(), "4:Commit=1 6:z=1");
}

#[test]
fn a_live_producers_last_batch_stays_empty_and_a_copy_of_the_log_knows_its_sequence() {
    let mut node = Node::new(compacted());
    node.put_batch(node.next_of(1), "a=1");
    node.put_batch(node.next_of(1).codec(Codec::Zstd), "a=2 a=3");
    node.put("a=4");

    node.clean(NOW);
    assert_eq!(node.outline(), [(1, 0), (3, 1)]);
    let mut copy = Node::new(compacted());
    copy.log.append_replicated(&node.stored(), NOW).unwrap();
    assert_eq!(copy.log.producer(ProducerId(1)).unwrap().last_sequence, 2);

    node.log.expire_producers(NOW);
    node.clean(NOW);
    assert_eq!(node.outline(), [(3, 1)]);
}

#[test]
fn a_truncation_after_a_cleaning_leaves_a_producer_at_its_last_committed_batch() {
    let mut node = Node::new(compacted());
    node.put_batch(node.next_of(1), "kept=1");
    node.put_batch(node.next_of(1), "a=1");
    node.put("a=2");
    node.seal();
    let high_watermark = node.log.end_offset();
    for _in_flight in 0..5 {
        node.put_batch(node.next_of(1), "b=1");
    }
    node.seal();

    let cleaning = node.log.plan_cleaning(high_watermark, NOW, LIMITS).unwrap();
    assert!(complete(&mut node.log, cleaning).unwrap());
    node.log.truncate_to(high_watermark).unwrap();

    assert_eq!(node.log.producer(ProducerId(1)).unwrap().last_sequence, 1);
}

#[test]
fn records_without_a_key_go() {
    let mut node = Node::with_records(3);
    node.put("a=1");
    node.configure(compacted());

    node.clean(NOW);

    assert_eq!(node.table(), "3:a=1");
}

#[test]
fn more_keys_than_fit_take_several_cleanings_even_within_one_batch() {
    let mut node = Node::new(LogConfig { segment_bytes: 2000, ..compacted() });
    for value in 0..3 {
        let words: Vec<_> = (0..50).map(|key| format!("{key}={value}")).collect();
        node.put_batch(BatchBuilder::new(), &words.join(" "));
    }
    node.seal();

    let mut cleanings = 0;
    while node.is_due(NOW) {
        let cleaning = node.log.plan_cleaning(Offset(150), NOW, CleanerLimits { key_bytes: 0, ..LIMITS });
        complete(&mut node.log, cleaning.unwrap()).unwrap();
        assert_eq!(node.log.cleaned_offset().0 % 50, 0);
        cleanings += 1;
    }

    assert_eq!((cleanings, node.outline()), (13, vec![(100, 50)]));
}

#[test]
fn small_segments_are_merged_and_one_that_does_not_change_is_not_written() {
    let mut node = Node::new(compacted());
    for key in 0..30 {
        node.put(&format!("{key}=1"));
        node.seal();
    }

    node.clean(NOW);
    assert_eq!(node.segments(), [0, 15, 30]);

    let swaps = node.log.swap_count();
    node.clean(NOW);
    assert_eq!(node.log.swap_count(), swaps);
}

#[test]
fn under_retention_by_time_old_records_are_not_merged_with_new_ones() {
    let segment_age = Duration::from_millis(2);
    let mut node = Node::new(LogConfig { retention_age: Some(DAY), segment_age, ..compacted() });
    for key in 0..6 {
        node.put(&format!("{key}=1"));
        node.seal();
    }

    node.clean(NOW);

    assert_eq!(node.segments(), [0, 3, 6]);
}

/// Two segments too large to merge. The keys 21 and 22 end the first, and 21 is there twice.
pub(super) fn with_gap_to_come() -> Node {
    let mut node = Node::new(compacted());
    for key in (10..23).chain(21..34) {
        node.put(&format!("{key}=1"));
    }
    node.seal();
    assert_eq!(node.segments(), [0, 14, 26]);
    node
}

#[test]
fn a_gap_between_segments_is_no_damage_however_the_log_is_opened() {
    let mut node = with_gap_to_come();
    node.put("22=2 21=2");
    node.clean(NOW);
    let table = node.table();
    assert!(node.files().iter().any(|file| file.ends_with(".gap")), "{:?}", node.files());
    assert_eq!(node.search(Search::Time(Timestamp(11))), Some((15, 15)));

    node.restart();
    assert_eq!((node.table(), node.log.first_damage()), (table.clone(), None));
    node.put("x=1");
    node.flush(FlushDepth::Everything);
    node.log.truncate_to(Offset(28)).unwrap();
    assert_eq!((node.table(), node.log.first_damage()), (table.clone(), None));
    for file in node.files().iter().filter(|file| file.contains("state") || file.ends_with("index")) {
        node.disk.remove_file(&path(file)).unwrap();
    }
    node.cut_power();
    assert_eq!((node.table(), node.log.first_damage()), (table, None));
    assert!(!reports().contains("ERROR"));
}

#[test]
fn a_copy_of_a_compacted_log_tells_followers_the_earliest_end_that_an_epoch_can_have() {
    let mut node = Node::new(compacted());
    node.put("a=1 b=1");
    node.log.begin_epoch(LeaderEpoch(1));
    node.put("b=2 b=3 b=4");
    node.clean(NOW);

    let mut copy = Node::new(compacted());
    copy.log.append_replicated(&node.stored(), NOW).unwrap();

    for _ in 0..2 {
        assert_eq!(copy.log.end_of_epoch(LeaderEpoch(0)), Some((LeaderEpoch(0), Offset(4))));
        assert_eq!(copy.log.sure_end_of_epoch(LeaderEpoch(0)), Some((LeaderEpoch(0), Offset(1))));
        copy.stop();
        copy.restart();
    }
    assert_eq!(node.log.sure_end_of_epoch(LeaderEpoch(0)), Some((LeaderEpoch(0), Offset(2))));
}
