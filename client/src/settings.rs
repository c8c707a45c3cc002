//! The settings of topics and brokers.

use std::collections::BTreeMap;
use std::fmt;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};
use kafka_protocol::protocol::StrBytes;
use serde::Serialize;

use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Result};

const SET: i8 = 0;
const DELETE: i8 = 1;
/// Each takes some 2 KB of the answer.
const TOPICS_PER_REQUEST: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    Topic(String),
    Broker(i32),
}

#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    pub name: String,
    /// `None` if it has none, or is sensitive.
    pub value: Option<String>,
    pub source: SettingSource,
    pub is_sensitive: bool,
    pub is_read_only: bool,
}

/// Where a value was set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingSource {
    Topic,
    /// At run time, for one broker.
    Broker,
    /// At run time, for all brokers.
    Cluster,
    File,
    Default,
    Other,
}

impl Resource {
    fn to_wire(&self) -> (i8, StrBytes) {
        match self {
            Self::Topic(name) => (2, wire(name)),
            Self::Broker(id) => (4, id.to_string().into()),
        }
    }

    /// A broker answers for itself alone.
    fn node(&self) -> Option<i32> {
        if let Self::Broker(id) = self { Some(*id) } else { None }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => Named("topic", name).fmt(f),
            Self::Broker(id) => write!(f, "broker {id}"),
        }
    }
}

impl fmt::Display for SettingSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Setting {
    fn read(setting: DescribeConfigsResourceResult) -> Self {
        let source = match setting.config_source {
            1 => SettingSource::Topic,
            2 => SettingSource::Broker,
            3 => SettingSource::Cluster,
            4 => SettingSource::File,
            5 => SettingSource::Default,
            _ => SettingSource::Other,
        };
        Self {
            name: setting.name.to_string(),
            value: setting.value.map(|value| value.to_string()),
            source,
            is_sensitive: setting.is_sensitive,
            is_read_only: setting.read_only,
        }
    }
}

impl Client {
    /// All of a resource's settings, by name.
    pub async fn settings(&self, resource: &Resource) -> Result<Vec<Setting>> {
        let result = self.describe_configs(resource.node(), std::slice::from_ref(resource)).await?.pop();
        read(result.ok_or_else(|| Error::unanswered(resource))?, resource)
    }

    pub async fn topic_settings(&self, names: &[String]) -> Result<BTreeMap<String, Result<Vec<Setting>>>> {
        let topics: Vec<_> = names.iter().cloned().map(Resource::Topic).collect();
        let mut settings = BTreeMap::new();
        for some in topics.chunks(TOPICS_PER_REQUEST) {
            for result in self.describe_configs(None, some).await? {
                let name = result.resource_name.to_string();
                settings.insert(name.clone(), read(result, &Resource::Topic(name)));
            }
        }
        Ok(settings)
    }

    /// Makes all the changes or none. A value of `None` returns its setting to the default.
    pub async fn alter_settings(
        &self,
        resource: &Resource,
        changes: &[(String, Option<String>)],
    ) -> Result<()> {
        let changes = changes.iter().map(|(name, value)| {
            AlterableConfig::default()
                .with_name(wire(name))
                .with_config_operation(if value.is_some() { SET } else { DELETE })
                .with_value(value.as_deref().map(wire))
        });
        let (kind, name) = resource.to_wire();
        let altered = AlterConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(name)
            .with_configs(changes.collect());
        let request = IncrementalAlterConfigsRequest::default().with_resources(vec![altered]);
        self.retrying(|| async {
            let result = self.send_with(resource.node(), |_| request.clone()).await?.responses.pop();
            let result = result.ok_or_else(|| Error::unanswered(resource))?;
            Error::check(result.error_code, result.error_message.as_ref(), resource)
        })
        .await
    }

    async fn describe_configs(
        &self,
        node: Option<i32>,
        resources: &[Resource],
    ) -> Result<Vec<DescribeConfigsResult>> {
        let resources = resources.iter().map(Resource::to_wire).map(|(kind, name)| {
            DescribeConfigsResource::default()
                .with_resource_type(kind)
                .with_resource_name(name)
                .with_configuration_keys(None)
        });
        let request = DescribeConfigsRequest::default().with_resources(resources.collect());
        Ok(self.retrying(|| self.send_with(node, |_| request.clone())).await?.results)
    }
}

fn read(result: DescribeConfigsResult, resource: &Resource) -> Result<Vec<Setting>> {
    Error::check(result.error_code, result.error_message.as_ref(), resource)?;
    let mut settings: Vec<_> = result.configs.into_iter().map(Setting::read).collect();
    settings.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(settings)
}
