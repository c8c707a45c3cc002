//! TxnOffsetCommit: stores offsets that count only if the producer's transaction commits.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::txn_offset_commit_request::TxnOffsetCommitRequestTopic;
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{
    OffsetCommitRequest, OffsetCommitResponse, TopicName, TxnOffsetCommitRequest, TxnOffsetCommitResponse,
};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::{GroupShard, Producer};

use super::transactional::producer;
use super::{Answer, Call, take_refused};
use crate::coordinators::Shard;
use crate::network::Hangup;
use crate::partition::TransactionGuard;
use crate::transactions::{self, Admission};

const FIRST_WITH_LOADING: i16 = 2;
const FIRST_WITH_ABORTABLE: i16 = 4;
/// From here on the request adds the group to the transaction, where before the client had to (KIP-890).
const FIRST_THAT_ADDS: i16 = 5;
const NO_SEQUENCE: i32 = -1;

impl Answer for TxnOffsetCommitRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<TxnOffsetCommitResponse, Hangup> {
        let allowed = call
            .authorize(Operation::Write, Resource::TransactionalId(&self.transactional_id))
            .and_then(|()| call.authorize(Operation::Read, Resource::Group(&self.group_id)));
        let denied = take_refused(&mut self.topics, |topic| {
            allowed.and_then(|()| call.authorize(Operation::Read, Resource::Topic(&topic.name)))
        });
        let mut topics: Vec<_> = denied.iter().map(|(topic, denial)| refuse(topic, *denial)).collect();
        if !self.topics.is_empty() {
            match commit(&self, call).await {
                Ok(committed) => topics.extend(committed.topics.into_iter().map(|topic| {
                    answer(topic.name, topic.partitions.iter().map(|it| (it.partition_index, it.error_code)))
                })),
                Err(error) => {
                    topics.extend(self.topics.iter().map(|it| refuse(it, told_as(error, call.version()))))
                }
            }
        }
        Ok(TxnOffsetCommitResponse::default().with_topics(topics))
    }
}

async fn commit(
    request: &TxnOffsetCommitRequest,
    call: &Call<'_>,
) -> Result<OffsetCommitResponse, ResponseError> {
    if request.group_id.is_empty() {
        return Err(ResponseError::InvalidGroupId);
    }
    let shard = call.node.view().groups.of(&request.group_id)?;
    shard.check_room(call.node)?;
    let producer = producer(request.producer_id, request.producer_epoch);
    let guard = admit(&request.transactional_id, producer, &shard, call).await?;
    let offsets = as_plain_commit(request);
    let committed = shard.write(call.node, |groups, step| {
        shard.partition.check_guard(&guard).map_err(|failure| failure.code())?;
        Ok(groups.commit_in_transaction(step, call.caller(), producer, &offsets))
    });
    committed.await?
}

/// The group's partition joins the transaction as any other does.
async fn admit(
    transactional_id: &str,
    Producer { id: producer_id, epoch: producer_epoch }: Producer,
    shard: &Shard<GroupShard>,
    call: &Call<'_>,
) -> Result<TransactionGuard, ResponseError> {
    let (partition, adds) = (&shard.partition, call.version() >= FIRST_THAT_ADDS);
    let guard = partition.guard(producer_id, producer_epoch, NO_SEQUENCE, adds).map_err(|it| it.code())?;
    if guard.needs_admission() {
        let partitions = vec![(partition.name.topic.clone(), partition.name.id.index)];
        let admission = Admission { transactional_id, producer_id, producer_epoch, adds, partitions };
        let admitted: Result<(), _> = transactions::admit(call.node, admission).await.into_iter().collect();
        // After this the client tries again, without looking for another group coordinator.
        let unless_final =
            |error| if is_passing(error) { ResponseError::CoordinatorLoadInProgress } else { error };
        admitted.map_err(unless_final)?;
    }
    Ok(guard)
}

fn is_passing(error: ResponseError) -> bool {
    error.is_retriable() || error == ResponseError::ConcurrentTransactions
}

fn told_as(error: ResponseError, version: i16) -> ResponseError {
    use ResponseError::*;
    match error {
        ProducerFenced => InvalidProducerEpoch,
        TransactionAbortable if version < FIRST_WITH_ABORTABLE => InvalidTxnState,
        CoordinatorLoadInProgress if version < FIRST_WITH_LOADING => CoordinatorNotAvailable,
        NotLeaderOrFollower | KafkaStorageError => NotCoordinator,
        _ => error,
    }
}

fn as_plain_commit(request: &TxnOffsetCommitRequest) -> OffsetCommitRequest {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|partition| {
            OffsetCommitRequestPartition::default()
                .with_partition_index(partition.partition_index)
                .with_committed_offset(partition.committed_offset)
                .with_committed_leader_epoch(partition.committed_leader_epoch)
                .with_committed_metadata(partition.committed_metadata.clone())
        });
        OffsetCommitRequestTopic::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    OffsetCommitRequest::default()
        .with_group_id(request.group_id.clone())
        .with_generation_id_or_member_epoch(request.generation_id)
        .with_member_id(request.member_id.clone())
        .with_group_instance_id(request.group_instance_id.clone())
        .with_topics(topics.collect())
}

fn refuse(topic: &TxnOffsetCommitRequestTopic, error: ResponseError) -> TxnOffsetCommitResponseTopic {
    answer(topic.name.clone(), topic.partitions.iter().map(|it| (it.partition_index, error.code())))
}

fn answer(name: TopicName, codes: impl Iterator<Item = (i32, i16)>) -> TxnOffsetCommitResponseTopic {
    let partitions = codes.map(|(index, code)| {
        TxnOffsetCommitResponsePartition::default().with_partition_index(index).with_error_code(code)
    });
    TxnOffsetCommitResponseTopic::default().with_name(name).with_partitions(partitions.collect())
}
