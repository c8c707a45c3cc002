//! A producer takes up a transactional id, and its transaction gains partitions.

use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::image::TRANSACTIONS_TOPIC;
use ottla_protocol::Timestamp;

use super::transaction::{Partitions, Producer, State, Transaction, TransactionProtocol};
use super::{TransactionShard, TransactionStep, check_named, record};
use crate::batching;
use crate::text::is_storable;

impl TransactionShard {
    /// InitProducerId. A producer that `claims` an epoch goes on after an error; any other fences all before it.
    pub fn init(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        timeout: Duration,
        claims: Option<Producer>,
    ) -> Result<Producer, ResponseError> {
        check_named(id)?;
        if timeout.is_zero() || timeout > step.settings.max_timeout {
            return Err(ResponseError::InvalidTransactionTimeout);
        }
        let producer = self.next_producer(step, id, claims)?;
        let transaction = Transaction {
            producer,
            previous: claims,
            state: State::Empty,
            protocol: TransactionProtocol::Original,
            timeout,
            started_at: Timestamp::NONE,
            updated_at: step.now.wall,
        };
        self.store(step, id, &transaction);
        Ok(producer)
    }

    fn next_producer(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        claims: Option<Producer>,
    ) -> Result<Producer, ResponseError> {
        let Some(known) = self.transactions.get(id) else {
            self.admit_new_id(step, id)?;
            return Ok(Producer { id: self.take_producer_id(step)?, epoch: 0 });
        };
        let is_repeat = claims.is_some() && claims == known.previous;
        if !is_repeat && claims.is_some_and(|claimed| claimed != known.successor()) {
            return Err(ResponseError::ProducerFenced);
        }
        match known.state {
            State::Preparing { .. } => Err(ResponseError::ConcurrentTransactions),
            State::Ongoing(_) => self.fence(step, id, claims).and(Err(ResponseError::ConcurrentTransactions)),
            _ if is_repeat => Ok(known.producer),
            _ if known.producer.is_in_last_epoch() => {
                Ok(Producer { id: self.take_producer_id(step)?, epoch: 0 })
            }
            _ => Ok(known.producer.bumped()),
        }
    }

    fn admit_new_id(&mut self, step: &TransactionStep, id: &str) -> Result<(), ResponseError> {
        if !is_storable(id) {
            return Err(ResponseError::InvalidRequest);
        }
        let limit = step.settings.max_ids_per_partition;
        if self.transactions.len() < limit {
            return Ok(());
        }
        Err(self.refuse(
            step,
            format_args!(
                "Refused the transactional id {id:?}: its partition of {TRANSACTIONS_TOPIC} has reached {limit} ids; \
                 reuse ids, lower transactional.id.expiration.ms or raise ottla.max.transactional.ids.per.partition"
            ),
        ))
    }

    /// Makes partitions part of the producer's transaction, which begins with the first.
    pub fn add(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        producer: Producer,
        added: &Partitions,
        protocol: TransactionProtocol,
    ) -> Result<(), ResponseError> {
        let known = self.get(id)?;
        known.check(producer)?;
        let started_at = match &known.state {
            State::Ongoing(partitions) if added.is_subset(partitions) => return Ok(()),
            State::Ongoing(_) => known.started_at,
            _ => step.now.wall,
        };
        let state = State::Ongoing(known.state.partitions() | added);
        let grown =
            Transaction { previous: None, state, protocol, started_at, updated_at: step.now.wall, ..*known };
        let Ok(mut batch) = batching::together([record::encode(id, Some(&grown))], step.max_batch_bytes)
        else {
            return Err(self.refuse(
                step,
                format_args!(
                    "Refused more partitions to the transaction of {id:?}: their list would take more than {} bytes; \
                     raise max.message.bytes on {TRANSACTIONS_TOPIC}",
                    step.max_batch_bytes
                ),
            ));
        };
        self.write(step, id, batch.remove(0));
        Ok(())
    }

    /// The partitions that the producer may write to now.
    pub fn partitions_of(&self, id: &str, producer: Producer) -> Result<&Partitions, ResponseError> {
        let known = self.get(id)?;
        known.check(producer).map(|()| known.state.partitions())
    }

    /// The response has no room for a message, so the log names the setting.
    fn refuse(&mut self, step: &TransactionStep, reason: std::fmt::Arguments) -> ResponseError {
        if self.warnings.take_turn(step.now.instant) {
            tracing::warn!("{reason}");
        }
        ResponseError::PolicyViolation
    }
}
