//! A member of a classic group. A task of its own sends the heartbeats, so a slow reader keeps its partitions.

use std::collections::BTreeSet;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest, OffsetCommitRequest,
    SyncGroupRequest,
};
use kafka_protocol::protocol::{Request, StrBytes};
use ottla_protocol::wire::{read_assignment, subscribed_topics, write_assignment};
use tokio::task::JoinHandle;

use super::assignor::{self, Counts};
use super::commits::Offsets;
use super::describe::partitions;
use super::{CONSUMER_PROTOCOL, check};
use crate::client::Delivery;
use crate::partition::wire;
use crate::routing::only;
use crate::{Client, Error, Result, TopicPartition};

const HEARTBEAT_PAUSE: Duration = Duration::from_secs(1);
/// How long a member that was killed keeps its partitions.
const SESSION_TIMEOUT_MS: i32 = 20_000;
const REBALANCE_TIMEOUT_MS: i32 = 60_000;
/// A join waits for the slowest member, and Java's have five minutes.
const JOIN_WAIT: Duration = Duration::from_secs(300);
/// Leaving is a courtesy, and a user is waiting.
const LEAVE_WAIT: Duration = Duration::from_secs(5);
/// How often the group's leader looks for new partitions.
const HEARTBEATS_PER_LOOK: u64 = 5;
/// From this version on, LeaveGroup takes many members.
const BATCHED_LEAVE: i16 = 3;

pub(crate) struct Membership {
    client: Client,
    group: String,
    topics: Vec<String>,
    /// Empty until the coordinator gives one.
    member_id: StrBytes,
    generation: i32,
    /// It ends when the member must join again.
    heartbeats: Option<JoinHandle<()>>,
}

impl Membership {
    pub(crate) fn new(client: Client, group: String, topics: Vec<String>) -> Self {
        Self { client, group, topics, member_id: StrBytes::new(), generation: -1, heartbeats: None }
    }

    /// Whether the partitions of the last join are still this member's, as far as it knows.
    pub(crate) fn is_current(&self) -> bool {
        self.heartbeats.as_ref().is_some_and(|task| !task.is_finished())
    }

    /// Returns the member's partitions.
    pub(crate) async fn join(&mut self) -> Result<Vec<TopicPartition>> {
        self.stop_heartbeats();
        let mut backoff = self.client.backoff();
        loop {
            let error = match self.try_join().await {
                Err(error) => error,
                joined => return joined,
            };
            if error.code() == Some(ResponseError::UnknownMemberId) {
                self.member_id = StrBytes::new();
            }
            if is_rebalance(&error) {
                backoff = self.client.backoff();
            } else if !error.is_retriable() || !backoff.goes_on().await {
                return Err(error);
            }
        }
    }

    /// A group on the newer protocol answers a join at once, and gives each partition once its last owner lets go.
    pub(crate) async fn may_get_more(&self) -> bool {
        let found = self.client.memberships(std::slice::from_ref(&self.group)).await;
        let group = found.and_then(|groups| only(groups, &self.group));
        group.is_ok_and(|group| matches!(&*group.state, "Assigning" | "Reconciling"))
    }

    pub(crate) async fn committed(&self) -> Result<Offsets> {
        let group = std::slice::from_ref(&self.group);
        let fetch = |node| async move { only(self.client.fetch_commits(node, group).await?, &self.group) };
        self.client.ask_group(&self.group, fetch).await
    }

    pub(crate) async fn commit(&self, offsets: &Offsets) -> Result<()> {
        let committer = OffsetCommitRequest::default()
            .with_group_id(wire(&self.group))
            .with_member_id(self.member_id.clone())
            .with_generation_id_or_member_epoch(self.generation);
        self.client
            .ask_group(&self.group, |node| self.client.commit(node, committer.clone(), offsets.clone()))
            .await
    }

    /// If this fails, the member's session ends by itself.
    pub(crate) async fn leave(&mut self) {
        self.stop_heartbeats();
        if self.member_id.is_empty() {
            return;
        }
        let request = |version| {
            let (request, id) =
                (LeaveGroupRequest::default().with_group_id(wire(&self.group)), self.member_id.clone());
            match version {
                BATCHED_LEAVE.. => request.with_members(vec![MemberIdentity::default().with_member_id(id)]),
                _ => request.with_member_id(id),
            }
        };
        let client = self.client.hurried();
        let leaving = client.ask_group(&self.group, |node| client.send_with(Some(node), request));
        let _ = tokio::time::timeout(LEAVE_WAIT, leaving).await;
    }

