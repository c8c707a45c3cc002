//! Fetch: waits until there is enough to send, and sends it from the page cache.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, EpochEndOffset, FetchableTopicResponse, PartitionData,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::replica::Position;
use ottla_protocol::{LeaderEpoch, Offset};

use super::{Call, Serve, error_code, feed, leader_hints};
use crate::fetch::{self, Reader, Report, Resumed, Session, Sighting, Wanted};
use crate::metadata::{TopicKey, View};
use crate::network::{Hangup, Records, Replies};
use crate::partition::{Consumer, Redirect, Watermarks};
use crate::quota;
use crate::replication::{cleaned_in, with_cleaned_by_all, with_window_start};
use crate::world::clock;

const FIRST_WITH_RACK: i16 = 11;
const FIRST_WITH_TOPIC_IDS: i16 = 13;
/// The session epoch that asks for a new session.
const OPEN_SESSION: i32 = 0;
/// The session epoch that asks for none.
const NO_SESSION: i32 = -1;
pub(super) const READ_COMMITTED: i8 = 1;

impl Serve for FetchRequest {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        replies.finish().await?;
        if self.replica_id.0 < 0 && self.replica_state.replica_id.0 < 0 {
            serve_consumer(self, call, replies).await?;
        } else if let Some(feed) = feed::take(call) {
            call.authorize_node()?;
            feed::serve_follower(self, feed, call, replies).await?;
        } else {
            refuse_replica(self, call, replies)?;
        }
        replies.finish().await
    }
}

/// How much a fetch takes, and how long it waits for that.
pub(super) struct Limits {
    pub max_bytes: usize,
    min_bytes: usize,
    pub deadline: Instant,
}

impl Limits {
    pub(super) fn of(request: &FetchRequest, view: &View) -> Self {
        let max_bytes = byte_count(request.max_bytes).min(view.settings.max_fetch_bytes);
        let min_bytes = byte_count(request.min_bytes).min(max_bytes.max(1));
        Self { max_bytes, min_bytes, deadline: clock::instant() + clock::millis(request.max_wait_ms) }
    }

    fn lower_to(&mut self, bytes: usize) {
        (self.max_bytes, self.min_bytes) = (self.max_bytes.min(bytes), self.min_bytes.min(bytes));
    }

    /// Whether a fetch that has found this is answered now.
    pub(super) fn are_met(&self, sightings: &[Sighting], session: &Session) -> bool {
        sightings.iter().map(Sighting::available_bytes).sum::<u64>() >= self.min_bytes as u64
            || sightings.iter().any(Sighting::is_urgent)
            || session.is_empty()
            || clock::instant() >= self.deadline
    }
}

async fn serve_consumer(
    request: FetchRequest,
    call: &Call<'_>,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    let (mut limits, consumer) = (Limits::of(&request, &call.node.view()), consumer(&request, call));
    let mut keeps_session = request.session_epoch != NO_SESSION;
    let mut resumed = match open_session(request, call) {
        Ok(resumed) => resumed,
        Err(error) => {
            let refusal = FetchResponse::default().with_error_code(error.code());
            return replies.push_fetch(call.to, &refusal, Vec::new());
        }
    };

    let reports = if let Some(allowed_bytes) = quota::fetch_allowance(call) {
        limits.lower_to(allowed_bytes);
        let waiting = wait_for_bytes(&mut resumed.session, call, &consumer, &limits);
        let sightings = call.link.unless_closed(waiting).await?;
        resumed.session.report(fetch::read(call.node, sightings, limits.max_bytes, true).await)
    } else {
        // The answer is empty, and no session begins with one that leaves partitions out.
        keeps_session &= resumed.is_kept();
        Vec::new()
    };

    let (mut response, records) = respond(reports, consumer.reads_committed, call);
    quota::charge_fetch(call, || records.iter().map(Records::len).sum());
    response.throttle_time_ms = quota::throttle_time_ms(call);
    if keeps_session {
        let (max_sessions, random) = (call.node.view().settings.max_fetch_sessions, || call.node.random());
        let kept = call.node.fetch_sessions.keep(
            resumed,
            call.peer.principal(),
            max_sessions,
            clock::instant(),
            random,
        );
        response.session_id = kept.unwrap_or(0);
    }
    replies.push_fetch(call.to, &response, records)
}

