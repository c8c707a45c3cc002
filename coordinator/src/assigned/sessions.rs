//! How often members are to be heard from, and what happens when they are not.

use std::time::{Duration, Instant};

use super::AssignedGroup;
use crate::Step;
use crate::records::MemberState;

/// Holds one group's quick heartbeats to 2,000 a second, however many members it has.
const QUICK_INTERVAL_PER_MEMBER: Duration = Duration::from_micros(500);

/// After a change, the interval is this fraction of the time since.
const INTERVALS_SINCE_CHANGE: u32 = 4;

impl AssignedGroup {
    /// A member learns of a change only from its next heartbeat, and a partition takes two of those to move.
    /// So they come quickly after a change, when more is likely to follow, and then ever more slowly.
    pub(super) fn heartbeat_interval_ms(&self, step: &Step) -> i32 {
        let settings = self.settings(step);
        let at_rest = settings.heartbeat_interval.of(step.image.group_settings(&self.id));
        let members = self.members.len().try_into().unwrap_or(u32::MAX);
        let quickest = settings.rebalance_heartbeat_interval.max(QUICK_INTERVAL_PER_MEMBER * members);
        let quiet = self.changed_at.map_or(Duration::MAX, |changed_at| step.now.instant - changed_at);
        let interval = (quiet / INTERVALS_SINCE_CHANGE).max(quickest).min(at_rest);
        interval.as_millis().try_into().unwrap_or(i32::MAX)
    }

    pub(super) fn renew_session(&mut self, step: &Step, id: &str) {
        let Some((id, member)) = self.members.get_key_value(id) else { return };
        let timeout = match &member.details.classic {
            Some(classic) => classic.session_timeout,
            None => self.settings(step).session_timeout.of(step.image.group_settings(&self.id)),
        };
        self.sessions.set(id, step.now.instant + timeout);
    }

    /// Gives a member its rebalance time-out to act, unless that is running already.
    pub(super) fn set_ultimatum(&mut self, step: &Step, id: &str) {
        if let Some((id, member)) = self.members.get_key_value(id)
            && !self.ultimatums.contains(id)
        {
            self.ultimatums.set(id, step.now.instant + member.details.rebalance_timeout);
        }
    }

    /// Gives each member its whole time to find its new coordinator.
    pub(crate) fn resume(&mut self, step: &mut Step) {
        // A crash came between its last member's removal and the note of the time, from which offsets age.
        if self.is_empty() && self.is_assignment_due() {
            _ = self.assign_if_due(step);
        }
        let states: Vec<_> =
            self.members.iter().map(|(id, member)| (id.clone(), member.standing.state)).collect();
        for (id, state) in states {
            self.renew_session(step, &id);
            if state == MemberState::Revoking {
                self.set_ultimatum(step, &id);
            }
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        [self.sessions.earliest(), self.ultimatums.earliest()].into_iter().flatten().min()
    }

    pub(crate) fn on_deadline(&mut self, step: &mut Step) {
        while let Some(id) = self.sessions.pop_due(step.now.instant) {
            tracing::info!(
                "Group {:?} drops {id:?}, which sent no heartbeat within its session time-out",
                self.id
            );
            self.remove(step, &id);
        }
        while let Some(id) = self.ultimatums.pop_due(step.now.instant) {
            tracing::info!("Group {:?} drops {id:?}, which did not rebalance within its time-out", self.id);
            self.remove(step, &id);
        }
    }
}
