//! Holds a partition's log against what producers sent and what clients were told.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ottla_protocol::batch::Batch;

use super::durability::Pardon;
use super::{History, Serial, Verdict, Witness, serial_of};

/// The record at each offset.
pub(super) type Log = BTreeMap<i64, Serial>;

pub(super) fn read(batches: &[Batch<'_>]) -> Result<Log, String> {
    let mut log = Log::new();
    for batch in batches {
        let foreign = batch.for_each_record(usize::MAX, |record| match record.value.and_then(serial_of) {
            Some(serial) => ControlFlow::Continue(_ = log.insert(record.offset.0, serial)),
            None => ControlFlow::Break(record.offset),
        });
        if let Some(offset) = foreign.map_err(|error| error.to_string())? {
            return Err(format!("offset {offset} holds a record that nobody sent"));
        }
    }
    Ok(log)
}

/// Each record is there once, and in its producer's order. No loss excuses a breach of this.
pub(super) fn check_order(partition: i32, log: &Log, history: &History) -> Verdict {
    let (mut offsets, mut latest) = (BTreeMap::new(), BTreeMap::new());
    for (&offset, &serial) in log {
        let Some(sent) = history.sent.get(serial).filter(|sent| sent.partition == partition) else {
            return Err(format!("offset {offset} holds a record that nobody sent there"));
        };
        if let Some(first) = offsets.insert(serial, offset) {
            return Err(format!(
                "record {serial}, sent at {}, is duplicated at offsets {first} and {offset}",
                sent.at
            ));
        }
        if let Some(later) = latest.insert(sent.producer_id, serial).filter(|&later| later > serial) {
            return Err(format!(
                "record {serial} at offset {offset} is reordered: its producer sent {later} later"
            ));
        }
    }
    Ok(())
}

/// Every offset from `start` on still holds what any client was told that it holds.
pub(super) fn check_sightings(
    partition: i32,
    log: &Log,
    start: i64,
    history: &History,
    pardon: Pardon,
) -> Verdict {
    let seen = history.sightings.iter().filter(|seen| seen.partition == partition && seen.offset >= start);
    for seen in seen.filter(|seen| log.get(&seen.offset) != Some(&seen.serial)) {
        if history.sent.get(seen.serial).is_some_and(|sent| pardon.covers(sent.at)) {
            continue;
        }
        let (breach, told) = match seen.by {
            Witness::Producer => ("an acknowledged record is lost", "acknowledged"),
            Witness::Consumer => ("an offset shows two values", "served"),
        };
        let held = log.get(&seen.offset).map_or("nothing".to_owned(), |serial| format!("record {serial}"));
        return Err(format!(
            "{breach}: at {} node {} {told} record {} at offset {}, which now holds {held}",
            seen.at, seen.node, seen.serial, seen.offset
        ));
    }
    Ok(())
}
