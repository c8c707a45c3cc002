//! Writes records to one topic: in batches, in order, once each, and acknowledged by every replica in sync.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use kafka_protocol::messages::{InitProducerIdRequest, ProduceRequest, ProduceResponse};
use ottla_protocol::ProducerId;
use ottla_protocol::batch::Codec;
use serde::Serialize;

use super::partitioner::Partitioner;
use super::queue::{Identity, Queue, encoded_bytes};
use super::{LAST_VERSION_WITH_NAMES, NewRecord, now};
use crate::client::Delivery;
use crate::error::Named;
use crate::partition::wire;
use crate::routing::leader_in;
use crate::{Client, Error, Result, Topic, TopicPartition};

const ALL_IN_SYNC: i16 = -1;
/// Within the megabyte that a topic takes by default. Batches shrink for a topic that takes less.
const BATCH_BYTES: usize = 1_000_000;
/// Enough to be worth a flush.
const FULL_BYTES: usize = 4 << 20;
/// With what else may wait, a request stays within the 100 MiB that a broker takes by default.
const MAX_RECORD_BYTES: usize = 64 << 20;
/// How soon new partitions are noticed.
const METADATA_MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default)]
pub struct ProduceOptions {
    pub codec: Codec,
}

/// Records at consecutive offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Written {
    pub partition: i32,
    /// The first one's, or -1 if a topic that drops duplicates has dropped any of them.
    pub offset: i64,
    pub count: usize,
}

pub struct Producer {
    client: Client,
    options: ProduceOptions,
    topic: Topic,
    /// When the topic was looked up, unless its leaders have changed since.
    looked_up: Option<Instant>,
    identity: Option<Identity>,
    partitioner: Partitioner,
    queues: BTreeMap<i32, Queue>,
    waiting_bytes: usize,
    written: Vec<Written>,
}

impl Client {
    pub async fn produce(&self, topic: &str, record: NewRecord) -> Result<Written> {
        let mut producer = self.producer(topic, ProduceOptions::default()).await?;
        producer.push(record)?;
        producer.flush().await?;
        producer.take_written().pop().ok_or_else(|| Error::unanswered(Named("topic", topic)))
    }

    pub async fn producer(&self, topic: &str, options: ProduceOptions) -> Result<Producer> {
        Ok(Producer {
            client: self.clone(),
            options,
            topic: self.topic(topic).await?,
            looked_up: Some(Instant::now()),
            identity: self.new_identity().await?,
            partitioner: Partitioner::new(),
            queues: BTreeMap::new(),
            waiting_bytes: 0,
            written: Vec::new(),
        })
    }

    /// `None` if the ACLs deny one. Before Kafka 2.8 they may still allow the write; otherwise its refusal says more.
    async fn new_identity(&self) -> Result<Option<Identity>> {
        let request = InitProducerIdRequest::default().with_transactional_id(None);
        let outcome = self.retrying(|| async {
            let response = self.send_any(&request).await?;
            Error::check(response.error_code, None, "a producer id")?;
            Ok(Identity { id: ProducerId(response.producer_id.0), epoch: response.producer_epoch })
        });
        outcome.await.map(Some).or_else(|error| if error.is_denied() { Ok(None) } else { Err(error) })
    }

    /// Each partition's first offset.
    async fn send_batches(
        &self,
        node: i32,
        topic: &str,
        batches: Vec<(i32, Bytes)>,
    ) -> Vec<(i32, Result<i64>)> {
        let indexes: Vec<_> = batches.iter().map(|(index, _)| *index).collect();
        let request = request(topic, batches).with_timeout_ms(self.broker_timeout_ms());
        let how = Delivery { node: Some(node), newest: LAST_VERSION_WITH_NAMES, wait: Duration::ZERO };
        let response =
            self.deliver(how, |_| request).await.and_then(|answer| answer.decode::<ProduceResponse>());
        let answers = response.map(|response| {
            let partitions = response.responses.into_iter().flat_map(|topic| topic.partition_responses);
            partitions.map(|partition| (partition.index, partition)).collect::<BTreeMap<_, _>>()
        });
        let outcome = |index| {
            let id = TopicPartition::new(topic, index);
            let answer = answers.as_ref().map_err(Error::clone)?.get(&index);
            first_offset(&id, answer.ok_or_else(|| Error::unanswered(&id))?)
        };
        indexes.into_iter().map(|index| (index, outcome(index))).collect()
    }
}

impl Producer {
    pub fn topic(&self) -> &str {
        &self.topic.name
    }

