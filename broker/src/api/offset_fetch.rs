//! OffsetFetch: a group's committed offsets. Versions before 8 ask for one group, in another shape.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::Offset;

use super::{Answer, Call, distinct, take_refused};
use crate::network::Hangup;

const FIRST_WITH_GROUP_ERROR: i16 = 2;
const FIRST_WITH_MANY_GROUPS: i16 = 8;

impl Answer for OffsetFetchRequest {
    async fn answer(self, call: &Call<'_>) -> Result<OffsetFetchResponse, Hangup> {
        let (mut response, stable) = (OffsetFetchResponse::default(), self.require_stable);
        if call.version() >= FIRST_WITH_MANY_GROUPS {
            for group in distinct(self.groups, |group| group.group_id.clone()) {
                response.groups.push(fetch(call, without_repeats(group), stable).await);
            }
            return Ok(response);
        }
        let wanted = without_repeats(as_group(self));
        let fetched = fetch(call, wanted.clone(), stable).await;
        if fetched.error_code != 0 && call.version() < FIRST_WITH_GROUP_ERROR {
            let topics =
                wanted.topics.into_iter().flatten().map(|topic| as_old(refuse(topic, fetched.error_code)));
            return Ok(response.with_topics(topics.collect()));
        }
        Ok(response
            .with_error_code(fetched.error_code)
            .with_topics(fetched.topics.into_iter().map(as_old).collect()))
    }
}

async fn fetch(
    call: &Call<'_>,
    mut group: OffsetFetchRequestGroup,
    stable: bool,
) -> OffsetFetchResponseGroup {
    let fetched = async {
        call.authorize(Operation::Describe, Resource::Group(&group.group_id))?;
        let denied = group.topics.as_mut().map(|topics| {
            take_refused(topics, |topic| call.authorize(Operation::Describe, Resource::Topic(&topic.name)))
        });
        let found = call.ask_coordinator(&group.group_id, |groups, step| {
            let mut found = groups.fetch_offsets(step, &group);
            if stable {
                groups.withhold_unstable(&mut found);
            }
            found
        });
        let mut found = found.await?;
        match denied {
            Some(_) if found.error_code != 0 => {}
            Some(denied) => {
                found.topics.extend(denied.into_iter().map(|(it, denial)| refuse(it, denial.code())))
            }
            None => found.topics.retain(|topic| call.may(Operation::Describe, Resource::Topic(&topic.name))),
        }
        Ok::<_, ResponseError>(found)
    };
    fetched.await.unwrap_or_else(|error| {
        OffsetFetchResponseGroup::default()
            .with_group_id(group.group_id.clone())
            .with_error_code(error.code())
    })
}

/// An offset comes with kilobytes of metadata, which a short request must not ask for many times.
fn without_repeats(mut group: OffsetFetchRequestGroup) -> OffsetFetchRequestGroup {
    let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
    for topic in group.topics.iter_mut().flatten() {
        let seen = seen.entry(topic.name.clone()).or_default();
        topic.partition_indexes.retain(|&index| seen.insert(index));
    }
    group
}

fn as_group(request: OffsetFetchRequest) -> OffsetFetchRequestGroup {
    let topics = request.topics.map(|topics| {
        let topics = topics.into_iter().map(|topic| {
            OffsetFetchRequestTopics::default()
                .with_name(topic.name)
                .with_partition_indexes(topic.partition_indexes)
        });
        topics.collect()
    });
    OffsetFetchRequestGroup::default().with_group_id(request.group_id).with_topics(topics)
}

fn as_old(topic: OffsetFetchResponseTopics) -> OffsetFetchResponseTopic {
    let partitions = topic.partitions.into_iter().map(|partition| {
        OffsetFetchResponsePartition::default()
            .with_partition_index(partition.partition_index)
            .with_committed_offset(partition.committed_offset)
            .with_committed_leader_epoch(partition.committed_leader_epoch)
            .with_metadata(partition.metadata)
            .with_error_code(partition.error_code)
    });
    OffsetFetchResponseTopic::default().with_name(topic.name).with_partitions(partitions.collect())
}

fn refuse(topic: OffsetFetchRequestTopics, error_code: i16) -> OffsetFetchResponseTopics {
    let partitions = topic.partition_indexes.into_iter().map(|index| {
        OffsetFetchResponsePartitions::default()
            .with_partition_index(index)
            .with_committed_offset(Offset::NONE.0)
            .with_error_code(error_code)
    });
    OffsetFetchResponseTopics::default().with_name(topic.name).with_partitions(partitions.collect())
}
