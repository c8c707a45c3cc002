//! Reads by offset and look-ups by time.

use std::time::Duration;

use ottla_protocol::batch::{BatchBuilder, Codec};
use ottla_protocol::{Offset, Timestamp};
use ottla_storage::{LogConfig, Search};

use crate::fixture::*;

/// Once with the positions of recent batches in memory, and once through the index files.
fn at_the_tail_and_after_a_restart(mut node: Node, check: impl Fn(&Node)) {
    check(&node);
    node.stop();
    node.restart();
    check(&node);
}

#[test]
fn a_read_ends_on_a_batch_boundary_within_its_limits() {
    at_the_tail_and_after_a_restart(Node::with_records(25), |node| {
        assert_eq!(node.read(11, 799).unwrap(), range(11..18));
        assert_eq!(node.read(11, 800).unwrap(), range(11..19));
        assert_eq!(node.read(11, NO_LIMIT).unwrap(), range(11..20));

        let plan = node.log.plan_read(Offset(11), Offset(17)).unwrap().unwrap();
        assert_eq!(base_offsets(&plan.resolve(NO_LIMIT, true).unwrap()), range(11..17));
    });
}

#[test]
fn the_first_batch_comes_whole_only_when_asked() {
    let mut node = Node::with_records(2);
    node.append(fill(BatchBuilder::new(), &[1, 2, 3])).unwrap();
    at_the_tail_and_after_a_restart(node, |node| {
        let plan = || node.log.plan_read(Offset(3), Offset(5)).unwrap().unwrap();
        assert_eq!(base_offsets(&plan().resolve(1, true).unwrap()), [2]);
        assert_eq!(plan().resolve(1, false).unwrap().len, 0);
    });
}

#[test]
fn a_read_at_the_end_is_empty_and_one_outside_is_refused() {
    let mut node = Node::with_records(5);
    node.log.advance_start(Offset(2));
    let plans = |from, up_to| node.log.plan_read(Offset(from), Offset(up_to)).map(|plan| plan.is_some()).ok();

    assert_eq!([plans(1, 5), plans(6, 5)], [None, None]);
    assert_eq!([plans(2, 5), plans(5, 5), plans(4, 3)], [Some(true), Some(false), Some(false)]);
}

#[test]
fn available_bytes_count_later_segments() {
    let node = Node::with_records(25);
    assert_eq!(node.log.plan_read(Offset(7), Offset(22)).unwrap().unwrap().available_bytes(), 15 * BATCH);
}

#[test]
fn only_what_was_written_lately_is_hot() {
    let is_hot = |node: &Node, from| {
        node.log.plan_read(Offset(from), node.log.end_offset()).unwrap().unwrap().is_hot()
    };
    let mut node = Node::with_records(2);
    node.restart();
    node.write(2);
    assert_eq!([is_hot(&node, 1), is_hot(&node, 2)], [false, true]);

    node.retain(NOW + Duration::from_secs(300));
    assert!(!is_hot(&node, 3));
}

#[test]
fn a_look_up_by_time_is_exact_inside_a_compressed_batch() {
    let mut node = Node::with_records(12);
    node.append(fill(BatchBuilder::new().codec(Codec::Zstd), &[500, 700, 600, 700])).unwrap();
    node.write(12);
    at_the_tail_and_after_a_restart(node, |node| {
        assert_eq!(node.search(Search::Time(Timestamp(41))), Some((5, 50)));
        assert_eq!(node.search(Search::Time(Timestamp(501))), Some((13, 700)));
        assert_eq!(node.search(Search::Time(Timestamp(701))), None);
        assert_eq!(node.search(Search::MaxTimestamp), Some((13, 700)));
    });
}

#[test]
fn a_look_up_sees_nothing_before_the_start_or_beyond_its_limit() {
    let mut node = Node::new(small());
    node.append(fill(BatchBuilder::new(), &[900, 300])).unwrap();
    [200, 800].into_iter().for_each(|timestamp| _ = node.append(record_at(timestamp)).unwrap());
    node.log.advance_start(Offset(1));
    let search = |target| node.log.plan_search(target, Offset(3)).run(NO_LIMIT).unwrap().map(|found| found.0);

    assert_eq!(search(Search::MaxTimestamp), Some(Offset(1)));
    assert_eq!(search(Search::Time(Timestamp(301))), None);
}

#[test]
fn an_empty_log_has_no_largest_timestamp() {
    assert_eq!(Node::new(small()).search(Search::MaxTimestamp), None);
}

#[test]
fn plans_that_retention_overtakes_find_nothing() {
    let mut node = Node::with_records(15);
    let read = node.log.plan_read(Offset(0), Offset(15)).unwrap().unwrap();
    let search = node.log.plan_search(Search::Time(Timestamp(0)), Offset(15));
    node.configure(LogConfig { retention_bytes: Some(BATCH), ..small() });
    node.retain(NOW);

    assert_eq!(read.resolve(NO_LIMIT, true).unwrap().len, 0);
    assert_eq!(search.run(NO_LIMIT).unwrap().map(|found| found.0), Some(Offset(10)));
}
