//! InitProducerId: a fresh id for an idempotent producer, or the next epoch of a transactional id.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};
use ottla_cluster::acl::{Authorizer, Operation, Resource};
use ottla_coordinator::Producer;

use super::transactional::producer;
use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::transactions::coordinate;
use crate::world::clock;

const FIRST_WITH_FENCED: i16 = 4;

impl Answer for InitProducerIdRequest {
    async fn answer(self, call: &Call<'_>) -> Result<InitProducerIdResponse, Hangup> {
        let given =
            allocate(&self, call).await.map_err(|error| call.in_known_terms(error, FIRST_WITH_FENCED));
        let Producer { id, epoch } = given.unwrap_or(Producer::NONE);
        Ok(InitProducerIdResponse::default()
            .with_error_code(error_code(&given))
            .with_producer_id(id.0.into())
            .with_producer_epoch(epoch))
    }
}

async fn allocate(request: &InitProducerIdRequest, call: &Call<'_>) -> Result<Producer, ResponseError> {
    authorize(request, call)?;
    let claimed = producer(request.producer_id, request.producer_epoch);
    if (claimed.id == Producer::NONE.id) != (claimed.epoch == Producer::NONE.epoch) {
        return Err(ResponseError::InvalidRequest);
    }
    match &request.transactional_id {
        None => {
            let id = call.node.producer_ids.next(call.node).await;
            Ok(Producer { id: id.ok_or(ResponseError::CoordinatorLoadInProgress)?, epoch: 0 })
        }
        Some(id) => {
            let claims = Some(claimed).filter(|&claimed| claimed != Producer::NONE);
            let timeout = clock::millis(request.transaction_timeout_ms);
            coordinate(call.node, id, |transactions, step| transactions.init(step, id, timeout, claims)).await
        }
    }
}

fn authorize(request: &InitProducerIdRequest, call: &Call<'_>) -> Result<(), ResponseError> {
    let may_write = |it: &Authorizer| it.allows_some_write(call.node.view().image.acls(), call.peer.asker());
    match &request.transactional_id {
        Some(id) => call.authorize(Operation::Write, Resource::TransactionalId(id)),
        None if call.node.settings.authorizer.as_ref().is_none_or(may_write) => Ok(()),
        None => call.authorize(Operation::IdempotentWrite, Resource::Cluster),
    }
}
