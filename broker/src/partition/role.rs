//! Whether a replica leads or follows, and the change from one to the other.

use std::cmp::Ordering;

use kafka_protocol::ResponseError;
use ottla_cluster::image;
use ottla_cluster::replica::{Brokers, Leadership};
use ottla_protocol::{LeaderEpoch, NodeId};

use super::waiters::{Waiters, Wakeups};
use super::{Partition, Replica};

pub(super) enum Role {
    /// The partition has no leader, or this process may take no part in it yet.
    Idle,
    Leader {
        leadership: Leadership,
        is_throttled: bool,
    },
    Follower(Following),
}

/// What the metadata asks of a replica.
#[derive(Clone, Copy)]
pub(crate) enum Assignment<'a> {
    Idle,
    Lead(Leading<'a>),
    Follow(Following),
}

#[derive(Clone, Copy)]
pub(crate) struct Leading<'a> {
    pub leader: NodeId,
    pub state: &'a image::Partition,
    pub min_in_sync: usize,
    pub brokers: &'a Brokers,
    pub is_throttled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Following {
    pub source: Source,
    pub epoch: LeaderEpoch,
    pub is_in_sync: bool,
    pub is_throttled: bool,
    pub may_copy_again: bool,
}

/// Names a fetcher: a leader, and one of the connections to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub leader: NodeId,
    pub lane: u32,
}

impl Role {
    pub(super) fn leadership(&self) -> Option<&Leadership> {
        if let Self::Leader { leadership, .. } = self { Some(leadership) } else { None }
    }

    /// The leadership, checked against the epoch that a request names, if it names one.
    pub(super) fn lead(&mut self, expected: LeaderEpoch) -> Result<&mut Leadership, ResponseError> {
        self.check_epoch(expected)?;
        match self {
            Self::Leader { leadership, .. } => Ok(leadership),
            _ => Err(ResponseError::NotLeaderOrFollower),
        }
    }

    pub(super) fn check_epoch(&self, expected: LeaderEpoch) -> Result<(), ResponseError> {
        let current = match self {
            Self::Idle => return Err(ResponseError::NotLeaderOrFollower),
            _ if expected == LeaderEpoch::NONE => return Ok(()),
            Self::Leader { leadership, .. } => leadership.epoch(),
            Self::Follower(following) => following.epoch,
        };
        match expected.cmp(&current) {
            Ordering::Less => Err(ResponseError::FencedLeaderEpoch),
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(ResponseError::UnknownLeaderEpoch),
        }
    }
}

impl Partition {
    /// The epoch in which this node leads, if it does.
    pub(crate) fn leader_epoch(&self) -> Option<LeaderEpoch> {
        self.replica.lock().as_ref().ok()?.role.leadership().map(Leadership::epoch)
    }

    pub(crate) fn following(&self) -> Option<Following> {
        match self.replica.lock().as_ref().ok()?.role {
            Role::Follower(following) => Some(following),
            _ => None,
        }
    }

    /// Takes on a role, and tells how the replica followed until now. It may block.
    ///
    /// The end of a leader's epoch fails the produces that wait, and any change wakes the fetches.
    pub(crate) fn assume(&self, assignment: Assignment<'_>) -> Option<Following> {
        let _presence = self.presence.lock();
        let earlier = self.following();
        let woken = self.replica.lock().as_mut().ok().map(|replica| replica.assume(assignment));
        if let Some((dismissed, due)) = woken {
            due.wake();
            dismissed.dismiss();
        }
        earlier
    }
}

impl Replica {
    /// Returns those who are sent away, and those whose wait has ended.
    fn assume(&mut self, assignment: Assignment<'_>) -> (Waiters, Wakeups) {
        let before = self.marks();
        // A leader may forget what a follower said, and a session says it again only when it is woken.
        let dismissed = if self.begin(assignment) {
            std::mem::take(&mut self.waiters)
        } else {
            self.waiters.take_followers()
        };
        if let (Assignment::Lead(leading), Role::Leader { leadership, is_throttled }) =
            (assignment, &mut self.role)
        {
            leadership.update(leading.state, leading.min_in_sync, leading.brokers);
            *is_throttled = leading.is_throttled;
        }
        self.advance_high_watermark();
        self.advance_cleaned_by_all();
        let after = self.marks();
        (dismissed, self.waiters.take_due(&before, &after))
    }

    /// Whether the role is a new one.
    fn begin(&mut self, assignment: Assignment<'_>) -> bool {
        self.role = match (assignment, &self.role) {
            (Assignment::Idle, Role::Idle) => return false,
            (Assignment::Idle, _) => Role::Idle,
            (Assignment::Follow(next), Role::Follower(current)) if next == *current => return false,
            (Assignment::Follow(next), _) => {
                self.log.drop_empty_epochs();
                Role::Follower(next)
            }
            (Assignment::Lead(Leading { leader, state, is_throttled, .. }), role) => {
                if role.leadership().is_some_and(|current| current.epoch() == state.leader_epoch) {
                    return false;
                }
                self.log.begin_epoch(state.leader_epoch);
                // After an unclean election, offsets that were cleaned are given out again.
                self.log.set_cleaned_by_all(self.log.cleaned_by_all().min(self.log.end_offset()));
                let leadership = Leadership::new(leader, state.leader_epoch, self.log.end_offset());
                Role::Leader { leadership, is_throttled }
            }
        };
        self.guards.clear();
        true
    }
}
