//! A leader's view of its followers, for one leader epoch.
//!
//! The in-sync set is what the controller has committed. The leader proposes one change at a time, and while that
//! is in flight, commits only what the members of both sets have. The controller raises the partition epoch whether
//! it accepts or refuses. Nothing else ends the flight, since until then a delayed copy could still be accepted.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, NodeId, Offset};

use super::progress::Progress;
use crate::image::Partition;

/// What a leader needs to know of a broker's registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub epoch: i64,
    /// Neither fenced nor shutting down.
    pub is_live: bool,
}

pub type Brokers = BTreeMap<NodeId, Standing>;

/// What a follower says of itself by fetching from where its log agrees with the leader's.
#[derive(Clone, Copy, Debug)]
pub struct Fetch {
    pub follower: NodeId,
    pub broker_epoch: i64,
    pub start: Offset,
    pub end: Offset,
    /// How far it has compacted.
    pub cleaned: Offset,
}

/// An in-sync set for the controller to commit, unless the partition has changed since these epochs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub leader_epoch: LeaderEpoch,
    pub partition_epoch: i32,
    /// Each with its broker's epoch.
    pub in_sync: Vec<(NodeId, i64)>,
}

#[derive(Debug)]
pub struct Leadership {
    leader: (NodeId, i64),
    epoch: LeaderEpoch,
    epoch_start: Offset,
    partition_epoch: i32,
    min_in_sync: usize,
    followers: Vec<Follower>,
    eligible: Vec<NodeId>,
    in_flight: Option<Proposal>,
}

#[derive(Debug)]
struct Follower {
    id: NodeId,
    standing: Standing,
    membership: Membership,
    progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Membership {
    Outside,
    Proposed,
    InSync,
}

impl Leadership {
    /// Begins an epoch at the log's end. Nothing is committed before the first [`update`](Self::update).
    pub fn new(leader: NodeId, epoch: LeaderEpoch, log_end: Offset) -> Self {
        Self {
            leader: (leader, -1),
            epoch,
            epoch_start: log_end,
            partition_epoch: -1,
            min_in_sync: usize::MAX,
            followers: Vec::new(),
            eligible: Vec::new(),
            in_flight: None,
        }
    }

    pub fn epoch(&self) -> LeaderEpoch {
        self.epoch
    }

    /// How many records each follower lacks, of those that have fetched in this epoch.
    pub fn lags(&self, own_end: Offset) -> impl Iterator<Item = (NodeId, i64)> {
        let heard = self.followers.iter().filter(|follower| follower.progress.end != Offset::NONE);
        heard.map(move |follower| (follower.id, own_end - follower.progress.end))
    }

    /// Takes in committed metadata, which is also how a leader learns what became of its proposal.
    pub fn update(&mut self, state: &Partition, min_in_sync: usize, brokers: &Brokers) {
        let standing = |id| brokers.get(&id).copied().unwrap_or(Standing { epoch: -1, is_live: false });
        let has_changed = state.partition_epoch != self.partition_epoch;
        if has_changed {
            (self.partition_epoch, self.in_flight) = (state.partition_epoch, None);
        }
        (self.leader.1, self.min_in_sync) = (standing(self.leader.0).epoch, min_in_sync);
        self.eligible.clone_from(&state.eligible);
        let mut earlier = std::mem::take(&mut self.followers);
        for &id in state.replicas.iter().filter(|&&id| id != self.leader.0) {
            let known = earlier.extract_if(.., |follower| follower.id == id).next();
            let membership = match &known {
                Some(known) if !has_changed => known.membership,
                _ if state.in_sync.contains(&id) => Membership::InSync,
                _ => Membership::Outside,
            };
            let is_live = standing(id).is_live && !state.offline.contains(&id);
            self.followers.push(Follower::new(id, Standing { is_live, ..standing(id) }, membership, known));
        }
    }

    /// Whether the committed set is large enough for the high watermark to move.
    pub fn has_enough_in_sync(&self) -> bool {
        1 + self.members().count() >= self.min_in_sync
    }

    /// Whether the high watermark waits for this follower.
    pub fn awaits(&self, follower: NodeId) -> bool {
        self.followers.iter().any(|it| it.id == follower && it.is_awaited())
    }

    /// The high watermark after `current`, when the leader's own log is safe up to `own_end`.
    pub fn high_watermark(&self, current: Offset, own_end: Offset) -> Offset {
        if !self.has_enough_in_sync() {
            return current;
        }
        let awaited = self.followers.iter().filter(|follower| follower.is_awaited());
        awaited.map(|follower| follower.progress.end).fold(own_end, Offset::min).max(current)
    }

    /// Until then, an earlier leader may have shown a higher watermark than this one.
    pub fn has_settled(&self, high_watermark: Offset) -> bool {
        high_watermark >= self.epoch_start
    }

    /// The offset before which no live replica serves a record.
    pub fn low_watermark(&self, own_start: Offset) -> Offset {
        let live = self.followers.iter().filter(|it| it.standing.is_live || it.is_in_maximal_set());
        live.map(|follower| follower.progress.start).fold(own_start, Offset::min)
    }

