//! ShareFetch: takes a member's acknowledgements, and hands it records that nobody holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::share_fetch_request::FetchPartition;
use kafka_protocol::messages::share_fetch_response::{
    AcquiredRecords, LeaderIdAndEpoch, PartitionData, ShareFetchableTopicResponse,
};
use kafka_protocol::messages::{ShareFetchRequest, ShareFetchResponse};
use ottla_coordinator::queue::Acknowledgement;
use ottla_protocol::wire::ShareRequest;
use ottla_protocol::{PartitionId, TopicId};

use super::share_session::{
    CLOSE_SESSION, Failure, OPEN_SESSION, Pending, authorize_topic, identify, lock_millis, resume,
};
use super::{Answer, Call, leader_hints};
use crate::network::Hangup;
use crate::queues::{self, Appetite, Delivery, MAX_SESSION_PARTITIONS, Session};
use crate::quota;
use crate::world::clock;

const BATCH_OPTIMIZED: i8 = 0;
const RECORD_LIMIT: i8 = 1;

type Outcomes = Vec<(PartitionId, Result<Delivery, ResponseError>)>;

impl Answer for ShareFetchRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ShareFetchResponse, Hangup> {
        let (session, partitions) = match enter(&self, call) {
            Ok(entered) => entered,
            Err(failure) => return refuse(failure, self.max_wait_ms, call).await,
        };
        let mut pending = Pending::default();
        for (id, partition) in named(&self) {
            let batches = partition.acknowledgement_batches.iter();
            let batches =
                batches.map(|it| (it.first_offset, it.last_offset, it.acknowledge_types.as_slice()));
            if !partition.acknowledgement_batches.is_empty() {
                pending.take(call, &session, id, Acknowledgement::read_all(batches, self.is_renew_ack()));
            }
        }
        if self.share_session_epoch == CLOSE_SESSION {
            session.end(call.node);
        }
        let appetite = appetite(&self, call);
        let mut told: BTreeMap<_, _> = named(&self).map(|(id, _)| (id, untold(id))).collect();
        // It holds on to its frame, whose memory others may need while this one waits.
        drop(self);

        for (id, outcome) in call.link.unless_closed(fetch(call, &session, partitions, appetite)).await? {
            tell(told.entry(id).or_insert_with(|| untold(id)), outcome);
        }
        for (id, failure) in pending.commit(call).await {
            if let (Some(data), Some(Failure { code, message })) = (told.get_mut(&id), failure) {
                (data.acknowledge_error_code, data.acknowledge_error_message) = (code.code(), message);
            }
        }
        Ok(respond(told, call).with_acquisition_lock_timeout_ms(lock_millis(call, &session)))
    }
}

fn named(request: &ShareFetchRequest) -> impl Iterator<Item = (PartitionId, &FetchPartition)> {
    request.topics.iter().flat_map(|topic| {
        let id = |index| PartitionId { topic: TopicId(topic.topic_id), index };
        topic.partitions.iter().map(move |partition| (id(partition.partition_index), partition))
    })
}

/// The request's session, and its partitions as the request leaves them.
fn enter(request: &ShareFetchRequest, call: &Call<'_>) -> Result<(Arc<Session>, Vec<PartitionId>), Failure> {
    let (group, member) = identify(call, request.group_id.as_ref(), request.member_id.as_ref())?;
    check(request)?;
    let session = match request.share_session_epoch {
        OPEN_SESSION => call.node.share_sessions.open(call.node, group, member, call.peer)?,
        epoch => resume(call, group, member, epoch)?,
    };
    let forgotten = request.forgotten_topics_data.iter().flat_map(|topic| {
        topic.partitions.iter().map(|&index| PartitionId { topic: TopicId(topic.topic_id), index })
    });
    let partitions = session.amend(named(request).map(|(id, _)| id), forgotten);
    if partitions.len() > MAX_SESSION_PARTITIONS {
        session.end(call.node);
        return Err(Failure::invalid(format!(
            "A member may fetch {MAX_SESSION_PARTITIONS} partitions from one broker. Split its topics among groups."
        )));
    }
    Ok((session, partitions))
}

