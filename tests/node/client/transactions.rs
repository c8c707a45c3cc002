//! A transactional producer, and a consumer that reads only what is committed.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::{
    ConcurrentTransactions, CoordinatorLoadInProgress, CoordinatorNotAvailable, NotCoordinator,
};
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use kafka_protocol::messages::*;

use super::*;
use crate::fixture::{wait_for, wait_until};

pub(crate) const COMMIT: bool = true;
pub(crate) const ABORT: bool = false;
pub(crate) const READ_COMMITTED: i8 = 1;
pub(crate) const BROKER_CALL: i16 = 10_102;
const TRANSACTION_KEY: i8 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Protocol {
    Original,
    /// KIP-890's, in which each end bumps the epoch.
    Bumping,
}

/// It has no connection of its own, so that a test can send each request where it likes.
#[derive(Clone)]
pub(crate) struct Transactor {
    pub(crate) id: TransactionalId,
    pub(crate) producer: Producer,
    protocol: Protocol,
    sequences: BTreeMap<String, i32>,
}

/// Asks again while the coordinator is not ready, as every client does.
#[track_caller]
pub(crate) fn patiently<T>(mut ask: impl FnMut() -> Outcome<T>) -> Outcome<T> {
    wait_for("the coordinator", || match ask() {
        Err(
            ConcurrentTransactions | CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator,
        ) => None,
        answer => Some(answer),
    })
}

impl Transactor {
    /// With an id of its own, at the only node.
    pub(crate) fn start(client: &mut Client, protocol: Protocol) -> Self {
        Self::start_as(client, &text(&unique_name("transactor")), protocol, TIMEOUT_MS).unwrap()
    }

    pub(crate) fn start_as(
        client: &mut Client,
        id: &TransactionalId,
        protocol: Protocol,
        timeout_ms: i32,
    ) -> Outcome<Self> {
        client.transaction_coordinator(id);
        let request = InitProducerIdRequest::default()
            .with_transactional_id(Some(id.clone()))
            .with_transaction_timeout_ms(timeout_ms);
        let producer = patiently(|| {
            let given = client.call_at(5, &request);
            outcome(given.error_code)
                .map(|()| Producer { id: given.producer_id.0, epoch: given.producer_epoch })
        })?;
        Ok(Self { id: id.clone(), producer, protocol, sequences: BTreeMap::new() })
    }

    /// Another process with the same id.
    pub(crate) fn successor(&self, client: &mut Client) -> Self {
        Self::start_as(client, &self.id, self.protocol, TIMEOUT_MS).unwrap()
    }

    /// `bumping` is the first version of an API that means KIP-890.
    fn version(&self, bumping: i16) -> i16 {
        if self.protocol == Protocol::Bumping { bumping } else { bumping - 1 }
    }

    pub(crate) fn add_request(&self, partition: &Partition) -> AddPartitionsToTxnRequest {
        let topic = AddPartitionsToTxnTopic::default().with_name(partition.topic.name.clone());
        AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(self.id.clone())
            .with_v3_and_below_producer_id(self.producer.id.into())
            .with_v3_and_below_producer_epoch(self.producer.epoch)
            .with_v3_and_below_topics(vec![topic.with_partitions(vec![partition.index])])
    }

    pub(crate) fn add_at(&self, version: i16, coordinator: &mut Client, partition: &Partition) -> Outcome {
        let topic =
            only(coordinator.call_at(version, &self.add_request(partition)).results_by_topic_v3_and_below);
        outcome(only(topic.results_by_partition).partition_error_code)
    }

    /// Does nothing where the write adds the partition.
    pub(crate) fn add(&self, coordinator: &mut Client, partition: &Partition) -> Outcome {
        if self.protocol == Protocol::Bumping { Ok(()) } else { self.add_at(3, coordinator, partition) }
    }

    pub(crate) fn produce(
        &mut self,
        leader: &mut Client,
        partition: &Partition,
        values: &[&str],
    ) -> Outcome<i64> {
        let version = self.version(12);
        let sequence = self.sequences.entry(partition.to_string()).or_default();
        let batch =
            Batch { flags: Batch::TRANSACTIONAL, ..Batch::of(values).sent_by(self.producer, *sequence) };
        let request = produce_request(partition, &batch).with_transactional_id(Some(self.id.clone()));
        leader.call_at(version, &request).base_offset().inspect(|_| *sequence += batch.record_count)
    }

    /// Adds and produces, at the only node.
    #[track_caller]
    pub(crate) fn write(&mut self, client: &mut Client, partition: &Partition, values: &[&str]) -> i64 {
        patiently(|| self.add(client, partition).and_then(|()| self.produce(client, partition, values)))
            .unwrap()
    }

