//! A rebalance's join phase, from its cause to the next generation.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, mem};

use kafka_protocol::ResponseError;

use super::member::{Member, MemberId};
use super::replies::JoinWaiter;
use super::{ClassicGroup, InitialDelay, JoinPhase, State};
use crate::Step;
use crate::text::clip;
use crate::timers::Timers;

/// How much of a client's own reason for a rebalance is logged.
const MAX_REASON_BYTES: usize = 255;

/// Keeps a rebalance time-out of zero from spinning while only absent static members are left.
const MIN_POSTPONEMENT: Duration = Duration::from_secs(1);

/// What a member did to start a rebalance.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Joined,
    Rejoined,
    Restarted,
    Left,
    MissedHeartbeats,
    MissedSync,
    AssignedTooMuch,
    LeadsTooMany,
    Downgraded,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Joined => "joined",
            Self::Rejoined => "joined again",
            Self::Restarted => "took over from a static member",
            Self::Left => "left",
            Self::MissedHeartbeats => "sent no heartbeat within its session time-out",
            Self::MissedSync => "did not sync within the rebalance time-out",
            Self::AssignedTooMuch => "made an assignment that is too large to store",
            Self::LeadsTooMany => "leads more members than group.max.size allows",
            Self::Downgraded => "leads the group, which is back from the consumer protocol",
        })
    }
}

impl ClassicGroup {
    /// Starts a join phase, unless one is under way.
    pub(super) fn prepare_rebalance(
        &mut self,
        step: &mut Step,
        cause: Cause,
        member_id: &str,
        client_reason: Option<&str>,
    ) -> &mut JoinPhase {
        if !matches!(self.state, State::PreparingRebalance(_)) {
            tracing::info!(
                client_reason =
                    client_reason.filter(|text| !text.is_empty()).map(|text| clip(text, MAX_REASON_BYTES)),
                "Group {:?} is rebalancing after generation {}: {member_id:?} {cause}",
                self.id,
                self.generation,
            );
            self.refuse_syncs(step, ResponseError::RebalanceInProgress);
            self.unsynced = Timers::default();
            self.state = State::PreparingRebalance(self.new_join_phase(step));
        }
        let State::PreparingRebalance(phase) = &mut self.state else {
            unreachable!("the state was just set")
        };
        phase
    }

    fn new_join_phase(&self, step: &Step) -> JoinPhase {
        let timeout = step.now.instant + self.members.longest_rebalance_timeout();
        let (deadline, initial_delay) = if self.is_empty() {
            let delay = InitialDelay { saw_newcomer: false, ends_by: timeout };
            (step.now.instant + step.settings.initial_rebalance_delay, Some(delay))
        } else {
            (timeout, None)
        };
        JoinPhase { waiting: BTreeMap::new(), deadline, initial_delay }
    }

    /// For a change that comes with no JoinGroup.
    pub(super) fn rebalance(&mut self, step: &mut Step, cause: Cause, member_id: &str, reason: Option<&str>) {
        self.prepare_rebalance(step, cause, member_id, reason);
        self.complete_join_if_all_are_in(step);
    }

    pub(super) fn complete_join_if_all_are_in(&mut self, step: &mut Step) {
        let State::PreparingRebalance(phase) = &self.state else { return };
        let all_are_in = match phase.initial_delay {
            Some(_) => step.settings.initial_rebalance_delay.is_zero(),
            None => phase.waiting.len() == self.members.len() && self.pending.is_empty(),
        };
        if all_are_in {
            self.complete_join(step);
        }
    }

    pub(super) fn complete_join_if_due(&mut self, step: &mut Step) {
        let now = step.now.instant;
        let State::PreparingRebalance(phase) = &mut self.state else { return };
        if now < phase.deadline {
            return;
        }
        match &mut phase.initial_delay {
            Some(delay) if delay.saw_newcomer && now < delay.ends_by => {
                delay.saw_newcomer = false;
                phase.deadline = delay.ends_by.min(now + step.settings.initial_rebalance_delay);
            }
            _ => self.complete_join(step),
        }
    }

    fn complete_join(&mut self, step: &mut Step) {
        self.remove_absent_members(step);
        let State::PreparingRebalance(phase) = &mut self.state else { return };
        if self.members.is_empty() {
            self.become_empty(step);
        } else if phase.waiting.is_empty() {
            // Nobody could lead. The static members will come back, or their sessions will end.
            phase.deadline =
                step.now.instant + self.members.longest_rebalance_timeout().max(MIN_POSTPONEMENT);
        } else {
            let waiting = mem::take(&mut phase.waiting);
            self.announce_generation(step, waiting);
        }
    }

    /// A static member keeps its place for as long as its session lasts.
    fn remove_absent_members(&mut self, step: &mut Step) {
        let is_absent = |member: &&Member| member.instance_id.is_none() && !self.is_waiting(&member.id);
        let absent: Vec<_> = self.members.iter().filter(is_absent).map(|member| member.id.clone()).collect();
        for id in absent {
            tracing::info!(
                "Group {:?} drops {id:?}, which did not join within the rebalance time-out",
                self.id
            );
            self.remove(step, &id);
        }
    }

    fn next_generation(&mut self, state: State) {
        // Negative generations mean "none" to clients.
        self.generation = self.generation.checked_add(1).unwrap_or(1);
        self.protocol = self.members.vote_on_protocol();
        self.state = state;
    }

    fn become_empty(&mut self, step: &mut Step) {
        self.next_generation(State::Empty { since: step.now.wall });
        // If this is not stored, a restart brings the last members back only until their sessions end.
        if self.store(step).is_ok() {
            tracing::info!("Group {:?} is empty at generation {}", self.id, self.generation);
        }
    }

    fn announce_generation(&mut self, step: &mut Step, waiting: BTreeMap<MemberId, JoinWaiter>) {
        let leader_is_in = self.members.leader().is_some_and(|leader| waiting.contains_key(leader));
        if !leader_is_in && let Some(first) = waiting.keys().next() {
            self.members.elect(first);
        }
        self.next_generation(State::CompletingRebalance { waiting: BTreeMap::new() });
        let sync_deadline = step.now.instant + self.members.longest_rebalance_timeout();
        for member in self.members.iter() {
            self.sessions.set(&member.id, step.now.instant + member.session_timeout);
            self.unsynced.set(&member.id, sync_deadline);
        }
        for (id, waiter) in waiting {
            waiter.answer(step, self.join_response(&id));
        }
    }
}
