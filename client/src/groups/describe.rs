//! A group's state and members. Each kind has its own request, which calls the other kinds unknown.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_groups_response::DescribedGroupMember;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest, TopicName,
    consumer_group_describe_response, share_group_describe_response,
};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::wire::{read_assignment, subscribed_topics};

use super::{CONSUMER_PROTOCOL, Group, GroupKind, GroupListing, Member, check};
use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Result, TopicPartition};

pub(super) type Described = Vec<(String, Result<Group>)>;

impl Client {
    /// One coordinator's groups, without their partitions.
    pub(super) async fn describe_members(&self, node: i32, mut names: Vec<String>) -> Result<Described> {
        let mut described = Described::new();
        for kind in [GroupKind::Classic, GroupKind::Consumer, GroupKind::Share, GroupKind::Other] {
            if names.is_empty() {
                break;
            }
            let mut found = match self.describe_as(kind, node, &names).await {
                Err(Error::Unsupported { .. }) => continue,
                answer => answer?,
            };
            found.retain(|(_, group)| !group.as_ref().is_err_and(is_of_another_kind));
            found.sort_by(|a, b| a.0.cmp(&b.0));
            names.retain(|name| found.binary_search_by(|(other, _)| other.cmp(name)).is_err());
            described.extend(found);
        }
        let missing = |name: &str| Err(Error::refused(ResponseError::GroupIdNotFound, Named("group", name)));
        described.extend(names.iter().map(|name| (name.clone(), missing(name))));
        Ok(described)
    }

    async fn describe_as(&self, kind: GroupKind, node: i32, names: &[String]) -> Result<Described> {
        let ids = names.iter().map(|name| wire(name)).collect();
        match kind {
            GroupKind::Classic => self.describe_classic(node, ids).await,
            GroupKind::Consumer => self.describe_consumer(node, ids).await,
            GroupKind::Share => self.describe_share(node, ids).await,
            GroupKind::Other => {
                let listed = self.groups_of(node).await?.into_iter();
                let others = listed.filter(|group| group.kind == kind && names.contains(&group.name));
                Ok(others.map(|group| (group.name.clone(), Ok(group.into()))).collect())
            }
        }
    }

    async fn describe_classic(&self, node: i32, ids: Vec<GroupId>) -> Result<Described> {
        let response = self.send(node, &DescribeGroupsRequest::default().with_groups(ids)).await?;
        // Before version 6, that was how the response said that it knows no such group.
        let known =
            response.groups.into_iter().filter(|it| it.error_code != 0 || it.group_state.as_str() != "Dead");
        let groups = known.map(|it| {
            let reads_topics = it.protocol_type.as_str() == CONSUMER_PROTOCOL;
            let group = Group {
                assignor: non_empty(&it.protocol_data),
                members: it.members.iter().map(|member| classic_member(member, reads_topics)).collect(),
                ..outline(&it.group_id, GroupKind::Classic, &it.protocol_type, &it.group_state, node)
            };
            checked(it.error_code, group)
        });
        Ok(groups.collect())
    }

    async fn describe_consumer(&self, node: i32, ids: Vec<GroupId>) -> Result<Described> {
        let response = self.send(node, &ConsumerGroupDescribeRequest::default().with_group_ids(ids)).await?;
        let groups = response.groups.into_iter().map(|it| {
            let group = Group {
                assignor: non_empty(&it.assignor_name),
                epoch: Some(it.group_epoch),
                members: it.members.iter().map(consumer_member).collect(),
                ..outline(&it.group_id, GroupKind::Consumer, CONSUMER_PROTOCOL, &it.group_state, node)
            };
            checked(it.error_code, group)
        });
        Ok(groups.collect())
    }

    async fn describe_share(&self, node: i32, ids: Vec<GroupId>) -> Result<Described> {
        let response = self.send(node, &ShareGroupDescribeRequest::default().with_group_ids(ids)).await?;
        let groups = response.groups.into_iter().map(|it| {
            let group = Group {
                assignor: non_empty(&it.assignor_name),
                epoch: Some(it.group_epoch),
                members: it.members.iter().map(share_member).collect(),
                ..outline(&it.group_id, GroupKind::Share, "share", &it.group_state, node)
            };
            checked(it.error_code, group)
        });
        Ok(groups.collect())
    }
}

/// A broker on which a kind is turned off calls its request unsupported.
fn is_of_another_kind(error: &Error) -> bool {
    matches!(error.code(), Some(ResponseError::GroupIdNotFound | ResponseError::UnsupportedVersion))
}

fn outline(name: &str, kind: GroupKind, protocol_type: &str, state: &str, coordinator: i32) -> Group {
    let (name, protocol_type, state) = (name.to_owned(), protocol_type.to_owned(), state.to_owned());
    GroupListing { name, kind, protocol_type, state, coordinator }.into()
}

fn checked(code: i16, mut group: Group) -> (String, Result<Group>) {
    group.members.sort_by(|a, b| a.id.cmp(&b.id));
    group.members.iter_mut().for_each(|member| member.assignment.sort());
    (group.name.clone(), check(code, &group.name).map(|()| group))
}

fn classic_member(member: &DescribedGroupMember, reads_topics: bool) -> Member {
    let subscription = subscribed_topics(&member.member_metadata).filter(|_| reads_topics);
    let (assigned, _) =
        read_assignment(&member.member_assignment).filter(|_| reads_topics).unwrap_or_default();
    Member {
        id: member.member_id.to_string(),
        instance_id: member.group_instance_id.as_ref().and_then(non_empty),
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        subscription: subscription.unwrap_or_default(),
        pattern: None,
        assignment: assigned.iter().flat_map(|(topic, indexes)| partitions(topic, indexes)).collect(),
    }
}

fn consumer_member(member: &consumer_group_describe_response::Member) -> Member {
    let assigned = member.assignment.topic_partitions.iter();
    Member {
        id: member.member_id.to_string(),
        instance_id: member.instance_id.as_ref().and_then(non_empty),
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        subscription: names(&member.subscribed_topic_names),
        pattern: member.subscribed_topic_regex.as_ref().and_then(non_empty),
        assignment: assigned.flat_map(|it| partitions(&it.topic_name, &it.partitions)).collect(),
    }
}

fn share_member(member: &share_group_describe_response::Member) -> Member {
    let assigned = member.assignment.topic_partitions.iter();
    Member {
        id: member.member_id.to_string(),
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        subscription: names(&member.subscribed_topic_names),
        assignment: assigned.flat_map(|it| partitions(&it.topic_name, &it.partitions)).collect(),
        ..Member::default()
    }
}

/// A classic group's leader may assign anything. A name that no topic can have would be copied for each index.
pub(super) fn partitions(topic: &str, indexes: &[i32]) -> impl Iterator<Item = TopicPartition> {
    const MAX_NAME_LEN: usize = 249;
    let indexes = if topic.len() <= MAX_NAME_LEN { indexes } else { &[] };
    indexes.iter().map(move |&index| TopicPartition::new(topic, index))
}

fn names(topics: &[TopicName]) -> Vec<String> {
    topics.iter().map(|name| name.to_string()).collect()
}

fn non_empty(text: &StrBytes) -> Option<String> {
    (!text.is_empty()).then(|| text.to_string())
}
