//! Clients on the stage whose partitions the coordinator assigns, and what is said of them in a transcript.

use bytes::{BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::*;
use ottla_cluster::image::Image;
use ottla_protocol::wire::{NamedPartitions, write_assignment};
use ottla_protocol::{PartitionId, TopicId};
use uuid::Uuid;

use super::narration::{list, outcome};
use super::{Client, Name, Stage, assert_encodes};
use crate::records::{AssignedRecord, Entry, MemberState, Partitions, by_topic};
use crate::text::to_wire;

/// What such a client has besides a classic one's settings. Its generation is its epoch.
#[derive(Clone, Default)]
pub(crate) struct Consuming {
    /// Unless it has a pattern.
    pub topics: Vec<&'static str>,
    pub pattern: Option<&'static str>,
    pub assignor: Option<&'static str>,
    pub may_not_describe: Vec<&'static str>,
    pub assigned: Partitions,
    /// What it was assigned and has not released since.
    pub owned: Partitions,
}

impl Client {
    /// It names everything when it joins or is `full`, and otherwise only what it owns.
    pub(crate) fn beat_request(&self, is_full: bool) -> ConsumerGroupHeartbeatRequest {
        let owned = by_topic(&self.consuming.owned).into_iter();
        let owned = owned
            .map(|(id, indexes)| TopicPartitions::default().with_topic_id(id.0).with_partitions(indexes));
        let request = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(if self.member_id.is_empty() { self.name.into() } else { self.member_id.clone() })
            .with_member_epoch(self.generation.max(0))
            .with_instance_id(self.instance_id.map(to_wire))
            .with_topic_partitions(Some(owned.collect()));
        if self.generation > 0 && !is_full {
            return request;
        }
        let topics = self.consuming.topics.iter().filter(|_| self.consuming.pattern.is_none());
        request
            .with_rebalance_timeout_ms(i32::try_from(self.rebalance_secs * 1000).unwrap())
            .with_subscribed_topic_names(Some(topics.map(|&name| TopicName(name.into())).collect()))
            .with_subscribed_topic_regex(Some(self.consuming.pattern.unwrap_or_default().into()))
            .with_server_assignor(self.consuming.assignor.map(to_wire))
    }

    pub(crate) fn release(&mut self) {
        self.consuming.owned.clone_from(&self.consuming.assigned);
    }

    /// As a client does that is fenced. It keeps its id.
    pub(crate) fn lose_all(&mut self) {
        self.generation = -1;
        self.consuming.assigned.clear();
        self.release();
    }

    /// Version 1 of a classic consumer's metadata, from a cooperative one that holds partitions of `orders`.
    pub(crate) fn hold(&mut self, indexes: &[i32]) {
        let mut bytes = b"\0\x01\0\0\0\x01\0\x06orders\xff\xff\xff\xff\0\0\0\x01\0\x06orders".to_vec();
        bytes.put_u32(indexes.len().try_into().unwrap());
        indexes.iter().for_each(|&index| bytes.put_i32(index));
        self.metadata = bytes.into();
    }
}

impl Stage {
    /// A heartbeat whose answer arrives. Returns its error.
    pub(crate) fn beat(&mut self, name: Name) -> Option<ResponseError> {
        let request = self.client(name).beat_request(false);
        self.beat_with(name, &request)
    }

    pub(crate) fn resubscribe(&mut self, name: Name, topics: &[&'static str]) -> Option<ResponseError> {
        self.client(name).consuming.topics = topics.to_vec();
        let request = self.client(name).beat_request(true);
        self.beat_with(name, &request)
    }

    /// Gives up what it is no longer assigned, and says so.
    pub(crate) fn release(&mut self, name: Name) {
        self.client(name).release();
        self.beat(name);
    }

    /// With the epoch -1 for good, or -2 for a while.
    pub(crate) fn quit(&mut self, name: Name, epoch: i32) {
        self.client(name).lose_all();
        let request = self.client(name).beat_request(false).with_member_epoch(epoch);
        self.send_beat(name, &request);
    }

    pub(crate) fn beat_with(
        &mut self,
        name: Name,
        request: &ConsumerGroupHeartbeatRequest,
    ) -> Option<ResponseError> {
        let response = self.send_beat(name, request);
        let error = ResponseError::try_from_code(response.error_code);
        let client = self.client(name);
        if error.is_none() {
            (client.member_id, client.generation) = (response.member_id.unwrap(), response.member_epoch);
        }
        if let Some(assignment) = response.assignment {
            client.consuming.assigned =
                partitions(assignment.topic_partitions.iter().map(|it| (it.topic_id, &it.partitions)));
            client.consuming.owned.extend(&client.consuming.assigned);
        }
        error
    }

    /// The client learns nothing from the answer.
    pub(crate) fn send_beat(
        &mut self,
        name: Name,
        request: &ConsumerGroupHeartbeatRequest,
    ) -> ConsumerGroupHeartbeatResponse {
        let client = self.client(name).clone();
        let caller = client.caller::<ConsumerGroupHeartbeatRequest>();
        let owned =
            partitions(request.topic_partitions.iter().flatten().map(|it| (it.topic_id, &it.partitions)));
        self.say(
            name,
            format!("> at epoch {}, holding {}", request.member_epoch, shown(&self.image, &owned)),
        );
        let may_describe = |topic: &str| !client.consuming.may_not_describe.contains(&topic);
        let response = self.step(|shard, step| {
            shard.consumer_heartbeat(step, caller, request, &may_describe, None).unwrap_or_else(|due| {
                assert!(step.batches.is_empty());
                let search = due.run(step.image);
                shard.consumer_heartbeat(step, caller, request, &may_describe, Some(search)).unwrap()
            })
        });
        assert_encodes::<ConsumerGroupHeartbeatRequest>(caller.version, &response);
        let assigned = response
            .assignment
            .as_ref()
            .map(|it| partitions(it.topic_partitions.iter().map(|it| (it.topic_id, &it.partitions))));
        self.say_answer(
            name,
            (response.error_code, response.error_message.as_deref()),
            response.member_epoch,
            assigned,
        );
        response
    }

    /// Takes consumers to where each has its share, off the record.
    pub(crate) fn converge(&mut self, names: &[Name]) {
        for _ in 0..4 {
            names.iter().for_each(|name| self.release(name));
            self.wait(1);
        }
        self.transcript();
        self.describe_consumers(names[0]);
    }

    /// A share consumer's heartbeat. Without `epoch` it is at the one that it was last told.
    pub(crate) fn share_beat(&mut self, name: Name, epoch: Option<i32>) {
        let client = self.client(name).clone();
        let epoch = epoch.unwrap_or(client.generation.max(0));
        let topics = client.consuming.topics.iter().map(|&name| TopicName(name.into()));
        let request = ShareGroupHeartbeatRequest::default()
            .with_group_id(client.group_id())
            .with_member_id(name.into())
            .with_member_epoch(epoch)
            .with_subscribed_topic_names((epoch == 0).then(|| topics.collect()));
        self.say(name, format!("> sharing at epoch {epoch}"));
        let caller = client.caller::<ShareGroupHeartbeatRequest>();
        let response = self.step(|shard, step| shard.share_heartbeat(step, caller, &request));
        assert_encodes::<ShareGroupHeartbeatRequest>(caller.version, &response);
        if response.error_code == 0 {
            self.client(name).generation = response.member_epoch;
        }
        let assigned = response
            .assignment
            .map(|it| partitions(it.topic_partitions.iter().map(|it| (it.topic_id, &it.partitions))));
        self.say_answer(
            name,
            (response.error_code, response.error_message.as_deref()),
            response.member_epoch,
            assigned,
        );
    }

    fn say_answer(
        &mut self,
        name: Name,
        error: (i16, Option<&str>),
        epoch: i32,
        assigned: Option<Partitions>,
    ) {
        let answer = match (error, assigned) {
            ((0, _), Some(assigned)) => format!("epoch {epoch}, assigned {}", shown(&self.image, &assigned)),
            ((0, _), None) => format!("epoch {epoch}"),
            ((code, message), _) => format!("{}: {}", outcome(code), message.unwrap()),
        };
        self.say(name, format!("< {answer}"));
    }

    /// A classic leader's SyncGroup, with partitions of `orders`.
    pub(crate) fn assign_orders(&mut self, leader: Name, shares: &[(Name, &[i32])]) {
        let assignments = shares.iter().map(|&(member, indexes)| {
            let assignment: Bytes = write_assignment(0, &vec![("orders".to_owned(), indexes.to_vec())]);
            let member_id = self.client(member).member_id.clone();
            SyncGroupRequestAssignment::default().with_member_id(member_id).with_assignment(assignment)
        });
        let assignments = assignments.collect();
        let request = self.client(leader).sync_request().with_assignments(assignments);
        self.send_sync(leader, &request);
    }

    pub(crate) fn describe_consumers(
        &mut self,
        name: Name,
    ) -> consumer_group_describe_response::DescribedGroup {
        let id = self.client(name).group_id();
        let group = self.shard.describe_consumer_group(&self.new_step(), &id);
        let held = |it: &consumer_group_describe_response::Assignment| {
            shown(
                &self.image,
                &partitions(it.topic_partitions.iter().map(|it| (it.topic_id, &it.partitions))),
            )
        };
        let members = list(&group.members, |member| {
            let towards =
                (member.assignment != member.target_assignment).then(|| held(&member.target_assignment));
            let towards = towards.map_or(String::new(), |target| format!(" towards {target}"));
            format!("{}: {}{towards}", member.member_id, held(&member.assignment))
        });
        let text = match &group.error_message {
            Some(message) => format!("{}: {message}", outcome(group.error_code)),
            None => format!(
                "{} at epoch {} by {} {members}",
                group.group_state, group.group_epoch, group.assignor_name
            ),
        };
        self.say("admin", format!("> ConsumerGroupDescribe < {text}"));
        let response = ConsumerGroupDescribeResponse::default().with_groups(vec![group.clone()]);
        (0..=1).for_each(|version| assert_encodes::<ConsumerGroupDescribeRequest>(version, &response));
        group
    }
}

fn partitions<'a>(topics: impl Iterator<Item = (Uuid, &'a Vec<i32>)>) -> Partitions {
    let each = |(id, indexes): (Uuid, &'a Vec<i32>)| {
        indexes.iter().map(move |&index| PartitionId { topic: TopicId(id), index })
    };
    topics.flat_map(each).collect()
}

