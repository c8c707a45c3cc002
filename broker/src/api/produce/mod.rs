//! Produce: checks each batch, appends it, and leaves the reply to wait for the commit.

mod admission;
mod gaps;
mod pending;
mod refusal;

use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::batch::{self, BatchError, BatchHeader, CheckedBatch, Codec, ProduceRules};
use ottla_protocol::{LeaderEpoch, Timestamp};

use self::admission::Admitted;
pub(crate) use self::gaps::Gaps;
pub(crate) use self::pending::PendingProduce;
use self::pending::Wait;
use self::refusal::Refusal;
use super::{Call, Serve};
use crate::metadata::{HostedTopic, TopicKey, View};
use crate::network::{Hangup, Replies};
use crate::node::INLINE_INFLATED_BYTES;
use crate::partition::{Acks, AppendFailure, Commit, Partition, TransactionGuard, Written};
use crate::world::clock;
use crate::{quota, validation};

const FIRST_WITH_ZSTD: i16 = 7;
const FIRST_WITH_LEADER_HINTS: i16 = 10;
const FIRST_WITH_TOPIC_IDS: i16 = 13;
/// A larger compressed batch would most likely use up [`INLINE_INFLATED_BYTES`] in vain.
const INLINE_COMPRESSED_BYTES: usize = 128 << 10;

impl Serve for ProduceRequest {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        let view = call.node.view_owned();
        let in_transaction = self.transactional_id.as_ref().map(|id| Resource::TransactionalId(id));
        let allowed = in_transaction.map_or(Ok(()), |id| call.authorize(Operation::Write, id));
        let mut admitted = match self.transactional_id.as_ref().filter(|_| allowed.is_ok()) {
            // Boxed, so that a connection without transactions pays nothing for it.
            Some(id) => Box::pin(Admitted::of(&self, id, call, &view)).await,
            None => Admitted::default(),
        };
        let producing = Producing { call, view: &view, acks: self.acks, now: clock::wall() };
        let (mut response, mut waits, mut was_refused) = (ProduceResponse::default(), Vec::new(), false);
        for topic in self.topic_data {
            let key = TopicKey::new(call.version() >= FIRST_WITH_TOPIC_IDS, topic.name, topic.topic_id);
            let allowed =
                allowed.and_then(|()| call.authorize_topic(Operation::Write, &view, &key)).map(|()| &key);
            let mut results = Vec::with_capacity(topic.partition_data.len());
            for data in topic.partition_data {
                let guard = admitted.take((response.responses.len(), results.len()));
                let records = data.records.unwrap_or_default();
                let result = match producing.append(allowed, data.index, records, guard).await {
                    Ok((result, None)) => result,
                    Ok((result, Some(commit))) => {
                        waits.push(Wait {
                            topic: response.responses.len(),
                            partition: results.len(),
                            commit,
                        });
                        result
                    }
                    Err(refusal) => {
                        was_refused = true;
                        refusal.into_result()
                    }
                };
                results.push(result.with_index(data.index));
            }
            let (name, id) = key.detached(&view).into_fields();
            let topic = TopicProduceResponse::default().with_name(name).with_topic_id(id);
            response.responses.push(topic.with_partition_responses(results));
        }
        if self.acks == 0 {
            let mut results = response.responses.iter().flat_map(|topic| &topic.partition_responses);
            let failure = results.find_map(|result| ResponseError::try_from_code(result.error_code));
            return failure.map_or(Ok(()), |error| Err(Hangup::UnacknowledgedProduce(error)));
        }
        response.throttle_time_ms = quota::throttle_time_ms(call);
        let deadline = (!waits.is_empty()).then(|| clock::instant() + clock::millis(self.timeout_ms));
        let mut pending = PendingProduce { to: call.to, response, waits, deadline, hinting: None };
        if call.version() >= FIRST_WITH_LEADER_HINTS && (was_refused || deadline.is_some()) {
            pending.hinting = Some((view, call.peer.listener.clone()));
        }
        replies.push_produce(pending)
    }
}

struct Producing<'a> {
    call: &'a Call<'a>,
    view: &'a View,
    acks: i16,
    now: Timestamp,
}

