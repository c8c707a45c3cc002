//! A classic group: members agree on a generation through JoinGroup, and the one that leads hands out
//! the assignment through SyncGroup. What they subscribe to and are assigned is opaque here.
//!
//! ```text
//!          a join                     all joined, or time is up                 the leader syncs
//! Empty ───────────▶ PreparingRebalance ──────────────────▶ CompletingRebalance ──────────────▶ Stable
//!   ▲                  │           ▲                                │                             │
//!   └──────────────────┘           └────────────────────────────────┴─────────────────────────────┘
//!     nobody is left                            a member comes, changes, leaves or times out
//! ```
//!
//! Only Stable and Empty are stored. After a restart, a group goes on from the last of those.

mod describe;
mod join;
mod leave;
mod member;
mod members;
mod migration;
mod offset_rules;
mod rebalance;
mod replies;
mod sessions;
mod stored;
mod sync;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::Timestamp;

pub(crate) use self::join::{Join, Joiner};
pub(crate) use self::leave::Leaver;
use self::member::MemberId;
pub(crate) use self::member::new_member_id;
use self::members::Members;
pub(crate) use self::migration::Consumer;
use self::replies::JoinWaiter;
pub(crate) use self::replies::SyncWaiter;
use crate::timers::Timers;

/// The one protocol type whose metadata is known to name topics.
pub(crate) const CONSUMER: &str = "consumer";

#[derive(Debug)]
pub(crate) struct ClassicGroup {
    id: Arc<str>,
    state: State,
    /// Set by the first member. Empty for a group that only stores offsets.
    protocol_type: Box<str>,
    generation: i32,
    /// The current generation's, if it has members.
    protocol: Option<Arc<str>>,
    members: Members,
    /// When each member times out. One whose request is parked cannot send heartbeats, so it has no
    /// session meanwhile; only a newcomer's wait is limited.
    sessions: Timers<MemberId>,
    /// Ids that were given out with MEMBER_ID_REQUIRED, until their clients come back.
    pending: Timers<MemberId>,
    /// Members that have yet to ask for this generation's assignment.
    unsynced: Timers<MemberId>,
}

/// Parked requests live in the state that they wait in, so none can outlast it unanswered.
#[derive(Debug)]
enum State {
    Empty { since: Timestamp },
    PreparingRebalance(JoinPhase),
    CompletingRebalance { waiting: BTreeMap<MemberId, SyncWaiter> },
    Stable,
}

#[derive(Debug)]
struct JoinPhase {
    waiting: BTreeMap<MemberId, JoinWaiter>,
    deadline: Instant,
    /// An empty group cannot know who else is coming, so it waits out the deadline.
    initial_delay: Option<InitialDelay>,
}

/// Starts over for as long as each round brings another member.
#[derive(Debug)]
struct InitialDelay {
    saw_newcomer: bool,
    ends_by: Instant,
}

impl ClassicGroup {
    pub(crate) fn new(id: Arc<str>) -> Self {
        Self {
            id,
            state: State::Empty { since: Timestamp::NONE },
            protocol_type: Box::default(),
            generation: 0,
            protocol: None,
            members: Members::default(),
            sessions: Timers::default(),
            pending: Timers::default(),
            unsynced: Timers::default(),
        }
    }

    pub(crate) fn id(&self) -> &Arc<str> {
        &self.id
    }

    pub(crate) fn member_count(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.state, State::Empty { .. })
    }

    /// Empty, and with nobody about to join.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.is_empty() && self.pending.is_empty()
    }

    /// Checks that a request comes from a member of the current generation.
    fn current_member(
        &self,
        member_id: &str,
        instance_id: Option<&StrBytes>,
        generation: i32,
    ) -> Result<MemberId, ResponseError> {
        let member = self.members.identify(member_id, instance_id.map(StrBytes::as_str))?;
        if generation != self.generation {
            return Err(ResponseError::IllegalGeneration);
        }
        Ok(member.id.clone())
    }

    fn is_waiting(&self, id: &str) -> bool {
        match &self.state {
            State::PreparingRebalance(phase) => phase.waiting.contains_key(id),
            State::CompletingRebalance { waiting } => waiting.contains_key(id),
            State::Empty { .. } | State::Stable => false,
        }
    }
}
