//! A transactional producer from one InitProducerId to the next, in the original protocol or in KIP-890's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::*;
use ottla_protocol::Timestamp;
use ottla_protocol::batch::BatchBuilder;

use super::routes::{Router, Target};
use crate::checker::transactions::{Fate, Place, Record, Transaction, Update};
use crate::checker::{Change, Serial};
use crate::clients::client::{Trouble, topic_name};
use crate::cluster::shape::{INPUT_TOPIC, TABLE_TOPIC};
use crate::world::{self, pick};

pub(super) struct Session<'a> {
    pub router: &'a mut Router,
    id: TransactionalId,
    producer_id: ProducerId,
    epoch: i16,
    timeout: Duration,
    sequences: BTreeMap<Place, i32>,
    /// How many calls had gone unanswered when it began.
    unanswered: usize,
    /// The transaction under way, by its number in the history, with the partitions that it has added.
    transaction: usize,
    added: BTreeSet<Place>,
}

impl<'a> Session<'a> {
    pub(super) async fn open(router: &'a mut Router, id: &str) -> Result<Self, Trouble> {
        router.client.bumps_epochs = router.client.rng.bool();
        let (timeout_ms, target) =
            (pick(&mut router.client.rng, &[1500_u16, 6000]), Target::Transaction(id.to_owned()));
        let id = TransactionalId(id.to_owned().into());
        let request = InitProducerIdRequest::default().with_transactional_id(Some(id.clone()));
        let requests = [request.with_transaction_timeout_ms(timeout_ms.into())];
        let response = router.insist(&target, &requests, |it| it.error_code).await?;
        Ok(Self {
            id,
            producer_id: response.producer_id,
            epoch: response.producer_epoch,
            timeout: Duration::from_millis(timeout_ms.into()),
            sequences: BTreeMap::new(),
            unanswered: router.client.unanswered,
            transaction: 0,
            added: BTreeSet::new(),
            router,
        })
    }

    /// In the original protocol, a request that is still on its way would count as part of the next transaction.
    pub(super) fn can_go_on(&self) -> bool {
        self.bumps_epochs() || self.router.client.unanswered == self.unanswered
    }

    pub(super) fn begin(&mut self) {
        let client = &self.router.client;
        let by = format!("{} as producer {} in epoch {}", client.name, self.producer_id.0, self.epoch);
        let transactions = &mut client.board.history().ledger.transactions;
        self.transaction = transactions.len();
        transactions.push(Transaction { by, began: world::now(), fate: Fate::Unfinished });
        self.added.clear();
    }

    /// Writes a record for each source, in up to three pipelined batches.
    pub(super) async fn write(&mut self, place: Place, sources: &[Option<Serial>]) -> Result<(), Trouble> {
        let batches = sources.chunks(sources.len().div_ceil(self.router.client.rng.usize(1..=3)));
        let batches = batches.map(|sources| self.batch_of(place, sources)).collect();
        self.produce(place, batches).await.map(drop)
    }

    /// Sets or deletes some keys of the compacted topic.
    pub(super) async fn update_table(&mut self) -> Result<(), Trouble> {
        let (place, board) = ((TABLE_TOPIC, 0), self.router.client.board.clone());
        let (first, count) = (board.history().ledger.updates.len(), self.router.client.rng.usize(1..=4));
        let mut batch = self.next_batch(place, count);
        for serial in first..first + count {
            let Change { key, is_deletion } = Change::of(serial);
            batch.push(Timestamp(serial as i64), Some(&key), (!is_deletion).then_some(b"value"));
            board.history().ledger.updates.push(Update { transaction: self.transaction, offset: None });
        }
        let base_offset = self.produce(place, vec![batch]).await?;
        for (update, offset) in
            board.history().ledger.updates[first..first + count].iter_mut().zip(base_offset..)
        {
            update.offset = Some(offset);
        }
        Ok(())
    }

    /// Returns the last batch's first offset.
    async fn produce(&mut self, place: Place, batches: Vec<BatchBuilder>) -> Result<i64, Trouble> {
        if !self.bumps_epochs() && self.added.insert(place) {
            self.add_partition(place).await?;
        }
        let requests: Vec<_> = batches.into_iter().map(|batch| self.produce_request(place, batch)).collect();
        let error_code = |it: &ProduceResponse| it.responses[0].partition_responses[0].error_code;
        let response = self.router.insist(&Target::Leader(place), &requests, error_code).await?;
        Ok(response.responses[0].partition_responses[0].base_offset)
    }

