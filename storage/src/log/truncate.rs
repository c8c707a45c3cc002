//! Cutting the log's end, for a follower that has diverged from its leader.
//!
//! A truncation is a recovery. It durably puts an earlier snapshot in place with a note of where to cut,
//! and recovers from that. So a crash leaves it either not begun or bound to finish, and producer state is
//! rebuilt by the code that always rebuilds it.

use std::sync::Arc;

use ottla_protocol::{LeaderEpoch, Offset};

use super::save::replace_snapshot;
use super::{Compacted, Evidence, FlushDepth, Listing, Log};
use crate::StorageError;
use crate::epochs::Epochs;
use crate::producers::Producers;
use crate::snapshot::{self, Snapshot, Summary};

impl Log {
    /// Removes the records from `offset` on, with the whole batch that holds it, and the epochs that then
    /// have no record. This blocks, and is durable when it returns. Appends go on in a new file.
    pub fn truncate_to(&mut self, offset: Offset) -> Result<(), StorageError> {
        if offset >= self.end_offset() {
            self.drop_empty_epochs();
            return Ok(());
        }
        if offset < self.start.max(self.segments[0].base) {
            return self.restart_at(offset);
        }
        let mut epochs = self.epochs.clone();
        self.cut(offset, |log| {
            // A swap that the earlier snapshot does not know is undone.
            let earlier = log.snapshot_before(offset)?;
            let compacted = Compacted { swap: earlier.compacted.swap, ..log.compacted.cut_at(offset) };
            Ok(Snapshot { compacted, ..earlier })
        })?;
        epochs.truncate(self.end_offset());
        self.epochs = epochs;
        self.flush_now()
    }

    /// Forgets the epochs that began at the log's end, and so have no record.
    pub fn drop_empty_epochs(&mut self) {
        self.epochs.truncate(self.end_offset());
    }

    /// Empties the log, forgets its epochs and producers, and makes `offset` both its start and its end.
    /// This blocks, and is durable when it returns.
    pub fn restart_at(&mut self, offset: Offset) -> Result<(), StorageError> {
        self.restart_in_epoch(offset.max(Offset(0)), None)
    }

    pub(super) fn restart_in_epoch(
        &mut self,
        offset: Offset,
        epoch: Option<LeaderEpoch>,
    ) -> Result<(), StorageError> {
        let mut snapshot = Snapshot { start: offset, ..self.empty_snapshot(offset) };
        epoch.into_iter().for_each(|epoch| snapshot.epochs.assign(epoch, offset));
        // Even the records before the offset may differ from the leader's.
        self.window.iter_mut().for_each(|window| window.truncate(Offset(0)));
        self.cut(offset, |_| Ok(snapshot))
    }

    fn cut(
        &mut self,
        offset: Offset,
        earlier: impl FnOnce(&Self) -> Result<Snapshot, StorageError>,
    ) -> Result<(), StorageError> {
        let (folder, saver) = (Arc::clone(&self.folder), Arc::clone(&self.saver));
        let mut on_disk = saver.lock();
        self.plan_flush(FlushDepth::Records).sync_records()?;
        let snapshot = Snapshot { truncations: self.truncations + 1, cut: Some(offset), ..earlier(self)? };
        folder.remove(snapshot::PREVIOUS)?;
        folder.sync()?;
        replace_snapshot(&folder, &snapshot)?;
        on_disk.truncations = snapshot.truncations;
        self.segments.iter().map(|segment| &segment.file).chain(&self.leaving).for_each(|file| file.retire());
        // No producer that is replayed was seen later than this.
        let now = self.active().extent.last_written;
        let recovered = Listing::read(&folder).and_then(|listing| {
            Log::recover(Arc::clone(&folder), &listing, Evidence::default(), self.config, now)
        });
        self.replace_keeping_window(recovered.inspect_err(|error| folder.fail(error))?);
        folder.damage.keep_within(self.start..self.end_offset());
        Ok(())
    }

    /// The latest snapshot that ends by `offset`. If there is none, the whole log has to be replayed.
    fn snapshot_before(&self, offset: Offset) -> Result<Snapshot, StorageError> {
        let first = self.segments[0].base;
        for file in [snapshot::CURRENT, snapshot::PREVIOUS] {
            let Some(mut snapshot) = Snapshot::read(&self.folder, file)? else { continue };
            snapshot.segments.retain(|summary| summary.base >= first);
            if !snapshot.segments.is_empty() && snapshot.end() <= offset {
                return Ok(Snapshot { start: self.rightful_start(), ..snapshot });
            }
        }
        // Cleanings skip the segments before the start, and may have removed the markers of the transactions in them.
        let first = self.segments.iter().map(|it| it.base).rfind(|&base| base <= self.start).unwrap_or(first);
        Ok(Snapshot { producers: self.producers.before(first), ..self.empty_snapshot(first) })
    }

    fn empty_snapshot(&self, base: Offset) -> Snapshot {
        Snapshot {
            id: self.folder.name.id,
            truncations: self.truncations,
            start: self.rightful_start(),
            cut: None,
            segments: vec![Summary::empty(base, self.active().extent.last_written)],
            epochs: Epochs::default(),
            producers: Producers::default(),
            compacted: Compacted::default(),
        }
    }
}
