//! The Raft node, and the order in which its effects must happen. It knows nothing of what records hold.

use std::mem;

use ottla_protocol::NodeId;
use prost::Message;
use raft::eraftpb::{self, ConfChange, ConfChangeType};
use raft::{Config, INVALID_ID, RawNode, Ready, SnapshotStatus, StateRole};

use super::log::{Entry, HardState, MetadataLog, follow_on, is_countable};
use super::membership::{Member, Membership};
use super::messages::{Kind, RaftMessage};
use super::translate::{node_id, raft_id};
use super::{NotActive, QuorumError};

/// The shortest election time-out. A leader that has heard from no majority for so long steps down.
pub(super) const ELECTION_TICKS: usize = 10;
/// Time-outs are drawn from below this, so that two voters seldom stand at once.
pub(super) const MAX_ELECTION_TICKS: usize = 16;
const HEARTBEAT_TICKS: usize = 2;

/// With the number in flight, this bounds what waits for a slow follower. One entry may be larger.
const MAX_APPEND_BYTES: u64 = 256 << 10;
const MAX_APPENDS_IN_FLIGHT: usize = 64;

/// A node without a seat runs Raft only to be handed its committed entries, under an id that no member has.
const OBSERVER_ID: u64 = u64::MAX;

pub(super) struct Node {
    raw: RawNode<MetadataLog>,
    outbox: Vec<eraftpb::Message>,
}

/// A message shows that this node lacks committed entries which Raft will not bring it.
pub(super) struct Behind;

impl Node {
    /// `seat` is this node's id, with the members as of `applied`, if it is among them.
    pub(super) fn start(log: MetadataLog, applied: u64, seat: Option<(NodeId, &Membership)>) -> Self {
        let config = Config {
            applied,
            pre_vote: true,
            check_quorum: true,
            election_tick: ELECTION_TICKS,
            max_election_tick: MAX_ELECTION_TICKS,
            heartbeat_tick: HEARTBEAT_TICKS,
            max_size_per_msg: MAX_APPEND_BYTES,
            max_inflight_msgs: MAX_APPENDS_IN_FLIGHT,
            ..Config::new(seat.map_or(OBSERVER_ID, |(id, _)| raft_id(id)))
        };
        let silence = slog::Logger::root(slog::Discard, slog::o!());
        let raw = RawNode::new(&config, log, &silence).expect("the log was checked when it was read");
        let mut node = Self { raw, outbox: Vec::new() };
        if let Some((_, membership)) = seat {
            node.change_members(&Membership::default(), membership);
        }
        node
    }

    pub(super) fn log(&self) -> &MetadataLog {
        self.raw.store()
    }

    pub(super) fn log_mut(&mut self) -> &mut MetadataLog {
        self.raw.mut_store()
    }

    pub(super) fn is_seated(&self) -> bool {
        self.raw.raft.id != OBSERVER_ID
    }

    pub(super) fn leader(&self) -> Option<NodeId> {
        node_id(self.raw.raft.leader_id)
    }

    pub(super) fn term(&self) -> u64 {
        self.raw.raft.term
    }

    /// The current term, if this node leads in it.
    pub(super) fn leading_term(&self) -> Option<u64> {
        (self.raw.raft.state == StateRole::Leader).then_some(self.term())
    }

    /// Counts proposals that are not stored yet too.
    pub(super) fn last_index(&self) -> u64 {
        self.raw.raft.raft_log.last_index()
    }

    /// How much of this leader's log a member is known to have.
    pub(super) fn matched(&self, member: NodeId) -> u64 {
        self.raw.raft.prs().get(raft_id(member)).map_or(0, |progress| progress.matched)
    }

    pub(super) fn is_changing_members(&self) -> bool {
        self.raw.raft.has_pending_conf()
    }

    pub(super) fn is_handing_over(&self) -> bool {
        self.raw.raft.lead_transferee.is_some()
    }

    pub(super) fn ticks_in_silence(&self) -> usize {
        self.raw.raft.election_elapsed
    }

    /// The crate draws its own time-out, which no seed could replay, so it is given one before each tick.
    pub(super) fn tick(&mut self, timeout_ticks: usize) {
        self.raw.raft.set_randomized_election_timeout(timeout_ticks);
        self.raw.tick();
    }

    /// Asks for pre-votes, which disturb no leader that others still hear.
    pub(super) fn stand(&mut self) {
        if self.raw.raft.promotable() {
            self.raw.raft.election_elapsed = 0;
            _ = self.raw.campaign();
        }
    }

    /// While a follower knows a leader, it grants no votes.
    pub(super) fn forget_leader(&mut self) {
        self.raw.raft.become_follower(self.term(), INVALID_ID);
    }

    pub(super) fn hand_over(&mut self, successor: NodeId) {
        self.raw.transfer_leader(raft_id(successor));
    }

    pub(super) fn report_unreachable(&mut self, member: NodeId) {
        self.raw.report_unreachable(raft_id(member));
    }