    pub(super) async fn commit_offset(
        &mut self,
        group: &'static str,
        index: i32,
        offset: i64,
    ) -> Result<(), Trouble> {
        if !self.bumps_epochs() {
            self.add_group(group).await?;
        }
        let partition = TxnOffsetCommitRequestPartition::default()
            .with_partition_index(index)
            .with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default()
            .with_name(topic_name(INPUT_TOPIC))
            .with_partitions(vec![partition]);
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_group_id(GroupId(group.into()))
            .with_topics(vec![topic]);
        let error_code = |it: &TxnOffsetCommitResponse| it.topics[0].partitions[0].error_code;
        self.router.insist(&Target::Group(group), &[request], error_code).await.map(drop)
    }

    /// Ends a transaction whose work went as `work` says, and tells whether it is committed. Some are aborted for no
    /// reason, and some are left until about when they time out.
    pub(super) async fn finish(&mut self, work: Result<(), Trouble>) -> Result<bool, Trouble> {
        if work.is_err() && !self.bumps_epochs() {
            // Its sequences are in doubt, so it needs a new epoch.
            return work.map(|()| false);
        }
        let (has_worked, client) = (work.is_ok(), &mut self.router.client);
        client.conclude(work).await;
        if client.rng.u8(..25) == 0 {
            world::sleep(self.timeout.mul_f64(0.8 + client.rng.f64() * 0.4)).await;
        }
        let commits = has_worked && client.rng.u8(..4) > 0;
        if commits {
            self.note(Fate::CommitAsked);
        }
        self.end(commits).await?;
        if commits {
            self.note(Fate::Committed);
        }
        Ok(commits)
    }

    async fn end(&mut self, commits: bool) -> Result<(), Trouble> {
        let request = EndTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_committed(commits);
        let response = self.router.insist(&self.coordinator(), &[request], |it| it.error_code).await?;
        if self.bumps_epochs() {
            (self.producer_id, self.epoch) = (response.producer_id, response.producer_epoch);
            self.sequences.clear();
        }
        Ok(())
    }

    async fn add_partition(&mut self, (topic, index): Place) -> Result<(), Trouble> {
        let topic =
            AddPartitionsToTxnTopic::default().with_name(topic_name(topic)).with_partitions(vec![index]);
        let request = AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(self.id.clone())
            .with_v3_and_below_producer_id(self.producer_id)
            .with_v3_and_below_producer_epoch(self.epoch)
            .with_v3_and_below_topics(vec![topic]);
        let error_code = |it: &AddPartitionsToTxnResponse| {
            it.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code
        };
        self.router.insist(&self.coordinator(), &[request], error_code).await.map(drop)
    }

    async fn add_group(&mut self, group: &'static str) -> Result<(), Trouble> {
        let request = AddOffsetsToTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_group_id(GroupId(group.into()));
        self.router.insist(&self.coordinator(), &[request], |it| it.error_code).await.map(drop)
    }

    fn next_batch(&mut self, place: Place, records: usize) -> BatchBuilder {
        let (sequence, id) =
            (self.sequences.entry(place).or_default(), ottla_protocol::ProducerId(self.producer_id.0));
        let batch = BatchBuilder::new().producer(id, self.epoch, *sequence).transactional();
        *sequence += records as i32;
        batch
    }

    fn batch_of(&mut self, place: Place, sources: &[Option<Serial>]) -> BatchBuilder {
        let mut batch = self.next_batch(place, sources.len());
        let records = &mut self.router.client.board.history().ledger.records;
        for &source in sources {
            batch.push(Timestamp(records.len() as i64), None, Some(&records.len().to_be_bytes()));
            records.push(Record { transaction: self.transaction, source });
        }
        batch
    }

    fn produce_request(&self, place: Place, batch: BatchBuilder) -> ProduceRequest {
        let data =
            PartitionProduceData::default().with_index(place.1).with_records(Some(batch.finish().to_bytes()));
        let topic =
            TopicProduceData::default().with_name(topic_name(place.0)).with_partition_data(vec![data]);
        let request = ProduceRequest::default().with_transactional_id(Some(self.id.clone()));
        request.with_acks(-1).with_timeout_ms(30_000).with_topic_data(vec![topic])
    }

    fn note(&self, fate: Fate) {
        self.router.client.board.history().ledger.transactions[self.transaction].fate = fate;
    }

    fn coordinator(&self) -> Target {
        Target::Transaction(self.id.to_string())
    }

    fn bumps_epochs(&self) -> bool {
        self.router.client.bumps_epochs
    }
}
