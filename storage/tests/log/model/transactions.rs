//! What the model expects of transactions: the last stable offset, and what a read-committed consumer sees.

use std::collections::{BTreeMap, BTreeSet};

use ottla_protocol::batch::{Batch, BatchBuilder, CheckedBatch, Marker, Outcome as Ending};
use ottla_protocol::{Offset, ProducerId, Timestamp};
use ottla_storage::{AbortedTransaction, ReadPlan};

use super::expected::{Entry, Expected};
use super::run::{History, Late, Outcome};
use crate::fixture::bytes_of;

struct Transaction {
    id: ProducerId,
    /// The base offsets of its batches.
    batches: Vec<Offset>,
    /// Where the first of them is that the log still serves. Of the others, the log may have forgotten.
    first_served: Option<Offset>,
    end: Option<(Offset, Ending)>,
}

/// A read of committed records, with the batches that it may return and whether a consumer keeps each.
pub(super) struct CommittedRead {
    plan: ReadPlan,
    max_bytes: usize,
    batches: Vec<(Entry, bool)>,
}

impl Expected {
    fn transactions(&self) -> Vec<Transaction> {
        let (mut all, mut open) = (Vec::new(), BTreeMap::new());
        for Entry { header, bytes } in self.entries.iter().filter(|entry| entry.header.is_transactional()) {
            let id = header.producer_id;
            if let Some(marker) = Batch::parse(bytes).unwrap().marker() {
                let end = Some((header.base_offset, marker.outcome));
                all.extend(open.remove(&id).map(|open| Transaction { end, ..open }));
                continue;
            }
            let fresh = Transaction { id, batches: Vec::new(), first_served: None, end: None };
            let transaction = open.entry(id).or_insert(fresh);
            transaction.batches.push(header.base_offset);
            if header.last_offset() >= self.start {
                transaction.first_served.get_or_insert(header.base_offset);
            }
        }
        all.extend(open.into_values());
        all
    }

    fn aborted(&self) -> impl Iterator<Item = (Transaction, Offset)> {
        self.transactions().into_iter().filter_map(|it| match it.end {
            Some((marker, Ending::Abort)) => Some((it, marker)),
            _ => None,
        })
    }

    fn epoch_of(&self, id: ProducerId) -> i16 {
        let last = self.entries.iter().rfind(|entry| entry.header.producer_id == id);
        last.map_or(0, |last| last.header.producer_epoch)
    }

    pub(super) fn next_in_transaction(
        &self,
        id: ProducerId,
        bumps: bool,
        builder: BatchBuilder,
    ) -> BatchBuilder {
        let last = self.batches_of(id).first().map(|last| last.header);
        // A log that has forgotten the batches, but not a later marker, expects the sequence 0.
        let bumps = bumps || last.is_some_and(|last| last.base_offset < self.remembered_from);
        let sequence = last.filter(|_| !bumps).map_or(0, |last| last.last_sequence() + 1);
        builder.producer(id, self.epoch_of(id) + i16::from(bumps), sequence).transactional()
    }

    pub(super) fn marker(
        &self,
        id: ProducerId,
        bumps: bool,
        outcome: Ending,
        now: Timestamp,
    ) -> CheckedBatch {
        let producer_epoch = self.epoch_of(id) + i16::from(bumps);
        Marker { producer_id: id, producer_epoch, coordinator_epoch: 0, outcome }.to_batch(now)
    }
}

impl History {
    pub(super) fn high_watermark(&self, percent: u8) -> Offset {
        self.expected.boundary(percent).max(self.committed).min(self.expected.end())
    }

    pub(super) fn compare_stable_offsets(&self) {
        let (start, transactions) = (self.expected.start, self.expected.transactions());
        let has_strangers =
            self.log.producers().any(|it| it.id.0 < self.first_producer && it.transaction_start.is_some());
        for high in [0, 70, 100].map(|percent| self.high_watermark(percent)) {
            let unstable = transactions.iter().filter(|it| it.end.is_none_or(|(marker, _)| marker >= high));
            let least = unstable.clone().map(|it| it.batches[0]).chain(has_strangers.then_some(start));
            let most = unstable.filter_map(|it| it.first_served);
            let allowed = least.fold(high, Ord::min).max(start)..=most.fold(high, Ord::min).max(start);
            let stable = self.log.last_stable_offset(high);
            assert!(allowed.contains(&stable), "{stable} is not in {allowed:?}, below {high}");
        }
    }

    /// Every abort that has a record left is listed, and nothing is that was not aborted.
    pub(super) fn list_aborted(&self) -> Outcome {
        let listed = self.log.plan_aborted(self.expected.start..self.expected.end()).run()?;
        let mut listed: BTreeMap<_, _> = listed.into_iter().map(|it| (it.last_offset, it)).collect();
        for (transaction, marker) in self.expected.aborted() {
            match (listed.remove(&marker), transaction.first_served) {
                (None, first_served) => assert_eq!(first_served, None, "the abort at {marker} is not listed"),
                (Some(found), first_served) => {
                    assert_eq!(found.producer_id, transaction.id);
                    assert!(transaction.batches.contains(&found.first_offset), "{found:?}");
                    assert!(first_served.is_none_or(|first| found.first_offset <= first), "{found:?}");
                }
            }
        }
        assert!(listed.is_empty(), "{listed:?}");
        Ok(())
    }

    pub(super) fn read_committed(&mut self, from: u8, up_to: u8, max_bytes: usize, is_late: bool) -> Outcome {
        let (from, high) = (self.expected.offset(from), self.high_watermark(up_to));
        let stable = self.log.last_stable_offset(high);
        let aborted: BTreeSet<_> = self.expected.aborted().flat_map(|(it, _)| it.batches).collect();
        let is_kept = |it: &Entry| !it.header.is_control() && !aborted.contains(&it.header.base_offset);
        let batches: Vec<_> =
            self.expected.between(from, stable).map(|it| (it.clone(), is_kept(it))).collect();
        let Some(plan) = self.log.plan_committed_read(from, high).unwrap() else {
            assert!(batches.is_empty());
            return Ok(());
        };
        self.run_or_leave(Late::CommittedRead(CommittedRead { plan, max_bytes, batches }), is_late)
    }
}

impl CommittedRead {
    /// Drops batches as Kafka's consumer does.
    pub(super) fn run(self, is_late: bool) -> Outcome {
        let (slice, mut listed) = self.plan.resolve_committed(self.max_bytes, true)?;
        let (bytes, mut dropping) = (bytes_of(&slice)?, BTreeSet::new());
        assert!(is_late || bytes.is_empty() == self.batches.is_empty());
        let mut rest = &bytes[..];
        for (Entry { header, bytes }, is_kept) in &self.batches {
            let Some(after) = rest.strip_prefix(&bytes[..]) else { break };
            let has_begun = |it: &mut AbortedTransaction| it.first_offset <= header.last_offset();
            dropping.extend(listed.extract_if(.., has_begun).map(|it| it.producer_id));
            if Batch::parse(bytes)?.marker().is_some_and(|marker| marker.outcome == Ending::Abort) {
                dropping.remove(&header.producer_id);
            }
            assert_eq!(
                !header.is_control() && !dropping.contains(&header.producer_id),
                *is_kept,
                "{header:?}"
            );
            rest = after;
        }
        assert!(rest.is_empty(), "the slice is not a run of the expected batches");
        Ok(())
    }
}
