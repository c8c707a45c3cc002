//! DescribeShareGroupOffsets: where a share group stands in each partition, and how many records it has yet to settle.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_share_group_offsets_request::{
    DescribeShareGroupOffsetsRequestGroup as AskedGroup, DescribeShareGroupOffsetsRequestTopic as AskedTopic,
};
use kafka_protocol::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseGroup as DescribedGroup,
    DescribeShareGroupOffsetsResponsePartition as DescribedPartition,
    DescribeShareGroupOffsetsResponseTopic as DescribedTopic,
};
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::queue::{Action, Entry};
use ottla_protocol::wire::WithLag;
use ottla_protocol::{Offset, PartitionId};

use super::{Answer, Call, distinct, error_code};
use crate::metadata::TopicKey;
use crate::network::Hangup;
use crate::queues;

impl Answer for DescribeShareGroupOffsetsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeShareGroupOffsetsResponse, Hangup> {
        let mut response = DescribeShareGroupOffsetsResponse::default();
        for asked in distinct(self.groups, |group| group.group_id.clone()) {
            let group = DescribedGroup::default().with_group_id(asked.group_id.clone());
            let topics = describe(asked, call).await;
            response
                .groups
                .push(group.with_error_code(error_code(&topics)).with_topics(topics.unwrap_or_default()));
        }
        Ok(response)
    }
}

struct Standing {
    entries: BTreeMap<PartitionId, Entry>,
    ends: BTreeMap<PartitionId, Offset>,
}

async fn describe(asked: AskedGroup, call: &Call<'_>) -> Result<Vec<DescribedTopic>, ResponseError> {
    call.authorize(Operation::Describe, Resource::Group(&asked.group_id))?;
    let entries = queues::act(call.node, &asked.group_id, Action::Describe, Vec::new()).await?;
    let ids: Vec<_> = entries.iter().map(Entry::id).collect();
    let ends = queues::find_ends(call.node, &ids).await;
    let topics = asked.topics.unwrap_or_else(|| visible_topics(&ids, call));
    let standing = Standing { entries: ids.into_iter().zip(entries).collect(), ends };
    Ok(topics.into_iter().map(|topic| standing.describe_topic(topic, call)).collect())
}

fn visible_topics(ids: &[PartitionId], call: &Call<'_>) -> Vec<AskedTopic> {
    let view = call.node.view();
    let topics = ids.chunk_by(|a, b| a.topic == b.topic).filter_map(|ids| {
        let name = view.find(&TopicKey::Id(ids[0].topic)).ok()?.name.clone();
        Some(
            AskedTopic::default()
                .with_topic_name(name)
                .with_partitions(ids.iter().map(|id| id.index).collect()),
        )
    });
    topics.filter(|topic| call.may(Operation::Describe, Resource::Topic(&topic.topic_name))).collect()
}

impl Standing {
    fn describe_topic(&self, asked: AskedTopic, call: &Call<'_>) -> DescribedTopic {
        let allowed = call.authorize(Operation::Describe, Resource::Topic(&asked.topic_name));
        let topic = allowed.ok().and_then(|()| Some(call.node.view().topic(&asked.topic_name).ok()?.id));
        let partitions = asked.partitions.iter().map(|&index| {
            let described = topic.and_then(|topic| self.describe_partition(PartitionId { topic, index }));
            let unknown = || DescribedPartition::default().with_start_offset(Offset::NONE.0);
            described
                .unwrap_or_else(unknown)
                .with_partition_index(index)
                .with_error_code(error_code(&allowed))
        });
        DescribedTopic::default()
            .with_partitions(partitions.collect())
            .with_topic_id(topic.unwrap_or_default().0)
            .with_topic_name(asked.topic_name)
    }

    /// Without the partition's leader, only the lag is unknown.
    fn describe_partition(&self, id: PartitionId) -> Option<DescribedPartition> {
        let entry = self.entries.get(&id)?;
        let window = entry.window.as_ref()?;
        let lag = self.ends.get(&id).map(|&end| (end - (Offset(window.start) + window.settled)).max(0));
        let described = DescribedPartition::default().with_start_offset(window.start);
        Some(described.with_leader_epoch(entry.leader_epoch).with_lag(lag.unwrap_or(-1)))
    }
}
