//! What the metadata log holds, as it is stored and in memory.
//!
//! These are Ottla's own messages, so that the stored format does not depend on the `raft` crate's.

use bytes::Bytes;
use prost::Message;

use crate::quorum::membership::{Membership, Replica};

/// The state of one Raft node, and the body of a file's first frame.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Contents {
    #[prost(message, required, tag = "1")]
    pub snapshot: Snapshot,
    #[prost(message, required, tag = "2")]
    pub hard_state: HardState,
    /// They follow the snapshot without a gap.
    #[prost(message, repeated, tag = "3")]
    pub entries: Vec<Entry>,
    #[prost(message, required, tag = "4")]
    pub owner: Replica,
    #[prost(bool, tag = "5")]
    pub was_formatted_as_voter: bool,
}

/// Stands for all entries up to and including `index`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Snapshot {
    #[prost(uint64, tag = "1")]
    pub index: u64,
    #[prost(uint64, tag = "2")]
    pub term: u64,
    #[prost(message, required, tag = "3")]
    pub membership: Membership,
    #[prost(bytes = "bytes", tag = "4")]
    pub records: Bytes,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct HardState {
    #[prost(uint64, tag = "1")]
    pub term: u64,
    #[prost(int32, optional, tag = "2")]
    pub vote: Option<i32>,
    #[prost(uint64, tag = "3")]
    pub commit: u64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Entry {
    #[prost(uint64, tag = "1")]
    pub index: u64,
    #[prost(uint64, tag = "2")]
    pub term: u64,
    #[prost(bytes = "bytes", tag = "3")]
    pub records: Bytes,
    #[prost(message, optional, tag = "4")]
    pub membership: Option<Membership>,
}

/// The body of every frame after the first.
#[derive(Message)]
pub(super) struct Addition {
    /// A type that this build does not know decodes as `None`.
    #[prost(oneof = "Change", tags = "1, 2")]
    pub change: Option<Change>,
}

#[derive(Clone, prost::Oneof)]
pub(super) enum Change {
    /// Always synced before anything more is written.
    #[prost(message, tag = "1")]
    Append(Append),
    /// A new commit index. Never synced for its own sake, since Raft can work it out again.
    #[prost(uint64, tag = "2")]
    Commit(u64),
}

#[derive(Clone, Message)]
pub(super) struct Append {
    #[prost(message, required, tag = "1")]
    pub hard_state: HardState,
    /// They replace whatever the log had from the first one's index on.
    #[prost(message, repeated, tag = "2")]
    pub entries: Vec<Entry>,
}

/// Far beyond any real index or term, and low enough that counting on from it never overflows.
const MAX_COUNT: u64 = 1 << 62;

/// Whether a number can be an index or a term.
pub(crate) fn is_countable(number: u64) -> bool {
    (1..MAX_COUNT).contains(&number)
}

/// Whether a log could have these entries right after one with this index and term.
pub(crate) fn follow_on(index: u64, term: u64, entries: &[Entry]) -> bool {
    let is_usable = |membership: &Membership| membership.is_founded() && membership.is_sound();
    is_countable(index)
        && is_countable(term)
        && entries.iter().zip(index + 1..).all(|(entry, index)| entry.index == index)
        && [term].into_iter().chain(entries.iter().map(|entry| entry.term)).chain([MAX_COUNT - 1]).is_sorted()
        && entries.iter().flat_map(|entry| &entry.membership).all(is_usable)
}

impl Snapshot {
    pub(crate) fn is_sound(&self) -> bool {
        is_countable(self.index) && is_countable(self.term) && self.membership.is_sound()
    }
}

impl HardState {
    /// After learning that an entry is committed. This node has not voted in a term that it never reached.
    pub(super) fn with_committed(self, index: u64, term: u64) -> Self {
        Self { term: self.term.max(term), vote: self.vote.filter(|_| self.term >= term), commit: index }
    }
}

impl Contents {
    pub(crate) fn last_index(&self) -> u64 {
        self.snapshot.index + self.entries.len() as u64
    }

    /// The entries with an index above `index`.
    pub(crate) fn entries_after(&self, index: u64) -> &[Entry] {
        let skipped = index.saturating_sub(self.snapshot.index);
        self.entries.get(usize::try_from(skipped).unwrap_or(usize::MAX)..).unwrap_or_default()
    }

    /// Those after `index` up to `last`, as far as they fit `max_bytes`. The first always does.
    pub(crate) fn entries_within(&self, index: u64, last: u64, max_bytes: usize) -> &[Entry] {
        let (entries, mut bytes) = (self.entries_after(index), 0);
        let fitting = entries.iter().enumerate().take_while(|&(position, entry)| {
            bytes += entry.encoded_len();
            entry.index <= last && (position == 0 || bytes <= max_bytes)
        });
        &entries[..fitting.count()]
    }

    /// `None` beyond the log's end, and before its snapshot.
    pub(crate) fn term_at(&self, index: u64) -> Option<u64> {
        match index.checked_sub(self.snapshot.index)? {
            0 => Some(self.snapshot.term),
            _ => self.entries_after(index - 1).first().map(|entry| entry.term),
        }
    }

    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Commit(index) => self.hard_state.commit = index,
            Change::Append(Append { hard_state, entries }) => {
                if let Some(first) = entries.first() {
                    self.entries.truncate(self.entries.partition_point(|kept| kept.index < first.index));
                }
                self.entries.extend(entries);
                self.hard_state = hard_state;
            }
        }
    }

    /// Whether Raft could have written this. It panics on much that it could not.
    pub(super) fn is_consistent(&self) -> bool {
        let Self { snapshot, hard_state, entries, .. } = self;
        snapshot.is_sound()
            && follow_on(snapshot.index, snapshot.term, entries)
            && (entries.last().map_or(snapshot.term, |last| last.term)..MAX_COUNT).contains(&hard_state.term)
            && (snapshot.index..=self.last_index()).contains(&hard_state.commit)
    }
}
