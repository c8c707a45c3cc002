//! Raft's messages on their way to and from other nodes, and who may send them.

use std::collections::BTreeMap;
use std::time::Instant;

use ottla_protocol::NodeId;
use prost::Message;
use tracing::warn;

use super::Quorum;
use super::membership::Member;
use super::messages::{RaftBatch, Receipt, Sender};
use super::node::Behind;
use crate::settings::Address;

/// A batch is closed once it has this much.
const FULL_BATCH_BYTES: usize = 1 << 20;
/// Each refusal is logged once, up to this many.
const MAX_LOGGED_REFUSALS: usize = 100;
const MAX_QUOTED_CHARS: usize = 100;

/// Messages for one member.
pub struct Envelope {
    pub to: NodeId,
    pub address: Address,
    pub batch: RaftBatch,
}

impl Quorum {
    /// How this node signs its requests.
    pub fn sender(&self) -> Sender {
        Sender {
            cluster_id: self.applied.image().cluster_id().to_owned(),
            founder: self.applied.membership().founder,
            replica: self.replica(),
        }
    }

    /// What the last `drive` has for other members. Raft makes up for any that are lost.
    pub fn take_envelopes(&mut self) -> Vec<Envelope> {
        let mut envelopes: Vec<Envelope> = Vec::new();
        let mut open = BTreeMap::new();
        for (to, message) in self.node.take_messages() {
            let Some(member) = self.applied.membership().seat(to) else { continue };
            let (position, bytes) = open.entry(to).or_insert_with(|| {
                let batch = RaftBatch { sender: self.sender(), receiver: member.replica, messages: vec![] };
                envelopes.push(Envelope { to, address: self.address_of(member), batch });
                (envelopes.len() - 1, 0)
            });
            *bytes += message.encoded_len();
            envelopes[*position].batch.messages.push(message);
            if *bytes >= FULL_BATCH_BYTES {
                open.remove(&to);
            }
        }
        envelopes
    }

    pub fn receive(&mut self, batch: &RaftBatch, now: Instant) -> Receipt {
        let admitted = self.admit(&batch.sender).and_then(|()| self.check_receiver(batch));
        if admitted.is_ok() {
            let outcome = self.step(batch, now);
            // A sender that was formatted a moment ago is the one that has to catch up.
            if outcome.is_err() && batch.sender.founder != 0 {
                self.fall_behind(batch.sender.node());
            }
        }
        Receipt { refusal: admitted.err() }
    }

    /// Whether Raft may have messages for a node.
    pub fn talks_to(&self, node: NodeId) -> bool {
        self.node.is_seated() && self.applied.membership().seat(node).is_some()
    }

    /// Messages for a member were lost.
    pub fn report_unreachable(&mut self, member: NodeId) {
        self.node.report_unreachable(member);
    }

    /// A node has closed its connection to this one, as it does when its process dies.
    pub fn report_closed(&mut self, node: NodeId, now: Instant) {
        self.contacts.lose(node, now);
        if let Some(active) = &mut self.active {
            active.controller.suspect(node, now);
        } else if self.node.leader() == Some(node) && node != self.id() {
            self.hasten_election(node);
        }
    }

    /// Whether a member has been heard from lately.
    pub(super) fn is_in_touch(&self, member: &Member, now: Instant) -> bool {
        let contact = self.contacts.get(member.replica).filter(|contact| contact.lost.is_none());
        member.node() == self.id()
            || contact.is_some_and(|it| now < it.heard + self.settings.election_timeout)
    }

    /// An operator can move a voter by editing `controller.quorum.voters`, or a sole one's listener.
    pub(super) fn address_of(&self, member: &Member) -> Address {
        match self.settings.static_voters.get(&member.node()) {
            Some(address) => address.clone(),
            None if member.node() == self.id() && self.applied.membership().members.len() == 1 => {
                self.address.clone().unwrap_or_else(|| member.address())
            }
            None => member.address(),
        }
    }

    /// Refuses a node of another cluster, in words that serve the logs of both.
    pub(super) fn admit(&mut self, sender: &Sender) -> Result<(), String> {
        let (them, us, cluster_id) = (sender.node(), self.id(), self.applied.image().cluster_id());
        let founder = self.applied.membership().founder;
        if sender.cluster_id != cluster_id {
            let theirs: String = sender.cluster_id.chars().take(MAX_QUOTED_CHARS).collect();
            self.refuse(format!(
                "node {them} has the cluster id {theirs:?}, and node {us} has {cluster_id:?}. Correct the \
                 controllers' addresses, or format the new node with the cluster's id"
            ))
        } else if sender.founder != founder && sender.founder != 0 && founder != 0 {
            self.refuse(format!(
                "nodes {them} and {us} belong to two quorums that were begun separately with one cluster id. \
                 Empty the newer node's folders, and format it with --no-initial-controllers"
            ))
        } else {
            Ok(())
        }
    }

    fn check_receiver(&mut self, batch: &RaftBatch) -> Result<(), String> {
        let (them, us, meant) = (batch.sender.node(), self.id(), batch.receiver.node);
        if meant == us.0 && them != us {
            return Ok(());
        }
        self.refuse(format!(
            "node {them} looks for node {meant} at the address of node {us}. Correct node.id or the voters' \
             addresses"
        ))
    }

    pub(super) fn refuse(&mut self, reason: String) -> Result<(), String> {
        if self.refusals.len() < MAX_LOGGED_REFUSALS && self.refusals.insert(reason.clone()) {
            warn!("Refusing a node's requests: {reason}");
        }
        Err(reason)
    }

    /// Only the logs that hold the two seats may talk. So a voter with a new disk is not asked for its vote,
    /// is not heard if it asks for others', and is not told to commit what it no longer has.
    fn step(&mut self, batch: &RaftBatch, now: Instant) -> Result<(), Behind> {
        let (sender, from) = (&batch.sender, batch.sender.node());
        let is_meant = sender.founder == 0 || batch.receiver.stamp == self.replica().stamp;
        if !(is_meant && self.node.is_seated() && self.applied.membership().seats(sender.replica)) {
            return Err(Behind);
        }
        let outcome = batch.messages.iter().try_for_each(|message| self.node.step(from, message));
        let is_caught_up = self.node.matched(from) >= self.applied.image().index();
        if let Some(contact) = self.contacts.hear(sender.replica, now).filter(|_| is_caught_up) {
            contact.caught_up = Some(now);
        }
        outcome
    }
}
