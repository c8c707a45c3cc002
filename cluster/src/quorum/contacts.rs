//! Whom this node has heard from, and when.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ottla_protocol::NodeId;

use super::membership::Replica;
use super::messages::Ambition;

/// As in Kafka, an observer is listed for this long after it was last heard from.
const MEMORY: Duration = Duration::from_secs(300);
/// Nodes beyond this are served, but not listed.
const MAX_CONTACTS: usize = 10_000;

#[derive(Default)]
pub(super) struct Contacts(BTreeMap<(NodeId, u64), Contact>);

pub(super) struct Contact {
    pub replica: Replica,
    pub heard: Instant,
    /// When it last had everything that was committed.
    pub caught_up: Option<Instant>,
    /// When a connection from it closed, if it has not been heard from since.
    pub lost: Option<Instant>,
    /// These two are from its latest pull.
    pub index: u64,
    pub ambition: Ambition,
}

impl Contacts {
    pub(super) fn hear(&mut self, replica: Replica, now: Instant) -> Option<&mut Contact> {
        let key = (NodeId(replica.node), replica.stamp);
        if !self.0.contains_key(&key) {
            self.0.retain(|_, contact| now < contact.heard + MEMORY);
            if self.0.len() >= MAX_CONTACTS {
                return None;
            }
        }
        let ambition = Ambition::Observer;
        let new = Contact { replica, heard: now, caught_up: None, lost: None, index: 0, ambition };
        let contact = self.0.entry(key).or_insert(new);
        (contact.heard, contact.lost) = (now, None);
        Some(contact)
    }

    pub(super) fn lose(&mut self, node: NodeId, now: Instant) {
        self.0.range_mut((node, 0)..=(node, u64::MAX)).for_each(|(_, contact)| contact.lost = Some(now));
    }

    pub(super) fn get(&self, replica: Replica) -> Option<&Contact> {
        self.0.get(&(NodeId(replica.node), replica.stamp))
    }

    /// Of the logs that have spoken for a node, the last to do so.
    pub(super) fn latest(&self, node: NodeId) -> Option<&Contact> {
        self.0.range((node, 0)..=(node, u64::MAX)).map(|(_, contact)| contact).max_by_key(|it| it.heard)
    }

    pub(super) fn recent(&self, now: Instant) -> impl Iterator<Item = &Contact> {
        self.0.values().filter(move |contact| now < contact.heard + MEMORY)
    }
}
