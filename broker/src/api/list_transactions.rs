//! ListTransactions: the transactional ids that this node coordinates.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_transactions_response::TransactionState;
use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::is_transaction_state;
use regex_lite::{Regex, RegexBuilder};

use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::world::tasks;

/// For the text, and for what it compiles to. A match takes time by that size and by the id's length.
const MAX_PATTERN_BYTES: usize = 64 << 10;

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
    let pattern = request.transactional_id_pattern.as_deref().filter(|pattern| !pattern.is_empty());
    let pattern = pattern.map(|it| compile(it).ok_or(ResponseError::InvalidRegularExpression)).transpose()?;
    let shards = call.node.view().transactions.clone();
    let mut listed =
        shards.gather(call.node, |transactions, step| transactions.list(step.now.wall, request)).await?;
    listed.retain(|it| call.may(Operation::Describe, Resource::TransactionalId(&it.transactional_id)));
    let Some(pattern) = pattern else { return Ok(listed) };
    let matching = move || listed.into_iter().filter(|it| pattern.is_match(&it.transactional_id)).collect();
    Ok(tasks::blocking(matching).await)
}

/// It has to match a whole id.
fn compile(pattern: &str) -> Option<Regex> {
    let build = |pattern: &str| RegexBuilder::new(pattern).size_limit(MAX_PATTERN_BYTES).build().ok();
    // Only one that is valid by itself stays within the brackets.
    (pattern.len() <= MAX_PATTERN_BYTES).then(|| build(pattern))??;
    build(&format!("^(?:{pattern})$"))
}