    async fn try_join(&mut self) -> Result<Vec<TopicPartition>> {
        let node = self.client.group_coordinator(&self.group).await?;
        let joined = self.send_slowly(node, self.join_request()).await?;
        if !joined.member_id.is_empty() {
            self.member_id = joined.member_id.clone();
        }
        check(joined.error_code, &self.group)?;
        self.generation = joined.generation_id;
        let (assignments, watch) = self.lead(&joined).await?;
        let synced = self.send_slowly(node, self.sync_request(assignments)).await?;
        check(synced.error_code, &self.group)?;
        self.heartbeats =
            Some(tokio::spawn(beat(self.client.clone(), node, self.heartbeat_request(), watch)));
        let (assigned, _) = read_assignment(&synced.assignment).unwrap_or_default();
        Ok(assigned.iter().flat_map(|(topic, indexes)| partitions(topic, indexes)).collect())
    }

    /// Only the leader is told of the members, so for the others this assigns nothing.
    async fn lead(&self, joined: &JoinGroupResponse) -> Result<(Vec<SyncGroupRequestAssignment>, Watch)> {
        let mut members: Vec<_> = joined.members.iter().collect();
        members.sort_by_key(|member| (&member.group_instance_id, &member.member_id));
        let subscriptions =
            Vec::from_iter(members.iter().map(|it| subscribed_topics(&it.metadata).unwrap_or_default()));
        let topics = Vec::from_iter(subscriptions.iter().flatten().cloned().collect::<BTreeSet<_>>());
        let counts = count_partitions(&self.client, &topics).await?;
        let assignments =
            members.iter().zip(assignor::assign(&subscriptions, &counts)).map(|(member, assigned)| {
                SyncGroupRequestAssignment::default()
                    .with_member_id(member.member_id.clone())
                    .with_assignment(write_assignment(assignor::VERSION, &assigned))
            });
        Ok((assignments.collect(), Watch { topics, counts }))
    }

    async fn send_slowly<R: Request>(&self, node: i32, request: R) -> Result<R::Response> {
        let how = Delivery { node: Some(node), newest: R::VERSIONS.max, wait: JOIN_WAIT };
        self.client.deliver(how, |_| request).await?.decode()
    }

    fn join_request(&self) -> JoinGroupRequest {
        let protocol = JoinGroupRequestProtocol::default()
            .with_name(assignor::NAME.into())
            .with_metadata(assignor::subscription(&self.topics));
        JoinGroupRequest::default()
            .with_group_id(wire(&self.group))
            .with_member_id(self.member_id.clone())
            .with_session_timeout_ms(SESSION_TIMEOUT_MS)
            .with_rebalance_timeout_ms(REBALANCE_TIMEOUT_MS)
            .with_protocol_type(CONSUMER_PROTOCOL.into())
            .with_protocols(vec![protocol])
    }

    fn sync_request(&self, assignments: Vec<SyncGroupRequestAssignment>) -> SyncGroupRequest {
        SyncGroupRequest::default()
            .with_group_id(wire(&self.group))
            .with_member_id(self.member_id.clone())
            .with_generation_id(self.generation)
            .with_protocol_type(Some(CONSUMER_PROTOCOL.into()))
            .with_protocol_name(Some(assignor::NAME.into()))
            .with_assignments(assignments)
    }

    fn heartbeat_request(&self) -> HeartbeatRequest {
        HeartbeatRequest::default()
            .with_group_id(wire(&self.group))
            .with_member_id(self.member_id.clone())
            .with_generation_id(self.generation)
    }

    fn stop_heartbeats(&mut self) {
        self.heartbeats.take().inspect(JoinHandle::abort);
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.stop_heartbeats();
    }
}

/// Whether the group has moved on, and the member is to join again.
pub(crate) fn is_rebalance(error: &Error) -> bool {
    use ResponseError::*;
    matches!(error.code(), Some(MemberIdRequired | UnknownMemberId | IllegalGeneration | RebalanceInProgress))
}

/// What the leader's assignment rests on.
struct Watch {
    topics: Vec<String>,
    counts: Counts,
}

async fn beat(client: Client, node: i32, request: HeartbeatRequest, watch: Watch) {
    for beats in 1.. {
        tokio::time::sleep(HEARTBEAT_PAUSE).await;
        if !client.send(node, &request).await.is_ok_and(|response| response.error_code == 0) {
            return;
        }
        let is_time_to_look = beats % HEARTBEATS_PER_LOOK == 0;
        if is_time_to_look
            && count_partitions(&client, &watch.topics).await.is_ok_and(|now| now != watch.counts)
        {
            return;
        }
    }
}

/// Leaves out the topics that do not exist, or that this user may not see.
async fn count_partitions(client: &Client, topics: &[String]) -> Result<Counts> {
    if topics.is_empty() {
        return Ok(Counts::new());
    }
    let found = client.look_up(topics, false).await?.into_values().flatten();
    Ok(found.map(|topic| (topic.name, topic.partitions.len())).collect())
}
