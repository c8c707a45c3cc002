//! Where a group's dead letters go, and whether they may.
//!
//! The broker writes them with the rights of whoever set them up, as those are at that moment. Otherwise anyone who may
//! change a group's settings could write to a topic, or read one, that is closed to them.

use std::fmt;
use std::net::IpAddr;

use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::{CreateTopicsRequest, TopicName};
use ottla_cluster::acl::{Asker, Operation, Principal, Resource};
use ottla_cluster::settings::DeadLetterSettings;
use ottla_protocol::PartitionId;
use ottla_storage::LogName;

use super::Obstacle;
use crate::api::Access;
use crate::node::Node;

/// Whoever set up a group's dead letters. It is kept among the group's settings, as text.
pub(crate) struct Sponsor {
    pub principal: Principal,
    pub address: IpAddr,
}

pub(super) struct Address {
    pub partition: PartitionId,
    pub max_batch_bytes: usize,
    pub copies_records: bool,
}

impl Sponsor {
    fn parse(text: &str) -> Option<Self> {
        let (principal, address) = text.rsplit_once(" from ")?;
        Some(Self {
            principal: Principal::user(principal.strip_prefix("User:")?),
            address: address.parse().ok()?,
        })
    }

    fn may(&self, node: &Node, operation: Operation, resource: Resource<'_>) -> bool {
        Access::of(node, Asker { principal: &self.principal, address: self.address })
            .allows(operation, resource)
    }
}

impl fmt::Display for Sponsor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", self.principal, self.address)
    }
}

pub(super) async fn find(
    node: &Node,
    settings: &DeadLetterSettings,
    source: &LogName,
) -> Result<Address, Obstacle> {
    let (name, sponsor) = (&settings.topic, Sponsor::parse(&settings.set_by));
    let may = |operation, resource: Resource<'_>| {
        sponsor.as_ref().is_some_and(|it| it.may(node, operation, resource))
    };
    let demand = |operation, deed, topic: &str| {
        let forbidden =
            || Obstacle::Forbidden { set_by: settings.set_by.clone(), deed, topic: topic.to_owned() };
        may(operation, Resource::Topic(topic)).then_some(()).ok_or_else(forbidden)
    };
    settings.check_name().map_err(Obstacle::BadName)?;
    demand(Operation::Read, "read", &source.topic)?;
    demand(Operation::Write, "write", name)?;
    if settings.creates_topic && node.view().topic(name).is_err() {
        if !may(Operation::Create, Resource::Cluster) {
            demand(Operation::Create, "create", name)?;
        }
        create(node, name).await;
    }
    let view = node.view();
    let topic = view.topic(name).map_err(|_| Obstacle::Missing(name.clone()))?;
    if !topic.settings.takes_dead_letters {
        return Err(Obstacle::NotEnabled(name.clone()));
    }
    Ok(Address {
        partition: PartitionId { topic: topic.id, index: source.id.index % topic.partitions.len() as i32 },
        max_batch_bytes: topic.settings.produce.max_batch_bytes,
        copies_records: settings.copies_records,
    })
}

/// If that fails, the topic is still missing.
async fn create(node: &Node, name: &str) {
    let enabled = CreatableTopicConfig::default()
        .with_name("errors.deadletterqueue.group.enable".into())
        .with_value(Some("true".into()));
    let topic = CreatableTopic::default()
        .with_name(TopicName(name.to_owned().into()))
        .with_num_partitions(-1)
        .with_replication_factor(-1)
        .with_configs(vec![enabled]);
    node.decide(CreateTopicsRequest::default().with_topics(vec![topic])).await;
}
