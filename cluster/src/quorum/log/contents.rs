//! What the metadata log holds, as it is stored and in memory.
//!
//! These are Ottla's own messages, so that the stored format does not depend on the `raft` crate's.

use bytes::Bytes;
use prost::Message;

use crate::records::Id;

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
}

/// Stands for all entries up to and including `index`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Snapshot {
    #[prost(uint64, tag = "1")]
    pub index: u64,
    #[prost(uint64, tag = "2")]
    pub term: u64,
    #[prost(message, repeated, tag = "3")]
    pub voters: Vec<Member>,
    #[prost(bytes = "bytes", tag = "4")]
    pub records: Bytes,
}

/// A node of the quorum.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Member {
    #[prost(int32, tag = "1")]
    pub node: i32,
    /// The id of its metadata folder. With a new disk a node has forgotten its votes, so it is another member.
    #[prost(message, required, tag = "2")]
    pub directory: Id,
    #[prost(string, tag = "3")]
    pub host: String,
    #[prost(uint32, tag = "4")]
    pub port: u32,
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

impl Contents {
    pub(crate) fn last_index(&self) -> u64 {
        self.snapshot.index + self.entries.len() as u64
    }

    /// The entries with an index above `index`.
    pub(crate) fn entries_after(&self, index: u64) -> &[Entry] {
        let skipped = index.saturating_sub(self.snapshot.index);
        self.entries.get(usize::try_from(skipped).unwrap_or(usize::MAX)..).unwrap_or_default()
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
        let Self { snapshot, hard_state, entries } = self;
        let terms = [snapshot.term].into_iter().chain(entries.iter().map(|entry| entry.term));
        (1..MAX_COUNT).contains(&snapshot.index)
            && entries.iter().zip(snapshot.index + 1..).all(|(entry, index)| entry.index == index)
            && terms.chain([hard_state.term, MAX_COUNT]).is_sorted()
            && (snapshot.index..=self.last_index()).contains(&hard_state.commit)
    }
}
