//! Holds that transactions are atomic, that readers see exactly what is committed, and that each input of the
//! transformer has one output.

mod ledger;
mod outcomes;
mod table;
mod tests;

use std::collections::BTreeMap;

pub(crate) use self::ledger::*;
use self::outcomes::Outcomes;
use super::{History, Serial, Stored, Verdict, durability};
use crate::cluster::shape::{INPUT_TOPIC, OFFSETS_TOPIC, OUTPUT_TOPIC, Shape, TABLE_TOPIC};

/// The committed records of each partition, by offset.
type Committed = BTreeMap<Place, BTreeMap<i64, Serial>>;

/// A transaction spans partitions and their coordinators, so once any of them may have lost records, nothing that
/// is checked here is promised any more.
pub(crate) fn may_have_lost(shape: &Shape, history: &History) -> bool {
    history.ledger.has_seen_loss || durability::last_loss(shape, history).is_some()
}

pub(crate) fn check_none_open(shape: &Shape, history: &History, stored: &[Stored]) -> Verdict {
    let is_checked =
        |it: &&Stored| [INPUT_TOPIC, OUTPUT_TOPIC, TABLE_TOPIC, OFFSETS_TOPIC].contains(&it.topic.as_str());
    for partition in stored.iter().filter(is_checked).filter(|_| !may_have_lost(shape, history)) {
        if let Some((id, first)) = Outcomes::of(partition)?.first_open() {
            return Err(partition.named(format!("producer {id} has a transaction open from offset {first}")));
        }
    }
    Ok(())
}

/// No transaction may be open.
pub(super) fn check(ledger: &Ledger, stored: &[Stored]) -> Verdict {
    let mut committed = Committed::new();
    for topic in [INPUT_TOPIC, OUTPUT_TOPIC] {
        for partition in stored.iter().filter(|partition| partition.topic == topic) {
            committed.insert((topic, partition.index), Outcomes::of(partition)?.committed);
        }
    }
    check_atomic(ledger, &committed)?;
    ledger.readings.iter().try_for_each(|reading| check_reading(reading, &committed))?;
    if let Some(partition) = stored.iter().find(|it| it.topic == TABLE_TOPIC && it.index == 0) {
        let serials = committed.values().flat_map(BTreeMap::values);
        table::check(
            ledger,
            &serials.map(|serial| ledger.records[*serial].transaction).collect(),
            partition,
        )?;
    }
    check_outputs(ledger, &committed)
}

fn check_atomic(ledger: &Ledger, committed: &Committed) -> Verdict {
    let mut copies = vec![0; ledger.records.len()];
    for &serial in committed.values().flat_map(BTreeMap::values) {
        *copies.get_mut(serial).ok_or("a transaction has committed a record that nobody sent")? += 1;
    }
    let mut of_first_record = BTreeMap::new();
    for (serial, (record, &copies)) in ledger.records.iter().zip(&copies).enumerate() {
        let Transaction { by, began, fate } = &ledger.transactions[record.transaction];
        let breach = match (fate, copies) {
            (_, 2..) => "is committed twice",
            (Fate::Unfinished, 1) => "is committed, though no commit was asked for",
            (Fate::Committed, 0) => "is not committed, though its commit was acknowledged",
            _ if copies != *of_first_record.entry(record.transaction).or_insert(copies) => {
                "has another outcome than the transaction's first record"
            }
            _ => continue,
        };
        return Err(format!("record {serial} of the transaction that {by} began at {began} {breach}"));
    }
    Ok(())
}

fn check_reading(reading: &Reading, committed: &Committed) -> Verdict {
    let Reading { place: place @ (topic, index), offsets, serials, node, at } = reading;
    let log = committed.get(place).into_iter().flat_map(|log| log.range(offsets.clone()));
    let due: Vec<_> = log.map(|(_, serial)| *serial).collect();
    if due == *serials {
        return Ok(());
    }
    Err(format!(
        "{topic}-{index}: at {at} node {node} showed the records {serials:?} at offsets {offsets:?}, where {due:?} \
         are committed"
    ))
}

/// The inputs with an output are the first of each partition.
fn check_outputs(ledger: &Ledger, committed: &Committed) -> Verdict {
    let in_topic = |topic| committed.iter().filter(move |(place, _)| place.0 == topic).map(|(_, log)| log);
    let mut outputs = BTreeMap::new();
    for &output in in_topic(OUTPUT_TOPIC).flat_map(BTreeMap::values) {
        let input = ledger.records[output].source.ok_or("an input is among the outputs")?;
        if let Some(other) = outputs.insert(input, output) {
            return Err(format!("input {input} has two outputs, the records {other} and {output}"));
        }
    }
    for log in in_topic(INPUT_TOPIC) {
        let mut rest = log.values().skip_while(|input| outputs.contains_key(input));
        if let (Some(skipped), Some(later)) = (rest.next(), rest.find(|input| outputs.contains_key(input))) {
            return Err(format!("input {skipped} has no output, though the later input {later} has"));
        }
    }
    Ok(())
}