    pub(super) fn propose(&mut self, records: Vec<u8>) -> Result<(), NotActive> {
        self.raw.propose(Vec::new(), records).map_err(|_| NotActive)
    }

    pub(super) fn propose_members(&mut self, membership: &Membership) -> Result<(), NotActive> {
        self.raw.propose_conf_change(membership.encode_to_vec(), ConfChange::default()).map_err(|_| NotActive)
    }

    /// Takes a member's message, unless Raft would panic at it.
    pub(super) fn step(&mut self, from: NodeId, message: &RaftMessage) -> Result<(), Behind> {
        let is_sound = match message.kind() {
            Kind::Snapshot => return Err(Behind),
            // The leader remembers entries that this log has lost, as one restored from a backup has.
            Kind::Heartbeat if message.commit > self.last_index() => return Err(Behind),
            Kind::Append => {
                follow_on(message.index, message.log_term, &message.entries)
                    && message.entries.last().map_or(message.log_term, |last| last.term) <= message.term
            }
            Kind::AppendResponse => message.index.max(message.reject_hint) <= self.last_index(),
            _ => true,
        };
        if is_sound
            && is_countable(message.term)
            && let Some(message) = message.to_raft(from, self.raw.raft.id)
        {
            // Raft refuses only what it has no use for, such as an answer from a former member.
            _ = self.raw.step(message);
        }
        Ok(())
    }

    /// Does one round of Raft's pending work, if there is any, and returns the entries that it committed.
    /// The caller applies them, and then calls [`finish_applying`](Self::finish_applying).
    ///
    /// The order is what makes this safe:
    /// 1. A leader's `messages()` may leave before anything is stored.
    /// 2. Entries and hard state are stored, and synced if Raft says so, with one voter too.
    /// 3. Only then may `persisted_messages()` leave, and Raft count this node's own copy.
    /// 4. That may commit more. The commit index is stored before its entries are handed out, so that
    ///    applied state never runs ahead of it.
    pub(super) fn advance(&mut self) -> Result<Option<Vec<Entry>>, QuorumError> {
        if !self.raw.has_ready() {
            return Ok(None);
        }
        let mut ready = self.raw.ready();
        self.outbox.extend(ready.take_messages());
        self.store(&mut ready)?;
        self.outbox.extend(ready.take_persisted_messages());

        let mut committed = ready.take_committed_entries();
        let mut light = self.raw.advance_append(ready);
        if let Some(index) = light.commit_index() {
            self.log_mut().commit(index)?;
        }
        self.outbox.extend(light.take_messages());
        committed.extend(light.take_committed_entries());
        Ok(Some(committed.into_iter().map(Entry::from).collect()))
    }

    /// Tells Raft of a membership that has been applied. Voters are added first, so that there always is one.
    pub(super) fn change_members(&mut self, old: &Membership, new: &Membership) {
        if !self.is_seated() {
            return;
        }
        // What Raft knows of one log must not pass to another that takes its seat.
        let stays =
            |member: &Member| new.seat(member.node()).is_some_and(|next| next.is_voter() || next == member);
        let voters = new.voters().map(|member| (ConfChangeType::AddNode, member));
        let gone = old.members.iter().filter(|member| !stays(member));
        let learners = new.members.iter().filter(|member| !member.is_voter());
        let changes = voters
            .chain(gone.map(|member| (ConfChangeType::RemoveNode, member)))
            .chain(learners.map(|member| (ConfChangeType::AddLearnerNode, member)));
        for (change_type, member) in changes {
            let change = ConfChange { change_type, node_id: raft_id(member.node()), ..Default::default() };
            self.raw.apply_conf_change(&change).expect("a sound membership has a voter");
        }
    }

    pub(super) fn finish_applying(&mut self) {
        self.raw.advance_apply();
    }

    /// The messages that may leave, each with its receiver.
    pub(super) fn take_messages(&mut self) -> Vec<(NodeId, RaftMessage)> {
        let mut messages = Vec::new();
        for message in mem::take(&mut self.outbox) {
            if message.msg_type == eraftpb::MessageType::MsgSnapshot {
                // The leader then probes at each heartbeat until the follower has pulled one.
                self.raw.report_snapshot(message.to, SnapshotStatus::Finish);
            }
            messages.extend(node_id(message.to).zip(RaftMessage::from_raft(message)));
        }
        messages
    }

    fn store(&mut self, ready: &mut Ready) -> Result<(), QuorumError> {
        assert!(ready.snapshot().is_empty(), "snapshots are pulled, and never stepped");
        let changed = ready.hs().map(HardState::from);
        let log = self.log_mut();
        if ready.must_sync() {
            let entries = ready.take_entries().into_iter().map(Entry::from).collect();
            log.append(changed.unwrap_or(log.contents().hard_state), entries)
        } else {
            changed.map_or(Ok(()), |hard_state| log.commit(hard_state.commit))
        }
    }
}
