//! Copying committed entries and snapshots outside Raft.
//!
//! A node without a seat learns everything this way. A member does it while it knows no leader or needs a
//! snapshot, which is also how it finds out that it was removed, or that its seat is another log's.

use std::collections::BTreeMap;
use std::time::Instant;

use ottla_protocol::NodeId;

use super::messages::{Ambition, LeaderHint, Pull, Pulled};
use super::{Leader, Quorum, QuorumError};
use crate::settings::Address;

/// One entry may be larger.
const MAX_PULLED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Puller {
    /// Whom to ask next. Without one, every known controller has its turn.
    source: Option<Address>,
    turn: usize,
    is_behind: bool,
    takes_snapshot: bool,
    /// The leader, if it answered the latest pull itself.
    pub leader: Option<Leader>,
    /// What the next `drive` stores.
    arrived: Option<Pulled>,
    /// Why the controllers that gave no answer did not.
    pub failures: BTreeMap<Address, String>,
}

impl Quorum {
    pub fn needs_pull(&self) -> bool {
        self.node.leading_term().is_none() && (self.puller.is_behind || self.node.leader().is_none())
    }

    /// What to ask, and of whom.
    pub fn next_pull(&mut self) -> Option<(Address, Pull)> {
        let address = self.puller.source.take().or_else(|| {
            let controllers = self.other_controllers();
            self.puller.turn += 1;
            controllers.get(self.puller.turn.checked_rem(controllers.len())?).cloned()
        })?;
        let pull = Pull {
            sender: self.sender(),
            index: self.applied.image().index(),
            term: self.applied.term(),
            takes_snapshot: self.puller.takes_snapshot,
            ambition: self.ambition().into(),
            may_wait: self.puller.leader.is_some(),
        };
        Some((address, pull))
    }

    /// Takes an answer, or the reason for none. Tells whether it is worth asking again without a pause.
    pub fn take_pulled(&mut self, source: Address, answer: Result<Pulled, String>) -> bool {
        let puller = &mut self.puller;
        (puller.leader, puller.takes_snapshot) = (None, false);
        let pulled = match answer.and_then(|mut pulled| pulled.refusal.take().map_or(Ok(pulled), Err)) {
            Ok(pulled) => pulled,
            Err(cause) => {
                self.note_failure(source, cause);
                return false;
            }
        };
        puller.failures.remove(&source);
        puller.takes_snapshot = pulled.needs_snapshot;
        puller.is_behind &= pulled.has_news();
        puller.leader = (pulled.leader.as_ref())
            .filter(|hint| hint.is_firsthand)
            .map(|hint| Leader { id: NodeId(hint.node), address: source.clone() });
        let stays = pulled.has_news() || puller.leader.is_some();
        puller.source = if stays { Some(source) } else { pulled.leader.as_ref().map(LeaderHint::address) };
        puller.arrived = Some(pulled);
        stays
    }

    pub fn answer_pull(&mut self, pull: &Pull, now: Instant) -> Pulled {
        if let Err(refusal) = self.admit(&pull.sender) {
            return Pulled { refusal: Some(refusal), ..Pulled::default() };
        }
        let commit = self.applied.image().index();
        if let Some(contact) = self.contacts.hear(pull.sender.replica, now) {
            (contact.index, contact.ambition) = (pull.index, pull.ambition());
            contact.caught_up = (pull.index >= commit).then_some(now).or(contact.caught_up);
        }
        let mut pulled = Pulled { leader: self.leader_hint(), ..Pulled::default() };
        if pull.index >= commit || !self.applied.membership().is_founded() {
            return pulled;
        }
        // A log that was only formatted may begin differently from the quorum's.
        let log = self.node.log().contents();
        if pull.sender.founder != 0 && log.term_at(pull.index) == Some(pull.term) {
            pulled.entries = log.entries_within(pull.index, commit, MAX_PULLED_BYTES).to_vec();
        } else if pull.takes_snapshot {
            pulled.snapshot = Some(self.applied.to_snapshot());
        } else {
            pulled.needs_snapshot = true;
        }
        pulled
    }

    pub(super) fn fall_behind(&mut self, informant: NodeId) {
        if !self.puller.is_behind && self.node.leading_term().is_none() {
            self.puller.is_behind = true;
            let seat = self.applied.membership().seat(informant);
            self.puller.source = seat.map(|member| self.address_of(member));
        }
    }

    /// Stores what was pulled behind Raft's back, and starts Raft again, as after a crash. Its term, its vote
    /// and every entry that could still be committed stay. Raft must have nothing left to store.
    pub(super) fn store_pulled(&mut self) -> Result<(), QuorumError> {
        let Some(Pulled { snapshot, entries, .. }) = self.puller.arrived.take() else { return Ok(()) };
        if !self.needs_pull() {
            return Ok(());
        }
        let commit = self.applied.image().index();
        if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.index > commit && snapshot.is_sound()) {
            let index = snapshot.index;
            self.applied.replace(&snapshot).map_err(|cause| self.entry_error(index, cause))?;
            self.node.log_mut().install(snapshot)?;
        }
        self.node.log_mut().add_committed(entries)?;
        if self.node.log().contents().hard_state.commit > commit {
            self.puller.is_behind = false;
            self.restart_raft();
        }
        Ok(())
    }

    /// The members, and then the addresses in the settings.
    pub(super) fn other_controllers(&self) -> Vec<Address> {
        let members = self.applied.membership().members.iter().filter(|member| member.node() != self.id());
        let listed = self.settings.static_voters.iter().filter(|(id, _)| **id != self.id());
        let configured = listed.map(|(_, address)| address).chain(&self.settings.bootstrap_servers);
        let mut addresses = Vec::new();
        for address in members.map(|member| self.address_of(member)).chain(configured.cloned()) {
            if !addresses.contains(&address) && Some(&address) != self.address.as_ref() {
                addresses.push(address);
            }
        }
        addresses
    }

    fn note_failure(&mut self, source: Address, cause: String) {
        let known = self.other_controllers();
        self.puller.failures.retain(|address, _| known.contains(address));
        self.puller.failures.insert(source, cause);
    }

    fn ambition(&self) -> Ambition {
        match (self.settings.is_controller(), self.node.log().contents().was_formatted_as_voter) {
            (false, _) => Ambition::Observer,
            (true, false) => Ambition::Standby,
            (true, true) => Ambition::Voter,
        }
    }

    fn leader_hint(&self) -> Option<LeaderHint> {
        let Leader { id, address: Address { host, port } } = self.leader()?;
        Some(LeaderHint {
            node: id.0,
            host,
            port: port.into(),
            is_firsthand: self.node.leading_term().is_some(),
        })
    }
}

impl LeaderHint {
    fn address(&self) -> Address {
        Address { host: self.host.clone(), port: self.port.try_into().unwrap_or(0) }
    }
}
