//! A member of a classic group, on a connection of its own, moved one step at a time.

use bytes::Bytes;
use kafka_protocol::ResponseError::{MemberIdRequired, RebalanceInProgress};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    GroupId, HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::StrBytes;

use super::{
    Body, Client, FOREVER_MS, Outcome, Partition, Pending, Topic, commit_request, only, outcome, text,
};
use crate::fixture::{Node, wait_until};

pub(crate) struct Member {
    pub(crate) client: Client,
    /// What it joins with, and so who it is.
    pub(crate) join: JoinGroupRequest,
    pub(crate) generation: i32,
}

/// A consumer's member metadata, in version 0.
pub(crate) fn subscription(topic: &Topic) -> Vec<u8> {
    Body::new().i16(0).count(1).string(&topic.name).bytes(&[]).to_vec()
}

impl Member {
    /// A consumer that has not joined yet, and that never times out.
    pub(crate) fn new(node: &Node, group: &GroupId) -> Self {
        let join = JoinGroupRequest::default()
            .with_group_id(group.clone())
            .with_session_timeout_ms(FOREVER_MS)
            .with_rebalance_timeout_ms(FOREVER_MS)
            .with_protocol_type(text("consumer"));
        Self { client: node.client(), join, generation: -1 }
            .supporting(&["range"], &subscription(&Topic::missing()))
    }

    /// The protocols in order of preference, all with the same metadata.
    pub(crate) fn supporting(mut self, protocols: &[&str], metadata: &[u8]) -> Self {
        let protocol = JoinGroupRequestProtocol::default().with_metadata(Bytes::copy_from_slice(metadata));
        self.join.protocols = protocols.iter().map(|name| protocol.clone().with_name(text(name))).collect();
        self
    }

    /// Makes it a static member.
    pub(crate) fn with_instance_id(mut self, instance_id: &str) -> Self {
        self.join.group_instance_id = Some(text(instance_id));
        self
    }

    pub(crate) fn with_session_timeout_ms(mut self, timeout_ms: i32) -> Self {
        self.join.session_timeout_ms = timeout_ms;
        self
    }

    /// Joins an empty group and makes it stable.
    pub(crate) fn alone(mut self) -> Self {
        self.join().unwrap();
        self.sync(&[(self.id(), "everything")]).unwrap();
        self
    }

    /// Lets a newcomer into the group that this member leads alone, up to where both must sync.
    pub(crate) fn rebalance_with(&mut self, newcomer: &mut Self) -> [JoinGroupResponse; 2] {
        let joining = newcomer.begin_join();
        self.wait_for_rebalance();
        [self.join().unwrap(), newcomer.finish_join(joining).unwrap()]
    }

    /// Lets a newcomer into the group that this member leads alone, and makes it stable again.
    pub(crate) fn admit(&mut self, mut newcomer: Self) -> Self {
        self.rebalance_with(&mut newcomer);
        self.sync(&[(self.id(), "left"), (newcomer.id(), "right")]).unwrap();
        newcomer.sync(&[]).unwrap();
        newcomer
    }

    pub(crate) fn id(&self) -> StrBytes {
        self.join.member_id.clone()
    }

    pub(crate) fn join(&mut self) -> Outcome<JoinGroupResponse> {
        let joining = self.begin_join();
        self.finish_join(joining)
    }

    /// A new dynamic member first asks for its id. If that is refused, so will the join be.
    pub(crate) fn begin_join(&mut self) -> Pending<JoinGroupRequest> {
        if self.join.member_id.is_empty() && self.join.group_instance_id.is_none() {
            let response = self.client.call(&self.join);
            if outcome(response.error_code).unwrap_err() == MemberIdRequired {
                self.join.member_id = response.member_id;
            }
        }
        self.client.send(&self.join)
    }

    pub(crate) fn finish_join(&mut self, joining: Pending<JoinGroupRequest>) -> Outcome<JoinGroupResponse> {
        let response = self.client.receive(joining);
        outcome(response.error_code)?;
        self.join.member_id = response.member_id.clone();
        self.generation = response.generation_id;
        Ok(response)
    }

    /// Returns this member's assignment.
    pub(crate) fn sync(&mut self, assignments: &[(StrBytes, &'static str)]) -> Outcome<Bytes> {
        let response = self.client.call(&self.sync_request(assignments));
        outcome(response.error_code).map(|()| response.assignment)
    }

    pub(crate) fn sync_request(&self, assignments: &[(StrBytes, &'static str)]) -> SyncGroupRequest {
        let assignments = assignments.iter().map(|(member_id, assignment)| {
            SyncGroupRequestAssignment::default()
                .with_member_id(member_id.clone())
                .with_assignment((*assignment).into())
        });
        SyncGroupRequest::default()
            .with_group_id(self.join.group_id.clone())
            .with_generation_id(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone())
            .with_protocol_type(Some(self.join.protocol_type.clone()))
            .with_protocol_name(self.join.protocols.last().map(|protocol| protocol.name.clone()))
            .with_assignments(assignments.collect())
    }

    pub(crate) fn heartbeat(&mut self) -> Outcome {
        outcome(self.client.call(&self.heartbeat_request()).error_code)
    }

    pub(crate) fn heartbeat_request(&self) -> HeartbeatRequest {
        HeartbeatRequest::default()
            .with_group_id(self.join.group_id.clone())
            .with_generation_id(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone())
    }

    #[track_caller]
    pub(crate) fn wait_for_rebalance(&mut self) {
        wait_until("a rebalance", || {
            self.heartbeat().inspect_err(|&error| assert_eq!(error, RebalanceInProgress)).is_err()
        });
    }

    pub(crate) fn commit(&mut self, partition: &Partition, offset: i64) -> Outcome {
        let request = commit_request(&self.join.group_id, partition, offset)
            .with_generation_id_or_member_epoch(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone());
        self.client.send_commit(&request)
    }

    pub(crate) fn leave(&mut self) -> Outcome {
        let response = self.client.call(&self.leave_request());
        outcome(response.error_code)?;
        outcome(only(response.members).error_code)
    }

    pub(crate) fn leave_request(&self) -> LeaveGroupRequest {
        let identity = MemberIdentity::default()
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone());
        LeaveGroupRequest::default().with_group_id(self.join.group_id.clone()).with_members(vec![identity])
    }
}
