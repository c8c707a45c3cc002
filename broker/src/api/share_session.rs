//! What ShareFetch and ShareAcknowledge have in common: the session and the acknowledgements.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::queue::{Acknowledgement, Refusal};
use ottla_protocol::{PartitionId, TopicId};

use super::Call;
use crate::metadata::TopicKey;
use crate::queues::{Session, Ticket};
use crate::world::clock;

pub(super) const OPEN_SESSION: i32 = 0;
pub(super) const CLOSE_SESSION: i32 = -1;
/// That of a UUID.
const MAX_MEMBER_ID_LEN: usize = 36;

/// An error, with words where its code does not say enough.
#[derive(Clone)]
pub(super) struct Failure {
    pub code: ResponseError,
    pub message: Option<StrBytes>,
}

impl Failure {
    pub(super) fn invalid(message: impl Into<StrBytes>) -> Self {
        Self { code: ResponseError::InvalidRequest, message: Some(message.into()) }
    }
}

impl From<ResponseError> for Failure {
    fn from(code: ResponseError) -> Self {
        Self { code, message: None }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { code: refusal.code(), message: Some(refusal.to_string().into()) }
    }
}

/// The ids of the group and the member.
pub(super) fn identify<'a>(
    call: &Call<'_>,
    group: Option<&'a GroupId>,
    member: Option<&'a StrBytes>,
) -> Result<(&'a str, &'a str), Failure> {
    call.check_share_groups()?;
    let group = group.ok_or_else(|| Failure::invalid("The request names no group."))?;
    call.authorize(Operation::Read, Resource::Group(group))?;
    let member = member.filter(|member| (1..=MAX_MEMBER_ID_LEN).contains(&member.len()));
    Ok((group, member.ok_or_else(|| Failure::invalid("A member's id has 1 to 36 bytes."))?))
}

pub(super) fn resume(
    call: &Call<'_>,
    group: &str,
    member: &str,
    epoch: i32,
) -> Result<Arc<Session>, Failure> {
    if epoch == OPEN_SESSION {
        return Err(ResponseError::InvalidShareSessionEpoch.into());
    }
    let session = call.node.share_sessions.find(group, member, call.peer)?;
    if epoch != CLOSE_SESSION {
        session.advance(epoch)?;
    }
    Ok(session)
}

pub(super) fn authorize_topic(call: &Call<'_>, id: TopicId) -> Result<(), ResponseError> {
    call.authorize_topic(Operation::Read, &call.node.view(), &TopicKey::Id(id))
}

pub(super) fn lock_millis(call: &Call<'_>, session: &Session) -> i32 {
    session.lock_duration(call.node).as_millis().try_into().unwrap_or(i32::MAX)
}

/// A request's acknowledgements, taken but not yet committed.
#[derive(Default)]
pub(super) struct Pending(BTreeMap<PartitionId, Result<Option<Ticket>, Failure>>);

impl Pending {
    pub(super) fn take(
        &mut self,
        call: &Call<'_>,
        session: &Session,
        id: PartitionId,
        acknowledgements: Result<Vec<Acknowledgement>, Refusal>,
    ) {
        let take = || {
            if self.0.contains_key(&id) {
                return Err(Failure::invalid("The request acknowledges this partition more than once."));
            }
            authorize_topic(call, id.topic)?;
            match acknowledgements?.as_slice() {
                [] => Ok(None),
                some => Ok(Some(session.acknowledge(call.node, id, some)??)),
            }
        };
        let taken = take();
        self.0.insert(id, taken);
    }

    /// In the order of the partitions.
    pub(super) async fn commit(self, call: &Call<'_>) -> Vec<(PartitionId, Option<Failure>)> {
        let deadline = clock::instant() + call.node.view().settings.queues.write_timeout;
        let mut outcomes = Vec::new();
        for (id, taken) in self.0 {
            let failure = match taken {
                Ok(Some(ticket)) => {
                    ticket.wait(&call.peer.fetch_timer, deadline).await.err().map(Failure::from)
                }
                other => other.err(),
            };
            outcomes.push((id, failure));
        }
        outcomes
    }
}
