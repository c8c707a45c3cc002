//! AlterShareGroupOffsets: makes a share group without members start anew from given offsets.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_share_group_offsets_request::AlterShareGroupOffsetsRequestTopic as AskedTopic;
use kafka_protocol::messages::alter_share_group_offsets_response::{
    AlterShareGroupOffsetsResponsePartition as AlteredPartition,
    AlterShareGroupOffsetsResponseTopic as AlteredTopic,
};
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::queue::{Action, Entry, Window};
use ottla_protocol::{LeaderEpoch, Offset, PartitionId};

use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::queues::{self, MAX_ENTRIES_AT_ONCE};

impl Answer for AlterShareGroupOffsetsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<AlterShareGroupOffsetsResponse, Hangup> {
        let topics = alter(&self, call).await;
        let response = AlterShareGroupOffsetsResponse::default().with_error_code(error_code(&topics));
        Ok(response.with_responses(topics.unwrap_or_default()))
    }
}

async fn alter(
    request: &AlterShareGroupOffsetsRequest,
    call: &Call<'_>,
) -> Result<Vec<AlteredTopic>, ResponseError> {
    call.check_share_groups()?;
    let group = request.group_id.as_str();
    call.authorize(Operation::Read, Resource::Group(group))?;
    let is_empty = call.write_at_coordinator(group, |groups, step| {
        groups.create_share_group(step, group).and_then(|()| groups.share_group_is_empty(group))
    });
    if !is_empty.await?? {
        return Err(ResponseError::NonEmptyGroup);
    }
    let mut entries = BTreeMap::new();
    let topics = request.topics.iter().map(|topic| plan(topic, call, &mut entries)).collect();
    let entries: Vec<_> = entries.into_values().collect();
    // Each record repeats the group's id, so all at once could take far more memory than the request.
    for some in entries.chunks(MAX_ENTRIES_AT_ONCE) {
        let count = queues::act(call.node, group, Action::Reset, some.to_vec()).await?.len();
        call.audit_change(Resource::Group(group), format_args!("reset the offsets of {count} partitions"));
    }
    Ok(topics)
}

/// Adds an entry for each partition that is told no error.
fn plan(asked: &AskedTopic, call: &Call<'_>, entries: &mut BTreeMap<PartitionId, Entry>) -> AlteredTopic {
    let view = call.node.view();
    let allowed = call.authorize(Operation::Read, Resource::Topic(&asked.topic_name));
    let topic = allowed.and_then(|()| Ok(view.topic(&asked.topic_name)?.id));
    let mut plan_partition = |index, start| {
        let id = PartitionId { topic: topic?, index };
        view.image.partition(id).ok_or(ResponseError::UnknownTopicOrPartition)?;
        let mut entry = Entry::of(id);
        // A negative offset leaves the start to share.auto.offset.reset.
        entry.window = (start >= 0).then(|| Window::starting_at(Offset(start)).store(LeaderEpoch::NONE));
        entries.insert(id, entry);
        Ok(())
    };
    let partitions = asked.partitions.iter().map(|partition| {
        let planned = plan_partition(partition.partition_index, partition.start_offset);
        AlteredPartition::default()
            .with_partition_index(partition.partition_index)
            .with_error_code(error_code(&planned))
    });
    AlteredTopic::default()
        .with_topic_name(asked.topic_name.clone())
        .with_topic_id(topic.unwrap_or_default().0)
        .with_partitions(partitions.collect())
}
