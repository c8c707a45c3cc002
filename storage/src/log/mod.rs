//! One partition's log.
//!
//! The broker calls a [`Log`] under the partition's lock, on a network thread. So its methods neither sync
//! nor read old data: they hand out plans, which own what they need and run elsewhere. Only a truncation
//! and the end of a move block.

mod append;
mod clean;
mod flush;
mod read;
mod recover;
mod relocate;
mod retention;
mod save;
mod search;
mod sift;
mod transactions;
mod truncate;
mod window;

use std::ops::Range;
use std::sync::Arc;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use self::clean::Resumption;
use self::read::Warmth;
use self::save::{Mark, Saver};
use crate::dedup::Window;
use crate::epochs::Epochs;
use crate::files::{Folder, LogFile};
use crate::producers::Producers;
use crate::segment::Segment;
use crate::{Checkpoint, LogConfig, StorageError};

pub use append::{AppendError, Appended};
pub use clean::{Cleaned, CleanedSegment, CleanerLimits, Cleaning, CleaningStep, Swap};
pub(crate) use clean::{Compacted, Expiry, SwapNote};
pub use flush::{Flush, FlushDepth, Flushed};
pub use read::{FileSlice, OutOfRange, ReadPlan};
pub(crate) use recover::{Evidence, Listing};
pub use relocate::{CopyPlan, FutureLog, MoveError};
pub use retention::Removal;
pub use search::{Search, SearchPlan};
pub use sift::{Deduplicated, Verdict};
pub use transactions::AbortedPlan;
pub use window::{IdScan, SaveArrivals, ScannedIds, WindowChores};

/// A partition's segments, leader epochs and producers.
pub struct Log {
    folder: Arc<Folder>,
    config: LogConfig,
    /// Never empty. The last is the active one.
    segments: Vec<Segment>,
    /// Out of the log by retention, but perhaps not yet off the disk.
    leaving: Vec<Arc<LogFile>>,
    start: Offset,
    /// Where the log started before its first segments went missing.
    lost_start: Option<Offset>,
    epochs: Epochs,
    producers: Producers,
    /// Only where duplicates are dropped.
    window: Option<Box<Window>>,
    compacted: Compacted,
    resumption: Resumption,
    warmth: Warmth,
    truncations: i64,
    durable: Durable,
    saver: Arc<Saver>,
}

/// How far flushes have come.
#[derive(Default)]
struct Durable {
    /// The records before this survive a power cut.
    synced: Offset,
    /// Where the snapshot ends, before which a restart reads nothing. Counted as [`Segment::bytes_before`] is.
    recovered_bytes: u64,
    /// The state that the snapshot on disk describes, if it lacks nothing.
    saved: Option<Mark>,
    flushes_begun: u64,
}

impl Log {
    pub fn start_offset(&self) -> Offset {
        self.start
    }

    /// The offset that the next record gets.
    pub fn end_offset(&self) -> Offset {
        self.active().extent.end
    }

    /// The records before this offset survive a power cut.
    pub fn synced_offset(&self) -> Offset {
        self.durable.synced
    }

    /// Where retention and deletions have put the start. A loss of files moves only [`Self::start_offset`].
    pub fn rightful_start(&self) -> Offset {
        self.lost_start.unwrap_or(self.start)
    }

    /// An offset from which a copy of the log would mend all damage that recovery and reads have met so far.
    pub fn first_damage(&self) -> Option<Offset> {
        self.lost_start.or_else(|| self.folder.damage.first_from(self.start))
    }

    /// The offset after the last record that is still there, where a segment with a damaged end counts as
    /// gone. A log that lost synced records ends later than this, since their offsets are not used again.
    pub fn intact_end(&self) -> Offset {
        let end = self.folder.damage.skip_back(self.end_offset());
        self.lost_start.filter(|_| end <= self.segments[0].base).unwrap_or(end)
    }

    pub fn size_bytes(&self) -> u64 {
        self.active().bytes_to_end() - self.segments[0].bytes_before
    }

