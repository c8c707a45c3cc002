//! What a partition's folder holds, from one look at its names.

use std::ops::Range;

use ottla_protocol::Offset;

use crate::StorageError;
use crate::files::{Folder, LogFile, segment_name};
use crate::log::clean::Gap;
use crate::segment::{ABORTED_INDEX, INDEX_EXTENSIONS, Segment};

/// The default is an empty folder.
#[derive(Default)]
pub(crate) struct Listing {
    /// Sorted, which for segments is the order of their offsets.
    names: Vec<String>,
}

impl Listing {
    pub(crate) fn read(folder: &Folder) -> Result<Self, StorageError> {
        let entries = folder.call("list", "", |disk, path| disk.list(path))?;
        Ok(Self {
            names: entries.into_iter().filter(|entry| !entry.is_dir).map(|entry| entry.name).collect(),
        })
    }

    pub(in crate::log) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// Whether compaction has left these offsets out between two segments.
    pub(super) fn has_gap(&self, offsets: Range<Offset>) -> bool {
        self.has(&Gap(offsets).file_name())
    }

    pub(in crate::log) fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|listed| listed.as_str().cmp(name)).is_ok()
    }

    pub(super) fn has_segment(&self, base: Offset) -> bool {
        self.has(&segment_name(base, LogFile::EXTENSION))
    }

    pub(super) fn has_indexes(&self, segment: &Segment) -> bool {
        segment.index_extensions().iter().all(|extension| self.has(&segment_name(segment.base, extension)))
    }

    /// The indexes of aborted transactions, each with its segment's base offset.
    pub(super) fn aborted_indexes(&self) -> impl Iterator<Item = (Offset, &str)> {
        let names = self.names.iter().filter(|name| name.ends_with(INDEX_EXTENSIONS[ABORTED_INDEX]));
        names.filter_map(|name| Some((base_of(name)?, name.as_str())))
    }

    /// The base offsets that any segment file is named after, in order.
    pub(in crate::log) fn bases(&self) -> Vec<Offset> {
        let mut bases: Vec<_> = self.names.iter().filter_map(|name| base_of(name)).collect();
        bases.dedup();
        bases
    }
}

fn base_of(name: &str) -> Option<Offset> {
    let (digits, extension) = name.split_once('.')?;
    let base = Offset(digits.parse().ok()?);
    let is_segment_file = extension == LogFile::EXTENSION || INDEX_EXTENSIONS.contains(&extension);
    (is_segment_file && base.0 >= 0 && name == segment_name(base, extension)).then_some(base)
}
