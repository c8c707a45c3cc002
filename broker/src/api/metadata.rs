//! Metadata: the brokers, and who leads what. Topics that are asked after may be created first.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse, TopicName};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::{Image, Partition, Topic, check_topic_name};
use ottla_protocol::{NodeId, TopicId};

use super::{Answer, Call, distinct};
use crate::metadata::{View, topics};
use crate::network::Hangup;
use crate::quota::Mutations;

type Failures = BTreeMap<TopicName, ResponseError>;

impl Answer for MetadataRequest {
    async fn answer(self, call: &Call<'_>) -> Result<MetadataResponse, Hangup> {
        // Version 0 has no null, and asks for all topics with an empty list.
        let wanted = self.topics.filter(|topics| call.version() > 0 || !topics.is_empty());
        let wanted = wanted.map(|topics| distinct(topics, |topic| (topic.name.clone(), topic.topic_id)));
        let failures = match &wanted {
            Some(wanted) if self.allow_auto_topic_creation => create_missing(call, wanted).await,
            _ => Failures::new(),
        };

        let view = call.node.view();
        let (image, listener) = (&*view.image, &*call.peer.listener);
        let mut topics: Vec<_> = match wanted {
            Some(wanted) => {
                wanted.into_iter().map(|wanted| look_up(wanted, image, call, &failures)).collect()
            }
            None => {
                let visible =
                    image.topics().filter(|it| call.may(Operation::Describe, Resource::Topic(&it.name)));
                visible.map(|topic| describe(topic, image, listener)).collect()
            }
        };
        for topic in
            topics.iter_mut().filter(|it| it.error_code != ResponseError::TopicAuthorizationFailed.code())
        {
            let Some(name) = &topic.name else { continue };
            topic.topic_authorized_operations =
                call.authorized_operations(self.include_topic_authorized_operations, Resource::Topic(name));
        }
        let brokers = view.live_brokers(listener).map(|(broker, endpoint)| {
            MetadataResponseBroker::default()
                .with_node_id(broker.id.0.into())
                .with_host(endpoint.host.clone().into())
                .with_port(endpoint.port.into())
                .with_rack(broker.rack.clone().map(Into::into))
        });
        let on_cluster =
            call.authorized_operations(self.include_cluster_authorized_operations, Resource::Cluster);
        Ok(MetadataResponse::default()
            .with_cluster_id(Some(image.cluster_id().to_owned().into()))
            .with_controller_id(admin_broker(call, &view))
            .with_brokers(brokers.collect())
            .with_topics(topics)
            .with_cluster_authorized_operations(on_cluster))
    }
}

async fn create_missing(call: &Call<'_>, wanted: &[MetadataRequestTopic]) -> Failures {
    let view = call.node.view_owned();
    let names = wanted.iter().filter(|topic| topic.topic_id.is_nil()).filter_map(|topic| topic.name.as_ref());
    let missing = names.filter(|name| view.settings.auto_create_topics && view.image.topic(name).is_none());
    let (mut creatable, mut failures) = (Vec::new(), Failures::new());
    let (mut quota, partitions) =
        (Mutations::of(call, true), view.settings.default_partitions.unsigned_abs() as usize);
    for name in missing.filter(|name| call.may(Operation::Describe, Resource::Topic(name))) {
        match call.authorize_on_topic_or_cluster(Operation::Create, name) {
            // Over its quota, the client is told that there is no such topic, and asks again.
            Ok(()) if check_topic_name(name).is_err() || quota.admit(partitions).is_err() => {}
            Ok(()) => creatable.push(name.clone()),
            Err(denial) => _ = failures.insert(name.clone(), denial),
        }
    }
    if !creatable.is_empty() {
        failures.extend(topics::create(call.node, creatable.clone()).await);
    }
    creatable.retain(|name| !failures.contains_key(name));
    quota.charge(creatable.len() * partitions);
    for name in &creatable {
        call.audit_change(Resource::Topic(name), format_args!("created on first use"));
    }
    failures
}

fn look_up(
    wanted: MetadataRequestTopic,
    image: &Image,
    call: &Call<'_>,
    failures: &Failures,
) -> MetadataResponseTopic {
    let name = wanted.name.unwrap_or_default();
    let by_id = !wanted.topic_id.is_nil();
    let authorize = |name| call.authorize(Operation::Describe, Resource::Topic(name));
    let found = if by_id {
        let found = image.topic_by_id(TopicId(wanted.topic_id)).ok_or(ResponseError::UnknownTopicId);
        found.and_then(|topic| authorize(&topic.name).map(|()| topic))
    } else {
        authorize(&name).and_then(|()| image.topic(&name).ok_or_else(|| why_missing(&name, failures)))
    };
    let error = match found {
        Ok(topic) => return describe(topic, image, &call.peer.listener),
        Err(error) => error,
    };
    MetadataResponseTopic::default()
        .with_error_code(error.code())
        .with_name((!by_id).then_some(name))
        .with_topic_id(wanted.topic_id)
}

fn why_missing(name: &TopicName, failures: &Failures) -> ResponseError {
    match failures.get(name) {
        Some(&failure) => failure,
        None if check_topic_name(name).is_err() => ResponseError::InvalidTopicException,
        None => ResponseError::UnknownTopicOrPartition,
    }
}

fn describe(topic: &Topic, image: &Image, listener: &str) -> MetadataResponseTopic {
    let partitions = (0..).zip(&topic.partitions).map(|(index, partition)| {
        // A leader without this listener is not among the brokers that the client is told of.
        let has_listener =
            |id| image.broker(id).is_some_and(|it| it.endpoints.iter().any(|it| it.listener == listener));
        let (error_code, leader) = match partition.leader.filter(|&id| has_listener(id)) {
            Some(leader) => (0, leader),
            None => (ResponseError::LeaderNotAvailable.code(), NodeId::NONE),
        };
        MetadataResponsePartition::default()
            .with_error_code(error_code)
            .with_partition_index(index)
            .with_leader_id(leader.0.into())
            .with_leader_epoch(partition.leader_epoch.0)
            .with_replica_nodes(broker_ids(&partition.replicas))
            .with_isr_nodes(broker_ids(&partition.in_sync))
            .with_offline_replicas(offline_replicas(partition, image))
    });
    MetadataResponseTopic::default()
        .with_name(Some(TopicName(topic.name.clone().into())))
        .with_topic_id(topic.id.0)
        .with_is_internal(topic.is_internal())
        .with_partitions(partitions.collect())
}

/// Clients send their admin requests to the "controller". Any broker takes those, so this one names itself
/// unless it is fenced or stopping.
pub(super) fn admin_broker(call: &Call<'_>, view: &View) -> BrokerId {
    let brokers = view.live_brokers(&call.peer.listener).map(|(broker, _)| broker);
    let best = brokers.min_by_key(|broker| (broker.shutting_down, broker.id != call.node.id()));
    BrokerId(best.map_or(NodeId::NONE, |broker| broker.id).0)
}

pub(super) fn broker_ids<'a>(nodes: impl IntoIterator<Item = &'a NodeId>) -> Vec<BrokerId> {
    nodes.into_iter().map(|node| BrokerId(node.0)).collect()
}

pub(super) fn offline_replicas(partition: &Partition, image: &Image) -> Vec<BrokerId> {
    let is_down = |id| image.broker(id).is_none_or(|broker| broker.fenced);
    broker_ids(partition.replicas.iter().filter(|&&id| is_down(id) || partition.offline.contains(&id)))
}
