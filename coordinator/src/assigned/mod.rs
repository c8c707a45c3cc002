//! A group whose partitions the coordinator assigns: a consumer group under `group.protocol=consumer`, or a
//! share group. Members send nothing but heartbeats, and each moves towards its target on its own.
//!
//! ```text
//! a member or a topic changes ─▶ the group's epoch rises                        (members, patterns)
//!                              ─▶ an assignor makes the targets of that epoch   (target, assignors)
//!                              ─▶ each heartbeat moves its member closer        (reconcile)
//! ```
//!
//! Everything but timers and caches is stored, and changes only by replay (`stored`).

mod assignors;
mod classic_members;
mod consumers;
mod describe;
mod members;
mod migration;
mod offset_rules;
mod patterns;
mod reconcile;
mod search;
mod sessions;
mod share_consumers;
mod stored;
mod target;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_cluster::image::OFFSETS_TOPIC;
use ottla_cluster::settings::MembershipSettings;
use ottla_protocol::{PartitionId, Timestamp};

pub(crate) use self::consumers::check_heartbeat;
pub(crate) use self::offset_rules::Committer;
pub use self::patterns::MayDescribe;
use self::patterns::{Pattern, Sight};
pub use self::search::{Search, SearchDue};
pub(crate) use self::share_consumers::check_share_heartbeat;
use crate::Step;
use crate::batching::TooLarge;
use crate::records::{GroupEpoch, Kind, MemberDetails, MemberState, Partitions, Standing, TargetEpoch};
use crate::text::clip;
use crate::timers::Timers;

/// In a heartbeat, these stand where the member's epoch does.
pub(crate) const JOINING: i32 = 0;
const LEAVING: i32 = -1;
/// A static member that means to come back. It keeps its partitions for as long as its session lasts.
const AWAY: i32 = -2;

const FIRST_EPOCH: i32 = 1;

type MemberId = Arc<str>;

#[derive(Debug)]
pub(crate) struct AssignedGroup {
    id: Arc<str>,
    kind: Kind,
    current: GroupEpoch,
    /// Behind `current` while an assignment is due.
    target: TargetEpoch,
    members: BTreeMap<MemberId, Member>,
    by_instance: BTreeMap<String, MemberId>,
    /// How many members hold each partition. In a consumer group that is one, except in the course of a load,
    /// or where classic members disagreed at an upgrade.
    holders: BTreeMap<PartitionId, u32>,
    patterns: BTreeMap<String, Pattern>,
    /// Every topic that a member names or a pattern matches, gathered when it is first needed.
    subscribed: OnceCell<BTreeSet<String>>,
    /// The last image in which the subscribed topics were as they are assigned.
    checked_image: Option<u64>,
    changed_at: Option<Instant>,
    sessions: Timers<MemberId>,
    /// By when a member must have given up its partitions or, if it is classic, joined or synced.
    ultimatums: Timers<MemberId>,
}

#[derive(Debug, Default)]
struct Member {
    details: MemberDetails,
    target: Partitions,
    standing: Standing,
    sight: Sight,
}

/// Why a heartbeat is refused, as its client is told.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub error: ResponseError,
    pub message: String,
}

impl AssignedGroup {
    pub(crate) const FIRST: GroupEpoch = GroupEpoch { epoch: FIRST_EPOCH, topics_hash: 0 };

    pub(crate) fn new(id: Arc<str>, kind: Kind) -> Self {
        Self {
            id,
            kind,
            current: Self::FIRST,
            target: TargetEpoch { epoch: FIRST_EPOCH, assigned_at: Timestamp(0) },
            members: BTreeMap::new(),
            by_instance: BTreeMap::new(),
            holders: BTreeMap::new(),
            patterns: BTreeMap::new(),
            subscribed: OnceCell::new(),
            checked_image: None,
            changed_at: None,
            sessions: Timers::default(),
            ultimatums: Timers::default(),
        }
    }

    pub(crate) fn id(&self) -> &Arc<str> {
        &self.id
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn member_count(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn settings<'a>(&self, step: &Step<'a>) -> &'a MembershipSettings {
        match self.kind {
            Kind::Consumer => &step.settings.consumers,
            Kind::Share => &step.settings.share_consumers,
        }
    }

    fn is_assignment_due(&self) -> bool {
        self.target.epoch != self.current.epoch
    }

    fn has_arrived(&self, member: &Member) -> bool {
        member.standing.state == MemberState::Stable && member.standing.epoch == self.target.epoch
    }

    fn is_stable(&self) -> bool {
        !self.is_assignment_due() && self.members.values().all(|member| self.has_arrived(member))
    }
}

impl Refusal {
    /// A message may quote a client's text.
    const MAX_MESSAGE_BYTES: usize = 1024;

    pub(crate) fn new(error: ResponseError, message: impl AsRef<str>) -> Self {
        Self { error, message: clip(message.as_ref(), Self::MAX_MESSAGE_BYTES).to_owned() }
    }

    fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(ResponseError::InvalidRequest, message)
    }
}

impl From<TooLarge> for Refusal {
    fn from(_: TooLarge) -> Self {
        Self::new(
            ResponseError::GroupMaxSizeReached,
            format!(
                "A member's subscription or assignment is too large to store. Raise max.message.bytes on \
                 {OFFSETS_TOPIC}."
            ),
        )
    }
}
