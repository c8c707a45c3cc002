//! Holds the replicas of a compacted partition against each other, and each against what clients were told.
//!
//! Each replica cleans in its own time, so their bytes differ. What a reader makes of them must not.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ottla_protocol::batch::{Batch, Outcome};

use super::durability::Pardon;
use super::records::Log;
use super::{Change, History, Replica, Sighting, Verdict};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Record {
    timestamp: i64,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
}

/// What a consumer of committed records gets from one replica.
pub(super) struct Table {
    pub node: i32,
    end: i64,
    records: BTreeMap<i64, Record>,
}

impl Table {
    pub(super) fn read(replica: &Replica, start: i64) -> Result<Self, String> {
        let mut table = Self { node: replica.node, end: start, records: BTreeMap::new() };
        let mut open = BTreeMap::<_, Vec<_>>::new();
        for batch in replica.batches(start, true)? {
            let header = batch.header();
            table.end = header.next_offset().0;
            match batch.marker().map(|marker| marker.outcome) {
                Some(Outcome::Commit) => {
                    table.records.extend(open.remove(&header.producer_id).unwrap_or_default())
                }
                Some(Outcome::Abort) => _ = open.remove(&header.producer_id),
                None if header.is_transactional() => {
                    open.entry(header.producer_id).or_default().extend(records_of(&batch)?);
                }
                None => table.records.extend(records_of(&batch)?),
            }
        }
        table.records.retain(|offset, _| *offset >= start);
        Ok(table)
    }

    /// The offset of each key's latest record.
    fn latest(&self) -> BTreeMap<&[u8], i64> {
        self.records.iter().map(|(offset, record)| (&record.key[..], *offset)).collect()
    }

    /// The same, of the keys that are not deleted.
    fn live(&self) -> BTreeMap<&[u8], i64> {
        let mut latest = self.latest();
        latest.retain(|_, offset| self.records[offset].value.is_some());
        latest
    }

    /// For a topic whose records have their serials as timestamps.
    pub(super) fn log(&self) -> Log {
        self.records.iter().map(|(offset, record)| (*offset, record.timestamp as usize)).collect()
    }
}

fn records_of(batch: &Batch<'_>) -> Result<Vec<(i64, Record)>, String> {
    let mut records = Vec::new();
    let walked = batch.for_each_record::<()>(usize::MAX, |it| {
        let (key, value) = (it.key.unwrap_or_default().to_vec(), it.value.map(<[u8]>::to_vec));
        records.push((it.offset.0, Record { timestamp: it.timestamp.0, key, value }));
        ControlFlow::Continue(())
    });
    walked.map(|_| records).map_err(|error| error.to_string())
}

/// Each replica's table, if they all end at one offset with the same keys and values.
pub(super) fn agreed(replicas: &[Replica], start: i64) -> Result<Vec<Table>, String> {
    let tables = replicas.iter().map(|replica| Table::read(replica, start)).collect::<Result<Vec<_>, _>>()?;
    for (one, other) in tables.iter().flat_map(|one| tables.iter().map(move |other| (one, other))) {
        let differ = |how: String| {
            Err(format!("replicas differ: node {} {how}, unlike node {}", one.node, other.node))
        };
        if one.end != other.end {
            return differ(format!("ends at offset {}", one.end));
        }
        let others = other.live();
        if let Some((_, offset)) =
            one.live().into_iter().find(|(key, offset)| others.get(key) != Some(offset))
        {
            return differ(format!("has a key's latest value at offset {offset}"));
        }
        let is_other =
            |(offset, record): &(&i64, &Record)| other.records.get(offset).is_some_and(|it| it != *record);
        if let Some((offset, record)) = one.records.iter().find(is_other) {
            return differ(format!("has {record:?} at offset {offset}"));
        }
    }
    Ok(tables)
}

/// Whatever a client was told is still there, or a later record of its key is, or its key is deleted and wholly gone.
pub(super) fn check_sightings(
    table: &Table,
    sightings: &[&Sighting],
    history: &History,
    pardon: Pardon,
) -> Verdict {
    let (log, latest) = (table.log(), table.latest());
    let offsets: BTreeMap<_, _> = sightings.iter().map(|seen| (seen.serial, seen.offset)).collect();
    // A deletion that nobody has seen may be anywhere.
    let is_deleted_from = |seen: &Sighting, key: &[u8]| {
        Change::serials_near(seen.serial).any(|serial| {
            let is_sent_here = history.sent.get(serial).is_some_and(|sent| sent.partition == seen.partition);
            let is_later = offsets.get(&serial).is_none_or(|offset| *offset >= seen.offset);
            let change = Change::of(serial);
            is_sent_here && is_later && change.is_deletion && change.key == key
        })
    };
    for seen in sightings.iter().filter(|seen| !pardon.covers(history.sent[seen.serial].at)) {
        let Change { key, is_deletion } = Change::of(seen.serial);
        let breach = match latest.get(&key[..]) {
            _ if log.get(&seen.offset).is_some_and(|serial| *serial != seen.serial) => {
                "an offset shows two values"
            }
            Some(offset) if *offset < seen.offset && is_deletion => "a deleted key is back",
            Some(offset) if *offset < seen.offset => "a key's latest value is lost",
            None if !is_deleted_from(seen, &key) => "a key is lost",
            _ => continue,
        };
        let Sighting { at, node, serial, offset, .. } = seen;
        return Err(format!(
            "{breach} on node {}: at {at} node {node} had record {serial} at offset {offset}",
            table.node
        ));
    }
    Ok(())
}
