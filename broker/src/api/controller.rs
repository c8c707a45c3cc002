//! The APIs that the controller decides. Each is answered once this node's own view shows the result.

use kafka_protocol::messages::{
    AlterConfigsRequest, AlterPartitionReassignmentsRequest, CreatePartitionsRequest, CreateTopicsRequest,
    DeleteTopicsRequest, ElectLeadersRequest, IncrementalAlterConfigsRequest, UnregisterBrokerRequest,
    UpdateFeaturesRequest,
};
use ottla_protocol::wire::Api;

use super::{Answer, Call};
use crate::network::Hangup;

macro_rules! decided_by_controller {
    ($($request:ty),+) => {$(
        impl Answer for $request {
            async fn answer(self, call: &Call<'_>) -> Result<<Self as Api>::Response, Hangup> {
                call.node.decide(self).await.ok_or(Hangup::NoController)
            }
        }
    )+};
}

decided_by_controller!(
    CreateTopicsRequest,
    DeleteTopicsRequest,
    CreatePartitionsRequest,
    AlterConfigsRequest,
    IncrementalAlterConfigsRequest,
    ElectLeadersRequest,
    AlterPartitionReassignmentsRequest,
    UpdateFeaturesRequest,
    UnregisterBrokerRequest
);
