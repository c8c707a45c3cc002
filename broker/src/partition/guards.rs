//! Keeps a batch from opening a transaction that its coordinator has ended, and that no marker would ever close.
//!
//! A transaction's first batch takes a guard, the coordinator vouches for the transaction, and the batch is
//! appended only if the guard still holds. A marker in between spoils it.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use kafka_protocol::ResponseError;
use ottla_protocol::ProducerId;
use ottla_storage::{AppendError, Log};

use super::AppendFailure;

/// Only a guard whose batch was refused stays for longer than a call to its coordinator.
const MAX_GUARDS: usize = 10_000;

/// A producer id with its epoch.
type Writer = (ProducerId, i16);

/// A producer's leave to write to one partition in its transaction, if the coordinator agrees.
#[derive(Clone, Copy)]
pub(crate) struct TransactionGuard {
    writer: Writer,
    sequence: i32,
    /// `None` if the transaction was open already.
    ticket: Option<u64>,
}

impl TransactionGuard {
    /// Whether the coordinator has to be asked.
    pub(crate) fn needs_admission(&self) -> bool {
        self.ticket.is_some()
    }
}

/// The guards that hold, in one leader epoch.
#[derive(Default)]
pub(super) struct Guards {
    held: BTreeMap<Writer, Held>,
    tickets: u64,
    /// The guards up to this ticket were dropped, which says nothing of their transactions.
    forgotten: u64,
}

struct Held {
    ticket: u64,
    /// A producer that the log does not know may start anywhere, but must not overtake a batch that it is to retry.
    first_sequence: i32,
}

impl Guards {
    pub(super) fn take(
        &mut self,
        log: &Log,
        writer: Writer,
        sequence: i32,
        bumps_epoch: bool,
    ) -> Result<TransactionGuard, AppendFailure> {
        if is_open(log, writer)? {
            return Ok(TransactionGuard { writer, sequence, ticket: None });
        }
        if self.held.len() >= MAX_GUARDS && !self.held.contains_key(&writer) {
            self.forget_up_to(self.tickets - MAX_GUARDS as u64 / 2);
        }
        self.tickets += 1;
        let fresh = Held { ticket: self.tickets, first_sequence: sequence };
        let held = self.held.entry(writer).or_insert(fresh);
        // Where each transaction has an epoch of its own, each starts at 0.
        held.first_sequence = held.first_sequence.min(if bumps_epoch { 0 } else { sequence });
        Ok(TransactionGuard { writer, sequence, ticket: Some(held.ticket) })
    }

    pub(super) fn check(&self, log: &Log, guard: &TransactionGuard) -> Result<(), AppendFailure> {
        let TransactionGuard { writer: writer @ (id, _), sequence, ticket } = *guard;
        if is_open(log, writer)? {
            return Ok(());
        }
        if ticket.is_some_and(|ticket| ticket <= self.forgotten) {
            // The client tries again, where the other refusal would cost it its transaction.
            return Err(ResponseError::NotLeaderOrFollower.into());
        }
        let held = self.held.get(&writer).filter(|held| Some(held.ticket) == ticket);
        let expected = held.ok_or(ResponseError::InvalidTxnState)?.first_sequence;
        if sequence > expected && log.producer(id).is_none() {
            return Err(AppendError::OutOfOrder { id, sequence, expected }.into());
        }
        Ok(())
    }

    /// For a marker, and for a batch that leaves its guard with nothing to do.
    pub(super) fn release(&mut self, id: ProducerId, epochs: impl RangeBounds<i16>) {
        let of_producer = (id, i16::MIN)..=(id, i16::MAX);
        self.held.extract_if(of_producer, |(_, epoch), _| epochs.contains(epoch)).for_each(drop);
    }

    pub(super) fn clear(&mut self) {
        self.forget_up_to(self.tickets);
    }

    fn forget_up_to(&mut self, ticket: u64) {
        self.forgotten = ticket;
        self.held.retain(|_, held| held.ticket > ticket);
    }
}

/// Whether the producer has a transaction open in this epoch. Fails if the epoch is over.
fn is_open(log: &Log, (id, epoch): Writer) -> Result<bool, AppendError> {
    match log.producer(id) {
        Some(known) if epoch < known.epoch => {
            Err(AppendError::StaleProducerEpoch { id, epoch, current: known.epoch })
        }
        known => Ok(known.is_some_and(|known| known.epoch == epoch && known.transaction_start.is_some())),
    }
}
