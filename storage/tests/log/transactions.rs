//! Transactions: the last stable offset, the index of aborts, and the rules for markers.

use std::path::Path;
use std::sync::Arc;

use kafka_protocol::ResponseError::{self, *};
use ottla_protocol::batch::Outcome::{self, Abort, Commit};
use ottla_protocol::batch::{BatchBuilder, CheckedBatch, Marker};
use ottla_protocol::{Offset, ProducerId};
use ottla_storage::disk::Disk;
use ottla_storage::{FileCache, FlushDepth, FutureLog, LogConfig, LogDir};

use crate::fixture::*;

fn data(id: i64, epoch: i16, sequence: i32) -> CheckedBatch {
    fill(BatchBuilder::new().producer(ProducerId(id), epoch, sequence).transactional(), &[NOW.0])
}

fn marker(id: i64, producer_epoch: i16, coordinator_epoch: i32, outcome: Outcome) -> CheckedBatch {
    Marker { producer_id: ProducerId(id), producer_epoch, coordinator_epoch, outcome }.to_batch(NOW)
}

impl Node {
    fn offer(&mut self, batch: CheckedBatch) -> Result<i64, ResponseError> {
        self.append(batch).map(|appended| appended.base_offset.0).map_err(|error| error.code())
    }

    /// Writes a record in the producer's transaction.
    fn send(&mut self, id: i64) {
        let sequence = self.log.producer(ProducerId(id)).map_or(0, |known| known.last_sequence + 1);
        self.offer(data(id, 0, sequence)).unwrap();
    }

    fn end(&mut self, id: i64, outcome: Outcome) {
        self.offer(marker(id, 0, 0, outcome)).unwrap();
    }

    fn stable(&self) -> i64 {
        self.log.last_stable_offset(self.log.end_offset()).0
    }

    /// The producer, first offset and marker of the aborts that one read lists.
    fn aborts(&self, from: i64, max_bytes: usize) -> Vec<[i64; 3]> {
        let plan = self.log.plan_committed_read(Offset(from), self.log.end_offset()).unwrap().unwrap();
        let (_, aborted) = plan.resolve_committed(max_bytes, true).unwrap();
        aborted.iter().map(|it| [it.producer_id.0, it.first_offset.0, it.last_offset.0]).collect()
    }
}

/// Producer 1's transaction runs from offset 2 to its abort at 23, two segments on. Producer 2's begins at 24.
fn with_long_abort() -> Node {
    let mut node = Node::with_records(2);
    node.send(1);
    node.write(20);
    node.end(1, Abort);
    node.send(2);
    node.write(10);
    node
}

#[track_caller]
fn assert_knows_long_abort(node: &Node) {
    assert_eq!((node.aborts(0, NO_LIMIT), node.stable()), (vec![[1, 2, 23]], 24));
}

#[test]
fn the_stable_offset_passes_a_transaction_only_when_its_marker_is_committed() {
    let mut node = Node::with_records(1);
    [1, 2].into_iter().for_each(|id| node.send(id));
    [1, 2].into_iter().for_each(|id| node.end(id, Commit));
    for _ in 0..2 {
        assert_eq!(
            [0, 1, 2, 3, 4, 5].map(|high| node.log.last_stable_offset(Offset(high)).0),
            [0, 1, 1, 1, 2, 5]
        );
        node.stop();
        node.restart();
    }
}

#[test]
fn the_index_of_aborts_is_kafkas_and_exists_only_beside_an_abort() {
    let mut node = Node::with_records(10);
    [1, 2, 3].into_iter().for_each(|id| node.send(id));
    [(1, Abort), (3, Commit), (2, Abort), (2, Abort)].into_iter().for_each(|(id, it)| node.end(id, it));
    node.stop();

    let entry = |fields: [i64; 4]| [&[0, 0][..], &fields.map(i64::to_be_bytes).concat()].concat();
    assert_eq!(
        node.content(&segment(10, "txnindex")),
        [entry([1, 10, 13, 11]), entry([2, 11, 15, 16])].concat()
    );
    assert_eq!(node.files().iter().filter(|file| file.ends_with("txnindex")).count(), 1);
}

#[test]
fn a_read_lists_the_aborts_that_overlap_it_wherever_their_markers_are() {
    let mut node = with_long_abort();
    assert_knows_long_abort(&node);
    node.end(2, Abort);
    assert_eq!(node.aborts(10, NO_LIMIT), [[1, 2, 23]]);
    assert_eq!(node.aborts(23, NO_LIMIT), [[1, 2, 23], [2, 24, 35]]);
    assert_eq!(node.aborts(24, NO_LIMIT), [[2, 24, 35]]);
}

#[test]
fn a_short_read_lists_few_of_a_segments_many_aborts() {
    let mut node = Node::new(LogConfig { segment_bytes: 1 << 20, ..small() });
    for _ in 0..100 {
        node.send(1);
        node.end(1, Abort);
    }
    assert_eq!(node.aborts(100, 1)[0], [1, 100, 101]);
    assert!(node.aborts(100, 1).len() <= 3);
}

#[test]
fn a_lost_or_wrong_index_of_aborts_is_rebuilt_from_its_own_segment() {
    let spoilers: [fn(&Node, &Path); 3] =
        [|node, file| node.disk.remove_file(file).unwrap(), Node::zero, |node, file| node.shorten(file, 20)];
    for spoil in spoilers {
        let (mut node, file) = (with_long_abort(), segment(20, "txnindex"));
        node.stop();
        let content = node.content(&file);
        spoil(&node, &file);
        node.restart();

        assert_knows_long_abort(&node);
        node.stop();
        assert_eq!(node.content(&file), content);
    }
}

