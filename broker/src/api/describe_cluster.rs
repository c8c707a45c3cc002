//! DescribeCluster: the cluster's id and its brokers.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use super::{Answer, Call, operations};
use crate::network::Hangup;

const BROKER_ENDPOINTS: i8 = 1;
const CONTROLLER_ENDPOINTS: i8 = 2;

impl Answer for DescribeClusterRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeClusterResponse, Hangup> {
        if self.endpoint_type != BROKER_ENDPOINTS {
            let error = match self.endpoint_type {
                CONTROLLER_ENDPOINTS => ResponseError::MismatchedEndpointType,
                _ => ResponseError::UnsupportedEndpointType,
            };
            let cause = "This is a broker's listener, which describes only brokers; use --bootstrap-server";
            return Ok(DescribeClusterResponse::default()
                .with_error_code(error.code())
                .with_error_message(Some(cause.into())));
        }
        let view = call.node.view();
        let shown = view
            .brokers(&call.peer.listener)
            .filter(|(broker, _)| self.include_fenced_brokers || !broker.fenced);
        let brokers = shown.map(|(broker, endpoint)| {
            DescribeClusterBroker::default()
                .with_broker_id(broker.id.0.into())
                .with_host(endpoint.host.clone().into())
                .with_port(endpoint.port.into())
                .with_rack(broker.rack.clone().map(Into::into))
                .with_is_fenced(broker.fenced)
        });
        let on_cluster =
            operations::if_asked(self.include_cluster_authorized_operations, operations::ON_CLUSTER);
        Ok(DescribeClusterResponse::default()
            .with_cluster_id(view.image.cluster_id().to_owned().into())
            .with_controller_id(call.node.id().0.into())
            .with_brokers(brokers.collect())
            .with_cluster_authorized_operations(on_cluster))
    }
}
