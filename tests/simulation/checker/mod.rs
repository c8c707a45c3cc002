//! Judges a run from what its clients saw and from the bytes on its disks. It shares no logic with the broker but
//! the reading of a batch.

mod compacted;
pub(crate) mod durability;
mod history;
pub(crate) mod merged;
mod offsets;
mod owners;
pub(crate) mod queue;
mod records;
mod replicas;
mod tests;
pub(crate) mod transactions;

use std::collections::BTreeSet;

use self::durability::Pardon;
pub(crate) use self::history::*;
pub(crate) use self::owners::{Life, Tenure};
pub(crate) use self::replicas::Replica;
use crate::cluster::shape::{MERGED_TOPIC, Shape, TOPIC};

/// The error is the first breach, in words.
pub(crate) type Verdict = Result<(), String>;

/// Every replica of one partition.
pub(crate) struct Stored {
    pub topic: String,
    pub index: i32,
    pub is_compacted: bool,
    pub replicas: Vec<Replica>,
}

impl Stored {
    /// The offset below which the operator asked for records to be deleted.
    fn start(&self, history: &History) -> i64 {
        let trims = history.trims.iter().filter(|(index, _)| self.topic == TOPIC && *index == self.index);
        trims.map(|(_, offset)| *offset).max().unwrap_or(0)
    }

    fn named(&self, breach: String) -> String {
        format!("{}-{}: {breach}", self.topic, self.index)
    }

    pub(crate) fn check_converged(&self, history: &History) -> Verdict {
        let start = self.start(history);
        let agreed = if self.is_compacted {
            compacted::agreed(&self.replicas, start).map(drop)
        } else {
            replicas::agreed(&self.replicas, start).map(drop)
        };
        agreed.map_err(|breach| self.named(breach))
    }

    fn check_records(&self, history: &History, pardon: Pardon) -> Verdict {
        let start = self.start(history);
        if self.is_compacted {
            let sightings =
                history.sightings.iter().filter(|it| it.partition == self.index && it.offset >= start);
            let sightings: Vec<_> = sightings.collect();
            return compacted::agreed(&self.replicas, start)?.iter().try_for_each(|table| {
                records::check_order(self.index, &table.log(), history)?;
                compacted::check_sightings(table, &sightings, history, pardon)
            });
        }
        let log = records::read(&replicas::agreed(&self.replicas, start)?)?;
        records::check_order(self.index, &log, history)?;
        records::check_sightings(self.index, &log, start, history, pardon)
    }
}

#[derive(Default)]
pub(crate) struct Checker {
    pardon: Pardon,
}

impl Checker {
    /// Judges all that has happened so far. The cluster must be whole: every node up, and every replica in sync.
    pub(crate) fn judge(&mut self, shape: &Shape, history: &mut History, stored: &[Stored]) -> Verdict {
        let loss = durability::last_loss(shape, history);
        self.pardon = Pardon(loss.or(self.pardon.0));
        for partition in stored.iter().filter(|partition| partition.topic == TOPIC) {
            partition.check_records(history, self.pardon).map_err(|breach| partition.named(breach))?;
        }
        for partition in stored.iter().filter(|partition| partition.topic == MERGED_TOPIC) {
            merged::check(&history.merged, partition, self.pardon)
                .map_err(|breach| partition.named(breach))?;
        }
        offsets::check(&history.offsets, self.pardon)?;
        queue::check(history, stored, self.pardon)?;
        owners::check(&history.members, self.pardon)?;
        check_producer_ids(&history.producer_ids)?;
        if loss.is_none() {
            history.log_ends.iter().try_for_each(check_log_end)?;
        }
        history.ledger.has_seen_loss |= loss.is_some();
        if !history.ledger.has_seen_loss {
            transactions::check(&history.ledger, stored)?;
        }
        history.log_ends.clear();
        history.damage.clear();
        Ok(())
    }
}

fn check_producer_ids(ids: &[i64]) -> Verdict {
    let mut seen = BTreeSet::new();
    let repeated = ids.iter().find(|id| !seen.insert(**id));
    repeated.map_or(Ok(()), |id| Err(format!("producer id {id} was given out twice")))
}

fn check_log_end(end: &LogEnd) -> Verdict {
    let LogEnd { question, partition, answer, known, node, at } = end;
    if answer >= known {
        return Ok(());
    }
    Err(format!(
        "{TOPIC}-{partition}: at {at} node {node} gave {answer} as {question}, though {known} was committed"
    ))
}