#[test]
fn a_restored_segment_knows_where_its_aborted_transactions_began() {
    let mut node = with_long_abort();
    node.stop();
    let copy = node.content(&segment(20, "log"));
    node.disk.remove_file(&segment(20, "log")).unwrap();
    node.restart();
    node.stop();
    node.restore(&segment(20, "log"), &copy);
    node.restart();
    assert_knows_long_abort(&node);
}

#[test]
fn a_truncation_that_takes_a_marker_opens_its_transaction_again() {
    let mut node = with_long_abort();
    node.flush(FlushDepth::Everything);
    node.log.truncate_to(Offset(23)).unwrap();
    assert_eq!(node.stable(), 2);
    assert!(!node.files().iter().any(|file| file.ends_with("txnindex")));

    node.end(1, Commit);
    assert_eq!((node.aborts(0, NO_LIMIT), node.stable()), (vec![], 24));
}

#[test]
fn a_transaction_stays_open_when_its_records_are_deleted() {
    let mut node = with_long_abort();
    node.log.advance_start(Offset(32));
    node.retain(NOW);
    node.cut_power();
    assert_eq!((node.segments(), node.stable()), (vec![30], 32));

    node.send(2);
    node.end(2, Abort);
    assert_eq!((node.aborts(32, NO_LIMIT), node.stable()), (vec![[2, 24, 36]], 37));
}

#[test]
fn a_snapshot_from_before_retention_leaves_no_transaction_hanging() {
    let mut node = Node::new(small());
    node.send(1);
    node.flush(FlushDepth::Everything);
    node.end(1, Commit);
    node.write(20);
    node.log.advance_start(Offset(15));
    node.retain(NOW);
    node.zero(&path("ottla.state"));
    node.restart();
    assert_eq!(node.stable(), 22);
}

#[test]
fn a_follower_that_starts_inside_a_transaction_lists_what_it_has_of_it() {
    let mut node = Node::new(small());
    node.send(9);
    node.log.restart_at(Offset(50)).unwrap();
    let batches = [marker(3, 0, 0, Abort), data(1, 0, 7), marker(1, 0, 0, Abort), data(2, 0, 0)];
    let bytes: Vec<_> = (50..).zip(batches).flat_map(|(offset, batch)| stamped(batch, offset, 0)).collect();
    node.log.append_replicated(&bytes, NOW).unwrap();
    assert_eq!((node.aborts(50, NO_LIMIT), node.stable()), (vec![[1, 51, 52]], 53));
}

#[test]
fn transactions_move_with_their_log() {
    let mut node = with_long_abort();
    node.disk.create_dir(Path::new("/other")).unwrap();
    let target =
        LogDir::open(FileCache::new(Arc::new(node.disk.clone()), 9, 4), Path::new("/other")).unwrap();
    node.log.move_to(&target, &mut FutureLog::new(&target, &name(0)), Offset(35), NOW).unwrap();
    assert_knows_long_abort(&node);
    assert!(!reports().contains("Rebuilding"));
}

#[test]
fn a_producer_is_neither_expired_nor_evicted_inside_a_transaction() {
    let mut node = Node::new(LogConfig { max_producers: 1, ..small() });
    node.send(1);
    for id in 2..9 {
        node.log.append_replicated(&stamped(sequenced(id, 0, 0), id - 1, 0), NOW).unwrap();
    }
    node.log.expire_producers(NOW);
    assert_eq!(node.log.producers().map(|it| it.id.0).collect::<Vec<_>>(), [1]);
    assert_eq!(node.offer(marker(5, 0, 0, Abort)), Ok(8), "the limit refuses no marker");

    node.end(1, Commit);
    node.log.expire_producers(NOW);
    assert_eq!(node.log.producers().count(), 0);
}

#[test]
fn a_marker_of_an_older_coordinator_or_producer_epoch_is_refused_after_a_restart_too() {
    let mut node = Node::new(small());
    node.offer(marker(1, 3, 5, Commit)).unwrap();
    node.offer(data(1, 4, 0)).unwrap();
    node.stop();
    node.restart();

    assert_eq!(node.offer(marker(1, 4, 4, Abort)), Err(TransactionCoordinatorFenced));
    assert_eq!(node.offer(marker(1, 3, 5, Abort)), Err(InvalidProducerEpoch));
    assert_eq!((node.stable(), node.offer(marker(1, 4, 5, Abort)), node.stable()), (1, Ok(2), 3));
}

#[test]
fn sequences_go_on_after_a_marker_unless_it_bumps_the_epoch() {
    let mut node = Node::new(small());
    node.send(1);
    assert_eq!(node.offer(sequenced(1, 0, 1)), Err(InvalidTxnState));
    node.end(1, Commit);
    assert_eq!((node.offer(data(1, 0, 0)), node.stable()), (Ok(0), 2), "a retry opens nothing");
    assert_eq!(node.offer(data(1, 0, 1)), Ok(2));

    node.offer(marker(1, 1, 0, Commit)).unwrap();
    assert_eq!(node.offer(data(1, 0, 2)), Err(InvalidProducerEpoch));
    assert_eq!(node.offer(data(1, 1, 2)), Err(OutOfOrderSequenceNumber));
    assert_eq!((node.offer(data(1, 1, -1)), node.offer(data(1, 1, 0))), (Ok(4), Ok(5)));
}
