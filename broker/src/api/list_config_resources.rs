//! ListConfigResources: the topics, groups and brokers that have settings.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_config_resources_response::ConfigResource;
use kafka_protocol::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::describe_configs::{BROKER, GROUP, TOPIC};
use super::{Answer, Call};
use crate::network::Hangup;

/// Kafka's other types, of which this node has no resources: broker loggers and client metrics.
const EMPTY_TYPES: [i8; 2] = [8, 16];

impl Answer for ListConfigResourcesRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ListConfigResourcesResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::DescribeConfigs, Resource::Cluster) {
            return Ok(ListConfigResourcesResponse::default().with_error_code(denial.code()));
        }
        let (types, mut response) = (self.resource_types, ListConfigResourcesResponse::default());
        if !types.iter().all(|kind| [TOPIC, BROKER, GROUP].contains(kind) || EMPTY_TYPES.contains(kind)) {
            return Ok(response.with_error_code(ResponseError::UnsupportedVersion.code()));
        }
        // Version 0 asks for client metrics alone.
        let is_wanted = |kind| call.version() > 0 && (types.is_empty() || types.contains(&kind));
        let resource = |kind, name: String| {
            ConfigResource::default().with_resource_type(kind).with_resource_name(name.into())
        };
        let image = &call.node.view().image;
        if is_wanted(GROUP) {
            let groups = image.groups_with_settings();
            response.config_resources.extend(groups.map(|group| resource(GROUP, group.to_owned())));
        }
        if is_wanted(BROKER) {
            response
                .config_resources
                .extend(image.brokers().map(|broker| resource(BROKER, broker.id.to_string())));
        }
        if is_wanted(TOPIC) {
            response.config_resources.extend(image.topics().map(|topic| resource(TOPIC, topic.name.clone())));
        }
        Ok(response)
    }
}
