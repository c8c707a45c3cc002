//! What becomes of one batch.

use ottla_protocol::ProducerId;
use ottla_protocol::batch::{Codec, Header};

use super::*;

fn from_producer(epoch: i16, sequence: i32, ids: &str) -> CheckedBatch {
    keyed(BatchBuilder::new().producer(ProducerId(9), epoch, sequence), ids)
}

fn placed(outcome: Deduplicated) -> (i64, i64, i64) {
    (outcome.appended.base_offset.0, outcome.appended.next_offset.0, outcome.awaited_end.0)
}

#[test]
fn survivors_are_renumbered_in_every_codec_and_the_outcome_says_where_the_originals_end() {
    for codec in Codec::ALL {
        let mut replica = Replica::new();
        let mut offer = |ids| placed(replica.offer(&keyed(BatchBuilder::new().codec(codec), ids)).unwrap());

        assert_eq!(offer("a b c"), (0, 3, 0));
        assert_eq!(offer("b d a e d"), (-1, 5, 2));
        assert_eq!(offer("e a"), (-1, 0, 5));
        assert_eq!(offer("f f"), (-1, 6, 0));

        assert_eq!(replica.ids_from(Offset(0)), ["a", "b", "c", "d", "e", "f"]);
        assert!(
            batches(&replica.bytes_from(Offset(0))).all(|batch| batch.unwrap().header().codec() == codec)
        );
    }
}

#[test]
fn a_failed_append_leaves_neither_its_ids_nor_its_sequence_behind() {
    let mut replica = Replica::new();
    replica.offer(&from_producer(0, 0, "a")).unwrap();
    replica.node.disk.set_free_bytes(Some(0));
    assert!(matches!(replica.offer(&from_producer(0, 1, "a b")), Err(AppendError::Storage(_))));

    replica.node.disk.set_free_bytes(None);
    replica.offer(&from_producer(0, 1, "a b")).unwrap();

    assert_eq!(replica.ids_from(Offset(0)), ["a", "b"]);
}

#[test]
fn sequences_count_dropped_records_and_a_retry_gets_its_first_answer() {
    let mut replica = Replica::new();
    replica.send("a b");
    let batches = [from_producer(0, 0, "c"), from_producer(0, 1, "a d"), from_producer(0, 3, "b")];
    let first = batches.each_ref().map(|batch| placed(replica.offer(batch).unwrap()));

    assert_eq!(batches.each_ref().map(|batch| placed(replica.offer(batch).unwrap())), first);
    assert!(matches!(
        replica.offer(&from_producer(0, 5, "e")),
        Err(AppendError::OutOfOrder { expected: 4, .. })
    ));
    assert!(matches!(
        replica.offer(&from_producer(1, 4, "e")),
        Err(AppendError::OutOfOrder { expected: 0, .. })
    ));
    replica.offer(&from_producer(1, 0, "e")).unwrap();
    assert!(matches!(replica.offer(&from_producer(0, 4, "f")), Err(AppendError::StaleProducerEpoch { .. })));
    assert_eq!(replica.ids_from(Offset(0)), ["a", "b", "c", "d", "e"]);
}

#[test]
fn in_a_new_leader_epoch_a_producer_may_stand_anywhere_and_the_ids_absorb_its_retries() {
    let mut replica = Replica::new();
    replica.offer(&from_producer(0, 0, "a")).unwrap();
    replica.epoch = LeaderEpoch(2);

    replica.offer(&from_producer(0, i32::MAX, "b c")).unwrap();
    replica.offer(&from_producer(0, i32::MAX - 2, "a z")).unwrap();
    replica.offer(&from_producer(0, 1, "d")).unwrap();

    assert_eq!(replica.ids_from(Offset(0)), ["a", "b", "c", "z", "d"]);
}

#[test]
fn the_last_header_of_the_name_is_the_id_and_a_change_of_the_id_outdates_offers() {
    let with_ids = |key: &str, ids: [&str; 2]| {
        let mut builder = BatchBuilder::new();
        let headers = ids.map(|id| Header { key: b"id", value: Some(id.as_bytes()) });
        builder.push_with_headers(NOW, Some(key.as_bytes()), None, &headers);
        builder.finish()
    };
    let mut replica = Replica::new();
    replica.offer(&with_ids("a", ["1", "2"])).unwrap();
    let mut early = Offer::new(&replica.node.log.identifier().unwrap(), &batch_of("b"), NO_LIMIT).unwrap();

    replica.configure(Some((IdSource::Header("id".into()), WINDOW)));
    replica.offer(&with_ids("b", ["3", "2"])).unwrap();
    replica.offer(&with_ids("a", ["2", "1"])).unwrap();

    assert_eq!(
        replica.node.log.append_first_copies(&mut early, replica.epoch, NOW).unwrap(),
        Verdict::Outdated
    );
    assert_eq!(replica.ids_from(Offset(0)), ["a", "a"]);
}

#[test]
fn records_from_before_count_unless_they_were_transactional() {
    let mut node = Node::with_records(15);
    node.append(batch_of("a a")).unwrap();
    node.append(keyed(BatchBuilder::new().producer(ProducerId(3), 0, 0).transactional(), "b")).unwrap();

    assert_eq!(Replica::on(node).send("a b c"), "b c");
}

#[test]
fn a_producer_that_wrote_before_and_during_de_duplication_goes_on_after_it() {
    let mut node = Node::new(small());
    node.append(from_producer(0, 0, "a")).unwrap();
    let mut replica = Replica::on(node);
    replica.offer(&from_producer(0, 1, "b")).unwrap();

    replica.configure(None);

    assert_eq!(replica.node.append(from_producer(0, 2, "b")).unwrap().base_offset, Offset(2));
    assert_eq!(replica.memory.remembered_ids(), 0);
}
