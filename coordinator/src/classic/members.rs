//! A group's members, its leader, and the protocols that they have in common.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;

use super::member::{Member, MemberId};

#[derive(Debug, Default)]
pub(super) struct Members {
    by_id: BTreeMap<MemberId, Member>,
    by_instance: BTreeMap<Arc<str>, MemberId>,
    /// How many members offer each protocol, so that a join is checked without a scan.
    supporters: BTreeMap<Arc<str>, usize>,
    /// One of the members, if there are any.
    leader: Option<MemberId>,
    footprint_bytes: usize,
}

impl Members {
    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn footprint_bytes(&self) -> usize {
        self.footprint_bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Member> {
        self.by_id.values()
    }

    pub(super) fn get(&self, id: &str) -> Option<&Member> {
        self.by_id.get(id)
    }

    pub(super) fn with_instance_id(&self, instance_id: &str) -> Option<&Member> {
        self.get(self.by_instance.get(instance_id)?)
    }

    /// The member that a request claims to come from. A static member's earlier ids are fenced.
    pub(super) fn identify(&self, id: &str, instance_id: Option<&str>) -> Result<&Member, ResponseError> {
        let member =
            instance_id.map_or_else(|| self.get(id), |instance_id| self.with_instance_id(instance_id));
        match member {
            Some(member) if &*member.id == id => Ok(member),
            Some(_) => Err(ResponseError::FencedInstanceId),
            None => Err(ResponseError::UnknownMemberId),
        }
    }

    pub(super) fn leader(&self) -> Option<&str> {
        self.leader.as_deref()
    }

    pub(super) fn is_leader(&self, id: &str) -> bool {
        self.leader() == Some(id)
    }

    pub(super) fn elect(&mut self, id: &str) {
        if let Some(member) = self.by_id.get(id) {
            self.leader = Some(member.id.clone());
        }
    }

    pub(super) fn insert(&mut self, member: Member) {
        self.remove(&member.id);
        self.footprint_bytes += member.footprint_bytes();
        for protocol in &member.protocols {
            *self.supporters.entry(protocol.name.clone()).or_default() += 1;
        }
        if let Some(instance_id) = &member.instance_id {
            self.by_instance.insert(instance_id.clone(), member.id.clone());
        }
        self.leader.get_or_insert_with(|| member.id.clone());
        self.by_id.insert(member.id.clone(), member);
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Member> {
        let member = self.by_id.remove(id)?;
        self.footprint_bytes -= member.footprint_bytes();
        for protocol in &member.protocols {
            match self.supporters.get_mut(&protocol.name) {
                Some(supporters) if *supporters > 1 => *supporters -= 1,
                _ => drop(self.supporters.remove(&protocol.name)),
            }
        }
        if let Some(instance_id) = &member.instance_id {
            self.by_instance.remove(instance_id);
        }
        if self.is_leader(id) {
            self.leader = self.by_id.keys().next().cloned();
        }
        Some(member)
    }

    /// The successor inherits the instance id, the assignment and the lead. Returns its predecessor.
    pub(super) fn replace(&mut self, id: &str, mut successor: Member) -> Member {
        if self.is_leader(id) {
            self.leader = Some(successor.id.clone());
        }
        let leader = self.leader.take();
        let replaced = self.remove(id).expect("only a member is replaced");
        successor.instance_id = replaced.instance_id.clone();
        successor.assignment = replaced.assignment.clone();
        self.insert(successor);
        self.leader = leader;
        replaced
    }

    pub(super) fn assign(&mut self, mut assignment_of: impl FnMut(&str) -> Bytes) {
        for member in self.by_id.values_mut() {
            member.assignment = assignment_of(&member.id);
        }
    }

    pub(super) fn longest_rebalance_timeout(&self) -> Duration {
        self.iter().map(|member| member.rebalance_timeout).max().unwrap_or_default()
    }

    pub(super) fn all_support(&self, protocol: &str) -> bool {
        self.supporters.get(protocol).copied().unwrap_or(0) == self.len()
    }

    /// Each member votes for its favourite among the protocols that all support. The leader's preference
    /// breaks a tie.
    pub(super) fn vote_on_protocol(&self) -> Option<Arc<str>> {
        let mut votes = BTreeMap::<&str, usize>::new();
        for member in self.iter() {
            let favourite = member.protocols.iter().find(|protocol| self.all_support(&protocol.name))?;
            *votes.entry(&favourite.name).or_default() += 1;
        }
        let candidates = self.get(self.leader()?)?.protocols.iter().map(|protocol| &protocol.name);
        candidates.min_by_key(|&name| Reverse(votes.get(&**name))).cloned()
    }
}
