//! Fetch: waits until there is enough to send, and sends it from the page cache.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::{EpochEndOffset, FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use ottla_protocol::{LeaderEpoch, Offset};

use super::{Call, Serve, error_code};
use crate::fetch::{self, Report, Resumed, Session, Sighting};
use crate::metadata::TopicKey;
use crate::network::{Hangup, Records, Replies};
use crate::node::Node;
use crate::partition::{Position, Watermarks};
use crate::world::clock;

const FIRST_WITH_TOPIC_IDS: i16 = 13;
/// The session epoch that asks for a new session.
const OPEN_SESSION: i32 = 0;
/// The session epoch that asks for none.
const NO_SESSION: i32 = -1;
const READ_COMMITTED: i8 = 1;

impl Serve for FetchRequest {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        replies.finish().await?;
        let settings = call.node.view().settings.clone();
        let max_bytes = byte_count(self.max_bytes).min(settings.max_fetch_bytes);
        let min_bytes = byte_count(self.min_bytes).min(max_bytes.max(1));
        let deadline = clock::instant() + clock::millis(self.max_wait_ms);
        let (keeps_session, read_committed) =
            (self.session_epoch != NO_SESSION, self.isolation_level == READ_COMMITTED);
        if self.replica_id.0 >= 0 || self.replica_state.replica_id.0 >= 0 {
            return refuse_replica(self, call, replies);
        }
        let mut resumed = match open_session(self, call) {
            Ok(resumed) => resumed,
            Err(error) => {
                return replies.push_fetch(
                    call.to,
                    &FetchResponse::default().with_error_code(error.code()),
                    Vec::new(),
                );
            }
        };

        let waiting = wait_for_bytes(&mut resumed.session, call.node, min_bytes, deadline);
        let sightings = call.link.unless_closed(waiting).await?;
        let reports = resumed.session.report(fetch::read(call.node, sightings, max_bytes).await);

        let (mut response, records) = respond(reports, read_committed);
        if keeps_session {
            let (sessions, random) = (&call.node.fetch_sessions, || call.node.random());
            let kept = sessions.keep(resumed, settings.max_fetch_sessions, clock::instant(), random);
            response.session_id = kept.unwrap_or(0);
        }
        replies.push_fetch(call.to, &response, records)?;
        replies.finish().await
    }
}

/// The request's session, changed as the request says.
fn open_session(request: FetchRequest, call: &Call<'_>) -> Result<Resumed, ResponseError> {
    let (sessions, by_id) = (&call.node.fetch_sessions, call.version() >= FIRST_WITH_TOPIC_IDS);
    let mut resumed = if matches!(request.session_epoch, OPEN_SESSION | NO_SESSION) {
        sessions.close(request.session_id);
        Resumed::new(by_id)
    } else {
        sessions.resume(request.session_id, request.session_epoch, by_id)?
    };
    let view = call.node.view();
    for topic in request.topics {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id).detached(&view);
        for wanted in topic.partitions {
            let position = Position {
                offset: Offset(wanted.fetch_offset),
                epoch: LeaderEpoch(wanted.current_leader_epoch),
                last_epoch: LeaderEpoch(wanted.last_fetched_epoch),
            };
            resumed.session.follow(&key, wanted.partition, position, byte_count(wanted.partition_max_bytes));
        }
    }
    for topic in request.forgotten_topics_data {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id);
        topic.partitions.into_iter().for_each(|index| resumed.session.forget(&key, index));
    }
    Ok(resumed)
}

/// The session's news, once that is `min_bytes` or has an error, or at the deadline.
async fn wait_for_bytes(
    session: &mut Session,
    node: &Node,
    min_bytes: usize,
    deadline: Instant,
) -> Vec<Sighting> {
    loop {
        let sightings = session.survey(&node.view());
        let is_enough = sightings.iter().map(Sighting::available_bytes).sum::<u64>() >= min_bytes as u64
            || sightings.iter().any(Sighting::is_urgent);
        if is_enough || session.is_empty() || clock::instant() >= deadline {
            return sightings;
        }
        // A plan that waited may point at a segment that has gone meanwhile, so each wake-up plans anew.
        drop(sightings);
        clock::before(deadline, session.changed()).await;
    }
}

/// Someone who reaches only a client port must not pass for a replica.
fn refuse_replica(request: FetchRequest, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
    let by_id = call.version() >= FIRST_WITH_TOPIC_IDS;
    let watermarks = Err(ResponseError::ClusterAuthorizationFailed);
    let reports = request.topics.into_iter().flat_map(|topic| {
        let key = TopicKey::new(by_id, topic.topic, topic.topic_id);
        let indexes = topic.partitions.into_iter().map(|wanted| wanted.partition);
        indexes.map(move |index| Report {
            topic: key.clone(),
            index,
            watermarks,
            diverging: None,
            records: Records::NONE,
        })
    });
    let (response, records) = respond(reports.collect(), false);
    replies.push_fetch(call.to, &response, records)
}

/// The response, and the records of each of its partitions.
fn respond(reports: Vec<Report>, read_committed: bool) -> (FetchResponse, Vec<Records>) {
    let topics = reports.chunk_by(|a, b| a.topic == b.topic).map(|reports| {
        let (name, id) = reports[0].topic.clone().into_fields();
        let partitions = reports.iter().map(|report| partition_data(report, read_committed));
        FetchableTopicResponse::default()
            .with_topic(name)
            .with_topic_id(id)
            .with_partitions(partitions.collect())
    });
    let response = FetchResponse::default().with_responses(topics.collect());
    (response, reports.into_iter().map(|report| report.records).collect())
}

fn partition_data(report: &Report, read_committed: bool) -> PartitionData {
    let Watermarks { start, high } =
        report.watermarks.unwrap_or(Watermarks { start: Offset::NONE, high: Offset::NONE });
    let (epoch, end) = report.diverging.unwrap_or((LeaderEpoch::NONE, Offset::NONE));
    PartitionData::default()
        .with_partition_index(report.index)
        .with_error_code(error_code(&report.watermarks))
        .with_high_watermark(high.0)
        .with_last_stable_offset(high.0)
        .with_log_start_offset(start.0)
        .with_diverging_epoch(EpochEndOffset::default().with_epoch(epoch.0).with_end_offset(end.0))
        .with_aborted_transactions(read_committed.then(Vec::new))
}

fn byte_count(field: i32) -> usize {
    field.try_into().unwrap_or(0)
}
