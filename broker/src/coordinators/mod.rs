//! The one runtime that drives every coordinator: a shard for each partition of its internal topic that this node leads.

mod groups;
mod load;
mod queues;
mod schemas;
mod shard;
mod shards;
mod transactions;

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use ottla_cluster::image::Image;
use ottla_cluster::settings::BrokerSettings;
use ottla_coordinator::{RecordError, Step, shard_of};
use ottla_protocol::batch::Marker;
use ottla_protocol::{NodeId, ProducerId};

pub(crate) use self::load::{LoadError, load_from};
pub(crate) use self::schemas::SchemaShard;
pub(crate) use self::shard::Shard;
pub(crate) use self::shards::Shards;
use crate::metadata::{View, topics};
use crate::node::Node;

pub(crate) type StepOf<'a, C> =
    Step<'a, <C as Coordinator>::Settings, <C as Coordinator>::Reply, <C as Coordinator>::Call>;

/// The state machine for one partition of an internal topic.
pub(crate) trait Coordinator: Sized + Send + 'static {
    const TOPIC: &str;
    type Settings;
    /// What a parked request is answered with.
    type Reply: Send;
    /// What a step may ask to have done outside the shard.
    type Call: Send + 'static;

    fn settings(broker: &BrokerSettings) -> &Self::Settings;

    /// The state of an empty partition. Each load has another seed.
    fn new(seed: u64) -> Self;

    fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError>;

    /// For a record that a producer's transaction wrote.
    fn replay_pending(
        &mut self,
        _: ProducerId,
        _key: &[u8],
        _value: Option<&[u8]>,
    ) -> Result<(), RecordError> {
        Err(RecordError::Damaged("it is part of a transaction"))
    }

    fn replay_marker(&mut self, _: Marker) {}

    fn finish_loading(&mut self, step: &mut StepOf<Self>);

    fn next_deadline(&self) -> Option<Instant>;

    /// It may be called early.
    fn on_deadline(&mut self, step: &mut StepOf<Self>);

    fn on_topics_deleted(&mut self, _: &mut StepOf<Self>) {}

    /// Starts once the step that made the call is committed, and is cancelled when that state is dropped.
    fn perform(_: Self::Call, _: Arc<Shard<Self>>, _: Arc<Node>) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// Publishes a view, with shards for the partitions that this node leads in it.
pub(crate) fn publish(node: &Arc<Node>, view: &mut View, topics_deleted: bool) {
    let earlier = node.view_owned();
    view.groups = earlier.groups.following(view);
    view.transactions = earlier.transactions.following(view);
    view.queues = earlier.queues.following(view);
    view.schemas = earlier.schemas.following(view);
    node.publish(view.clone());
    // A shard judges by the published image, so it must not start or look before this point.
    view.groups.take_over(&earlier.groups, node, topics_deleted);
    view.transactions.take_over(&earlier.transactions, node, topics_deleted);
    view.queues.take_over(&earlier.queues, node, topics_deleted);
    view.schemas.take_over(&earlier.schemas, node, topics_deleted);
}

/// Creates an internal topic, unless it exists. A failure is logged, and leaves its keys without a coordinator.
pub(crate) async fn create_topic(node: &Node, topic: &'static str) {
    if node.view().image.topic(topic).is_none() {
        topics::create(node, vec![TopicName(topic.into())]).await;
    }
}

/// The node that coordinates a key.
pub(crate) fn leader_for(image: &Image, topic: &str, key: &str) -> Option<NodeId> {
    let topic = image.topic(topic)?;
    topic.partition(shard_of(key, topic.partitions.len()))?.leader
}

/// The same, once the topic is there.
pub(crate) async fn locate(node: &Node, topic: &'static str, key: &str) -> Result<NodeId, ResponseError> {
    create_topic(node, topic).await;
    leader_for(&node.view().image, topic, key).ok_or(ResponseError::CoordinatorNotAvailable)
}
