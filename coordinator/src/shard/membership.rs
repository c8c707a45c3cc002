//! A group's members under whichever protocol they speak, and what the shard asks of them all.

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::HeartbeatRequest;
use kafka_protocol::messages::list_groups_response::ListedGroup;

use crate::assigned::AssignedGroup;
use crate::classic::{ClassicGroup, Leaver};
use crate::offsets::{Retention, Subscription};
use crate::records::{Kind, Record};
use crate::{StateRecord, Step};

/// A group that has only offsets counts as an empty classic one.
#[derive(Debug)]
pub(super) enum Membership {
    Classic(Box<ClassicGroup>),
    Assigned(Box<AssignedGroup>),
}

impl Membership {
    pub(super) fn none(id: Arc<str>) -> Self {
        Self::Classic(Box::new(ClassicGroup::new(id)))
    }

    /// None for a classic group.
    pub(super) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Classic(_) => None,
            Self::Assigned(group) => Some(group.kind()),
        }
    }

    pub(super) fn id(&self) -> &Arc<str> {
        match self {
            Self::Classic(group) => group.id(),
            Self::Assigned(group) => group.id(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Classic(group) => group.is_empty(),
            Self::Assigned(group) => group.is_empty(),
        }
    }

    pub(super) fn member_count(&self) -> usize {
        match self {
            Self::Classic(group) => group.member_count(),
            Self::Assigned(group) => group.member_count(),
        }
    }

    /// Empty, and with nobody about to join.
    pub(super) fn is_abandoned(&self) -> bool {
        match self {
            Self::Classic(group) => group.is_abandoned(),
            Self::Assigned(group) => group.is_empty(),
        }
    }

    pub(super) fn resume(&mut self, step: &mut Step) {
        match self {
            Self::Classic(group) => group.resume(step),
            Self::Assigned(group) => group.resume(step),
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        match self {
            Self::Classic(group) => group.next_deadline(),
            Self::Assigned(group) => group.next_deadline(),
        }
    }

    pub(super) fn on_deadline(&mut self, step: &mut Step) {
        match self {
            Self::Classic(group) => group.on_deadline(step),
            Self::Assigned(group) => group.on_deadline(step),
        }
    }

    pub(super) fn heartbeat(
        &mut self,
        step: &mut Step,
        request: &HeartbeatRequest,
    ) -> Result<(), ResponseError> {
        match self {
            Self::Classic(group) => group.heartbeat(step, request),
            Self::Assigned(group) => group.classic_heartbeat(step, request),
        }
    }

    pub(super) fn leave(&mut self, step: &mut Step, leavers: &[Leaver]) -> Vec<Result<(), ResponseError>> {
        match self {
            Self::Classic(group) => group.leave(step, leavers),
            Self::Assigned(group) if group.kind() == Kind::Consumer => group.leave(step, leavers),
            Self::Assigned(_) => vec![Err(ResponseError::UnknownMemberId); leavers.len()],
        }
    }

    /// Its type and its state, as ListGroups filters by them.
    pub(super) fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Classic(group) => (ClassicGroup::TYPE, group.state_name()),
            Self::Assigned(group) => (group.kind().name(), group.state_name()),
        }
    }

    pub(super) fn listed(&self) -> ListedGroup {
        match self {
            Self::Classic(group) => group.listed(),
            Self::Assigned(group) => group.listed(),
        }
    }

    /// Or why no offset may be deleted.
    pub(super) fn subscription(&self) -> Result<Subscription, ResponseError> {
        match self {
            Self::Classic(group) => group.subscription().ok_or(ResponseError::NonEmptyGroup),
            Self::Assigned(group) => group.subscription(),
        }
    }

    /// None while nothing may expire.
    pub(super) fn retention(&self, step: &Step) -> Option<Retention> {
        match self {
            Self::Classic(group) => group.retention(),
            Self::Assigned(group) => group.retention(step),
        }
    }

    /// What deletes an empty group, but not its offsets.
    pub(super) fn tombstones(&self) -> Vec<StateRecord> {
        match self {
            Self::Classic(group) => vec![Record::Group(group.id(), None).encode()],
            Self::Assigned(group) => group.tombstones().collect(),
        }
    }
}
