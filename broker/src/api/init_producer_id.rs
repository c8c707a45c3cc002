//! InitProducerId: a fresh id for an idempotent producer.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};
use ottla_cluster::acl::{Authorizer, Operation, Resource};
use ottla_protocol::ProducerId;

use super::{Answer, Call};
use crate::network::Hangup;

const NO_EPOCH: i16 = -1;

impl Answer for InitProducerIdRequest {
    async fn answer(self, call: &Call<'_>) -> Result<InitProducerIdResponse, Hangup> {
        let response = InitProducerIdResponse::default();
        Ok(match allocate(&self, call).await {
            Ok(id) => response.with_producer_id(id.0.into()).with_producer_epoch(0),
            Err(error) => response.with_error_code(error.code()).with_producer_epoch(NO_EPOCH),
        })
    }
}

async fn allocate(request: &InitProducerIdRequest, call: &Call<'_>) -> Result<ProducerId, ResponseError> {
    authorize(request, call)?;
    if (request.producer_id.0 == ProducerId::NONE.0) != (request.producer_epoch == NO_EPOCH) {
        return Err(ResponseError::InvalidRequest);
    }
    match &request.transactional_id {
        None => call.node.producer_ids.next(call.node).await.ok_or(ResponseError::CoordinatorLoadInProgress),
        Some(id) if id.is_empty() => Err(ResponseError::InvalidRequest),
        Some(_) => Err(ResponseError::UnsupportedVersion),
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
