//! ListTransactions: the transactional ids that this node coordinates.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_transactions_response::TransactionState;
use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::{Expression, is_transaction_state};

use super::{Answer, Call, error_code};
use crate::network::Hangup;

impl Answer for ListTransactionsRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<ListTransactionsResponse, Hangup> {
        let listed = list(&self, call).await;
        self.state_filters.retain(|state| !is_transaction_state(state));
        Ok(ListTransactionsResponse::default()
            .with_error_code(error_code(&listed))
            .with_unknown_state_filters(self.state_filters)
            .with_transaction_states(listed.unwrap_or_default()))
    }
}

async fn list(
    request: &ListTransactionsRequest,
    call: &Call<'_>,
) -> Result<Vec<TransactionState>, ResponseError> {
    let shards = call.node.view().transactions.clone();
    let mut listed =
        shards.gather(call.node, |transactions, step| transactions.list(step.now.wall, request)).await?;
    listed.retain(|it| call.may(Operation::Describe, Resource::TransactionalId(&it.transactional_id)));
    let Some(pattern) = request.transactional_id_pattern.clone().filter(|it| !it.is_empty()) else {
        return Ok(listed);
    };
    let matching = move || {
        let expression = Expression::compile(&pattern).or(Err(ResponseError::InvalidRegularExpression))?;
        listed.retain(|it| expression.matches(&it.transactional_id));
        Ok(listed)
    };
    call.node.searching.run(matching).await
}
