//! DescribeTransactions: a transactional id's producer, state and partitions.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, distinct};
use crate::network::Hangup;

impl Answer for DescribeTransactionsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeTransactionsResponse, Hangup> {
        let mut response = DescribeTransactionsResponse::default();
        for id in distinct(self.transactional_ids, Clone::clone) {
            response.transaction_states.push(describe(&id, call).await.unwrap_or_else(|error| {
                TransactionState::default().with_transactional_id(id).with_error_code(error.code())
            }));
        }
        Ok(response)
    }
}

async fn describe(id: &str, call: &Call<'_>) -> Result<TransactionState, ResponseError> {
    call.authorize(Operation::Describe, Resource::TransactionalId(id))?;
    let shard = call.node.view().transactions.of(id)?;
    let mut described = shard.ask(call.node, |transactions, _| transactions.describe(id)).await??;
    described.topics.retain(|it| call.may(Operation::Describe, Resource::Topic(&it.topic)));
    Ok(described)
}
