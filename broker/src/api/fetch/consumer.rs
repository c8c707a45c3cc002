//! A consumer's Fetch, with its session and its quota.

use std::sync::atomic::Ordering;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use ottla_cluster::acl::Operation;

use super::{FIRST_WITH_TOPIC_IDS, Limits, READ_COMMITTED, amend, respond};
use crate::api::Call;
use crate::fetch::{self, Reader, Resumed, Session, Sighting};
use crate::metadata::{TopicKey, View};
use crate::network::{Hangup, Records, Replies};
use crate::partition::Consumer;
use crate::quota;
use crate::world::clock;

const FIRST_WITH_RACK: i16 = 11;
/// The session epoch that asks for a new session.
const OPEN_SESSION: i32 = 0;
/// The session epoch that asks for none.
const NO_SESSION: i32 = -1;

pub(super) async fn serve(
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

/// The session's news, once that meets the limits.
///
/// A fetch that has found no records makes way for a request behind it, such as the one by which Java's consumer closes.
/// Two in a row never do, or consumers that share a connection would spin.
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
    let may_make_way = !call.peer.fetch_made_way.swap(false, Ordering::Relaxed);
    let mut is_in_the_way = false;
    loop {
        let sightings = session.survey(&call.node.view(), Reader::Consumer(consumer, &may_read));
        if limits.are_met(&sightings, session) {
            return sightings;
        }
        if is_in_the_way && sightings.iter().all(|sighting| sighting.unread.is_none()) {
            call.peer.fetch_made_way.store(true, Ordering::Relaxed);
            return sightings;
        }
        // A plan that waited may point at a segment that has gone meanwhile, so each wake-up plans anew.
        drop(sightings);
        tokio::select! {
            biased;
            _ = call.peer.fetch_timer.before(limits.deadline, session.changed()) => {}
            () = call.link.next_request(), if may_make_way && !is_in_the_way => is_in_the_way = true,
        }
    }
}
