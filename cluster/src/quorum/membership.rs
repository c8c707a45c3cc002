//! Who votes, and how one copy of the metadata log is told from another.
//!
//! A vote and an acknowledgement are promises that a log keeps, so a seat belongs to a log and not to a node
//! id. Neither will the directory id do, since an operator can give the same one to an empty disk. Each log
//! gets a random stamp when it is formatted, and a seat names that.

use std::collections::BTreeSet;
use std::fmt;

use ottla_protocol::NodeId;
use prost::Message;

use crate::records::Id;
use crate::settings::Address;

/// Raft gets slower with each, and more than seven add no safety worth having.
pub(crate) const MAX_MEMBERS: usize = 15;

/// One node's copy of the log, from one formatting.
#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Replica {
    #[prost(int32, tag = "1")]
    pub node: i32,
    #[prost(message, required, tag = "2")]
    pub directory: Id,
    /// 0 only in a seat whose log the quorum has never heard from.
    #[prost(fixed64, tag = "3")]
    pub stamp: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(crate) enum Role {
    Voter = 0,
    /// Is sent entries, and becomes a voter through AddRaftVoter once it has caught up.
    Learner = 1,
    /// A learner that has taken over its own node's seat, and becomes a voter unasked.
    Successor = 2,
}

/// A seat in the quorum.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Member {
    #[prost(message, required, tag = "1")]
    pub replica: Replica,
    #[prost(enumeration = "Role", tag = "2")]
    pub role: i32,
    #[prost(string, tag = "3")]
    pub host: String,
    #[prost(uint32, tag = "4")]
    pub port: u32,
}

impl Member {
    pub(crate) fn new(replica: Replica, role: Role, Address { host, port }: Address) -> Self {
        Self { replica, role: role.into(), host, port: port.into() }
    }

    pub(crate) fn node(&self) -> NodeId {
        NodeId(self.replica.node)
    }

    pub(crate) fn is_voter(&self) -> bool {
        self.role() == Role::Voter
    }

    pub(crate) fn address(&self) -> Address {
        Address { host: self.host.clone(), port: self.port.try_into().unwrap_or(0) }
    }
}

/// An entry replaces it whole, and changes at most one voter.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Membership {
    /// The stamp of the first leader, which tells this quorum from another that has the same cluster id.
    ///
    /// It is 0 after formatting, when the first voters know each other only by node id. Their leader records
    /// the stamps of those that it has heard from before anything else is decided.
    #[prost(fixed64, tag = "1")]
    pub founder: u64,
    #[prost(message, repeated, tag = "2")]
    pub members: Vec<Member>,
}

impl Membership {
    pub(crate) fn is_founded(&self) -> bool {
        self.founder != 0
    }

    pub(crate) fn seat(&self, node: NodeId) -> Option<&Member> {
        self.members.iter().find(|member| member.node() == node)
    }

    /// Whether this very log has its node's seat.
    pub(crate) fn seats(&self, replica: Replica) -> bool {
        self.seat(NodeId(replica.node))
            .is_some_and(|seat| !self.is_founded() || seat.replica.stamp == replica.stamp)
    }

    pub(crate) fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_voter())
    }

    pub(crate) fn majority(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    /// Adds a seat, in place of any that its node has.
    pub(crate) fn with(self, member: Member) -> Self {
        let mut changed = self.without(member.node());
        changed.members.push(member);
        changed.members.sort_by_key(Member::node);
        changed
    }

    pub(crate) fn without(mut self, node: NodeId) -> Self {
        self.members.retain(|member| member.node() != node);
        self
    }

    /// Whether Raft can run with it. A node that was formatted to join knows no members yet.
    pub(crate) fn is_sound(&self) -> bool {
        let nodes: BTreeSet<_> = self.members.iter().map(Member::node).collect();
        nodes.len() == self.members.len()
            && nodes.len() <= MAX_MEMBERS
            && nodes.iter().all(|node| node.0 >= 0)
            && self.members.iter().all(|member| Role::try_from(member.role).is_ok())
            && (self.voters().next().is_some() || *self == Self::default())
    }
}

impl fmt::Display for Membership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = |are_voters| {
            let members = self.members.iter().filter(|member| member.is_voter() == are_voters);
            members.map(|member| member.replica.node).collect::<Vec<_>>()
        };
        write!(f, "the voters {:?}", ids(true))?;
        match ids(false).as_slice() {
            [] => Ok(()),
            learners => write!(f, " and the learners {learners:?}"),
        }
    }
}