    pub(crate) fn add_offsets_at(&self, version: i16, coordinator: &mut Client, group: &GroupId) -> Outcome {
        let request = AddOffsetsToTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer.id.into())
            .with_producer_epoch(self.producer.epoch)
            .with_group_id(group.clone());
        patiently(|| outcome(coordinator.call_at(version, &request).error_code))
    }

    pub(crate) fn offset_request(
        &self,
        group: &GroupId,
        partition: &Partition,
        offset: i64,
    ) -> TxnOffsetCommitRequest {
        let committed = TxnOffsetCommitRequestPartition::default()
            .with_partition_index(partition.index)
            .with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default().with_name(partition.topic.name.clone());
        TxnOffsetCommitRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer.id.into())
            .with_producer_epoch(self.producer.epoch)
            .with_group_id(group.clone())
            .with_topics(vec![topic.with_partitions(vec![committed])])
    }

    /// Adds the group and commits, at the only node.
    pub(crate) fn send_offset(&self, client: &mut Client, request: &TxnOffsetCommitRequest) -> Outcome {
        if self.protocol == Protocol::Original {
            self.add_offsets_at(3, client, &request.group_id)?;
        }
        client.commit_in_transaction(self.version(5), request)
    }

    pub(crate) fn end_request(&self, commit: bool) -> EndTxnRequest {
        EndTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer.id.into())
            .with_producer_epoch(self.producer.epoch)
            .with_committed(commit)
    }

    pub(crate) fn end(&mut self, coordinator: &mut Client, commit: bool) -> Outcome {
        let ended = patiently(|| {
            let ended = coordinator.call_at(self.version(5), &self.end_request(commit));
            outcome(ended.error_code).map(|()| ended)
        })?;
        if self.protocol == Protocol::Bumping {
            self.producer = Producer { id: ended.producer_id.0, epoch: ended.producer_epoch };
            self.sequences.clear();
        }
        Ok(())
    }

    #[track_caller]
    pub(crate) fn wait_for_state(&self, coordinator: &mut Client, state: &str) {
        wait_until(state, || {
            coordinator.describe_transaction(&self.id).is_ok_and(|it| it.transaction_state == *state)
        });
    }

    /// What `kafka-transactions abort` sends.
    pub(crate) fn marker(&self, partition: &Partition) -> WritableTxnMarker {
        let topic = WritableTxnMarkerTopic::default().with_name(partition.topic.name.clone());
        WritableTxnMarker::default()
            .with_producer_id(self.producer.id.into())
            .with_producer_epoch(self.producer.epoch)
            .with_topics(vec![topic.with_partition_indexes(vec![partition.index])])
    }
}

impl Client {
    pub(crate) fn transaction_coordinator(&mut self, id: &TransactionalId) -> i32 {
        let request = FindCoordinatorRequest::default()
            .with_key_type(TRANSACTION_KEY)
            .with_coordinator_keys(vec![id.0.clone()]);
        let found = patiently(|| {
            let found = only(self.call(&request).coordinators);
            outcome(found.error_code).map(|()| found.node_id.0)
        });
        found.unwrap()
    }

    pub(crate) fn describe_transaction(&mut self, id: &TransactionalId) -> Outcome<TransactionState> {
        let request = DescribeTransactionsRequest::default().with_transactional_ids(vec![id.clone()]);
        let described = only(self.call(&request).transaction_states);
        outcome(described.error_code).map(|()| described)
    }

    pub(crate) fn commit_in_transaction(
        &mut self,
        version: i16,
        request: &TxnOffsetCommitRequest,
    ) -> Outcome {
        patiently(|| outcome(only(only(self.call_at(version, request).topics).partitions).error_code))
    }

    pub(crate) fn write_marker(&mut self, marker: WritableTxnMarker) -> Outcome {
        let written = only(self.call(&WriteTxnMarkersRequest::default().with_markers(vec![marker])).markers);
        outcome(only(only(written.topics).partitions).error_code)
    }

    /// The group's only offset, unless a transaction may still change it.
    pub(crate) fn stable_offset(&mut self, group: &GroupId, partition: &Partition) -> Outcome<i64> {
        let topic = offset_fetch_request::OffsetFetchRequestTopic::default()
            .with_name(partition.topic.name.clone())
            .with_partition_indexes(vec![partition.index]);
        let request =
            OffsetFetchRequest::default().with_group_id(group.clone()).with_topics(Some(vec![topic]));
        let fetched = self.call_at(7, &request.with_require_stable(true));
        outcome(fetched.error_code)?;
        let fetched = only(only(fetched.topics).partitions);
        outcome(fetched.error_code).map(|()| fetched.committed_offset)
    }

    pub(crate) fn fetch_committed(&mut self, partition: &Partition, offset: i64) -> FetchResponse {
        self.call(&fetch_request(&[(partition, offset)]).with_isolation_level(READ_COMMITTED))
    }

    /// Waits until no transaction is open in a short log, and returns what a consumer then keeps of it.
    #[track_caller]
    pub(crate) fn read_committed(&mut self, partition: &Partition) -> Vec<String> {
        let fetched = wait_for("the transactions to end", || {
            let end = self.list_offset(partition, LATEST).ok()?.offset;
            Some(self.fetch_committed(partition, 0)).filter(|it| it.partition().last_stable_offset >= end)
        });
        let aborts = fetched.partition().aborted_transactions.clone().unwrap_or_default();
        let (mut aborting, mut values) = (BTreeSet::new(), Vec::new());
        for batch in fetched.batches().unwrap() {
            aborting.extend(
                aborts.iter().filter(|it| it.first_offset == batch.base_offset).map(|it| it.producer_id.0),
            );
            if batch.flags & Batch::CONTROL != 0 {
                aborting.remove(&batch.producer.id);
            } else if !aborting.contains(&batch.producer.id) {
                values.extend(batch.records.iter().map(Record::text));
            }
        }
        values
    }
}
