//! The log lines that tell an operator of a committed change.

use std::collections::BTreeSet;

use ottla_protocol::{NodeId, TopicId};
use tracing::info;

use super::membership::Membership;
use crate::image::Image;
use crate::records::{BrokerSettings, Id, NewTopic, Record};

/// Logs what `record` is about to change in `image`, if that is of interest.
pub(super) fn record(record: &Record, image: &Image) {
    if let Some(line) = describe(record, image) {
        info!("{line}");
    }
}

pub(super) fn membership(membership: &Membership) {
    info!("The metadata quorum now has {membership}");
}

pub(super) fn describe(record: &Record, image: &Image) -> Option<String> {
    let topic = |id: Id| image.topic_by_id(TopicId(id.into()));
    match record {
        Record::NewTopic(new) => Some(describe_new_topic(new)),
        Record::RemovedTopic(id) => Some(format!("Deleted topic {:?}", topic(*id)?.name)),
        Record::NewPartitions(new) => {
            let topic = topic(new.topic)?;
            let (before, added) = (topic.partitions.len(), new.partitions.len());
            Some(format!("Grew topic {:?} from {before} to {} partitions", topic.name, before + added))
        }
        Record::TopicSettings(new) => {
            Some(format!("Changed the settings of topic {:?} to {:?}", topic(new.topic)?.name, new.settings))
        }
        Record::GroupSettings(new) => {
            Some(format!("Changed the settings of group {:?} to {:?}", new.group, new.settings))
        }
        Record::BrokerSettings(new) => Some(describe_broker_settings(new, image)),
        Record::ClusterId(_)
        | Record::FeatureLevel(_)
        | Record::Registration(_)
        | Record::Fencing(_)
        | Record::PartitionChange(_)
        | Record::RemovedBroker(_)
        | Record::ScramCredential(_)
        | Record::RemovedScramCredential(_)
        | Record::DefaultMinInSync(_)
        | Record::NewAcl(_)
        | Record::RemovedAcl(_)
        | Record::Quota(_)
        | Record::NextProducerId(_) => None,
    }
}

fn describe_new_topic(NewTopic { name, partitions, settings, .. }: &NewTopic) -> String {
    let replicas = partitions.first().map_or(0, |partition| partition.replicas.len());
    let shape = format!("partitions {}, replication factor {replicas}", partitions.len());
    if settings.is_empty() {
        format!("Created topic {name:?}: {shape}")
    } else {
        format!("Created topic {name:?}: {shape}, settings {settings:?}")
    }
}

/// Gives only names, because a broker's settings can hold secrets.
fn describe_broker_settings(new: &BrokerSettings, image: &Image) -> String {
    let (owner, old) = match new.broker {
        Some(id) => (format!("broker {id}"), image.broker_settings(NodeId(id))),
        None => ("all brokers".to_owned(), image.cluster_settings()),
    };
    let names = old.keys().chain(new.settings.keys());
    let changed: BTreeSet<_> = names.filter(|&name| old.get(name) != new.settings.get(name)).collect();
    format!("Changed the settings {changed:?} of {owner}")
}
