//! The leader's changes to the membership: those that it makes unasked, AddRaftVoter and RemoveRaftVoter.
//!
//! One change is under way at a time. A new voter first catches up as a learner, since from its first moment
//! the majority is counted with it.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    AddRaftVoterRequest, AddRaftVoterResponse, RemoveRaftVoterRequest, RemoveRaftVoterResponse,
};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::{DirectoryId, NodeId, Now};
use uuid::Uuid;

use super::command::Execute;
use super::contacts::Contact;
use super::membership::{MAX_MEMBERS, Member, Membership, Replica, Role};
use super::messages::Ambition;
use super::{NotActive, Quorum};
use crate::settings::Address;

/// The longest name that DNS allows.
const MAX_HOST_BYTES: usize = 253;

/// Why a request changes nothing.
enum Hindrance {
    /// The sender tries again, as it does while there is no controller.
    NotYet,
    Refused(ResponseError, String),
}

impl From<NotActive> for Hindrance {
    fn from(_: NotActive) -> Self {
        Self::NotYet
    }
}

fn code_and_message(outcome: Result<(), Hindrance>) -> Result<(i16, Option<StrBytes>), NotActive> {
    match outcome {
        Ok(()) => Ok((0, None)),
        Err(Hindrance::NotYet) => Err(NotActive),
        Err(Hindrance::Refused(error, message)) => Ok((error.code(), Some(message.into()))),
    }
}

impl Execute for AddRaftVoterRequest {
    fn execute(&self, quorum: &mut Quorum, now: Now) -> Result<AddRaftVoterResponse, NotActive> {
        let (code, message) = code_and_message(quorum.add_voter(self, now.instant))?;
        Ok(AddRaftVoterResponse::default().with_error_code(code).with_error_message(message))
    }
}

impl Execute for RemoveRaftVoterRequest {
    fn execute(&self, quorum: &mut Quorum, now: Now) -> Result<RemoveRaftVoterResponse, NotActive> {
        let (code, message) = code_and_message(quorum.remove_voter(self, now.instant))?;
        Ok(RemoveRaftVoterResponse::default().with_error_code(code).with_error_message(message))
    }
}

impl Quorum {
    /// Proposes the next change that needs no operator, and tells whether there was one.
    pub(super) fn tend_members(&mut self, now: Instant) -> bool {
        if !self.may_change_members() {
            return false;
        }
        let membership = self.applied.membership();
        let changed = if membership.is_founded() {
            let seat = membership.members.iter().find_map(|member| self.next_standing(member, now));
            seat.map(|seat| membership.clone().with(seat))
        } else {
            Some(self.founded())
        };
        changed.is_some_and(|membership| self.propose_members(&membership).is_ok())
    }

    /// Before an entry of its own term is committed, a leader cannot know of every earlier change.
    fn may_change_members(&self) -> bool {
        self.node.leading_term() == Some(self.applied.term()) && !self.node.is_changing_members()
    }

    /// Those who elected this leader are a majority, and it has heard from each of them.
    fn founded(&self) -> Membership {
        let mut membership =
            Membership { founder: self.replica().stamp, ..self.applied.membership().clone() };
        for member in &mut membership.members {
            let heard = self.contacts.latest(member.node()).map(|contact| contact.replica);
            member.replica =
                if member.node() == self.id() { self.replica() } else { heard.unwrap_or(member.replica) };
        }
        membership
    }

    /// A node that was formatted as a voter takes over its own seat from a log that has fallen silent.
    fn next_standing(&self, member: &Member, now: Instant) -> Option<Member> {
        if self.is_in_touch(member, now) {
            let is_due = member.role() == Role::Successor && self.has_caught_up(member);
            return is_due.then(|| Member::new(member.replica, Role::Voter, member.address()));
        }
        let heir = self.live_contact(member.node(), now).filter(|it| it.ambition == Ambition::Voter)?;
        let is_vacant = member.replica.stamp == 0 || self.has_listened(now);
        (is_vacant && heir.replica != member.replica && member.role() != Role::Learner)
            .then(|| Member::new(heir.replica, Role::Successor, member.address()))
    }

    fn add_voter(&mut self, request: &AddRaftVoterRequest, now: Instant) -> Result<(), Hindrance> {
        self.check_change(request.cluster_id.as_deref())?;
        let (node, directory) = (NodeId(request.voter_id), request.voter_directory_id);
        let address = self.address_in(request)?;
        let mut membership = self.applied.membership().clone();
        match membership.seat(node).cloned() {
            Some(seat) if seat.is_voter() => Err(duplicate(&seat)),
            Some(seat)
                if seat == Member::new(seat.replica, seat.role(), address.clone())
                    && seat.is_in(directory) =>
            {
                if !(self.is_in_touch(&seat, now) && self.has_caught_up(&seat)) {
                    return Err(Hindrance::NotYet);
                }
                Ok(self.propose_members(&membership.with(Member::new(seat.replica, Role::Voter, address)))?)
            }
            None if membership.members.len() >= MAX_MEMBERS => {
                Err(invalid(format!("A quorum has at most {MAX_MEMBERS} members. Remove one first.")))
            }
            _ => {
                let replica = self.standby(node, directory, now)?;
                for member in &mut membership.members {
                    *member = Member::new(member.replica, member.role(), self.address_of(member));
                }
                self.propose_members(&membership.with(Member::new(replica, Role::Learner, address)))?;
                Err(Hindrance::NotYet)
            }
        }
    }

