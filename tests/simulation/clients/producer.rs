//! An idempotent producer with `acks=all`, which resends each batch until it is acknowledged.

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{InitProducerIdRequest, ProduceRequest};
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{ProducerId, Timestamp};

use super::client::{Client, Trouble, accepted, topic_name};
use crate::checker::{Change, Sent, Serial, Sighting, Witness, durability};
use crate::cluster::shape::TOPIC;
use crate::world::{self, Time, pick, tell};

/// As in Kafka's own producer, and as many as a partition remembers.
pub(super) const MAX_IN_FLIGHT: usize = 5;

struct Batch {
    serials: std::ops::Range<Serial>,
    bytes: Bytes,
    first_sent: Time,
}

/// The life of one producer id.
struct Session {
    id: i64,
    next_sequence: i32,
    is_known: bool,
    /// Whether the cluster may have lost some of its acknowledged records.
    may_have_gap: bool,
    unacknowledged: Vec<Batch>,
}

pub(super) async fn produce(mut client: Client, partition: i32) {
    loop {
        let mut session = Session::begin(&mut client).await;
        while !session.unacknowledged.is_empty() || client.rng.u8(..60) > 0 {
            if session.unacknowledged.is_empty() {
                client.pause(10..=1200).await;
                client.wait_for_turn().await;
                session.write_batches(&mut client, partition);
            }
            let has_several = session.unacknowledged.len() > 1;
            let outcome = session.send(&mut client, partition).await;
            session.may_have_gap |=
                durability::last_loss(&client.board.shape, &client.board.history()).is_some();
            // A replica that copies a compacted log learns only of each producer's last batch.
            if (session.may_have_gap || client.board.shape.compacts && has_several)
                && let Err(Trouble::Refused(_, ResponseError::OutOfOrderSequenceNumber)) = outcome
            {
                tell(format_args!("{} finds its records lost, and gives up its id", client.name));
                break;
            }
            client.conclude(outcome).await;
        }
    }
}

pub(super) async fn new_producer_id(client: &mut Client) -> i64 {
    loop {
        let (node, request) =
            (client.any_broker(), InitProducerIdRequest::default().with_transactional_id(None));
        let response = client.call(node, request).await;
        match response.and_then(|it| accepted(node, it.error_code).map(|()| it.producer_id.0)) {
            Ok(id) => {
                client.board.history().producer_ids.push(id);
                return id;
            }
            Err(trouble) => client.conclude(Err(trouble)).await,
        }
    }
}

impl Session {
    async fn begin(client: &mut Client) -> Self {
        let id = new_producer_id(client).await;
        // Some sequences are about to wrap.
        let next_sequence = pick(&mut client.rng, &[0, 0, 0, i32::MAX - 20]);
        Self { id, next_sequence, is_known: false, may_have_gap: false, unacknowledged: Vec::new() }
    }

    fn write_batches(&mut self, client: &mut Client, partition: i32) {
        // A partition lets an unknown producer start at any sequence, so a second batch could overtake the first.
        let count = if self.is_known { pick(&mut client.rng, &[1, 1, 1, 2, MAX_IN_FLIGHT]) } else { 1 };
        let (sent, now) = (&mut client.board.history().sent, world::now());
        for _ in 0..count {
            let serials = sent.len()..sent.len() + client.rng.usize(1..=3);
            let mut batch = BatchBuilder::new().producer(ProducerId(self.id), 0, self.next_sequence);
            for serial in serials.clone() {
                let mut value = serial.to_be_bytes().to_vec();
                value.resize(client.rng.usize(8..100), b'.');
                let Change { key, is_deletion } = Change::of(serial);
                let value = (!is_deletion || !client.board.shape.compacts).then_some(&value[..]);
                batch.push(Timestamp(serial as i64), Some(&key), value);
                sent.push(Sent { partition, producer_id: self.id, at: now });
                self.next_sequence = self.next_sequence.checked_add(1).unwrap_or(0);
            }
            self.unacknowledged.push(Batch { serials, bytes: batch.finish().to_bytes(), first_sent: now });
        }
    }

    /// Sends every batch that is not acknowledged yet. The trouble is that of the first one that still is not.
    async fn send(&mut self, client: &mut Client, partition: i32) -> Result<(), Trouble> {
        let node = client.leader(partition).await?.node;
        let timeout_ms = pick(&mut client.rng, &[300, 30_000]);
        let requests: Vec<_> =
            self.unacknowledged.iter().map(|it| request(partition, it, timeout_ms)).collect();
        let (board, name) = (client.board.clone(), client.name.clone());
        let (mut refused, mut outcome) = (0, Ok(()));
        let answered = client.pipeline(node, &requests, |response| {
            let response = &response.responses[0].partition_responses[0];
            if let Err(trouble) = accepted(node, response.error_code) {
                (refused, outcome) = (refused + 1, outcome.clone().and(Err(trouble)));
                return;
            }
            let (batch, at) = (self.unacknowledged.remove(refused), world::now());
            let sighting =
                |(offset, serial)| Sighting { partition, offset, serial, by: Witness::Producer, node, at };
            board.history().sightings.extend((response.base_offset..).zip(batch.serials).map(sighting));
            board.notes().note_progress(&name, batch.first_sent);
            self.is_known = true;
        });
        let answered = answered.await;
        outcome.and(answered)
    }
}

fn request(partition: i32, batch: &Batch, timeout_ms: i32) -> ProduceRequest {
    let data = PartitionProduceData::default().with_index(partition).with_records(Some(batch.bytes.clone()));
    let topic = TopicProduceData::default().with_name(topic_name(TOPIC)).with_partition_data(vec![data]);
    ProduceRequest::default().with_acks(-1).with_timeout_ms(timeout_ms).with_topic_data(vec![topic])
}
