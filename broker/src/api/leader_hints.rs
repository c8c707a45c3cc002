//! Names the new leader beside an error that sends a client away (KIP-951), which saves it a Metadata request.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::image::{Broker, Endpoint};
use ottla_protocol::{LeaderEpoch, NodeId, PartitionId, TopicId};

use crate::metadata::{TopicKey, View};

/// Each API has its own copy of the same structs. Those of share groups name topics only by id.
macro_rules! add_hints {
    ($response:ident, $hints:ident, $structs:ident, $partitions:ident, $index:ident, |$topic:ident| $key:expr) => {
        for $topic in &mut $response.responses {
            for partition in $topic.$partitions.iter_mut().filter(|it| is_about_leader(it.error_code)) {
                if let Some((leader, epoch)) = $hints.leader_of(&$key, partition.$index) {
                    partition.current_leader = $structs::LeaderIdAndEpoch::default()
                        .with_leader_id(From::from(leader.0))
                        .with_leader_epoch(epoch.0);
                }
            }
        }
        $response.node_endpoints.extend($hints.named.into_values().map(|(broker, endpoint)| {
            $structs::NodeEndpoint::default()
                .with_node_id(broker.id.0.into())
                .with_host(endpoint.host.clone().into())
                .with_port(endpoint.port.into())
                .with_rack(broker.rack.clone().map(StrBytes::from))
        }));
    };
}

pub(super) fn add_to_produce(response: &mut ProduceResponse, by_id: bool, view: &View, listener: &str) {
    let mut hints = Hints { view, listener, named: BTreeMap::new() };
    add_hints!(response, hints, produce_response, partition_responses, index, |topic| {
        TopicKey::new(by_id, topic.name.clone(), topic.topic_id)
    });
}

pub(super) fn add_to_fetch(response: &mut FetchResponse, by_id: bool, view: &View, listener: &str) {
    let mut hints = Hints { view, listener, named: BTreeMap::new() };
    add_hints!(response, hints, fetch_response, partitions, partition_index, |topic| {
        TopicKey::new(by_id, topic.topic.clone(), topic.topic_id)
    });
}

pub(super) fn add_to_share_fetch(response: &mut ShareFetchResponse, view: &View, listener: &str) {
    let mut hints = Hints { view, listener, named: BTreeMap::new() };
    add_hints!(response, hints, share_fetch_response, partitions, partition_index, |topic| {
        TopicKey::Id(TopicId(topic.topic_id))
    });
}

pub(super) fn add_to_share_acknowledge(response: &mut ShareAcknowledgeResponse, view: &View, listener: &str) {
    let mut hints = Hints { view, listener, named: BTreeMap::new() };
    add_hints!(response, hints, share_acknowledge_response, partitions, partition_index, |topic| {
        TopicKey::Id(TopicId(topic.topic_id))
    });
}

fn is_about_leader(error_code: i16) -> bool {
    [ResponseError::NotLeaderOrFollower.code(), ResponseError::FencedLeaderEpoch.code()].contains(&error_code)
}

struct Hints<'a> {
    view: &'a View,
    listener: &'a str,
    named: BTreeMap<NodeId, (&'a Broker, &'a Endpoint)>,
}

impl Hints<'_> {
    fn leader_of(&mut self, topic: &TopicKey, index: i32) -> Option<(NodeId, LeaderEpoch)> {
        let topic = self.view.find(topic).ok()?;
        // A replica hears of its new leader before the view shows it, and that is when waiting requests fail.
        let (leader, epoch) = match topic.partition(index).ok().and_then(|partition| partition.following()) {
            Some(following) => (following.source.leader, following.epoch),
            None => {
                let state = self.view.image.partition(PartitionId { topic: topic.id, index })?;
                (state.leader?, state.leader_epoch)
            }
        };
        let reachable = self.view.live_brokers(self.listener).find(|(broker, _)| broker.id == leader)?;
        self.named.insert(leader, reachable);
        Some((leader, epoch))
    }
}
