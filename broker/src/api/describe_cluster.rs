//! DescribeCluster: the cluster's id and its brokers or, on the controller listener, its voters.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::settings::Address;
use ottla_protocol::NodeId;

use super::metadata::admin_broker;
use super::{Answer, Call};
use crate::network::{Audience, Hangup};

const BROKER_ENDPOINTS: i8 = 1;
const CONTROLLER_ENDPOINTS: i8 = 2;

impl Answer for DescribeClusterRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeClusterResponse, Hangup> {
        if call.peer.audience == Audience::Controllers
            && let Err(denial) = call.authorize(Operation::Alter, Resource::Cluster)
        {
            return Ok(DescribeClusterResponse::default().with_error_code(denial.code()));
        }
        let described = match (call.peer.audience, self.endpoint_type) {
            (Audience::Clients, BROKER_ENDPOINTS) => brokers(&self, call),
            (Audience::Controllers, CONTROLLER_ENDPOINTS) => controllers(call).await?,
            (audience, asked) => return Ok(refusal(audience, asked)),
        };
        let on_cluster =
            call.authorized_operations(self.include_cluster_authorized_operations, Resource::Cluster);
        Ok(described.with_cluster_authorized_operations(on_cluster))
    }
}

fn brokers(request: &DescribeClusterRequest, call: &Call<'_>) -> DescribeClusterResponse {
    let view = call.node.view();
    let shown = view
        .brokers(&call.peer.listener)
        .filter(|(broker, _)| request.include_fenced_brokers || !broker.fenced);
    let brokers = shown.map(|(broker, endpoint)| {
        DescribeClusterBroker::default()
            .with_broker_id(broker.id.0.into())
            .with_host(endpoint.host.clone().into())
            .with_port(endpoint.port.into())
            .with_rack(broker.rack.clone().map(Into::into))
            .with_is_fenced(broker.fenced)
    });
    DescribeClusterResponse::default()
        .with_cluster_id(view.image.cluster_id().to_owned().into())
        .with_controller_id(admin_broker(call, &view))
        .with_brokers(brokers.collect())
}

async fn controllers(call: &Call<'_>) -> Result<DescribeClusterResponse, Hangup> {
    let known = call.node.controller.with(|quorum, _| (quorum.sender(), quorum.leader_id(), quorum.voters()));
    let (sender, leader, voters) = known.await.ok_or(Hangup::Stopping)?;
    let voters = voters.into_iter().map(|(id, Address { host, port })| {
        DescribeClusterBroker::default()
            .with_broker_id(id.0.into())
            .with_host(host.into())
            .with_port(port.into())
    });
    Ok(DescribeClusterResponse::default()
        .with_endpoint_type(CONTROLLER_ENDPOINTS)
        .with_cluster_id(sender.cluster_id.into())
        .with_controller_id(leader.unwrap_or(NodeId::NONE).0.into())
        .with_brokers(voters.collect()))
}

fn refusal(audience: Audience, endpoint_type: i8) -> DescribeClusterResponse {
    let error = match endpoint_type {
        BROKER_ENDPOINTS | CONTROLLER_ENDPOINTS => ResponseError::MismatchedEndpointType,
        _ => ResponseError::UnsupportedEndpointType,
    };
    let cause = match audience {
        Audience::Clients => {
            "This is a broker's listener, which describes only brokers; use --bootstrap-server"
        }
        Audience::Controllers => {
            "This is a controller's listener, which describes only controllers; use --bootstrap-controller"
        }
    };
    DescribeClusterResponse::default().with_error_code(error.code()).with_error_message(Some(cause.into()))
}
