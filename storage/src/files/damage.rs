//! The offsets of a log that are known to be damaged or missing, for a replica to copy again.

use std::ops::Range;

use ottla_protocol::Offset;
use parking_lot::Mutex;

/// One range for each offset at which damage may begin, so there are no more than twice the log's segments.
#[derive(Default)]
pub(crate) struct DamagedOffsets(Mutex<Vec<Range<Offset>>>);

impl DamagedOffsets {
    pub(crate) fn note(&self, offsets: Range<Offset>) {
        let mut known = self.0.lock();
        match known.iter_mut().find(|known| known.start == offsets.start) {
            Some(known) => known.end = known.end.max(offsets.end),
            None => known.push(offsets),
        }
    }

    pub(crate) fn first_from(&self, start: Offset) -> Option<Offset> {
        self.0.lock().iter().filter(|it| it.end > start).map(|it| it.start.max(start)).min()
    }

    /// Steps back from `end` over the damage that reaches it.
    pub(crate) fn skip_back(&self, mut end: Offset) -> Offset {
        let known = self.0.lock();
        while let Some(last) = known.iter().find(|it| it.start < end && end <= it.end) {
            end = last.start;
        }
        end
    }

    pub(crate) fn keep_within(&self, log: Range<Offset>) {
        self.0.lock().retain_mut(|offsets| {
            offsets.end = offsets.end.min(log.end);
            offsets.start.max(log.start) < offsets.end
        });
    }
}
