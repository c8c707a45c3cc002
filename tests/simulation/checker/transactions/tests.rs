//! Each breach is found.

use ottla_protocol::batch::Outcome::{self, Abort, Commit};
use ottla_protocol::batch::{BatchBuilder, Marker};
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};

use super::*;
use crate::checker::Replica;
use crate::world::Time;

#[derive(Clone, Copy)]
enum Entry {
    Data(Serial),
    End(Outcome),
}
use Entry::{Data, End};

const WHOLE: &[Entry] = &[Data(0), Data(1), End(Commit)];

fn stored(topic: &str, entries: &[Entry]) -> Stored {
    let (producer_id, mut segments) = (ProducerId(1), Vec::new());
    for (offset, entry) in (0..).zip(entries) {
        let mut batch = match *entry {
            End(outcome) => Marker { producer_id, producer_epoch: 0, coordinator_epoch: 0, outcome }
                .to_batch(Timestamp(0)),
            Data(serial) => {
                let mut batch = BatchBuilder::new().producer(producer_id, 0, 0).transactional();
                batch.push(Timestamp(0), None, Some(&serial.to_be_bytes()));
                batch.finish()
            }
        };
        batch.stamp(Offset(offset), LeaderEpoch(0));
        segments.extend(batch.to_bytes());
    }
    Stored {
        topic: topic.to_owned(),
        index: 0,
        is_compacted: false,
        replicas: vec![Replica { node: 0, segments }],
    }
}

/// The inputs 0 and 1 share a transaction. The records 2, 3 and 4 are outputs, of 0, 1 and 1, each in its own.
fn judge(fate: Fate, inputs: &[Entry], outputs: &[Entry], read: Option<&[Serial]>) -> String {
    let (at, asked) = (Time::default(), Fate::CommitAsked);
    let transactions =
        [fate, asked, asked, asked].map(|fate| Transaction { by: "it".to_owned(), began: at, fate });
    let records = [(0, None), (0, None), (1, Some(0)), (2, Some(1)), (3, Some(1))];
    let reading =
        |it: &[Serial]| Reading { place: (INPUT_TOPIC, 0), offsets: 0..3, serials: it.into(), node: 0, at };
    let ledger = Ledger {
        transactions: transactions.into(),
        records: records.map(|(transaction, source)| Record { transaction, source }).into(),
        readings: read.map(reading).into_iter().collect(),
        ..Ledger::default()
    };
    check(&ledger, &[stored(INPUT_TOPIC, inputs), stored(OUTPUT_TOPIC, outputs)]).err().unwrap_or_default()
}

#[test]
fn a_transaction_is_committed_as_its_producer_was_told_and_whole() {
    assert_eq!(judge(Fate::Committed, WHOLE, &[], None), "");
    assert!(judge(Fate::Unfinished, WHOLE, &[], None).contains("no commit was asked for"));
    assert!(judge(Fate::Committed, &[Data(0), Data(1), End(Abort)], &[], None).contains("is not committed"));
    assert!(judge(Fate::Committed, &WHOLE.repeat(2), &[], None).contains("twice"));
    let torn = [Data(0), End(Abort), Data(1), End(Commit)];
    assert!(judge(Fate::CommitAsked, &torn, &[], None).contains("another outcome"));
}

#[test]
fn a_reader_sees_all_that_is_committed_and_nothing_else() {
    assert_eq!(judge(Fate::Committed, WHOLE, &[], Some(&[0, 1])), "");
    assert!(judge(Fate::Committed, WHOLE, &[], Some(&[1])).contains("showed the records"));
    let aborted = [Data(0), Data(1), End(Abort)];
    assert!(judge(Fate::Unfinished, &aborted, &[], Some(&[0, 1])).contains("showed the records"));
}

#[test]
fn an_input_has_one_output() {
    let with_outputs = |outputs| judge(Fate::Committed, WHOLE, outputs, None);
    assert_eq!(with_outputs(&[Data(2), End(Commit), Data(3), End(Abort), Data(4), End(Commit)]), "");
    assert!(with_outputs(&[Data(2), Data(3), Data(4), End(Commit)]).contains("two outputs"));
    assert!(with_outputs(&[Data(3), End(Commit)]).contains("no output"));
}

#[test]
fn a_transaction_without_a_marker_is_open() {
    let partition = stored(INPUT_TOPIC, &[Data(0), End(Commit), Data(1)]);
    assert_eq!(Outcomes::of(&partition).unwrap().first_open(), Some((ProducerId(1), 2)));
}
