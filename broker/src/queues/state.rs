//! Calls to a share group's two coordinators: that of its members, and that of its windows.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::image::{OFFSETS_TOPIC, SHARE_STATE_TOPIC};
use ottla_coordinator::queue::{Action, Entry, QueueShard, QueueStep};
use prost::Message;

use crate::calls::{self, BrokerCall};
use crate::coordinators::{leader_for, locate};
use crate::node::Node;

/// Keeps a call's size, and its time under the shard's lock, in bounds.
pub(crate) const MAX_ENTRIES_AT_ONCE: usize = 128;

#[derive(Message)]
pub(crate) struct Act {
    #[prost(string, tag = 1)]
    group: String,
    #[prost(enumeration = "Action", tag = 2)]
    action: i32,
    #[prost(message, repeated, tag = 3)]
    entries: Vec<Entry>,
}

#[derive(Message)]
pub(crate) struct Acted {
    #[prost(bool, tag = 1)]
    is_committed: bool,
    #[prost(message, repeated, tag = 2)]
    entries: Vec<Entry>,
}

/// Returns the entries that the action found, or for which it was allowed. After an error it may yet take effect.
pub(crate) async fn act(
    node: &Arc<Node>,
    group: &str,
    action: Action,
    entries: Vec<Entry>,
) -> Result<Vec<Entry>, ResponseError> {
    let needs_topic = matches!(action, Action::Open | Action::Reset);
    if !needs_topic && node.view().image.topic(SHARE_STATE_TOPIC).is_none() {
        return Ok(Vec::new());
    }
    let coordinator = locate(node, SHARE_STATE_TOPIC, group).await?;
    let acted =
        calls::send(node, coordinator, Act { group: group.to_owned(), action: action.into(), entries }).await;
    let acted = acted.filter(|acted| acted.is_committed);
    acted.map(|acted| acted.entries).ok_or(ResponseError::CoordinatorNotAvailable)
}

impl BrokerCall for Act {
    const KIND: u32 = 10;
    type Response = Acted;

    async fn answer(self, node: &Arc<Node>) -> Acted {
        let (Ok(shard), Ok(action)) = (node.view().queues.of(&self.group), Action::try_from(self.action))
        else {
            return Acted::default();
        };
        let act =
            |shard: &mut QueueShard, step: &mut QueueStep| shard.act(step, &self.group, action, self.entries);
        let acted = match action {
            Action::Describe => shard.ask(node, act).await,
            _ => shard.write(node, act).await,
        };
        acted.flatten().map(|entries| Acted { is_committed: true, entries }).unwrap_or_default()
    }
}

#[derive(Message)]
pub(crate) struct CheckGroup {
    #[prost(string, tag = 1)]
    group: String,
}

#[derive(Message)]
pub(crate) struct Checked {
    /// None if the coordinator cannot tell.
    #[prost(bool, optional, tag = 1)]
    is_share_group: Option<bool>,
}

pub(super) async fn is_share_group(node: &Arc<Node>, group: &str) -> Option<bool> {
    if node.view().image.topic(OFFSETS_TOPIC).is_none() {
        return Some(false);
    }
    let coordinator = leader_for(&node.view().image, OFFSETS_TOPIC, group)?;
    calls::send(node, coordinator, CheckGroup { group: group.to_owned() }).await?.is_share_group
}

impl BrokerCall for CheckGroup {
    const KIND: u32 = 11;
    type Response = Checked;

    async fn answer(self, node: &Arc<Node>) -> Checked {
        let Ok(shard) = node.view().groups.of(&self.group) else { return Checked::default() };
        let checked = shard.ask(node, |groups, _| groups.share_group_is_empty(&self.group).is_ok()).await;
        Checked { is_share_group: checked.ok() }
    }
}
