//! A consumer group's say over its offsets: who may commit and fetch them, and when they may go.

use kafka_protocol::ResponseError;
use ottla_protocol::PartitionId;

use super::{AssignedGroup, Member};
use crate::Step;
use crate::offsets::{Retention, Subscription};
use crate::records::Kind;

/// The OffsetCommit version from which a generation may be a member's epoch.
const MEMBER_EPOCH_VERSION: i16 = 9;

/// Who a commit claims to come from.
#[derive(Clone, Copy)]
pub(crate) struct Committer<'a> {
    pub member_id: &'a str,
    pub epoch: i32,
    /// That of OffsetCommit, or none in a transaction.
    pub version: Option<i16>,
}

impl AssignedGroup {
    /// A share group has no committed offsets.
    fn check_has_offsets(&self) -> Result<(), ResponseError> {
        if self.kind == Kind::Share { Err(ResponseError::GroupIdNotFound) } else { Ok(()) }
    }

    /// A commit may cross the heartbeat that raises its member's epoch. It counts all the same if the member
    /// has held each of its partitions since.
    pub(crate) fn admit_commit<'a>(
        &self,
        step: &Step,
        committer: Committer,
        mut partitions: impl Iterator<Item = (&'a str, i32)>,
    ) -> Result<(), ResponseError> {
        self.check_has_offsets()?;
        let Committer { member_id, epoch, version } = committer;
        // A tool, a consumer that picks its own partitions, or a producer that knows only the group's id.
        if epoch < 0 && (self.is_empty() || (version.is_none() && member_id.is_empty())) {
            return Ok(());
        }
        let member = self.members.get(member_id).ok_or(ResponseError::UnknownMemberId)?;
        if member.details.classic.is_none() && version.is_some_and(|version| version < MEMBER_EPOCH_VERSION) {
            return Err(ResponseError::UnsupportedVersion);
        }
        let standing = &member.standing;
        let has_held = |(topic, index)| {
            // An unknown topic has an error of its own.
            step.image.topic(topic).is_none_or(|topic| {
                let partition = PartitionId { topic: topic.id, index };
                let since = standing.assigned.get(&partition).or(standing.revoking.get(&partition));
                since.is_some_and(|&since| since <= epoch)
            })
        };
        if epoch == standing.epoch || (epoch < standing.epoch && partitions.all(has_held)) {
            return Ok(());
        }
        Err(if version.is_some() { member.stale_epoch() } else { ResponseError::IllegalGeneration })
    }

    /// Tools, and classic members, do not say who they are.
    pub(crate) fn admit_fetch(&self, member_id: &str, epoch: i32) -> Result<(), ResponseError> {
        self.check_has_offsets()?;
        if member_id.is_empty() && epoch < 0 {
            return Ok(());
        }
        let member = self.members.get(member_id).ok_or(ResponseError::UnknownMemberId)?;
        if epoch == member.standing.epoch { Ok(()) } else { Err(member.stale_epoch()) }
    }

    pub(crate) fn subscription(&self) -> Result<Subscription, ResponseError> {
        self.check_has_offsets().map(|()| Subscription::Topics(self.subscribed().clone()))
    }

    /// Offsets age from their commits, but all stay for the whole retention after the last member has left:
    /// a restart must not lose the place in a quiet topic. A share group stays until it is deleted.
    pub(crate) fn retention(&self, step: &Step) -> Option<Retention> {
        let has_just_emptied =
            self.is_empty() && step.now.wall < self.target.assigned_at + step.settings.offsets_retention;
        let subscription = self.subscription().ok()?;
        let subscription = if has_just_emptied { Subscription::Unknown } else { subscription };
        Some(Retention { subscription, unused_since: None })
    }
}

impl Member {
    fn stale_epoch(&self) -> ResponseError {
        match self.details.classic {
            Some(_) => ResponseError::IllegalGeneration,
            None => ResponseError::StaleMemberEpoch,
        }
    }
}
