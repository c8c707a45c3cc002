//! Fetch: waits until there is enough to send, and sends it from the page cache.

mod consumer;
mod follower;
mod response;

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchRequest;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::replica::Position;
use ottla_protocol::{LeaderEpoch, Offset};

use self::response::respond;
use super::{Call, Serve};
use crate::fetch::{Report, Session, Sighting, Wanted};
use crate::metadata::{TopicKey, View};
use crate::network::{Hangup, Records, Replies};
use crate::replication::cleaned_in;
use crate::world::clock;

const FIRST_WITH_TOPIC_IDS: i16 = 13;
pub(super) const READ_COMMITTED: i8 = 1;

impl Serve for FetchRequest {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        replies.finish().await?;
        if self.replica_id.0 < 0 && self.replica_state.replica_id.0 < 0 {
            consumer::serve(self, call, replies).await?;
        } else if let Some(feed) = follower::take_feed(call) {
            call.authorize_node()?;
            follower::serve(self, feed, call, replies).await?;
        } else {
            refuse_replica(self, call, replies)?;
        }
        replies.finish().await
    }
}

/// How much a fetch takes, and how long it waits for that.
struct Limits {
    max_bytes: usize,
    min_bytes: usize,
    deadline: Instant,
}

impl Limits {
    fn of(request: &FetchRequest, view: &View) -> Self {
        let max_bytes = byte_count(request.max_bytes).min(view.settings.max_fetch_bytes);
        let min_bytes = byte_count(request.min_bytes).min(max_bytes.max(1));
        Self { max_bytes, min_bytes, deadline: clock::instant() + clock::millis(request.max_wait_ms) }
    }

    fn lower_to(&mut self, bytes: usize) {
        (self.max_bytes, self.min_bytes) = (self.max_bytes.min(bytes), self.min_bytes.min(bytes));
    }

    /// Whether a fetch that has found this is answered now.
    fn are_met(&self, sightings: &[Sighting], session: &Session) -> bool {
        sightings.iter().map(Sighting::available_bytes).sum::<u64>() >= self.min_bytes as u64
            || sightings.iter().any(Sighting::is_urgent)
            || session.is_empty()
            || clock::instant() >= self.deadline
    }
}

fn amend(session: &mut Session, request: FetchRequest, call: &Call<'_>) {
    let (view, by_id) = (call.node.view(), call.version() >= FIRST_WITH_TOPIC_IDS);
    for topic in request.forgotten_topics_data {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id);
        topic.partitions.into_iter().for_each(|index| session.forget(&key, index));
    }
    for topic in request.topics {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id).detached(&view);
        for wanted in topic.partitions {
            let position = Position {
                leader_epoch: LeaderEpoch(wanted.current_leader_epoch),
                offset: Offset(wanted.fetch_offset),
                last_epoch: LeaderEpoch(wanted.last_fetched_epoch),
            };
            let (start, max_bytes) =
                (Offset(wanted.log_start_offset), byte_count(wanted.partition_max_bytes));
            session.follow(
                &key,
                wanted.partition,
                Wanted { position, start, cleaned: cleaned_in(&wanted), max_bytes },
            );
        }
    }
}

/// Someone who reaches only a client port must not pass for a replica.
fn refuse_replica(request: FetchRequest, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
    let by_id = call.version() >= FIRST_WITH_TOPIC_IDS;
    let watermarks = Err(match call.authorize(Operation::ClusterAction, Resource::Cluster) {
        Ok(()) => ResponseError::ClusterAuthorizationFailed,
        Err(_) => ResponseError::TopicAuthorizationFailed,
    });
    let reports = request.topics.into_iter().flat_map(|topic| {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id);
        let indexes = topic.partitions.into_iter().map(|wanted| wanted.partition);
        indexes.map(move |index| Report {
            topic: key.clone(),
            index,
            watermarks,
            redirect: None,
            records: Records::NONE,
            aborted: Vec::new(),
        })
    });
    let (response, records) = respond(reports.collect(), false, call);
    replies.push_fetch(call.to, &response, records)
}

fn byte_count(field: i32) -> usize {
    field.try_into().unwrap_or(0)
}
