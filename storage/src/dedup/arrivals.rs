//! When a log's records arrived, roughly and never too early, and the file that keeps this for a restart.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BufMut};
use ottla_protocol::{LeaderEpoch, Offset, Timestamp, checksum};

use crate::epochs::Epochs;

pub(crate) const FILE: &str = "ottla.arrivals";
const VERSION: u16 = 1;
const MARK_BYTES: usize = 20;
/// A window has about this many marks, so an id outlives it by at most one part in as many.
const MARKS_PER_WINDOW: u32 = 64;
/// What a crash can lose of the file, however long the window is.
const MAX_SAVE_PAUSE: Duration = Duration::from_secs(10);

/// The records before `end` had all arrived by this time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    pub end: Offset,
    pub by: Timestamp,
}

#[derive(Default)]
pub(crate) struct Arrivals {
    /// The last mark that has left the window.
    expired: Mark,
    /// Those after it, rising in both fields.
    marks: VecDeque<Mark>,
    /// When the last mark began to take records.
    opened: Option<Timestamp>,
    is_saved: bool,
    saved_at: Timestamp,
}

impl Arrivals {
    /// The most that some marks, in any order, tell together.
    pub(crate) fn from_marks(mut known: Vec<Mark>) -> Self {
        known.sort_by_key(|mark| (mark.end, std::cmp::Reverse(mark.by)));
        let mut marks = VecDeque::<Mark>::new();
        for mark in known.into_iter().rev() {
            if marks.front().is_none_or(|later| mark.by < later.by) {
                marks.push_front(mark);
            }
        }
        Self { marks, ..Self::default() }
    }

    pub(crate) fn marks(&self) -> impl Iterator<Item = Mark> {
        [self.expired].into_iter().chain(self.marks.iter().copied()).filter(|mark| mark.end > Offset(0))
    }

    /// The records before this offset have left the window.
    pub(crate) fn expired_end(&self) -> Offset {
        self.expired.end
    }

    pub(crate) fn time_of(&self, offset: Offset) -> Option<Timestamp> {
        self.marks.iter().find(|mark| mark.end > offset).map(|mark| mark.by)
    }

    pub(super) fn note(&mut self, end: Offset, now: Timestamp, window: Duration) {
        // The clock may have been set back.
        let by = self.marks.back().map_or(now, |last| last.by.max(now));
        if self.opened.is_some_and(|opened| now.since(opened) < window / MARKS_PER_WINDOW) {
            self.marks.pop_back();
        } else {
            self.opened = Some(now);
        }
        self.marks.push_back(Mark { end, by });
        self.is_saved = false;
    }

    pub(super) fn expire(&mut self, before: Timestamp) {
        while let Some(mark) = self.marks.pop_front_if(|mark| mark.by < before) {
            self.expired = mark;
        }
    }

    /// Takes another replica's word for what has left the window.
    pub(crate) fn expire_up_to(&mut self, mark: Mark) {
        if mark.end > self.expired.end {
            while self.marks.pop_front_if(|first| first.end <= mark.end).is_some() {}
            (self.expired, self.is_saved) = (mark, false);
        }
    }

    pub(super) fn truncate(&mut self, end: Offset) {
        self.marks.truncate(self.marks.partition_point(|mark| mark.end < end) + 1);
        for mark in self.marks.back_mut().into_iter().chain([&mut self.expired]) {
            mark.end = mark.end.min(end);
        }
        (self.opened, self.is_saved) = (None, false);
    }

    /// The file's content, if it is time to write it.
    pub(crate) fn take_unsaved(
        &mut self,
        epochs: &Epochs,
        now: Timestamp,
        window: Duration,
    ) -> Option<Vec<u8>> {
        let pause = (window / MARKS_PER_WINDOW).min(MAX_SAVE_PAUSE);
        if self.is_saved || (self.saved_at..self.saved_at + pause).contains(&now) {
            return None;
        }
        (self.is_saved, self.saved_at) = (true, now);
        let mut bytes = VERSION.to_be_bytes().to_vec();
        for Mark { end, by } in self.marks() {
            bytes.put_i64(end.0);
            bytes.put_i32(epoch_before(end, epochs).0);
            bytes.put_i64(by.0);
        }
        bytes.put_u32(checksum::crc32c(&bytes));
        Some(bytes)
    }

    /// The marks in a file that are true of a log. The file is never synced, so after a power cut or a truncation
    /// it may speak of records that are gone. Those that took their offsets have another leader epoch.
    pub(crate) fn decode(bytes: &[u8], epochs: &Epochs, log_end: Offset) -> Option<Vec<Mark>> {
        let (content, crc) = bytes.split_last_chunk()?;
        let marks = content.strip_prefix(&VERSION.to_be_bytes())?;
        let decode = |mut fields: &[u8]| {
            let (end, epoch, by) = (Offset(fields.get_i64()), fields.get_i32(), Timestamp(fields.get_i64()));
            (end <= log_end && epoch_before(end, epochs).0 == epoch).then_some(Mark { end, by })
        };
        let is_whole = checksum::crc32c(content) == u32::from_be_bytes(*crc);
        is_whole.then(|| marks.chunks_exact(MARK_BYTES).filter_map(decode).collect())
    }
}

fn epoch_before(end: Offset, epochs: &Epochs) -> LeaderEpoch {
    epochs.epoch_at(end + -1).unwrap_or(LeaderEpoch::NONE)
}
