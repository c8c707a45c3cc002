//! Share sessions: the partitions that a member fetches from this broker, and the order of its requests.
//!
//! A session ends with the connection that opened it, and then its member's records are released.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::acl::Principal;
use ottla_coordinator::queue::{Acknowledgement, Refusal};
use ottla_protocol::{Offset, PartitionId};
use parking_lot::Mutex;

use super::group::Group;
use super::{Ticket, keeper, open};
use crate::network::Peer;
use crate::node::Node;
use crate::world::clock;

pub(crate) const MAX_SESSION_PARTITIONS: usize = 10_000;

/// The node's share groups, with their sessions.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    groups: BTreeMap<Arc<str>, Members>,
    count: usize,
}

struct Members {
    group: Arc<Group>,
    sessions: BTreeMap<Arc<str>, Arc<Session>>,
}

pub(crate) struct Session {
    pub(super) group: Arc<Group>,
    pub(super) member: Arc<str>,
    /// A member's id is no secret, so it alone must not give anyone the member's records.
    owner: Principal,
    state: Mutex<State>,
    has_ended: AtomicBool,
}

struct State {
    /// That of the next request.
    epoch: i32,
    partitions: BTreeSet<PartitionId>,
    fetches: usize,
}

/// Ends the sessions that a connection has opened, when it is dropped.
#[derive(Default)]
pub(crate) struct Tether(Mutex<Vec<(Arc<Node>, Arc<Session>)>>);

impl Sessions {
    /// It takes the place of the member's earlier session, and the member keeps its records.
    pub(crate) fn open(
        &self,
        node: &Arc<Node>,
        group: &str,
        member: &str,
        peer: &Peer,
    ) -> Result<Arc<Session>, ResponseError> {
        let Registry { groups, count } = &mut *self.0.lock();
        let earlier = groups.get(group).and_then(|members| members.sessions.get(member));
        if earlier.is_some_and(|earlier| earlier.owner != *peer.principal()) {
            return Err(ResponseError::GroupAuthorizationFailed);
        }
        if earlier.is_none() && *count >= node.view().settings.queues.max_sessions {
            return Err(ResponseError::ShareSessionLimitReached);
        }
        let members = groups.entry(group.into()).or_insert_with_key(|id| {
            let group = Group::new(id.clone());
            tokio::spawn(keeper::keep(node.clone(), group.clone()));
            Members { group, sessions: BTreeMap::new() }
        });
        let session = Arc::new(Session {
            group: members.group.clone(),
            member: member.into(),
            owner: peer.principal().clone(),
            state: Mutex::new(State { epoch: 1, partitions: BTreeSet::new(), fetches: 0 }),
            has_ended: AtomicBool::new(false),
        });
        match members.sessions.insert(session.member.clone(), session.clone()) {
            Some(earlier) => earlier.has_ended.store(true, Ordering::Release),
            None => *count += 1,
        }
        members.group.has_sessions.store(true, Ordering::Release);
        let mut tied = peer.share_sessions.0.lock();
        tied.retain(|(_, session)| !session.has_ended());
        tied.push((node.clone(), session.clone()));
        Ok(session)
    }

    pub(crate) fn find(&self, group: &str, member: &str, peer: &Peer) -> Result<Arc<Session>, ResponseError> {
        // A member stays on the connection that opened its session, so the node's lock is seldom needed.
        let is_wanted = |it: &Session| *it.group.id == *group && *it.member == *member && !it.has_ended();
        if let Some((_, session)) = peer.share_sessions.0.lock().iter().find(|(_, it)| is_wanted(it)) {
            return Ok(session.clone());
        }
        let (registry, caller) = (self.0.lock(), peer.principal());
        let session = registry.groups.get(group).and_then(|members| members.sessions.get(member));
        session.filter(|session| session.owner == *caller).cloned().ok_or(ResponseError::ShareSessionNotFound)
    }

    fn remove(&self, session: &Arc<Session>) {
        let Registry { groups, count } = &mut *self.0.lock();
        let Some(Members { group, sessions }) = groups.get_mut(&session.group.id) else { return };
        if sessions.get(&session.member).is_some_and(|current| Arc::ptr_eq(current, session)) {
            sessions.remove(&session.member);
            group.has_sessions.store(!sessions.is_empty(), Ordering::Release);
            *count -= 1;
        }
    }

    /// Forgets a group, if it has neither sessions nor work.
    pub(super) fn retire(&self, group: &Group) -> bool {
        if group.has_sessions.load(Ordering::Acquire) {
            return false;
        }
        let groups = &mut self.0.lock().groups;
        let is_unused = groups.get(&group.id).is_some_and(|members| members.sessions.is_empty());
        is_unused && group.is_idle() && groups.remove(&group.id).is_some()
    }
}

impl Session {
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Acquire)
    }

    pub(crate) fn lock_duration(&self, node: &Node) -> Duration {
        self.group.rules(node).lock_duration
    }

    /// Lets a request in, if it is the next.
    pub(crate) fn advance(&self, epoch: i32) -> Result<(), ResponseError> {
        let mut state = self.state.lock();
        if epoch != state.epoch {
            return Err(ResponseError::InvalidShareSessionEpoch);
        }
        state.epoch = epoch.checked_add(1).unwrap_or(1);
        Ok(())
    }

    /// Returns the partitions, each time beginning with another, so that none starves.
    pub(crate) fn amend(
        &self,
        wanted: impl Iterator<Item = PartitionId>,
        forgotten: impl Iterator<Item = PartitionId>,
    ) -> Vec<PartitionId> {
        let mut state = self.state.lock();
        let added: Vec<_> = wanted.filter(|&id| state.partitions.insert(id)).collect();
        forgotten.for_each(|id| _ = state.partitions.remove(&id));
        // The group may have been empty until now, and its offsets reset or deleted.
        self.group.save_soon(added);
        let mut partitions: Vec<_> = state.partitions.iter().copied().collect();
        partitions.rotate_left(state.fetches % state.partitions.len().max(1));
        state.fetches = state.fetches.wrapping_add(1);
        partitions
    }

    /// The outer error is the partition's, and the inner the acknowledgements' own.
    pub(crate) fn acknowledge(
        &self,
        node: &Node,
        id: PartitionId,
        acknowledgements: &[Acknowledgement],
    ) -> Result<Result<Ticket, Refusal>, ResponseError> {
        let Some(queue) = self.group.live_queue(id) else {
            let first = acknowledgements.first().map_or(Offset::NONE, |first| first.offsets.start);
            return open::led(node, id).map(|_| Err(Refusal::NotHeld(first)));
        };
        let (now, rules) = (clock::instant(), self.group.rules(node));
        let taken = self
            .group
            .change(&queue, &rules, |window| window.acknowledge(&self.member, acknowledgements, now, &rules));
        Ok(taken.map(|()| queue.ticket()))
    }

    pub(crate) fn end(self: &Arc<Self>, node: &Node) {
        if self.has_ended.swap(true, Ordering::AcqRel) {
            return;
        }
        let rules = self.group.rules(node);
        for queue in self.group.queues() {
            self.group.change(&queue, &rules, |window| window.release_all(&self.member, &rules));
        }
        node.share_sessions.remove(self);
        self.group.disturbed.notify_one();
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // That a broker stops must not cost a record its last delivery.
        let tied = self.0.get_mut().iter().filter(|(node, _)| !node.is_closing());
        tied.for_each(|(node, session)| session.end(node));
    }
}
