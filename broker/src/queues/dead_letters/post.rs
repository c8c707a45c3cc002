//! Has a batch of dead letters committed by its partition's leader.

use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_coordinator::queue::Entry;
use ottla_protocol::batch::{CheckedBatch, ProduceRules, check_produced};
use ottla_protocol::{LeaderEpoch, PartitionId};
use prost::Message;

use crate::calls::{self, BrokerCall};
use crate::metadata::TopicKey;
use crate::node::Node;
use crate::partition::Acks;
use crate::world::clock;

#[derive(Message)]
pub(crate) struct Post {
    #[prost(message, required, tag = 1)]
    to: Entry,
    #[prost(bytes = "bytes", tag = 2)]
    batch: Bytes,
}

#[derive(Message)]
pub(crate) struct Posted {
    #[prost(string, optional, tag = 1)]
    refusal: Option<String>,
}

/// An error says why. The letters may be committed all the same.
pub(super) async fn send(node: &Arc<Node>, to: PartitionId, letters: &CheckedBatch) -> Result<(), String> {
    let leader = node.view().image.partition(to).and_then(|partition| partition.leader);
    let post = Post { to: Entry::of(to), batch: letters.to_bytes() };
    let posted = calls::send(node, leader.ok_or("its partition has no leader")?, post).await;
    posted.ok_or("its leader does not answer")?.refusal.map_or(Ok(()), Err)
}

impl BrokerCall for Post {
    const KIND: u32 = 13;
    type Response = Posted;

    async fn answer(self, node: &Arc<Node>) -> Posted {
        Posted { refusal: self.append(node).await.err().map(|error| error.to_string()) }
    }
}

impl Post {
    /// As a produce with `acks=all` would.
    async fn append(self, node: &Node) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let (view, id, now) = (node.view_owned(), self.to.id(), clock::wall());
        let topic = view.find(&TopicKey::Id(id.topic))?;
        let partition = topic.partition(id.index)?;
        if !partition.directory().take_room(self.batch.len(), view.settings.min_free_bytes) {
            return Err("its disk is full".into());
        }
        // Their time is another broker's clock, which the topic need not guard against.
        let rules =
            ProduceRules { max_timestamp_before: None, max_timestamp_after: None, ..topic.settings.produce };
        let batch = node.inflating.run(move || check_produced(self.batch, &rules, now)).await?;
        let written = partition.append(batch, LeaderEpoch::NONE, Acks::All, now)?;
        let Some(mut commit) = written.commit else { return Ok(()) };
        let deadline = clock::instant() + view.settings.queues.write_timeout;
        Ok(clock::before(deadline, commit.wait()).await.ok_or(ResponseError::RequestTimedOut)??)
    }
}
