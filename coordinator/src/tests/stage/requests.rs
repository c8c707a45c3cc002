//! What the clients on the stage can do. In a transcript `>` is a request and `<` a response.

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::offset_delete_request::{
    OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::*;

use super::narration::{self, list, outcome};
use super::{Name, Stage, assert_encodes};
use crate::text::to_wire;

impl Stage {
    /// Joins, and joins again if it is told to come back with an id.
    pub(crate) fn arrive(&mut self, name: Name) {
        self.client(name).forget();
        self.join(name);
        let client = self.client(name);
        if !client.member_id.is_empty() && client.generation < 0 {
            self.join(name);
        }
    }

    pub(crate) fn join(&mut self, name: Name) {
        let request = self.client(name).join_request();
        self.send_join(name, &request);
    }

    pub(crate) fn send_join(&mut self, name: Name, request: &JoinGroupRequest) {
        let caller = self.client(name).caller::<JoinGroupRequest>();
        let token = self.park(name, caller.version);
        self.say(name, narration::joining(request));
        self.step(|shard, step| shard.join(step, token, caller, request));
    }

    pub(crate) fn sync(&mut self, name: Name) {
        self.assign(name, &[]);
    }

    pub(crate) fn assign(&mut self, name: Name, shares: &[(Name, &str)]) {
        let assignments = shares.iter().map(|&(member, share)| {
            SyncGroupRequestAssignment::default()
                .with_member_id(self.client(member).member_id.clone())
                .with_assignment(Bytes::copy_from_slice(share.as_bytes()))
        });
        let assignments = assignments.collect();
        let request = self.client(name).sync_request().with_assignments(assignments);
        self.send_sync(name, &request);
    }

    pub(crate) fn send_sync(&mut self, name: Name, request: &SyncGroupRequest) {
        let caller = self.client(name).caller::<SyncGroupRequest>();
        let token = self.park(name, caller.version);
        self.say(name, narration::syncing(request));
        self.step(|shard, step| shard.sync(step, token, caller, request));
    }

    pub(crate) fn heartbeat(&mut self, name: Name) -> Option<ResponseError> {
        let client = self.client(name).clone();
        let response = self.step(|shard, step| shard.heartbeat(step, &client.heartbeat_request()));
        assert_encodes::<HeartbeatRequest>(client.caller::<HeartbeatRequest>().version, &response);
        self.say(
            name,
            format!("> Heartbeat in generation {} < {}", client.generation, outcome(response.error_code)),
        );
        ResponseError::try_from_code(response.error_code)
    }

    pub(crate) fn leave(&mut self, name: Name) {
        let client = self.client(name).clone();
        self.remove(name, &[(&client.member_id, client.instance_id)]);
    }

    /// Of member id and instance id. Older versions send only the first member id.
    pub(crate) fn remove(&mut self, name: Name, members: &[(&str, Option<&str>)]) {
        let caller = self.client(name).caller::<LeaveGroupRequest>();
        let identity = |&(id, instance_id): &(&str, Option<&str>)| {
            MemberIdentity::default()
                .with_member_id(to_wire(id))
                .with_group_instance_id(instance_id.map(to_wire))
        };
        let request = LeaveGroupRequest::default().with_group_id(self.client(name).group_id());
        let request = match caller.version {
            ..3 => request.with_member_id(to_wire(members[0].0)),
            3.. => request.with_members(members.iter().map(identity).collect()),
        };
        self.say(
            name,
            format!("> LeaveGroup {}", list(members, |&(id, instance)| narration::who(id, instance))),
        );
        let response = self.step(|shard, step| shard.leave(step, caller, &request));
        assert_encodes::<LeaveGroupRequest>(caller.version, &response);
        let members = list(&response.members, |member| outcome(member.error_code));
        self.say(name, format!("< {} {members}", outcome(response.error_code)));
    }

    /// Of topic, partition and offset. Returns the errors among the answers.
    pub(crate) fn commit(&mut self, name: Name, offsets: &[(&str, i32, i64)]) -> Vec<ResponseError> {
        let request = self.client(name).commit_request(offsets);
        self.send_commit(name, &request)
    }

    pub(crate) fn send_commit(&mut self, name: Name, request: &OffsetCommitRequest) -> Vec<ResponseError> {
        let caller = self.client(name).caller::<OffsetCommitRequest>();
        self.say(name, narration::committing(request));
        let response = self.step(|shard, step| shard.commit_offsets(step, caller, request));
        assert_encodes::<OffsetCommitRequest>(caller.version, &response);
        let codes: Vec<_> =
            response.topics.iter().flat_map(|topic| &topic.partitions).map(|p| p.error_code).collect();
        self.say(name, format!("< {}", list(&codes, |&code| outcome(code))));
        codes.into_iter().filter_map(ResponseError::try_from_code).collect()
    }

    /// Asks for the given topics and partitions, or without any for all.
    pub(crate) fn fetch(&mut self, name: Name, partitions: &[(&str, i32)]) -> String {
        let topics = partitions.iter().map(|&(topic, index)| {
            OffsetFetchRequestTopics::default()
                .with_name(TopicName(to_wire(topic)))
                .with_partition_indexes(vec![index])
        });
        let request = OffsetFetchRequestGroup::default()
            .with_group_id(self.client(name).group_id())
            .with_topics((!partitions.is_empty()).then(|| topics.collect()));
        let group = self.shard.fetch_offsets(&self.new_step(), &request);
        let fetched = narration::fetched(&group);
        let version = self.client(name).caller::<OffsetFetchRequest>().version.max(8);
        assert_encodes::<OffsetFetchRequest>(
            version,
            &OffsetFetchResponse::default().with_groups(vec![group]),
        );
        self.say(name, format!("> OffsetFetch < {fetched}"));
        fetched
    }

    pub(crate) fn delete_offsets(&mut self, name: Name, partitions: &[(&str, i32)]) {
        let topics = partitions.iter().map(|&(topic, index)| {
            let partition = OffsetDeleteRequestPartition::default().with_partition_index(index);
            OffsetDeleteRequestTopic::default()
                .with_name(TopicName(to_wire(topic)))
                .with_partitions(vec![partition])
        });
        let request = OffsetDeleteRequest::default()
            .with_group_id(self.client(name).group_id())
            .with_topics(topics.collect());
        self.say(
            name,
            format!("> OffsetDelete {}", list(partitions, |(topic, index)| format!("{topic}-{index}"))),
        );
        let response = self.step(|shard, step| shard.delete_offsets(step, &request));
        assert_encodes::<OffsetDeleteRequest>(0, &response);
        let partitions = list(&response.topics, |topic| outcome(topic.partitions[0].error_code));
        self.say(name, format!("< {} {partitions}", outcome(response.error_code)));
    }

    pub(crate) fn describe(&mut self, name: Name) {
        let client = self.client(name).clone();
        let caller = client.caller::<DescribeGroupsRequest>();
        let group = self.shard.describe(caller, &client.group_id());
        self.say(name, format!("> DescribeGroups < {}", narration::described(&group)));
        assert_encodes::<DescribeGroupsRequest>(
            caller.version,
            &DescribeGroupsResponse::default().with_groups(vec![group]),
        );
    }

    pub(crate) fn list(&mut self, states: &[&str], types: &[&str]) -> String {
        let request = ListGroupsRequest::default()
            .with_states_filter(states.iter().copied().map(to_wire).collect())
            .with_types_filter(types.iter().copied().map(to_wire).collect());
        let response = ListGroupsResponse::default().with_groups(self.shard.list(&request));
        (0..=5).for_each(|version| assert_encodes::<ListGroupsRequest>(version, &response));
        list(&response.groups, |group| format!("{} {}", group.group_id.as_str(), group.group_state))
    }

    pub(crate) fn delete(&mut self, name: Name) {
        let group_id = self.client(name).group_id();
        self.say(name, "> DeleteGroups");
        let result = self.step(|shard, step| shard.delete(step, &group_id));
        self.say(name, format!("< {}", outcome(result.err().map_or(0, |error| error.code()))));
    }
}
