//! DescribeTransactions and ListTransactions.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_transactions_response::{self, TopicData};
use kafka_protocol::messages::{ListTransactionsRequest, list_transactions_response};
use ottla_protocol::Timestamp;

use super::transaction::{State, Transaction};
use super::{TransactionShard, check_named};
use crate::text::to_wire;

pub fn is_transaction_state(name: &str) -> bool {
    State::NAMES.contains(&name)
}

impl TransactionShard {
    pub fn describe(
        &self,
        id: &str,
    ) -> Result<describe_transactions_response::TransactionState, ResponseError> {
        check_named(id)?;
        let known = self.transactions.get(id).ok_or(ResponseError::TransactionalIdNotFound)?;
        let topics = known.state.by_topic().into_iter().map(|(topic, indexes)| {
            TopicData::default().with_topic(to_wire(topic).into()).with_partitions(indexes)
        });
        Ok(describe_transactions_response::TransactionState::default()
            .with_transactional_id(to_wire(id).into())
            .with_transaction_state(known.state.name().into())
            .with_transaction_timeout_ms(known.timeout.as_millis().try_into().unwrap_or(i32::MAX))
            .with_transaction_start_time_ms(known.started_at.0)
            .with_producer_id(known.producer.id.0.into())
            .with_producer_epoch(known.producer.epoch)
            .with_topics(topics.collect()))
    }

    /// Filters by all but the request's pattern.
    pub fn list(
        &self,
        now: Timestamp,
        request: &ListTransactionsRequest,
    ) -> Vec<list_transactions_response::TransactionState> {
        if self.transactions.is_empty() {
            return Vec::new();
        }
        let states: BTreeSet<_> = request.state_filters.iter().map(|state| state.as_str()).collect();
        let producers: BTreeSet<_> = request.producer_id_filters.iter().map(|id| id.0).collect();
        let is_wanted = |it: &Transaction| {
            (states.is_empty() || states.contains(it.state.name()))
                && (producers.is_empty() || producers.contains(&it.producer.id.0))
                && (request.duration_filter < 0
                    || now.0.saturating_sub(it.started_at.0) > request.duration_filter)
        };
        let listed = self.transactions.iter().filter(|(_, it)| is_wanted(it)).map(|(id, it)| {
            list_transactions_response::TransactionState::default()
                .with_transactional_id(to_wire(id).into())
                .with_producer_id(it.producer.id.0.into())
                .with_transaction_state(it.state.name().into())
        });
        listed.collect()
    }
}
