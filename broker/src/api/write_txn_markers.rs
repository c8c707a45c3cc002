//! WriteTxnMarkers: an operator aborts a transaction that hangs in a partition.
//!
//! Kafka's coordinators write all their markers with this. Ottla's have a call of their own, so a client can do no more
//! than the tool does: it cannot commit, fence a producer or fence a coordinator.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::write_txn_markers_request::WritableTxnMarker;
use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use kafka_protocol::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::ProducerId;
use ottla_protocol::batch::{Marker, Outcome};

use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::transactions::write_marker;

impl Answer for WriteTxnMarkersRequest {
    async fn answer(self, call: &Call<'_>) -> Result<WriteTxnMarkersResponse, Hangup> {
        let allowed = call.may(Operation::ClusterAction, Resource::Cluster)
            || call.authorize(Operation::Alter, Resource::Cluster).is_ok();
        let mut response = WriteTxnMarkersResponse::default();
        for marker in &self.markers {
            response.markers.push(write(marker, allowed, call).await);
        }
        Ok(response)
    }
}

async fn write(marker: &WritableTxnMarker, allowed: bool, call: &Call<'_>) -> WritableTxnMarkerResult {
    let mut result = WritableTxnMarkerResult::default().with_producer_id(marker.producer_id);
    for topic in &marker.topics {
        let mut answer = WritableTxnMarkerTopicResult::default().with_name(topic.name.clone());
        for &index in BTreeSet::from_iter(&topic.partition_indexes) {
            let outcome = match allowed && !marker.transaction_result {
                true => abort(marker, &topic.name, index, call).await,
                false => Err(ResponseError::ClusterAuthorizationFailed),
            };
            let partition = WritableTxnMarkerPartitionResult::default().with_partition_index(index);
            answer.partitions.push(partition.with_error_code(error_code(&outcome)));
        }
        result.topics.push(answer);
    }
    result
}

async fn abort(
    asked: &WritableTxnMarker,
    topic: &str,
    index: i32,
    call: &Call<'_>,
) -> Result<(), ResponseError> {
    let producer_id = ProducerId(asked.producer_id.0);
    let known = call.node.view().partition(topic, index)?.producer(producer_id)?;
    let known =
        known.filter(|it| it.epoch == asked.producer_epoch).ok_or(ResponseError::InvalidProducerEpoch)?;
    if asked.coordinator_epoch < known.coordinator_epoch {
        return Err(ResponseError::TransactionCoordinatorFenced);
    }
    let Some(start) = known.transaction_start else { return Ok(()) };
    let coordinator_epoch = known.coordinator_epoch.max(0);
    let marker =
        Marker { producer_id, producer_epoch: known.epoch, coordinator_epoch, outcome: Outcome::Abort };
    write_marker(call.node, topic, index, marker).await?;
    let what =
        format!("the transaction of producer {producer_id} that began at offset {start} of {topic}-{index}");
    tracing::warn!("Aborted {what}, as {} asked", call.peer);
    call.audit_change(Resource::Topic(topic), format_args!("aborted {what}"));
    Ok(())
}
