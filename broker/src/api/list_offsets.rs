//! ListOffsets: a partition's ends, or the first record at or after a time.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::{LeaderEpoch, Timestamp};
use ottla_storage::Search;

use super::fetch::READ_COMMITTED;
use super::{Answer, Call, error_code};
use crate::metadata::View;
use crate::network::Hangup;
use crate::partition::{Found, Lookup};

const FIRST_WITH_EPOCHS: i16 = 4;
const FIRST_WITH_OFFSET_NOT_AVAILABLE: i16 = 5;

impl Answer for ListOffsetsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ListOffsetsResponse, Hangup> {
        let view = call.node.view_owned();
        let mut mentions = BTreeMap::<_, usize>::new();
        for topic in &self.topics {
            for wanted in &topic.partitions {
                *mentions.entry((&topic.name, wanted.partition_index)).or_default() += 1;
            }
        }
        let mut response = ListOffsetsResponse::default();
        for topic in &self.topics {
            let mut results = Vec::with_capacity(topic.partitions.len());
            let allowed = call.authorize(Operation::Describe, Resource::Topic(&topic.name));
            for wanted in &topic.partitions {
                let found = match allowed.map(|()| mentions[&(&topic.name, wanted.partition_index)]) {
                    Err(denial) => Err(denial),
                    Ok(1) => find(call, &view, &topic.name, wanted, self.isolation_level == READ_COMMITTED)
                        .await
                        .map_err(|it| known_in(call.version(), it)),
                    _ => Err(ResponseError::InvalidRequest),
                };
                results.push(result(found, call.version()).with_partition_index(wanted.partition_index));
            }
            let name = topic.name.clone();
            response
                .topics
                .push(ListOffsetsTopicResponse::default().with_name(name).with_partitions(results));
        }
        Ok(response)
    }
}

async fn find(
    call: &Call<'_>,
    view: &View,
    topic: &str,
    wanted: &ListOffsetsPartition,
    reads_committed: bool,
) -> Result<Option<Found>, ResponseError> {
    let lookup = match (wanted.timestamp, call.version()) {
        (0.., _) => Lookup::Record(Search::Time(Timestamp(wanted.timestamp))),
        (-1, _) => Lookup::Latest,
        // With no remote storage, the earliest local offset is the earliest.
        (-2, _) | (-4, 8..) => Lookup::Earliest,
        (-3, 7..) => Lookup::Record(Search::MaxTimestamp),
        (-5, 9..) => Lookup::LatestTiered,
        _ => return Err(ResponseError::UnsupportedVersion),
    };
    let partition = view.partition(topic, wanted.partition_index)?;
    partition.find(call.node, lookup, reads_committed, LeaderEpoch(wanted.current_leader_epoch)).await
}

fn known_in(version: i16, error: ResponseError) -> ResponseError {
    match error {
        ResponseError::OffsetNotAvailable if version < FIRST_WITH_OFFSET_NOT_AVAILABLE => {
            ResponseError::LeaderNotAvailable
        }
        error => error,
    }
}

fn result(found: Result<Option<Found>, ResponseError>, version: i16) -> ListOffsetsPartitionResponse {
    let result = ListOffsetsPartitionResponse::default().with_error_code(error_code(&found));
    let Ok(Some(found)) = found else { return result };
    let epoch = if version >= FIRST_WITH_EPOCHS { found.epoch } else { LeaderEpoch::NONE };
    result.with_offset(found.offset.0).with_timestamp(found.timestamp.0).with_leader_epoch(epoch.0)
}
