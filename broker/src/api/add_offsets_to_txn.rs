//! AddOffsetsToTxn: under the original protocol, a producer names a group before it commits the group's offsets.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::OFFSETS_TOPIC;
use ottla_coordinator::shard_of;

use super::transactional::producer;
use super::{Answer, Call, error_code};
use crate::coordinators;
use crate::network::Hangup;

impl Answer for AddOffsetsToTxnRequest {
    async fn answer(self, call: &Call<'_>) -> Result<AddOffsetsToTxnResponse, Hangup> {
        Ok(AddOffsetsToTxnResponse::default().with_error_code(error_code(&add(&self, call).await)))
    }
}

async fn add(request: &AddOffsetsToTxnRequest, call: &Call<'_>) -> Result<(), ResponseError> {
    call.authorize(Operation::Write, Resource::TransactionalId(&request.transactional_id))?;
    call.authorize(Operation::Read, Resource::Group(&request.group_id))?;
    coordinators::create_topic(call.node, OFFSETS_TOPIC).await;
    let shards = call.node.view().image.topic(OFFSETS_TOPIC).map(|topic| topic.partitions.len());
    let index = shard_of(&request.group_id, shards.ok_or(ResponseError::CoordinatorNotAvailable)?);
    let producer = producer(request.producer_id, request.producer_epoch);
    call.add_to_transaction(&request.transactional_id, producer, &[(OFFSETS_TOPIC.into(), index)].into())
        .await
}