fn consumer(request: &FetchRequest, call: &Call<'_>) -> Consumer {
    let (view, reads_committed) = (call.node.view(), request.isolation_level == READ_COMMITTED);
    if !view.settings.replication.reads_from_followers || call.version() < FIRST_WITH_RACK {
        return Consumer { reads_committed, ..Consumer::default() };
    }
    let is_nearby = |rack: &Option<String>| rack.as_deref() == Some(request.rack_id.as_str());
    let brokers = view.live_brokers(&call.peer.listener).map(|(broker, _)| broker);
    let nearby = brokers.filter(|broker| is_nearby(&broker.rack) && !is_nearby(&call.node.settings.rack));
    Consumer { reads_committed, may_read_followers: true, nearby: nearby.map(|broker| broker.id).collect() }
}

/// The request's session, changed as the request says.
fn open_session(request: FetchRequest, call: &Call<'_>) -> Result<Resumed, ResponseError> {
    let (sessions, by_id) = (&call.node.fetch_sessions, call.version() >= FIRST_WITH_TOPIC_IDS);
    let mut resumed = if matches!(request.session_epoch, OPEN_SESSION | NO_SESSION) {
        sessions.close(request.session_id, call.peer.principal());
        Resumed::new(by_id)
    } else {
        sessions.resume(request.session_id, call.peer.principal(), request.session_epoch, by_id)?
    };
    amend(&mut resumed.session, request, call);
    Ok(resumed)
}

pub(super) fn amend(session: &mut Session, request: FetchRequest, call: &Call<'_>) {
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

/// The session's news, once that meets the limits.
async fn wait_for_bytes(
    session: &mut Session,
    call: &Call<'_>,
    consumer: &Consumer,
    limits: &Limits,
) -> Vec<Sighting> {
    let may_read = |view: &View, topic: &TopicKey| call.authorize_topic(Operation::Read, view, topic);
    if call.node.settings.authorizer.is_some() {
        session.review_as_of(call.node.view().image.index());
    }
    loop {
        let sightings = session.survey(&call.node.view(), Reader::Consumer(consumer, &may_read));
        if limits.are_met(&sightings, session) {
            return sightings;
        }
        // A plan that waited may point at a segment that has gone meanwhile, so each wake-up plans anew.
        drop(sightings);
        call.peer.fetch_timer.before(limits.deadline, session.changed()).await;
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

/// The response, and the records of each of its partitions.
pub(super) fn respond(
    reports: Vec<Report>,
    read_committed: bool,
    call: &Call<'_>,
) -> (FetchResponse, Vec<Records>) {
    let topics = reports.chunk_by(|a, b| a.topic == b.topic).map(|reports| {
        let (name, id) = reports[0].topic.clone().into_fields();
        let partitions = reports.iter().map(|report| partition_data(report, read_committed));
        FetchableTopicResponse::default()
            .with_topic(name)
            .with_topic_id(id)
            .with_partitions(partitions.collect())
    });
    let mut response = FetchResponse::default().with_responses(topics.collect());
    if reports.iter().any(|report| report.watermarks.is_err()) {
        let by_id = call.version() >= FIRST_WITH_TOPIC_IDS;
        leader_hints::add_to_fetch(&mut response, by_id, &call.node.view(), &call.peer.listener);
    }
    (response, reports.into_iter().map(|report| report.records).collect())
}

fn partition_data(report: &Report, read_committed: bool) -> PartitionData {
    let unknown = Watermarks {
        start: Offset::NONE,
        stable: Offset::NONE,
        high: Offset::NONE,
        cleaned_by_all: Offset(0),
        window_start: Offset(0),
    };
    let Watermarks { start, stable, high, cleaned_by_all, window_start } =
        report.watermarks.unwrap_or(unknown);
    let aborted = report.aborted.iter().map(|it| {
        AbortedTransaction::default()
            .with_producer_id(it.producer_id.0.into())
            .with_first_offset(it.first_offset.0)
    });
    let data = PartitionData::default()
        .with_partition_index(report.index)
        .with_error_code(error_code(&report.watermarks))
        .with_high_watermark(high.0)
        .with_last_stable_offset(stable.0)
        .with_log_start_offset(start.0)
        .with_aborted_transactions(read_committed.then(|| aborted.collect()));
    let data = with_window_start(with_cleaned_by_all(data, cleaned_by_all), window_start);
    match report.redirect {
        None => data,
        Some(Redirect::Replica(id)) => data.with_preferred_read_replica(id.0.into()),
        Some(Redirect::Diverged(at)) => data
            .with_diverging_epoch(EpochEndOffset::default().with_epoch(at.epoch.0).with_end_offset(at.end.0)),
    }
}

fn byte_count(field: i32) -> usize {
    field.try_into().unwrap_or(0)
}
