//! A group's state and members. Each kind has its own request, which calls the other kinds unknown.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_groups_response::DescribedGroupMember;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest, TopicName,
    consumer_group_describe_response, share_group_describe_response,
};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::wire::{read_assignment, subscribed_topics};

use super::{CONSUMER_PROTOCOL, Group, GroupKind, GroupListing, GroupPartition, Member, check};
use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Result, TopicPartition};

/// What the assignments in one coordinator's answer may unfold to, which is about 100,000 partitions with usual names.
/// A partition takes 4 bytes there, and a classic group's leader may assign anything.
const MAX_UNFOLDED_BYTES: usize = 32 << 20;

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
        let weighed = known.map(|it| {
            let readers = it.members.iter().filter(|_| it.protocol_type.as_str() == CONSUMER_PROTOCOL);
            (readers.map(classic_bytes).sum(), it.group_id.clone(), it)
        });
        Ok(unfold(weighed, |it| {
            let reads_topics = it.protocol_type.as_str() == CONSUMER_PROTOCOL;
            let group = Group {
                assignor: non_empty(&it.protocol_data),
                members: it.members.iter().map(|member| classic_member(member, reads_topics)).collect(),
                ..outline(&it.group_id, GroupKind::Classic, &it.protocol_type, &it.group_state, node)
            };
            checked(it.error_code, group)
        }))
    }

    async fn describe_consumer(&self, node: i32, ids: Vec<GroupId>) -> Result<Described> {
        let response = self.send(node, &ConsumerGroupDescribeRequest::default().with_group_ids(ids)).await?;
        let weighed = response.groups.into_iter().map(|it| {
            let bytes = it.members.iter().flat_map(|member| {
                let assigned = member.assignment.topic_partitions.iter();
                assigned.map(|it| unfolded_bytes(&member.member_id, &it.topic_name, &it.partitions))
            });
            (bytes.sum(), it.group_id.clone(), it)
        });
        Ok(unfold(weighed, |it| {
            let group = Group {
                assignor: non_empty(&it.assignor_name),
                epoch: Some(it.group_epoch),
                members: it.members.iter().map(consumer_member).collect(),
                ..outline(&it.group_id, GroupKind::Consumer, CONSUMER_PROTOCOL, &it.group_state, node)
            };
            checked(it.error_code, group)
        }))
    }

    async fn describe_share(&self, node: i32, ids: Vec<GroupId>) -> Result<Described> {
        let response = self.send(node, &ShareGroupDescribeRequest::default().with_group_ids(ids)).await?;
        let weighed = response.groups.into_iter().map(|it| {
            let bytes = it.members.iter().flat_map(|member| {
                let assigned = member.assignment.topic_partitions.iter();
                assigned.map(|it| unfolded_bytes(&member.member_id, &it.topic_name, &it.partitions))
            });
            (bytes.sum(), it.group_id.clone(), it)
        });
        Ok(unfold(weighed, |it| {
            let group = Group {
                assignor: non_empty(&it.assignor_name),
                epoch: Some(it.group_epoch),
                members: it.members.iter().map(share_member).collect(),
                ..outline(&it.group_id, GroupKind::Share, "share", &it.group_state, node)
            };
            checked(it.error_code, group)
        }))
    }
}

/// The smallest groups come first, so that a huge one does not hide the others.
fn unfold<G>(
    weighed: impl Iterator<Item = (usize, GroupId, G)>,
    describe: impl Fn(G) -> (String, Result<Group>),
) -> Described {
    let mut weighed = Vec::from_iter(weighed);
    weighed.sort_by_key(|(bytes, ..)| *bytes);
    let mut total_bytes = 0;
    let groups = weighed.into_iter().map(|(bytes, name, group)| {
        total_bytes += bytes;
        if total_bytes <= MAX_UNFOLDED_BYTES {
            return describe(group);
        }
        let (group, limit) = (Named("group", &name), MAX_UNFOLDED_BYTES >> 20);
        let problem = format!(
            "{group} has too many assigned partitions to describe. With those of the smaller groups that were \
             asked about, they would take more than {limit} MiB"
        );
        (name.to_string(), Err(Error::Invalid(problem)))
    });
    groups.collect()
}

fn classic_bytes(member: &DescribedGroupMember) -> usize {
    let (assigned, _) = read_assignment(&member.member_assignment).unwrap_or_default();
    assigned.iter().map(|(topic, indexes)| unfolded_bytes(&member.member_id, topic, indexes)).sum()
}

/// A partition is listed under its member, and again under the group with the member's id.
fn unfolded_bytes(member: &str, topic: &str, indexes: &[i32]) -> usize {
    let each = size_of::<TopicPartition>() + size_of::<GroupPartition>() + 2 * topic.len() + member.len();
    each * plausible(topic, indexes).len()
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

pub(super) fn partitions(topic: &str, indexes: &[i32]) -> impl Iterator<Item = TopicPartition> {
    plausible(topic, indexes).iter().map(move |&index| TopicPartition::new(topic, index))
}

/// A classic group's leader may assign anything. A name that no topic can have would be copied for each index.
fn plausible<'a>(topic: &str, indexes: &'a [i32]) -> &'a [i32] {
    const MAX_NAME_LEN: usize = 249;
    if topic.len() <= MAX_NAME_LEN { indexes } else { &[] }
}

fn names(topics: &[TopicName]) -> Vec<String> {
    topics.iter().map(|name| name.to_string()).collect()
}

fn non_empty(text: &StrBytes) -> Option<String> {
    (!text.is_empty()).then(|| text.to_string())
}

#[cfg(test)]
mod tests {
    use ottla_protocol::wire::write_assignment;

    use super::*;

    fn weight(member_len: usize, topic_len: usize, count: i32) -> usize {
        let assignment = write_assignment(0, &vec![("t".repeat(topic_len), (0..count).collect())]);
        let member = DescribedGroupMember::default().with_member_id("m".repeat(member_len).into());
        classic_bytes(&member.with_member_assignment(assignment))
    }

    #[test]
    fn assignments_unfold_within_one_limit_and_the_largest_are_refused() {
        let groups = [
            ("long topic", weight(40, 249, 250_000)),
            ("long member id", weight(30_000, 1, 2_000)),
            ("large", weight(60, 30, 80_000)),
            ("as large", weight(60, 30, 80_000)),
            ("small", weight(60, 30, 10)),
        ];
        let weighed = groups.into_iter().map(|(name, bytes)| (bytes, wire(name), name));

        let described = unfold(weighed, |name| checked(0, outline(name, GroupKind::Classic, "", "", 1)));

        let shown: Vec<_> =
            described.iter().flat_map(|(_, group)| group).map(|it| it.name.as_str()).collect();
        assert_eq!((shown, described.len()), (vec!["small", "large"], 5));
    }
}
