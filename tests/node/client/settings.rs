//! Describing and altering the settings of topics, groups and brokers.

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResourceResult;
use kafka_protocol::messages::{
    AlterConfigsRequest, DescribeConfigsRequest, IncrementalAlterConfigsRequest, alter_configs_request,
    incremental_alter_configs_request,
};
use kafka_protocol::protocol::StrBytes;

use super::{Client, Outcome, Topic, only, outcome, text};
use crate::fixture::NODE_ID;

/// Where a setting's value comes from.
pub(crate) mod source {
    pub(crate) const TOPIC: i8 = 1;
    pub(crate) const BROKER: i8 = 2;
    pub(crate) const CLUSTER: i8 = 3;
    pub(crate) const FILE: i8 = 4;
    pub(crate) const DEFAULT: i8 = 5;
    pub(crate) const GROUP: i8 = 8;
}

/// Something that has settings.
pub(crate) struct Resource {
    kind: i8,
    name: StrBytes,
}

#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    Set(&'a str, &'a str),
    Delete(&'a str),
    Append(&'a str, &'a str),
    Subtract(&'a str, &'a str),
}

impl Resource {
    pub(crate) const TOPIC: i8 = 2;
    pub(crate) const BROKER: i8 = 4;
    pub(crate) const GROUP: i8 = 32;

    pub(crate) fn topic(topic: &Topic) -> Self {
        Self { kind: Self::TOPIC, name: topic.name.0.clone() }
    }

    pub(crate) fn group(id: &str) -> Self {
        Self { kind: Self::GROUP, name: text(id) }
    }

    pub(crate) fn broker() -> Self {
        Self { kind: Self::BROKER, name: text(&NODE_ID.to_string()) }
    }

    /// The defaults of all brokers.
    pub(crate) fn cluster() -> Self {
        Self { kind: Self::BROKER, name: text("") }
    }

    /// Asks for every setting.
    pub(crate) fn describe_request(&self) -> DescribeConfigsRequest {
        let resource = DescribeConfigsResource::default()
            .with_resource_type(self.kind)
            .with_resource_name(self.name.clone())
            .with_configuration_keys(None);
        DescribeConfigsRequest::default().with_resources(vec![resource]).with_include_synonyms(true)
    }

    pub(crate) fn alter_request(&self, changes: &[Change]) -> IncrementalAlterConfigsRequest {
        use incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
        let configs = changes.iter().map(|&change| {
            let (operation, name, value) = match change {
                Change::Set(name, value) => (0, name, Some(value)),
                Change::Delete(name) => (1, name, None),
                Change::Append(name, value) => (2, name, Some(value)),
                Change::Subtract(name, value) => (3, name, Some(value)),
            };
            AlterableConfig::default()
                .with_name(text(name))
                .with_config_operation(operation)
                .with_value(value.map(text))
        });
        let resource = AlterConfigsResource::default()
            .with_resource_type(self.kind)
            .with_resource_name(self.name.clone())
            .with_configs(configs.collect());
        IncrementalAlterConfigsRequest::default().with_resources(vec![resource])
    }

    pub(crate) fn replace_request(&self, settings: &[(&str, &str)]) -> AlterConfigsRequest {
        use alter_configs_request::{AlterConfigsResource, AlterableConfig};
        let configs = settings.iter().map(|(name, value)| {
            AlterableConfig::default().with_name(text(name)).with_value(Some(text(value)))
        });
        let resource = AlterConfigsResource::default()
            .with_resource_type(self.kind)
            .with_resource_name(self.name.clone())
            .with_configs(configs.collect());
        AlterConfigsRequest::default().with_resources(vec![resource])
    }
}

impl Client {
    pub(crate) fn settings(&mut self, resource: &Resource) -> Outcome<Vec<DescribeConfigsResourceResult>> {
        let result = only(self.call(&resource.describe_request()).results);
        outcome(result.error_code).map(|()| result.configs)
    }

    #[track_caller]
    pub(crate) fn describe_setting(
        &mut self,
        resource: &Resource,
        name: &str,
    ) -> DescribeConfigsResourceResult {
        only(self.settings(resource).unwrap().into_iter().filter(|setting| setting.name == *name))
    }

    /// Its value and its source.
    #[track_caller]
    pub(crate) fn setting(&mut self, resource: &Resource, name: &str) -> (String, i8) {
        let setting = self.describe_setting(resource, name);
        (setting.value.unwrap().to_string(), setting.config_source)
    }

    /// A topic's own settings as `name=value`, sorted.
    pub(crate) fn overrides(&mut self, topic: &Topic) -> Vec<String> {
        let settings = self.settings(&Resource::topic(topic)).unwrap().into_iter();
        let own = settings.filter(|setting| setting.config_source == source::TOPIC);
        let mut lines: Vec<_> =
            own.map(|setting| format!("{}={}", setting.name, setting.value.unwrap())).collect();
        lines.sort();
        lines
    }

    pub(crate) fn alter(&mut self, resource: &Resource, changes: &[Change]) -> Outcome {
        outcome(only(self.call(&resource.alter_request(changes)).responses).error_code)?;
        self.let_kafka_catch_up();
        Ok(())
    }
}