    /// Keeps a record for the next flush.
    pub fn push(&mut self, mut record: NewRecord) -> Result<()> {
        let bytes = encoded_bytes(&record);
        if bytes > MAX_RECORD_BYTES {
            return Err(Error::Invalid(format!(
                "a record may have {MAX_RECORD_BYTES} bytes. Split this one"
            )));
        }
        let index = self.topic.partition(record.partition.unwrap_or(0))?.index;
        let index = match record.partition {
            Some(_) => index,
            None => self.partitioner.choose(&self.topic, record.key.as_deref(), bytes),
        };
        record.timestamp.get_or_insert_with(now);
        self.queues.entry(index).or_insert_with(|| Queue::new(self.identity, BATCH_BYTES)).push(record);
        self.waiting_bytes += bytes;
        Ok(())
    }

    /// Whether it is time to flush.
    pub fn is_full(&self) -> bool {
        self.waiting_bytes >= FULL_BYTES
    }

    /// Writes all that was pushed. After an error, what is unwritten is kept in its order for another flush.
    pub async fn flush(&mut self) -> Result<()> {
        let mut backoff = self.client.backoff();
        while self.queues.values().any(|queue| !queue.is_empty()) {
            let written_before = self.written.len();
            let outcome = self.send_round().await;
            if self.written.len() > written_before {
                backoff = self.client.backoff();
            }
            if let Err(error) = outcome {
                self.looked_up = None;
                if !error.is_retriable() || !backoff.goes_on().await {
                    return Err(error);
                }
            }
        }
        self.waiting_bytes = 0;
        Ok(())
    }

    /// What has been acknowledged since the last call, also by a flush that failed.
    pub fn take_written(&mut self) -> Vec<Written> {
        std::mem::take(&mut self.written)
    }

    /// Sends each partition's next batch. Of the errors, it returns one that will not pass, if there is one.
    async fn send_round(&mut self) -> Result<()> {
        if self.looked_up.is_none_or(|time| time.elapsed() > METADATA_MAX_AGE) {
            self.topic = self.client.look_up_one(&self.topic.name, false).await?;
            self.looked_up = Some(Instant::now());
        }
        let (mut shares, mut errors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (&index, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.is_empty()) {
            match leader_in(&self.topic, &TopicPartition::new(&self.topic.name, index)) {
                Ok(node) => shares.entry(node).or_default().push((index, queue.batch(self.options.codec))),
                Err(error) => errors.push(error),
            }
        }
        let (client, topic) = (&self.client, &self.topic.name);
        let sends: Vec<_> =
            shares.into_iter().map(|(node, batches)| client.send_batches(node, topic, batches)).collect();
        let outcomes: Vec<_> = join_all(sends).await.into_iter().flatten().collect();
        for (index, outcome) in outcomes {
            errors.extend(self.settle(index, outcome).await.err());
        }
        errors.into_iter().min_by_key(Error::is_retriable).map_or(Ok(()), Err)
    }

    async fn settle(&mut self, partition: i32, outcome: Result<i64>) -> Result<()> {
        use ResponseError::*;
        let queue = self.queues.get_mut(&partition).expect("the batch came from this queue");
        let error = match outcome {
            Ok(offset) => {
                self.written.push(Written { partition, offset, count: queue.acknowledge() });
                return Ok(());
            }
            Err(error) => error,
        };
        match error.code() {
            Some(MessageTooLarge | RecordListTooLarge) if queue.split() => Ok(()),
            // The broker has forgotten a producer that was idle, or whose records are gone.
            Some(UnknownProducerId | OutOfOrderSequenceNumber) if queue.was_sent_once() => {
                queue.renew(self.client.new_identity().await?);
                Ok(())
            }
            // Whether the topic is gone is for the metadata to say.
            Some(UnknownTopicOrPartition) => Err(Error::refused(
                NotLeaderOrFollower,
                format_args!("partition {}-{partition}", self.topic.name),
            )),
            _ => Err(error),
        }
    }
}

fn request(topic: &str, batches: Vec<(i32, Bytes)>) -> ProduceRequest {
    let partition =
        |(index, batch)| PartitionProduceData::default().with_index(index).with_records(Some(batch));
    let topic = TopicProduceData::default()
        .with_name(wire(topic))
        .with_partition_data(batches.into_iter().map(partition).collect());
    ProduceRequest::default().with_acks(ALL_IN_SYNC).with_topic_data(vec![topic])
}

fn first_offset(id: &TopicPartition, answer: &PartitionProduceResponse) -> Result<i64> {
    let of_record = answer.record_errors.iter().find_map(|error| error.batch_index_error_message.as_ref());
    id.check(answer.error_code, of_record.or(answer.error_message.as_ref())).map(|()| answer.base_offset)
}
