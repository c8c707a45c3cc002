//! DescribeConfigs: the settings of a topic, of a group, of this broker, or of all brokers by default.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::acl::Operation;
use ottla_cluster::image::check_topic_name;
use ottla_cluster::settings::Described;

use super::alter_configs::config_resource;
use super::undecided::{Cause, failed};
use super::{Answer, Call, distinct, take_refused};
use crate::network::Hangup;
use crate::node::Node;
use crate::world::tasks;

pub(super) const TOPIC: i8 = 2;
pub(super) const BROKER: i8 = 4;
pub(super) const GROUP: i8 = 32;

impl Answer for DescribeConfigsRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<DescribeConfigsResponse, Hangup> {
        let node = call.node.clone();
        let mut resources = distinct(std::mem::take(&mut self.resources), |resource| {
            (resource.resource_type, resource.resource_name.clone())
        });
        let denied = take_refused(&mut resources, |it| {
            call.authorize(Operation::DescribeConfigs, config_resource(it.resource_type, &it.resource_name))
        });
        let denied = denied.into_iter().map(|(resource, denial)| {
            failed!(DescribeConfigsResult, Cause::denied(denial))
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name)
        });
        // Consoles ask for thousands of topics at once.
        let results = tasks::blocking(move || {
            resources.into_iter().map(|one| result(&self, one, &node)).chain(denied).collect()
        });
        Ok(DescribeConfigsResponse::default().with_results(results.await))
    }
}

fn result(
    request: &DescribeConfigsRequest,
    resource: DescribeConfigsResource,
    node: &Node,
) -> DescribeConfigsResult {
    let result = match describe(&resource, node) {
        Ok(mut settings) => {
            if let Some(keys) = resource.configuration_keys.filter(|keys| !keys.is_empty()) {
                settings.retain(|setting| keys.iter().any(|key| key.as_str() == setting.name));
            }
            let entries = settings.into_iter().map(|setting| entry(request, setting));
            DescribeConfigsResult::default().with_error_message(None).with_configs(entries.collect())
        }
        Err((error, cause)) => DescribeConfigsResult::default()
            .with_error_code(error.code())
            .with_error_message(Some(cause.into())),
    };
    result.with_resource_type(resource.resource_type).with_resource_name(resource.resource_name)
}

fn describe(
    resource: &DescribeConfigsResource,
    node: &Node,
) -> Result<Vec<Described>, (ResponseError, String)> {
    let view = node.view();
    let (layers, name) = (view.image.layers(&node.settings), resource.resource_name.as_str());
    match resource.resource_type {
        TOPIC => {
            check_topic_name(name)
                .map_err(|error| (ResponseError::InvalidTopicException, error.to_string()))?;
            let unknown = || (ResponseError::UnknownTopicOrPartition, format!("There is no topic {name:?}"));
            Ok(layers.describe_topic(&view.image.topic(name).ok_or_else(unknown)?.settings))
        }
        GROUP if name.is_empty() => Err((ResponseError::InvalidRequest, "Name a group".to_owned())),
        GROUP => Ok(layers.describe_group(view.image.group_settings(name))),
        BROKER if name.is_empty() => Ok(layers.describe_cluster()),
        BROKER if name.parse() == Ok(node.id().0) => Ok(layers.describe_broker()),
        BROKER => Err((
            ResponseError::InvalidRequest,
            format!(
                "This is broker {}; name it, or give an empty name for the cluster's defaults",
                node.id()
            ),
        )),
        other => Err((
            ResponseError::InvalidRequest,
            format!("Resources of type {other} have no settings here; topics, groups and brokers do"),
        )),
    }
}

fn entry(request: &DescribeConfigsRequest, setting: Described) -> DescribeConfigsResourceResult {
    let synonyms =
        setting.synonyms.into_iter().filter(|_| request.include_synonyms).map(|(name, value, source)| {
            DescribeConfigsSynonym::default()
                .with_name(name.into())
                .with_value(value.map(StrBytes::from))
                .with_source(source as i8)
        });
    DescribeConfigsResourceResult::default()
        .with_name(setting.name.into_owned().into())
        .with_value(setting.value.map(StrBytes::from))
        .with_read_only(setting.read_only)
        .with_config_source(setting.source as i8)
        .with_is_sensitive(setting.sensitive)
        .with_synonyms(synonyms.collect())
        .with_config_type(setting.kind as i8)
        .with_documentation(request.include_documentation.then(|| setting.help.into()))
}
