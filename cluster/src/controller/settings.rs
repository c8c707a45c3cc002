//! AlterConfigs and IncrementalAlterConfigs, for topics, groups, brokers and the cluster's defaults.

use std::collections::BTreeSet;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    AlterConfigsRequest, AlterConfigsResponse, IncrementalAlterConfigsRequest,
    IncrementalAlterConfigsResponse, alter_configs_response, incremental_alter_configs_response,
};
use ottla_protocol::NodeId;

use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use super::{Controller, internal_topics, min_in_sync};
use crate::image::check_topic_name;
use crate::records::{BrokerSettings, GroupSettings, Record, TopicSettings};
use crate::settings::{self, Layers, Operation, Overrides, Scope};

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const GROUP: i8 = 32;

const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;

/// One resource of either request.
struct Alteration<'a> {
    kind: i8,
    name: &'a str,
    /// AlterConfigs drops the settings that it does not list.
    replaces_all: bool,
    /// A setting's name, an operation's code and a value.
    changes: Vec<(&'a str, i8, Option<&'a str>)>,
}

type Change<'a> = (&'a str, Operation, Option<&'a str>);

impl Decide for AlterConfigsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> AlterConfigsResponse {
        let alterations = self.resources.iter().map(|resource| Alteration {
            kind: resource.resource_type,
            name: &resource.resource_name,
            replaces_all: true,
            changes: resource
                .configs
                .iter()
                .map(|set| (set.name.as_str(), SET, set.value.as_deref()))
                .collect(),
        });
        let outcomes =
            controller.alter_all(&alterations.collect::<Vec<_>>()).into_iter().map(code_and_message);
        let responses = self.resources.iter().zip(outcomes).map(|(resource, (code, message))| {
            alter_configs_response::AlterConfigsResourceResponse::default()
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
                .with_error_code(code)
                .with_error_message(message)
        });
        AlterConfigsResponse::default().with_responses(responses.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Decide for IncrementalAlterConfigsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> IncrementalAlterConfigsResponse {
        let alterations = self.resources.iter().map(|resource| Alteration {
            kind: resource.resource_type,
            name: &resource.resource_name,
            replaces_all: false,
            changes: resource
                .configs
                .iter()
                .map(|change| (change.name.as_str(), change.config_operation, change.value.as_deref()))
                .collect(),
        });
        let outcomes =
            controller.alter_all(&alterations.collect::<Vec<_>>()).into_iter().map(code_and_message);
        let responses = self.resources.iter().zip(outcomes).map(|(resource, (code, message))| {
            incremental_alter_configs_response::AlterConfigsResourceResponse::default()
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
                .with_error_code(code)
                .with_error_message(message)
        });
        IncrementalAlterConfigsResponse::default().with_responses(responses.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Controller {
    fn alter_all(&mut self, alterations: &[Alteration<'_>]) -> Vec<Result<(), Refusal>> {
        let resources = alterations.iter().map(|alteration| (alteration.kind, alteration.name));
        let repeated: BTreeSet<_> = distinct(resources, |&resource| resource)
            .into_iter()
            .filter_map(|(resource, repeated)| repeated.then_some(resource))
            .collect();
        let before = self.image.clone();
        let alter = |alteration: &Alteration<'_>| match alteration.kind {
            kind if repeated.contains(&(kind, alteration.name)) => {
                Err(Refusal::invalid_request("Duplicate resource: the request names it more than once."))
            }
            TOPIC => self.alter_topic(alteration),
            BROKER => self.alter_broker(alteration),
            GROUP => self.alter_group(alteration),
            kind => Err(Refusal::invalid_request(format!(
                "Resource type {kind} is not supported: only topics, groups and brokers have settings to alter."
            ))),
        };
        let outcomes = alterations.iter().map(alter).collect();
        if !self.entry.records.is_empty() {
            self.follow_settings(&before);
        }
        outcomes
    }

    fn alter_topic(&mut self, alteration: &Alteration<'_>) -> Result<(), Refusal> {
        let name = alteration.name;
        if name.is_empty() {
            return Err(Refusal::invalid_request(
                "Name a topic. Defaults for all topics are broker settings.",
            ));
        }
        check_topic_name(name)?;
        let topic = self.image.topic(name);
        // Kafka reports a bad setting before an unknown topic.
        let settings = alteration.apply(Scope::Topic, topic.map_or(&Overrides::new(), |t| &t.settings))?;
        let topic = topic.ok_or_else(|| Refusal::unknown_topic(name))?;
        let settings = internal_topics::guard_settings(name, settings)?;
        internal_topics::check_store(&settings, topic.partitions.len())?;
        if settings == topic.settings {
            return Ok(());
        }
        self.image.layers(&self.node).check_dedup(name, &settings)?;
        self.try_record(Record::TopicSettings(TopicSettings { topic: topic.id.0.into(), settings }))
    }

    fn alter_group(&mut self, alteration: &Alteration<'_>) -> Result<(), Refusal> {
        let group = alteration.name;
        if !(1..=i16::MAX as usize).contains(&group.len()) {
            return Err(Refusal::invalid_request(
                "Name a group, in up to 32767 bytes. Defaults for all groups are broker settings.",
            ));
        }
        let current = self.image.group_settings(group);
        let settings = alteration.apply(Scope::Group, current)?;
        self.image.layers(&self.node).check_group(&settings)?;
        if settings == *current {
            return Ok(());
        }
        let limit = self.settings.groups.max_groups_with_settings;
        if current.is_empty() && self.image.groups_with_settings().len() >= limit {
            return Err(Refusal::new(
                ResponseError::PolicyViolation,
                format!(
                    "{limit} groups have settings. Delete some, or raise ottla.max.groups.with.settings."
                ),
            ));
        }
        self.try_record(Record::GroupSettings(GroupSettings { group: group.to_owned(), settings }))
    }

    fn alter_broker(&mut self, alteration: &Alteration<'_>) -> Result<(), Refusal> {
        let broker = self.broker_named(alteration.name)?;
        let (scope, current) = match broker {
            Some(id) => (Scope::Broker, self.image.broker_settings(id)),
            None => (Scope::Cluster, self.image.cluster_settings()),
        };
        let settings = alteration.apply(scope, current)?;
        if broker.is_some() {
            min_in_sync::check_not_per_broker(&settings)?;
        }
        if settings == *current {
            return Ok(());
        }
        self.check_inherited(broker, &settings)?;
        self.try_record(Record::BrokerSettings(BrokerSettings { broker: broker.map(|id| id.0), settings }))
    }

    /// Refuses defaults that would bring a topic which drops duplicates into conflict with its settings.
    fn check_inherited(&self, broker: Option<NodeId>, settings: &Overrides) -> Result<(), Refusal> {
        let mut before = self.image.layers(&self.node);
        let after = match broker {
            Some(id) => {
                before.broker = self.image.broker_settings(id);
                Layers { broker: settings, ..before }
            }
            None => Layers { cluster: settings, ..before },
        };
        let mut sound = self.image.topics().filter(|it| before.check_dedup(&it.name, &it.settings).is_ok());
        Ok(sound.try_for_each(|topic| after.check_dedup(&topic.name, &topic.settings))?)
    }

    /// The empty name stands for all brokers.
    fn broker_named(&self, name: &str) -> Result<Option<NodeId>, Refusal> {
        match name.parse().map(NodeId) {
            Ok(id) if self.image.broker(id).is_some() => Ok(Some(id)),
            _ if name.is_empty() => Ok(None),
            _ => Err(Refusal::invalid_request(format!("{name:?} is not the id of a registered broker."))),
        }
    }
}

impl Alteration<'_> {
    fn apply(&self, scope: Scope, current: &Overrides) -> Result<Overrides, Refusal> {
        let changes = self.changes.iter().copied().map(check_change).collect::<Result<Vec<_>, _>>()?;
        let none = Overrides::new();
        Ok(settings::alter(scope, if self.replaces_all { &none } else { current }, changes)?)
    }
}

fn check_change<'a>((name, code, value): (&'a str, i8, Option<&'a str>)) -> Result<Change<'a>, Refusal> {
    let invalid = |fault: &str| Err(Refusal::invalid_request(format!("Setting {name:?} {fault}.")));
    let operation = match (code, value) {
        (DELETE, _) => Operation::Delete,
        (_, None) => return invalid("has a null value"),
        (SET, _) => Operation::Set,
        (APPEND, _) => Operation::Append,
        (SUBTRACT, _) => Operation::Subtract,
        _ => return invalid(&format!("has the unknown operation {code}")),
    };
    Ok((name, operation, value))
}
