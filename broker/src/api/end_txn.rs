//! EndTxn: commits or aborts. The answer comes once the outcome is decided for good, and the markers follow.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{EndTxnRequest, EndTxnResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::{Producer, TransactionProtocol};
use ottla_protocol::batch::Outcome;

use super::transactional::producer;
use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::transactions::coordinate;

const FIRST_WITH_FENCED: i16 = 2;
const FIRST_THAT_BUMPS: i16 = 5;

impl Answer for EndTxnRequest {
    async fn answer(self, call: &Call<'_>) -> Result<EndTxnResponse, Hangup> {
        let ended = end(&self, call).await.map_err(|error| call.in_known_terms(error, FIRST_WITH_FENCED));
        let Producer { id, epoch } = ended.unwrap_or(Producer::NONE);
        Ok(EndTxnResponse::default()
            .with_error_code(error_code(&ended))
            .with_producer_id(id.0.into())
            .with_producer_epoch(epoch))
    }
}

async fn end(request: &EndTxnRequest, call: &Call<'_>) -> Result<Producer, ResponseError> {
    let id = &request.transactional_id;
    call.authorize(Operation::Write, Resource::TransactionalId(id))?;
    let producer = producer(request.producer_id, request.producer_epoch);
    let outcome = if request.committed { Outcome::Commit } else { Outcome::Abort };
    let protocol = TransactionProtocol::bumping_if(call.version() >= FIRST_THAT_BUMPS);
    coordinate(call.node, id, |transactions, step| transactions.end(step, id, producer, outcome, protocol))
        .await
}
