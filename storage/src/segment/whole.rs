//! Reads a segment's batches whole and in order, and stops at damage.

use std::sync::Arc;

use ottla_protocol::Offset;
use ottla_protocol::batch::{Batch, BatchError};

use super::walk::{Located, Walk};
use super::{Check, Segment};
use crate::StorageError;
use crate::files::LogFile;

pub(crate) struct WholeBatches {
    file: Arc<LogFile>,
    walk: Walk,
}

impl Segment {
    /// Begins at the batch that holds an offset, or a little before it.
    pub(crate) fn whole_batches(&self, from: Offset) -> Result<WholeBatches, StorageError> {
        let entry = if from > self.base {
            self.look_up(|entries| entries.floor(|entry| entry.last_offset <= from))?
        } else {
            None
        };
        Ok(WholeBatches { file: Arc::clone(&self.file), walk: self.walk(entry, Check::Checksums)? })
    }
}

impl WholeBatches {
    pub(crate) fn next(&mut self) -> Result<Option<Located>, StorageError> {
        self.walk.next_or_skip()?.transpose().map_err(|damage| self.file.error_for(&damage))
    }

    /// Hands over the batch that was found last. Records that cannot be read count as damage.
    pub(crate) fn with<T>(
        &mut self,
        found: &Located,
        work: impl FnOnce(Batch<'_>) -> Result<T, BatchError>,
    ) -> Result<T, StorageError> {
        Batch::parse(self.walk.bytes_of(found)?)
            .and_then(work)
            .map_err(|error| self.file.error_for(&found.as_damage(&error)))
    }
}
