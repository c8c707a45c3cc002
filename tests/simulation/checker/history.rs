//! The facts of a run. Clients and faults write them down, and judge none of them.

use std::ops::Range;

use super::owners::MemberFacts;
use super::transactions::Ledger;
use crate::world::{self, Time};

/// A record's number among all that were sent, with which its value begins. It is its timestamp too.
pub(crate) type Serial = usize;

pub(crate) fn serial_of(value: &[u8]) -> Option<Serial> {
    value.first_chunk().copied().map(Serial::from_be_bytes)
}

/// What a record does in a compacted topic. Keys fall out of use as the serials rise, so a mistake stays visible.
pub(crate) struct Change {
    pub key: [u8; 8],
    pub is_deletion: bool,
}

impl Change {
    const SERIALS_PER_KEY: usize = 20;
    const KEYS_IN_USE: usize = 6;

    pub(crate) fn of(serial: Serial) -> Self {
        let mut rng = fastrand::Rng::with_seed(serial as u64);
        let key = serial / Self::SERIALS_PER_KEY + rng.usize(..Self::KEYS_IN_USE);
        Self { key: key.to_be_bytes(), is_deletion: rng.u8(..3) == 0 }
    }

    /// The records with this one's key are among these.
    pub(super) fn serials_near(serial: Serial) -> Range<Serial> {
        let span = Self::SERIALS_PER_KEY * Self::KEYS_IN_USE;
        serial.saturating_sub(span)..serial + span
    }
}

#[derive(Default)]
pub(crate) struct History {
    /// By serial.
    pub sent: Vec<Sent>,
    pub sightings: Vec<Sighting>,
    pub producer_ids: Vec<i64>,
    pub offsets: Vec<OffsetFact>,
    pub members: MemberFacts,
    pub log_ends: Vec<LogEnd>,
    pub merged: super::merged::Facts,
    pub queue: super::queue::Facts,
    /// Each partition and offset that DeleteRecords was asked for.
    pub trims: Vec<(i32, i64)>,
    pub ledger: Ledger,
    /// Since the cluster was last whole.
    pub(super) damage: Vec<(Time, i32, Damage)>,
}

pub(crate) struct Sent {
    pub partition: i32,
    pub producer_id: i64,
    /// When it was first sent.
    pub at: Time,
}

/// A node's word that an offset holds a record.
pub(crate) struct Sighting {
    pub partition: i32,
    pub offset: i64,
    pub serial: Serial,
    pub by: Witness,
    pub node: i32,
    pub at: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Witness {
    Producer,
    Consumer,
}

/// Something that a group's only client did with its offset for one partition. No two commits have one value.
pub(crate) struct OffsetFact {
    pub group: String,
    pub partition: i32,
    pub value: i64,
    pub kind: OffsetFactKind,
    pub node: i32,
    /// When the request was sent.
    pub at: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OffsetFactKind {
    Committed,
    /// The commit may have taken effect all the same.
    Refused,
    /// The commit may even be on its way still.
    Unanswered,
    /// Read from a node that had just taken a commit, and so is no deposed coordinator.
    Fetched,
}

/// A leader's word on where a log or one of its epochs ends, given to a consumer that follows epochs.
pub(crate) struct LogEnd {
    pub question: &'static str,
    pub partition: i32,
    pub answer: i64,
    /// How far the consumer knew the log to be committed.
    pub known: i64,
    pub node: i32,
    pub at: Time,
}

/// What a node has lost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Damage {
    UnsyncedWrites,
    Everything,
}

impl History {
    pub(crate) fn note_damage(&mut self, node: i32, damage: Damage) {
        self.damage.push((world::now(), node, damage));
    }
}