    /// What a restart would have to read now.
    pub fn unrecovered_bytes(&self) -> u64 {
        (self.active().bytes_to_end() - self.durable.recovered_bytes).min(self.size_bytes())
    }

    pub fn set_config(&mut self, config: LogConfig) {
        self.config = config;
        self.active_mut().index_interval = config.index_interval_bytes;
    }

    /// Its recovery point is all that is synced, so that damage there is never taken for a torn tail.
    pub fn checkpoint(&self, high_watermark: Offset) -> Checkpoint {
        Checkpoint {
            id: self.folder.name.id,
            recovery_point: self.durable.synced,
            start: self.rightful_start(),
            high_watermark,
            truncations: self.truncations,
            latest_epoch: self.epochs.latest(),
        }
    }

    /// Starts an epoch at the log's end, unless it is no newer than the latest. The next checkpoint makes
    /// it durable, so an election costs an idle log no sync of its own.
    pub fn begin_epoch(&mut self, epoch: LeaderEpoch) {
        match self.epochs.latest() {
            Some(latest) if latest.epoch > epoch => tracing::error!(
                "{:?} takes no records in leader epoch {epoch}: it has epoch {} from offset {} on. A batch \
                 there is damaged, or the cluster's metadata is older than the log; restore one from a copy",
                self.folder.path(),
                latest.epoch,
                latest.start,
            ),
            Some(latest) if latest.epoch == epoch => {}
            _ => self.epochs.assign(epoch, self.end_offset()),
        }
    }

    pub fn latest_epoch(&self) -> Option<LeaderEpoch> {
        self.epochs.latest().map(|latest| latest.epoch)
    }

    pub fn epoch_at(&self, offset: Offset) -> Option<LeaderEpoch> {
        self.epochs.epoch_at(offset)
    }

    /// The epochs of the records at some offsets, each with the first of those offsets that it has, the latest first.
    pub fn epochs_within(&self, offsets: Range<Offset>) -> impl Iterator<Item = (LeaderEpoch, Offset)> {
        let mut end = offsets.end;
        self.epochs.entries().iter().rev().filter_map(move |entry| {
            let start = entry.start.max(offsets.start);
            (start < end).then(|| {
                end = start;
                (entry.epoch, start)
            })
        })
    }

    /// As OffsetForLeaderEpoch answers: the latest epoch up to `epoch`, and the offset where it ends.
    pub fn end_of_epoch(&self, epoch: LeaderEpoch) -> Option<(LeaderEpoch, Offset)> {
        self.epochs.end_of(epoch, self.end_offset())
    }

    /// For a follower: as [`Self::end_of_epoch`], but where compaction has blurred the end, the earliest that it can be.
    pub fn sure_end_of_epoch(&self, epoch: LeaderEpoch) -> Option<(LeaderEpoch, Offset)> {
        self.end_of_epoch(epoch).map(|(closest, end)| (closest, self.epochs.earliest_start_of(end)))
    }

    /// Forgets the producers that have written nothing after `idle_since`, unless they have a transaction open.
    pub fn expire_producers(&mut self, idle_since: Timestamp) {
        self.producers.expire(idle_since);
        self.window.iter_mut().for_each(|window| window.sequences.expire(idle_since));
    }

    /// Renames the folder out of the way, for [`LogDir::purge_deleted`](crate::LogDir::purge_deleted).
    /// Plans and flushes in flight stay harmless, even to a new log of the same name.
    pub fn delete(self) -> Result<(), StorageError> {
        self.folder.delete()
    }

    fn active(&self) -> &Segment {
        self.segments.last().expect("a log has an active segment")
    }

    fn active_mut(&mut self) -> &mut Segment {
        self.segments.last_mut().expect("a log has an active segment")
    }

    /// The segments that end after an offset.
    fn segments_from(&self, offset: Offset) -> &[Segment] {
        &self.segments[self.segments.partition_point(|segment| segment.extent.end <= offset)..]
    }
}
