//! Tells the offsets that compaction took off a segment's end from those of a segment that is lost.
//!
//! An empty file names each such gap. The alternative, an empty batch at the segment's end, stalls some clients.

use std::ops::Range;

use ottla_protocol::Offset;

use crate::StorageError;
use crate::files::{Folder, Syncing};
use crate::log::Listing;
use crate::segment::Segment;

const SUFFIX: &str = ".gap";

/// From the end of one segment's last batch to the next segment's base.
pub(in crate::log) struct Gap(pub Range<Offset>);

impl Gap {
    pub(in crate::log) fn file_name(&self) -> String {
        format!("{:020}-{:020}{SUFFIX}", self.0.start.0, self.0.end.0)
    }

    pub(in crate::log) fn parse(file: &str) -> Option<Self> {
        let (start, end) = file.strip_suffix(SUFFIX)?.split_once('-')?;
        Some(Self(Offset(start.parse().ok()?)..Offset(end.parse().ok()?)))
    }

    /// The folder's next sync makes it durable.
    pub(super) fn write(&self, folder: &Folder) -> Result<(), StorageError> {
        folder.write(&self.file_name(), &[], Syncing::Later).inspect(|()| folder.note_new_name())
    }

    fn is_among(&self, segments: &[Segment]) -> bool {
        let next = segments.partition_point(|segment| segment.base < self.0.end);
        next < segments.len() && segments[..next].last().is_some_and(|it| it.extent.end == self.0.start)
    }
}

pub(in crate::log) fn remove_stale_gaps(
    folder: &Folder,
    listing: &Listing,
    segments: &[Segment],
) -> Result<(), StorageError> {
    let mut stale =
        listing.names().filter(|name| Gap::parse(name).is_some_and(|gap| !gap.is_among(segments)));
    stale.try_for_each(|name| folder.remove(name))
}