fn check(request: &ShareFetchRequest) -> Result<(), Failure> {
    let acknowledges = named(request).any(|(_, partition)| !partition.acknowledgement_batches.is_empty());
    let limits = [request.max_bytes, request.min_bytes, request.max_records, request.max_wait_ms];
    if acknowledges && request.share_session_epoch == OPEN_SESSION {
        Err(Failure::invalid("The request that opens a session cannot acknowledge."))
    } else if request.is_renew_ack() && limits != [0; 4] {
        Err(Failure::invalid("A request that renews locks fetches nothing, so its limits must be 0."))
    } else if ![BATCH_OPTIMIZED, RECORD_LIMIT].contains(&request.share_acquire_mode()) {
        Err(Failure::invalid("The acquire mode is unknown."))
    } else {
        Ok(())
    }
}

async fn refuse(
    mut failure: Failure,
    max_wait_ms: i32,
    call: &Call<'_>,
) -> Result<ShareFetchResponse, Hangup> {
    if failure.code == ResponseError::ShareSessionLimitReached {
        const ADVICE: &str =
            "This broker has as many share sessions as group.share.max.share.sessions allows.";
        call.node.client_warnings.warn(format_args!("Refusing a share session to {}: {ADVICE}", call.peer));
        failure.message = Some(ADVICE.into());
        // Clients ask again at once.
        call.link.unless_closed(clock::sleep(clock::millis(max_wait_ms))).await?;
    }
    Ok(ShareFetchResponse::default().with_error_code(failure.code.code()).with_error_message(failure.message))
}

fn appetite(request: &ShareFetchRequest, call: &Call<'_>) -> Appetite {
    let count = |field: i32| usize::try_from(field).unwrap_or(0);
    let max_bytes = count(request.max_bytes).min(call.node.view().settings.max_fetch_bytes);
    let max_bytes = max_bytes.min(quota::fetch_allowance(call).unwrap_or(0));
    Appetite {
        max_records: request.max_records.into(),
        finishes_batches: request.share_acquire_mode() == BATCH_OPTIMIZED,
        max_bytes,
        min_bytes: count(request.min_bytes).min(max_bytes),
        deadline: clock::instant() + clock::millis(request.max_wait_ms),
    }
}

async fn fetch(
    call: &Call<'_>,
    session: &Session,
    partitions: Vec<PartitionId>,
    mut appetite: Appetite,
) -> Outcomes {
    let (mut allowed, mut outcomes) = (Vec::new(), Outcomes::new());
    for of_topic in partitions.chunk_by(|a, b| a.topic == b.topic) {
        match authorize_topic(call, of_topic[0].topic) {
            Ok(()) => allowed.extend(of_topic),
            Err(error) => outcomes.extend(of_topic.iter().map(|&id| (id, Err(error)))),
        }
    }
    if !outcomes.is_empty() {
        appetite.deadline = clock::instant();
    }
    if !allowed.is_empty() && appetite.max_records > 0 && appetite.max_bytes > 0 {
        outcomes.extend(queues::gather(call.node, session, &allowed, appetite, &call.peer.fetch_timer).await);
    }
    let deliveries = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().ok());
    quota::charge_fetch(call, || deliveries.map(|delivery| delivery.batches.len()).sum());
    outcomes
}

fn untold(id: PartitionId) -> PartitionData {
    let unknown = LeaderIdAndEpoch::default().with_leader_id(-1).with_leader_epoch(-1);
    PartitionData::default()
        .with_partition_index(id.index)
        .with_records(Some(Bytes::new()))
        .with_current_leader(unknown)
}

fn tell(data: &mut PartitionData, outcome: Result<Delivery, ResponseError>) {
    let Ok(Delivery { batches, grants }) = outcome.map_err(|error| data.error_code = error.code()) else {
        return;
    };
    let acquired = grants.iter().map(|grant| {
        AcquiredRecords::default()
            .with_first_offset(grant.offsets.start.0)
            .with_last_offset(grant.offsets.end.0 - 1)
            .with_delivery_count(grant.deliveries)
    });
    (data.records, data.acquired_records) = (Some(batches), acquired.collect());
}

fn respond(told: BTreeMap<PartitionId, PartitionData>, call: &Call<'_>) -> ShareFetchResponse {
    let mut response = ShareFetchResponse::default();
    for (id, data) in told {
        match response.responses.last_mut() {
            Some(topic) if topic.topic_id == id.topic.0 => topic.partitions.push(data),
            _ => response.responses.push(
                ShareFetchableTopicResponse::default().with_topic_id(id.topic.0).with_partitions(vec![data]),
            ),
        }
    }
    leader_hints::add_to_share_fetch(&mut response, &call.node.view(), &call.peer.listener);
    response
}