    /// A leader that is to be removed hands over first, and the sender then asks its successor.
    fn remove_voter(&mut self, request: &RemoveRaftVoterRequest, now: Instant) -> Result<(), Hindrance> {
        self.check_change(request.cluster_id.as_deref())?;
        let (node, directory) = (NodeId(request.voter_id), request.voter_directory_id);
        if !self.applied.membership().seat(node).is_some_and(|seat| seat.is_in(directory)) {
            let message = format!(
                "No voter has the id {node} and the directory id {}. `describe --status` lists them.",
                DirectoryId(directory)
            );
            return Err(Hindrance::Refused(ResponseError::VoterNotFound, message));
        }
        let rest = self.applied.membership().clone().without(node);
        let live = rest.voters().filter(|voter| self.is_in_touch(voter, now)).count();
        if rest.voters().next().is_none() {
            Err(invalid(format!("Node {node} is the only voter. Add another first.")))
        } else if live < rest.majority() && self.has_listened(now) {
            Err(invalid(format!(
                "Without node {node}, too few voters would be running to make a majority. Start or remove \
                 those that are down first."
            )))
        } else if live < rest.majority() {
            Err(Hindrance::NotYet)
        } else if node == self.id() {
            self.hand_over(now);
            Err(Hindrance::NotYet)
        } else {
            Ok(self.propose_members(&rest)?)
        }
    }

    fn check_change(&self, cluster_id: Option<&str>) -> Result<(), Hindrance> {
        let ours = self.applied.image().cluster_id();
        if cluster_id.is_some_and(|given| given != ours) {
            let message = format!("The request is for another cluster than this one, {ours}.");
            return Err(Hindrance::Refused(ResponseError::InconsistentClusterId, message));
        }
        if self.may_change_members() { Ok(()) } else { Err(Hindrance::NotYet) }
    }

    fn address_in(&self, request: &AddRaftVoterRequest) -> Result<Address, Hindrance> {
        let name = &self.settings.controller_listener_name;
        let listener = request.listeners.iter().find(|listener| listener.name.eq_ignore_ascii_case(name));
        let usable = listener.filter(|it| (1..=MAX_HOST_BYTES).contains(&it.host.len()) && it.port != 0);
        usable.map(|listener| Address { host: listener.host.to_string(), port: listener.port }).ok_or_else(
            || invalid(format!("The new voter needs a listener called {name}, with a host and a port.")),
        )
    }

    /// The log that a new voter's id and directory stand for. Only its own pulls tell.
    fn standby(&self, node: NodeId, directory: Uuid, now: Instant) -> Result<Replica, Hindrance> {
        match self.live_contact(node, now).filter(|contact| contact.replica.directory == directory.into()) {
            Some(contact) if contact.ambition == Ambition::Observer => {
                Err(invalid(format!("Node {node} is only a broker. Add controller to its process.roles.")))
            }
            Some(contact) => Ok(contact.replica),
            None if self.has_listened(now) => Err(Hindrance::Refused(
                ResponseError::RequestTimedOut,
                format!(
                    "No node {node} with the directory id {} follows the quorum. Start it with \
                     controller.quorum.bootstrap.servers set, and try again.",
                    DirectoryId(directory)
                ),
            )),
            None => Err(Hindrance::NotYet),
        }
    }

    fn live_contact(&self, node: NodeId, now: Instant) -> Option<&Contact> {
        self.contacts.latest(node).filter(|contact| now < contact.heard + self.settings.election_timeout * 2)
    }

    /// Whether this controller has been active for so long that silence means absence.
    fn has_listened(&self, now: Instant) -> bool {
        self.active.as_ref().is_some_and(|active| now >= active.since + self.settings.election_timeout)
    }

    fn has_caught_up(&self, member: &Member) -> bool {
        self.node.matched(member.node()) >= self.applied.image().index()
    }

    fn propose_members(&mut self, membership: &Membership) -> Result<(), NotActive> {
        self.node.propose_members(membership)?;
        if let Some(active) = &mut self.active {
            active.controller.skip_entry();
        }
        Ok(())
    }
}

impl Member {
    fn is_in(&self, directory: Uuid) -> bool {
        self.replica.directory == directory.into()
    }
}

fn invalid(message: String) -> Hindrance {
    Hindrance::Refused(ResponseError::InvalidRequest, message)
}

fn duplicate(seat: &Member) -> Hindrance {
    let message = format!(
        "Node {} is a voter already, with the directory id {}. If its disk was replaced, remove that voter first.",
        seat.node(),
        DirectoryId(seat.replica.directory.into())
    );
    Hindrance::Refused(ResponseError::DuplicateVoter, message)
}
