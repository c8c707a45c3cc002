//! AlterConfigs and IncrementalAlterConfigs: the controller decides on the resources that the caller may alter.

use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::wire::Api;

use super::describe_configs::{GROUP, TOPIC};
use super::undecided::{Cause, failed};
use super::{Answer, Call, controller, take_refused};
use crate::network::Hangup;

/// What a caller needs a permission on, to see or alter the settings of a resource.
pub(super) fn config_resource(resource_type: i8, name: &str) -> Resource<'_> {
    match resource_type {
        TOPIC => Resource::Topic(name),
        GROUP => Resource::Group(name),
        _ => Resource::Cluster,
    }
}

macro_rules! altering {
    ($($request:ty => $result:ty),+) => {$(
        impl Answer for $request {
            async fn answer(mut self, call: &Call<'_>) -> Result<<Self as Api>::Response, Hangup> {
                let refused = take_refused(&mut self.resources, |it| {
                    call.authorize(Operation::AlterConfigs, config_resource(it.resource_type, &it.resource_name))
                });
                let mut response =
                    if self.resources.is_empty() { Default::default() } else { controller::decide(self, call).await };
                response.responses.extend(refused.into_iter().map(|(resource, error)| {
                    failed!($result, Cause::denied(error))
                        .with_resource_type(resource.resource_type)
                        .with_resource_name(resource.resource_name)
                }));
                Ok(response)
            }
        }
    )+};
}

altering!(
    AlterConfigsRequest => alter_configs_response::AlterConfigsResourceResponse,
    IncrementalAlterConfigsRequest => incremental_alter_configs_response::AlterConfigsResourceResponse
);