impl Producing<'_> {
    /// The result as it will be once the commit, if there is one to wait for, has come.
    async fn append(
        &self,
        topic: Result<&TopicKey, ResponseError>,
        index: i32,
        records: Bytes,
        guard: Option<Result<TransactionGuard, Refusal>>,
    ) -> Result<(PartitionProduceResponse, Option<Commit>), Refusal> {
        let topic = self.view.find(topic?)?;
        let partition = topic.partition(index)?;
        let (gaps, id) = (&self.call.peer.gaps, partition.name.id);
        let minds_gaps = topic.settings.validation.is_some() || topic.settings.dedup.is_some();
        let header = minds_gaps.then(|| BatchHeader::parse(&records).ok()).flatten();
        let header = header.filter(BatchHeader::has_producer_id);
        let outcome = match &header {
            Some(header) if gaps.precede(id, header, self.view) => Err(Refusal::AfterGap),
            _ => self.append_to(topic, partition, records, guard).await,
        };
        if let Some(header) = header {
            gaps.note(id, header, outcome.is_ok(), self.view);
        }
        // Some clients show their users no more than the error's code.
        if let Err(refusal @ (Refusal::Schema(_) | Refusal::Append(AppendFailure::Unfit(_)))) = &outcome {
            let (Call { node, peer, .. }, name) = (self.call, &partition.name);
            node.client_warnings.warn(format_args!("Refusing a batch for {name} from {peer}: {refusal}"));
        }
        outcome
    }

    async fn append_to(
        &self,
        topic: &HostedTopic,
        partition: &Arc<Partition>,
        records: Bytes,
        guard: Option<Result<TransactionGuard, Refusal>>,
    ) -> Result<(PartitionProduceResponse, Option<Commit>), Refusal> {
        let acks = match self.acks {
            0 => Acks::None,
            1 => Acks::Leader,
            -1 => Acks::All,
            _ => return Err(ResponseError::InvalidRequiredAcks.into()),
        };
        if topic.is_internal {
            return Err(Refusal::Internal);
        }
        let guard = guard.transpose()?;
        let batch = self.check(records, &topic.settings.produce).await?;
        if let Some(rules) = topic.settings.validation {
            Box::pin(validation::validate(self.call.node, topic, rules, &batch)).await?;
        }
        let has_log_append_time = batch.header().has_log_append_time();
        if !partition.directory().take_room(batch.header().size(), self.view.settings.min_free_bytes) {
            return Err(Refusal::DiskFull);
        }
        self.call.node.room_for_open_files().await;
        let Written { appended, log_start, commit } = match guard {
            _ if topic.settings.dedup.is_some() => {
                Box::pin(partition.append_first_copies(batch, &topic.settings.produce, acks)).await?
            }
            Some(guard) => partition.append_guarded(batch, &guard, acks, self.now)?,
            None if batch.header().is_transactional() => return Err(Refusal::NoTransactionalId),
            None => partition.append(batch, LeaderEpoch::NONE, acks, self.now)?,
        };
        let append_time = if has_log_append_time { appended.max_timestamp } else { Timestamp::NONE };
        let result = PartitionProduceResponse::default()
            .with_base_offset(appended.base_offset.0)
            .with_log_append_time_ms(append_time.0)
            .with_log_start_offset(log_start.0);
        Ok((result, commit))
    }

    async fn check(&self, records: Bytes, rules: &ProduceRules) -> Result<CheckedBatch, Refusal> {
        let is_zstd = || BatchHeader::parse(&records).is_ok_and(|header| header.codec() == Codec::Zstd);
        if self.call.version() < FIRST_WITH_ZSTD && is_zstd() {
            return Err(ResponseError::UnsupportedCompressionType.into());
        }
        let checked = self.check_where_cheapest(records, rules).await;
        if let Err(error @ BatchError::OldFormat { .. }) = &checked {
            self.call
                .node
                .client_warnings
                .warn(format_args!("Refusing a produce from {}: {error}", self.call.peer));
        }
        Ok(checked?)
    }

    async fn check_where_cheapest(
        &self,
        records: Bytes,
        rules: &ProduceRules,
    ) -> Result<CheckedBatch, BatchError> {
        // One request may hold thousands of batches.
        tokio::task::coop::consume_budget().await;
        let effort_bytes = if records.len() <= INLINE_COMPRESSED_BYTES { INLINE_INFLATED_BYTES } else { 0 };
        if let Some(batch) = batch::try_check_produced(records.clone(), rules, self.now, effort_bytes)? {
            return Ok(batch);
        }
        let (rules, now) = (*rules, self.now);
        self.call.node.inflating.run(move || batch::check_produced(records, &rules, now)).await
    }
}
