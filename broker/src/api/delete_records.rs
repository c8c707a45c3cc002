//! DeleteRecords: moves partitions' starts forward, and answers once that is durable.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_records_request::DeleteRecordsPartition;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};
use ottla_protocol::Offset;
use ottla_storage::FlushDepth;

use super::{Answer, Call, error_code};
use crate::logs::{self, Directory};
use crate::metadata::View;
use crate::network::Hangup;

/// The offset that stands for the high watermark.
const ALL_COMMITTED: i64 = -1;

impl Answer for DeleteRecordsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteRecordsResponse, Hangup> {
        let view = call.node.view_owned();
        let mut advanced = Vec::new();
        for topic in &self.topics {
            for wanted in &topic.partitions {
                advanced.push(advance(&view, &topic.name, wanted).await);
            }
        }
        // One checkpoint serves all of a directory's partitions.
        let mut checkpoints = BTreeMap::new();
        for (directory, _) in advanced.iter().flatten() {
            if let Entry::Vacant(unwritten) = checkpoints.entry(directory.id) {
                unwritten.insert(logs::write_checkpoints(call.node, directory).await);
            }
        }
        let mut starts = advanced.into_iter().map(|advanced| {
            advanced.and_then(|(directory, start)| checkpoints[&directory.id].map(|()| start))
        });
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
) -> Result<(&'a Arc<Directory>, Offset), ResponseError> {
    let topic = view.topic(topic)?;
    let partition = topic.partition(wanted.partition_index)?;
    if topic.is_internal {
        return Err(ResponseError::InvalidTopicException);
    }
    let start = partition.advance_start((wanted.offset != ALL_COMMITTED).then_some(Offset(wanted.offset)))?;
    // A power cut must not leave the log's end before its start.
    partition.flush(FlushDepth::Records).await?;
    Ok((&partition.directory, start))
}
