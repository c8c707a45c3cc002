//! Takes back the segments that were missing when the snapshot was written, and have been restored since.

use ottla_protocol::Offset;

use super::replay::Replay;
use crate::StorageError;
use crate::files::LogFile;
use crate::producers::Carried;
use crate::segment::{Digests, Extent, Segment};

impl Replay<'_> {
    /// Looks for files that fill a gap between the log's start and the snapshot's active segment.
    pub(super) fn take_back_restored(&mut self, active_base: Offset) -> Result<(), StorageError> {
        let mut bases = self.listing.bases();
        bases.retain(|&base| base < active_base && self.listing.has_segment(base));
        for (&base, &next_base) in bases.iter().zip(bases.iter().skip(1).chain([&active_base])) {
            let Err(place) = self.segments.binary_search_by_key(&base, |known| known.base) else { continue };
            let is_in_gap = self.segments[..place].last().is_none_or(|before| before.extent.end <= base);
            if is_in_gap && next_base > self.start {
                let carried = self.segments[..place].last().map(Segment::carried_on).transpose()?;
                let segment = self.read_restored(base, next_base, carried.unwrap_or_default())?;
                self.segments.insert(place, segment);
            }
        }
        Ok(())
    }

    fn read_restored(
        &self,
        base: Offset,
        next_base: Offset,
        carried: Carried,
    ) -> Result<Segment, StorageError> {
        let file = LogFile::existing(self.folder, base);
        let info = self.folder.call("read", &file.name(), |disk, path| disk.stat(path))?;
        let gap = Extent { end: next_base, size: info.size, ..Extent::empty(base, info.modified) };
        let mut segment = Segment::stored(file, gap, Digests::default(), &self.config);
        segment.carried = carried;
        segment.extent = segment.rebuild_index()?;
        segment.seal_and_unload()?;
        let (path, offsets) = (segment.file.path(), base..segment.extent.end);
        tracing::info!("{path:?} is back: offsets {offsets:?} are served again");
        Ok(segment)
    }
}
