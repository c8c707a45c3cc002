//! The transactional ids of one partition of `__transaction_state`.
//!
//! A transaction ends in three steps: the record that prepares its end is committed, every marker is replicated, and a
//! record completes it. The first decides the outcome, so whoever loads the log resumes from there.
//!
//! CONCURRENT_TRANSACTIONS always means that a [`TransactionCall`] is under way, and that the request is worth
//! repeating once it has ended.

mod admin;
mod ending;
mod record;
mod requests;
#[cfg(test)]
mod tests;
mod transaction;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_cluster::settings::TransactionSettings;
use ottla_protocol::ProducerId;
use ottla_protocol::batch::Outcome;

pub use self::admin::is_transaction_state;
pub use self::transaction::{Partitions, Producer, TransactionProtocol};
use self::transaction::{State, Transaction};
use crate::timers::Timers;
use crate::warnings::Warnings;
use crate::{RecordError, StateRecord, Step};

/// More that are due wait for the next step, which lets requests in between.
const MAX_TIMERS_IN_A_STEP: usize = 100;
/// A time-out that needs a new producer id is tried again after this.
const PRODUCER_ID_PAUSE: Duration = Duration::from_millis(10);

pub type TransactionStep<'a> = Step<'a, TransactionSettings, Infallible, TransactionCall>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransactionCall {
    /// Answered by [`TransactionShard::on_producer_id`].
    AllocateProducerId,
    /// Answered by [`TransactionShard::on_markers_written`], once each partition has its marker committed or is deleted.
    WriteMarkers(Ending),
}

/// A transaction whose outcome is decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub transactional_id: Arc<str>,
    pub producer: Producer,
    pub outcome: Outcome,
    pub protocol: TransactionProtocol,
    pub partitions: Partitions,
}

/// To load one, [`replay`](Self::replay) its partition and then [`finish_loading`](Self::finish_loading).
#[derive(Debug, Default)]
pub struct TransactionShard {
    transactions: BTreeMap<Arc<str>, Transaction>,
    /// When an open transaction times out, or an idle id expires.
    timers: Timers<Arc<str>>,
    spare: Spare,
    warnings: Warnings,
}

/// The producer id for whoever needs one next.
#[derive(Debug, Default)]
enum Spare {
    #[default]
    None,
    Ordered,
    Ready(ProducerId),
}

impl TransactionShard {
    pub fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        match record::decode(key, value)? {
            (id, Some(new)) => match self.transactions.get_mut(id) {
                Some(old) => *old = new,
                None => _ = self.transactions.insert(id.into(), new),
            },
            (id, None) => _ = self.transactions.remove(id),
        }
        Ok(())
    }

    pub fn finish_loading(&mut self, step: &mut TransactionStep) {
        for (id, transaction) in &self.transactions {
            follow_up(&mut self.timers, step, id, transaction);
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.earliest()
    }

    /// Aborts transactions that have taken too long, and forgets idle ids. It is harmless to call this early.
    pub fn on_deadline(&mut self, step: &mut TransactionStep) {
        for _ in 0..MAX_TIMERS_IN_A_STEP {
            let Some(id) = self.timers.pop_due(step.now.instant) else { return };
            if !self.transactions.get(&id).is_some_and(|it| matches!(it.state, State::Ongoing(_))) {
                self.write(step, &id, record::encode(&id, None));
            } else if self.time_out(step, &id).is_err() {
                self.timers.set(&id, step.now.instant + PRODUCER_ID_PAUSE);
            }
        }
    }

    pub fn on_producer_id(&mut self, id: ProducerId) {
        self.spare = Spare::Ready(id);
    }

    fn take_producer_id(&mut self, step: &mut TransactionStep) -> Result<ProducerId, ResponseError> {
        match std::mem::replace(&mut self.spare, Spare::Ordered) {
            Spare::Ready(id) => {
                self.spare = Spare::None;
                return Ok(id);
            }
            Spare::None => step.calls.push(TransactionCall::AllocateProducerId),
            Spare::Ordered => {}
        }
        Err(ResponseError::ConcurrentTransactions)
    }

    fn get(&self, id: &str) -> Result<&Transaction, ResponseError> {
        check_named(id)?;
        self.transactions.get(id).ok_or(ResponseError::InvalidProducerIdMapping)
    }

    fn store(&mut self, step: &mut TransactionStep, id: &str, transaction: &Transaction) {
        self.write(step, id, record::encode(id, Some(transaction)));
    }

    /// Replays the very bytes that go to the log, so that a load cannot arrive at another state.
    fn write(&mut self, step: &mut TransactionStep, id: &str, record: StateRecord) {
        self.replay(&record.key, record.value.as_deref()).expect("a record that was just encoded decodes");
        step.batches.push(vec![record]);
        if let Some((id, transaction)) = self.transactions.get_key_value(id) {
            follow_up(&mut self.timers, step, id, transaction);
        }
    }
}

/// Starts what leads out of a transaction's state, if its producer does nothing.
fn follow_up(timers: &mut Timers<Arc<str>>, step: &mut TransactionStep, id: &Arc<str>, of: &Transaction) {
    let (since, limit) = match &of.state {
        State::Ongoing(_) => (of.started_at, of.timeout),
        State::Empty | State::Complete(_) => (of.updated_at, step.settings.id_expiration),
        State::Preparing { outcome, partitions, .. } => {
            timers.cancel(id);
            return step.calls.push(TransactionCall::WriteMarkers(Ending {
                transactional_id: id.clone(),
                producer: of.producer,
                outcome: *outcome,
                protocol: of.protocol,
                partitions: partitions.clone(),
            }));
        }
    };
    timers.set(id, step.now.instant + limit.saturating_sub(step.now.wall.since(since)));
}

fn check_named(id: &str) -> Result<(), ResponseError> {
    if id.is_empty() { Err(ResponseError::InvalidRequest) } else { Ok(()) }
}