fn shown<'a>(image: &Image, partitions: impl IntoIterator<Item = &'a PartitionId>) -> String {
    let name = |id| image.topic_by_id(id).map_or("(deleted)".to_owned(), |topic| topic.name.clone());
    named(&by_topic(partitions).into_iter().map(|(id, indexes)| (name(id), indexes)).collect())
}

pub(super) fn named(partitions: &NamedPartitions) -> String {
    let topics: Vec<_> =
        partitions.iter().map(|(name, indexes)| format!("{name}{indexes:?}").replace(' ', "")).collect();
    if topics.is_empty() { "nothing".to_owned() } else { topics.join(" ") }
}

pub(super) fn record(image: &Image, AssignedRecord { kind, group, entry }: AssignedRecord) -> String {
    match entry {
        Entry::Group(Some(current)) => format!("+ {} group {group} at epoch {}", kind.name(), current.epoch),
        Entry::TargetEpoch(Some(target)) => format!("+ targets are of epoch {}", target.epoch),
        Entry::Member(id, Some(details)) => {
            let classic = if details.classic.is_some() { " classic" } else { "" };
            format!(
                "+{classic} member {id} of {}",
                list(&Vec::from_iter(details.topics.iter().chain(&details.pattern)), ToString::to_string)
            )
        }
        Entry::Target(id, Some(target)) => format!("+ {id} is to have {}", shown(image, &target)),
        Entry::Standing(id, Some(standing)) => {
            let more = match standing.state {
                MemberState::Stable => String::new(),
                MemberState::Revoking => format!(", revoking {}", shown(image, standing.revoking.keys())),
                MemberState::Waiting => ", waiting".to_owned(),
            };
            format!("+ {id} has {} at epoch {}{more}", shown(image, standing.assigned.keys()), standing.epoch)
        }
        Entry::Pattern(pattern, Some(matched)) => format!("+ {pattern} matches {:?}", matched.topics),
        Entry::Group(None) => format!("- {} group {group}", kind.name()),
        Entry::TargetEpoch(None) => "- the targets' epoch".to_owned(),
        Entry::Member(id, None) => format!("- member {id}"),
        Entry::Target(id, None) => format!("- what {id} is to have"),
        Entry::Standing(id, None) => format!("- what {id} has"),
        Entry::Pattern(pattern, None) => format!("- pattern {pattern}"),
    }
}
