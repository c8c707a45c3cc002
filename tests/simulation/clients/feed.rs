//! One of two sources that send the same events to a topic that drops duplicates. Each runs at its own pace, in its
//! own batches, and now and then dies and comes back as a new producer, earlier or later in the events.

use std::ops::Range;

use bytes::Bytes;
use kafka_protocol::messages::ProduceRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use ottla_protocol::batch::{BatchBuilder, Codec};
use ottla_protocol::{ProducerId, Timestamp};

use super::client::{Client, Trouble, accepted, topic_name};
use super::producer::{MAX_IN_FLIGHT, new_producer_id};
use crate::checker::merged::Event;
use crate::cluster::shape::MERGED_TOPIC;
use crate::world::{self, Time, pick};

struct Batch {
    events: Range<Event>,
    bytes: Bytes,
    first_sent: Time,
}

/// The life of one producer id.
struct Session {
    id: i64,
    /// With 1 it promises nothing, and leaves originals that the other feed must not rely on.
    acks: i16,
    next_event: Event,
    next_sequence: i32,
    unacknowledged: Vec<Batch>,
}

pub(super) async fn feed(mut client: Client) {
    client.topic = MERGED_TOPIC;
    loop {
        let (id, acks) = (new_producer_id(&mut client).await, pick(&mut client.rng, &[-1, -1, 1]));
        let next_event = client.board.history().merged.count().saturating_sub(client.rng.usize(..40));
        let mut session = Session { id, acks, next_event, next_sequence: 0, unacknowledged: Vec::new() };
        while client.rng.u8(..40) > 0 {
            if session.unacknowledged.is_empty() {
                client.pause(10..=600).await;
                client.wait_for_turn().await;
                session.write_batches(&mut client);
            }
            let outcome = session.send(&mut client).await;
            client.conclude(outcome).await;
        }
    }
}

impl Session {
    fn write_batches(&mut self, client: &mut Client) {
        let (facts, now) = (&mut client.board.history().merged, world::now());
        // The feed that is behind hurries, so that both often have the same events in flight.
        let most = 3 + (facts.count() - self.next_event).min(10);
        for _ in 0..pick(&mut client.rng, &[1, 1, 2, MAX_IN_FLIGHT]) {
            let events = self.next_event..self.next_event + client.rng.usize(1..=most);
            let codec = pick(&mut client.rng, &[Codec::None, Codec::None, Codec::Snappy]);
            let mut batch =
                BatchBuilder::new().codec(codec).producer(ProducerId(self.id), 0, self.next_sequence);
            events.clone().for_each(|event| batch.push(Timestamp(0), Some(&event.to_be_bytes()), None));
            facts.note_sent(events.end, now);
            (self.next_event, self.next_sequence) = (events.end, self.next_sequence + events.len() as i32);
            self.unacknowledged.push(Batch { events, bytes: batch.finish().to_bytes(), first_sent: now });
        }
    }

    /// Sends every batch that is not acknowledged yet. The trouble is that of the first one that still is not.
    async fn send(&mut self, client: &mut Client) -> Result<(), Trouble> {
        let (node, timeout_ms) = (client.leader(0).await?.node, pick(&mut client.rng, &[300, 30_000]));
        let requests =
            self.unacknowledged.iter().map(|it| request(it).with_acks(self.acks).with_timeout_ms(timeout_ms));
        let (requests, board, name) =
            (requests.collect::<Vec<_>>(), client.board.clone(), client.name.clone());
        let (mut refused, mut outcome) = (0, Ok(()));
        let answered = client.pipeline(node, &requests, |response| {
            if let Err(trouble) = accepted(node, response.responses[0].partition_responses[0].error_code) {
                (refused, outcome) = (refused + 1, outcome.clone().and(Err(trouble)));
                return;
            }
            let batch = self.unacknowledged.remove(refused);
            if self.acks == -1 {
                board.history().merged.note_acknowledged(batch.events, node, world::now());
            }
            board.notes().note_progress(&name, batch.first_sent);
        });
        let answered = answered.await;
        outcome.and(answered)
    }
}

fn request(batch: &Batch) -> ProduceRequest {
    let data = PartitionProduceData::default().with_records(Some(batch.bytes.clone()));
    let topic =
        TopicProduceData::default().with_name(topic_name(MERGED_TOPIC)).with_partition_data(vec![data]);
    ProduceRequest::default().with_topic_data(vec![topic])
}
