//! DeleteRecords: moves partitions' starts forward, and answers once that is durable on every live replica.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_records_request::DeleteRecordsPartition;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::Offset;
use ottla_storage::FlushDepth;

use super::{Answer, Call, error_code};
use crate::logs;
use crate::metadata::View;
use crate::network::Hangup;
use crate::partition::{Partition, Watcher};
use crate::world::clock;

/// The offset that stands for the high watermark.
const ALL_COMMITTED: i64 = -1;

impl Answer for DeleteRecordsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteRecordsResponse, Hangup> {
        let view = call.node.view_owned();
        let deadline = clock::instant() + clock::millis(self.timeout_ms);
        let mut advanced = Vec::new();
        for topic in &self.topics {
            let resource = Resource::Topic(&topic.name);
            let allowed = call.authorize(Operation::Delete, resource);
            for wanted in &topic.partitions {
                let outcome = async {
                    allowed?;
                    advance(&view, &topic.name, wanted).await
                }
                .await;
                if let Ok((_, Offset(start))) = outcome {
                    let index = wanted.partition_index;
                    call.audit_change(
                        resource,
                        format_args!("deleted partition {index} up to offset {start}"),
                    );
                }
                advanced.push(outcome);
            }
        }
        // One checkpoint serves all of a directory's partitions.
        let mut checkpoints = BTreeMap::new();
        for directory in advanced.iter().flatten().map(|(partition, _)| partition.directory().clone()) {
            if let Entry::Vacant(unwritten) = checkpoints.entry(directory.id) {
                unwritten.insert(logs::write_checkpoints(call.node, &directory).await);
            }
        }
        // A replica that is in none of these directories has moved since, which saved its start.
        let saved =
            |partition: &Partition| checkpoints.get(&partition.directory().id).copied().unwrap_or(Ok(()));
        let mut starts = Vec::with_capacity(advanced.len());
        for advanced in advanced {
            starts.push(match advanced.and_then(|it| saved(it.0).map(|()| it)) {
                Ok((partition, start)) => {
                    call.link.unless_closed(followed(partition, start, deadline)).await?
                }
                Err(error) => Err(error),
            });
        }
        let mut starts = starts.into_iter();
        let topics = self.topics.into_iter().map(|topic| {
            let results = topic.partitions.iter().zip(&mut starts).map(|(wanted, start)| {
                DeleteRecordsPartitionResult::default()
                    .with_partition_index(wanted.partition_index)
                    .with_error_code(error_code(&start))
                    .with_low_watermark(start.unwrap_or(Offset::NONE).0)
            });
            DeleteRecordsTopicResult::default().with_partitions(results.collect()).with_name(topic.name)
        });
        Ok(DeleteRecordsResponse::default().with_topics(topics.collect()))
    }
}

async fn advance<'a>(
    view: &'a View,
    topic: &str,
    wanted: &DeleteRecordsPartition,
) -> Result<(&'a Partition, Offset), ResponseError> {
    let topic = view.topic(topic)?;
    let partition = topic.partition(wanted.partition_index)?;
    if topic.is_internal {
        return Err(ResponseError::InvalidTopicException);
    }
    if !topic.settings.allows_delete_records {
        return Err(ResponseError::PolicyViolation);
    }
    let start = partition.advance_start((wanted.offset != ALL_COMMITTED).then_some(Offset(wanted.offset)))?;
    // A power cut must not leave the log's end before its start.
    partition.flush(FlushDepth::Records).await?;
    Ok((partition, start))
}

/// The low watermark, once it has reached `start`.
async fn followed(partition: &Partition, start: Offset, deadline: Instant) -> Result<Offset, ResponseError> {
    let watcher = Arc::<Watcher>::default();
    let interest = watcher.interest(0);
    loop {
        let low_watermark = partition.low_watermark(&interest)?;
        if low_watermark >= start {
            return Ok(low_watermark);
        }
        clock::before(deadline, watcher.changed()).await.ok_or(ResponseError::RequestTimedOut)?;
        watcher.take_marks();
    }
}
