//! When a voter stands for election, and how a leader hands over.

use std::time::Instant;

use ottla_protocol::NodeId;

use super::Quorum;
use super::node::{ELECTION_TICKS, MAX_ELECTION_TICKS};

/// Voters that know their leader to be gone stand one after another, this far apart.
const TICKS_BETWEEN_TURNS: usize = 2;

pub(super) struct Timer {
    pub next_tick: Option<Instant>,
    timeout_ticks: usize,
    haste: Option<Haste>,
}

/// There is reason to think that a term has no leader, so its time-out is not worth waiting for.
#[derive(Clone, Copy)]
struct Haste {
    term: u64,
    lost_leader: Option<NodeId>,
}

impl Timer {
    pub(super) fn starting_in(term: u64) -> Self {
        Self {
            next_tick: None,
            timeout_ticks: ELECTION_TICKS,
            haste: Some(Haste { term, lost_leader: None }),
        }
    }
}

impl Quorum {
    /// Asks the best of the other voters to lead, if this node does. Tells whether there is one to wait for.
    pub fn hand_over(&mut self, now: Instant) -> bool {
        let others = self.applied.membership().voters().filter(|voter| voter.node() != self.id());
        let live = others.filter(|voter| self.is_in_touch(voter, now)).map(|voter| voter.node());
        let best = live.max_by_key(|&voter| self.node.matched(voter));
        let Some(successor) = best.filter(|_| self.node.leading_term().is_some()) else { return false };
        tracing::info!("Handing the lead of the metadata quorum to node {successor}");
        self.active = None;
        self.node.hand_over(successor);
        true
    }

    pub(super) fn hasten_election(&mut self, lost_leader: NodeId) {
        self.node.forget_leader();
        self.timer.haste = Some(Haste { term: self.node.term(), lost_leader: Some(lost_leader) });
    }

    /// Ticks that were missed are not made up for: a node that was asleep has not been ignored.
    pub(super) fn keep_time(&mut self, now: Instant) {
        let is_needed = self.node.is_seated() && self.applied.membership().members.len() > 1;
        if self.timer.next_tick.is_some_and(|due| now < due) && is_needed {
            return;
        }
        let interval = self.settings.election_timeout / ELECTION_TICKS as u32;
        if std::mem::replace(&mut self.timer.next_tick, is_needed.then(|| now + interval)).is_some() {
            self.tick();
        }
    }

    /// Nobody can oppose a sole voter, so it does not wait. Tells whether it stood.
    pub(super) fn stand_if_unopposed(&mut self) -> bool {
        let voters = self.applied.membership().voters().map(|voter| voter.node());
        let is_due = self.node.is_seated() && self.node.leading_term().is_none() && voters.eq([self.id()]);
        if is_due {
            self.node.stand();
        }
        is_due
    }

    fn tick(&mut self) {
        if self.node.ticks_in_silence() == 0 {
            self.timer.timeout_ticks = self.rng.usize(ELECTION_TICKS..MAX_ELECTION_TICKS);
        }
        self.node.tick(self.timer.timeout_ticks);
        // A new term means that somebody stands, whose votes may take their time to be synced.
        self.timer.haste.take_if(|haste| haste.term != self.node.term() || self.node.leader().is_some());
        if let Some(haste) = self.timer.haste
            && self.node.ticks_in_silence() >= self.turn(haste) * TICKS_BETWEEN_TURNS
        {
            self.node.stand();
        }
    }

    /// From 1, by node id.
    fn turn(&self, haste: Haste) -> usize {
        let voters = self.applied.membership().voters().map(|voter| voter.node());
        voters.filter(|&voter| voter <= self.id() && Some(voter) != haste.lost_leader).count()
    }
}