    pub fn has_followers(&self) -> bool {
        !self.followers.is_empty()
    }

    /// How far every assigned replica has compacted, the dead ones too. One that has not said counts as 0.
    pub fn cleaned_by_all(&self, own_cleaned: Offset) -> Offset {
        self.followers.iter().map(|follower| follower.progress.cleaned).fold(own_cleaned, Offset::min)
    }

    /// Notes a fetch, or tells why the follower gets no records.
    pub fn note_fetch(
        &mut self,
        fetch: Fetch,
        high_watermark: Offset,
        log_end: Offset,
        now: Instant,
    ) -> Result<(), ResponseError> {
        let follower = self.followers.iter_mut().find(|follower| follower.id == fetch.follower);
        let follower = follower.ok_or(ResponseError::UnknownLeaderEpoch)?;
        if follower.standing.epoch != fetch.broker_epoch {
            return Err(ResponseError::StaleBrokerEpoch);
        }
        follower.progress.note_fetch(fetch.start, fetch.end, log_end, now);
        follower.progress.cleaned = fetch.cleaned.min(fetch.end);
        // A last known replica is fed: it may lack records by its crash, and knows from its start not to cut.
        let is_trusted = follower.is_in_maximal_set() || self.eligible.contains(&follower.id);
        if is_trusted && fetch.end < high_watermark {
            // It has lost committed records, and cuts its log once it gets them. By then it must not be electable.
            follower.progress.give_up();
            return Err(ResponseError::OffsetNotAvailable);
        }
        Ok(())
    }

    /// Whether [`propose`](Self::propose) has something new to say, the passing of time aside.
    pub fn wants_change(&self, high_watermark: Offset) -> bool {
        let is_misplaced = |it: &Follower| self.belongs(it, high_watermark) != it.is_in_maximal_set();
        self.in_flight.is_none() && self.followers.iter().any(is_misplaced)
    }

    /// The change in flight, to be sent again, or else a new one if any is due.
    pub fn propose(
        &mut self,
        high_watermark: Offset,
        log_end: Offset,
        max_lag: Duration,
        now: Instant,
    ) -> Option<Proposal> {
        self.followers.iter_mut().for_each(|follower| follower.progress.age(log_end, max_lag, now));
        if self.wants_change(high_watermark) {
            let wanted = self.followers.iter().filter(|follower| self.belongs(follower, high_watermark));
            let wanted = wanted.map(|follower| (follower.id, follower.standing.epoch));
            let in_sync: Vec<_> = [self.leader].into_iter().chain(wanted).collect();
            for follower in self.followers.iter_mut().filter(|it| it.membership == Membership::Outside) {
                if in_sync.iter().any(|(id, _)| *id == follower.id) {
                    follower.membership = Membership::Proposed;
                }
            }
            self.in_flight =
                Some(Proposal { leader_epoch: self.epoch, partition_epoch: self.partition_epoch, in_sync });
        }
        self.in_flight.clone()
    }

    /// Of these brokers, the in-sync follower that can serve a consumer at an offset and has the most to give.
    pub fn read_replica(&self, nearby: &[NodeId], offset: Offset) -> Option<NodeId> {
        let able = self.members().filter(|member| {
            nearby.contains(&member.id) && (member.progress.start..=member.progress.end).contains(&offset)
        });
        able.max_by_key(|member| member.progress.end).map(|member| member.id)
    }

    fn members(&self) -> impl Iterator<Item = &Follower> {
        self.followers.iter().filter(|follower| follower.membership == Membership::InSync)
    }

    fn belongs(&self, follower: &Follower, high_watermark: Offset) -> bool {
        // A new leader's watermark may be stale, but whatever was committed lies before its epoch's start.
        let has_all_committed = follower.progress.end >= high_watermark.max(self.epoch_start);
        follower.progress.keeps_up()
            && (follower.membership == Membership::InSync || follower.standing.is_live && has_all_committed)
    }
}

impl Follower {
    fn new(id: NodeId, standing: Standing, membership: Membership, earlier: Option<Self>) -> Self {
        // What an earlier process had fetched may have died with it, and the controller may know of other losses.
        let still_true = earlier.filter(|earlier| {
            let was_dropped = earlier.membership == Membership::InSync && membership == Membership::Outside;
            earlier.standing.epoch == standing.epoch && !was_dropped
        });
        let stayed_live = standing.is_live && still_true.as_ref().is_none_or(|it| it.standing.is_live);
        let unknown = || Progress::unknown(membership == Membership::InSync);
        let mut progress = still_true.map_or_else(unknown, |earlier| earlier.progress);
        if membership == Membership::Outside && !stayed_live {
            progress.give_up();
        }
        Self { id, standing, membership, progress }
    }

    fn is_in_maximal_set(&self) -> bool {
        self.membership != Membership::Outside
    }

    /// The watermark also waits for a follower that is about to join, which could otherwise never reach it.
    fn is_awaited(&self) -> bool {
        self.is_in_maximal_set() || self.standing.is_live && self.progress.keeps_up()
    }
}
