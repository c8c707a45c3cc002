//! Steps through the batches of a file, and finds its way again after damage.

use std::ops::Range;
use std::sync::Arc;

use ottla_protocol::batch::{BatchError, BatchHeader, HEADER_LEN, Marker};
use ottla_protocol::{Offset, checksum};

use super::entries::OffsetEntry;
use super::{MAX_RELATIVE, Segment, Witness};
use crate::StorageError;
use crate::disk::DiskFile;
use crate::error::cannot;
use crate::files::{Damage, LogFile};

/// Where a batch keeps its checksum, which covers all that follows.
const CRC_FIELD: Range<usize> = 17..21;
/// One read usually gets from an index entry to the batch that is sought.
const HEADER_READ_BYTES: usize = 8 << 10;
const CHECKSUM_READ_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    Headers,
    Checksums,
}

#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub position: u64,
    pub header: BatchHeader,
}

impl Located {
    pub(super) fn end(&self) -> u64 {
        self.position + self.header.size() as u64
    }

    /// For a batch whose records cannot be read.
    pub(super) fn as_damage(&self, error: &BatchError) -> Damage {
        let (bytes, resume) = (self.position..self.end(), self.header.next_offset());
        Damage { bytes, resume, reason: error.to_string().into() }
    }
}

pub(crate) enum Step {
    Batch(Located),
    /// No valid batch is here, for this reason. The walk stays where it is.
    Bad(String),
    End,
}

pub(crate) struct Walk {
    window: Window,
    check: Check,
    position: u64,
    /// Where the batches should end. The file may be shorter.
    end_position: u64,
    /// The offsets that the remaining batches may have.
    offsets: Range<Offset>,
    /// What the index says of the first batch.
    anchor: Option<Offset>,
    previous: Option<Located>,
    /// Only beyond the extent, where no batch has been vouched for.
    witness: Option<Witness>,
    /// The damage took some offsets with it, so a leap is to be expected.
    is_after_damage: bool,
    /// Where the next damage begins that an earlier walk has found. Its headers may look sound.
    known_damage: Option<u64>,
}

impl Segment {
    /// Walks the segment's extent, from an index entry or from the start.
    pub(super) fn walk(&self, from: Option<OffsetEntry>, check: Check) -> Result<Walk, StorageError> {
        let positions = from.map_or(0, |entry| entry.position)..self.extent.size;
        let walk = Walk::new(&self.file, positions, self.base..self.extent.end, check)?;
        Ok(Walk { anchor: from.map(|entry| entry.last_offset), ..walk })
    }

    /// Walks what the file holds beyond the extent.
    pub(crate) fn walk_on(
        &self,
        file_size: u64,
        next_base: Option<Offset>,
        witness: Witness,
    ) -> Result<Walk, StorageError> {
        let unindexable = self.base + i64::from(MAX_RELATIVE) + 1;
        let offsets = self.extent.end..next_base.map_or(unindexable, |base| base.min(unindexable));
        let walk = Walk::new(&self.file, self.extent.size..file_size, offsets, Check::Checksums)?;
        Ok(Walk { witness: Some(witness), ..walk })
    }
}

impl Walk {
    fn new(
        file: &Arc<LogFile>,
        bytes: Range<u64>,
        offsets: Range<Offset>,
        check: Check,
    ) -> Result<Self, StorageError> {
        let read_bytes = if check == Check::Headers { HEADER_READ_BYTES } else { CHECKSUM_READ_BYTES };
        let window = Window::new(file, bytes.end, read_bytes)?;
        Ok(Self {
            known_damage: file.damage_from(bytes.start).map(|damage| damage.bytes.start),
            window,
            check,
            position: bytes.start,
            end_position: bytes.end,
            offsets,
            anchor: None,
            previous: None,
            witness: None,
            is_after_damage: false,
        })
    }

    /// Where the bytes that can be read end.
    pub(super) fn limit(&self) -> u64 {
        self.window.limit
    }

    pub(crate) fn step(&mut self) -> Result<Step, StorageError> {
        if self.position >= self.end_position {
            return Ok(Step::End);
        }
        Ok(match self.batch_at(self.position, self.check)? {
            Err(reason) => Step::Bad(reason),
            Ok(batch) => {
                self.position = batch.end();
                self.offsets.start = batch.header.next_offset();
                (self.anchor, self.previous, self.is_after_damage) = (None, Some(batch), false);
                if let Some(witness) = &mut self.witness {
                    witness.previous_epoch = Some(batch.header.leader_epoch);
                }
                Step::Batch(batch)
            }
        })
    }

    /// The next batch, or the damage that was skipped in its place.
    pub(super) fn next_or_skip(&mut self) -> Result<Option<Result<Located, Damage>>, StorageError> {
        Ok(match self.step()? {
            Step::Batch(batch) => Some(Ok(batch)),
            Step::Bad(reason) => Some(Err(self.skip_damage(reason)?)),
            Step::End => None,
        })
    }

    /// After a bad step: moves on to the next valid batch, and reports what lay between.
    pub(crate) fn skip_damage(&mut self, mut reason: String) -> Result<Damage, StorageError> {
        // A wrong length shows only at the next step, in the middle of some innocent batch.
        if let Some(previous) = self.previous.take()
            && !self.has_valid_crc(&previous)?
        {
            // Its first offset is lost with it, so a reader who goes on after the damage does move on.
            (self.position, self.offsets.start) = (previous.position, previous.header.base_offset + 1);
            reason = bad_crc();
        }
        if let Some(last_offset) = self.anchor.take() {
            self.offsets.start = last_offset + 1;
        }
        self.is_after_damage = true;
        let known = self.window.file.damage_from(self.position);
        let damage = match known.filter(|known| known.bytes.start <= self.position) {
            Some(known) => known,
            None => self.measure_damage(reason)?,
        };
        self.position = damage.bytes.end;
        self.known_damage = self.window.file.damage_from(self.position).map(|next| next.bytes.start);
        Ok(damage)
    }

    fn measure_damage(&mut self, reason: String) -> Result<Damage, StorageError> {
        let (end, resume) = match self.next_valid_batch()? {
            Some(batch) => (batch.position, batch.header.base_offset),
            None => {
                let known_end = self.witness.map(|witness| witness.damaged_end.max(self.offsets.start));
                (self.end_position, known_end.unwrap_or(self.offsets.end))
            }
        };
        let damage = Damage { bytes: self.position..end, resume, reason: reason.into() };
        self.window.file.note_damage(&damage);
        Ok(damage)
    }

    fn next_valid_batch(&mut self) -> Result<Option<Located>, StorageError> {
        // The bad batch's own length is the best guess, and avoids batches that are some record's value.
        let guess = self.header_at(self.position)?.map(|header| self.position + header.size() as u64);
        for position in guess.into_iter().chain(self.position + 1..self.window.limit) {
            if self.header_at(position)?.is_some()
                && let Ok(batch) = self.batch_at(position, Check::Checksums)?
            {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    fn header_at(&mut self, position: u64) -> Result<Option<BatchHeader>, StorageError> {
        Ok(BatchHeader::parse(self.window.at(position, HEADER_LEN)?).ok())
    }

    fn batch_at(&mut self, position: u64, check: Check) -> Result<Result<Located, String>, StorageError> {
        let batch = match BatchHeader::parse(self.window.at(position, HEADER_LEN)?) {
            Ok(header) => Located { position, header },
            Err(error) => return Ok(Err(error.to_string())),
        };
        Ok(if batch.end() > self.window.limit {
            Err(format!("a batch of {} bytes does not fit in the file", batch.header.size()))
        } else if !self.is_in_order(&batch)? {
            Err(format!("a batch's base offset, {}, is out of order", batch.header.base_offset))
        } else if !self.has_credible_epoch(&batch)? {
            Err(format!("a batch's leader epoch, {}, cannot be right", batch.header.leader_epoch))
        } else if check == Check::Checksums && !self.has_valid_crc(&batch)? {
            Err(bad_crc())
        } else if check == Check::Headers && self.known_damage.is_some_and(|start| start < batch.end()) {
            Err("a batch reaches into damaged bytes".to_owned())
        } else {
            Ok(batch)
        })
    }

    /// No checksum covers the base offset. A leap forward may be a gap left by compaction, so the next batch
    /// decides. Without one, the leap must stay among the offsets that the log is known to have reached.
    fn is_in_order(&mut self, batch: &Located) -> Result<bool, StorageError> {
        let (base, last) = (batch.header.base_offset, batch.header.last_offset());
        if base < self.offsets.start || last >= self.offsets.end {
            return Ok(false);
        }
        Ok(match self.anchor {
            Some(indexed) => last == indexed,
            None if base == self.offsets.start => true,
            None => match self.header_at(batch.end())? {
                Some(next) => next.base_offset > last,
                None => self.is_after_damage || self.witness.is_none_or(|witness| last < witness.reached),
            },
        })
    }

    fn has_credible_epoch(&mut self, batch: &Located) -> Result<bool, StorageError> {
        let epoch = Some(batch.header.leader_epoch);
        let Some(witness) = self.witness.filter(|it| it.previous_epoch != epoch) else { return Ok(true) };
        let next = self.header_at(batch.end())?.map(|next| next.leader_epoch);
        Ok(witness.believes_new_epoch(&batch.header, next))
    }

    /// Streams, because a damaged length may claim a gigabyte.
    pub(super) fn has_valid_crc(&mut self, batch: &Located) -> Result<bool, StorageError> {
        let stored =
            self.window.at(batch.position, HEADER_LEN)?.get(CRC_FIELD).and_then(|it| it.try_into().ok());
        let (mut crc, mut position) = (0, batch.position + CRC_FIELD.end as u64);
        while position < batch.end() {
            let len = (batch.end() - position).min(CHECKSUM_READ_BYTES as u64);
            crc = checksum::crc32c_append(crc, self.window.at(position, len as usize)?);
            position += len;
        }
        Ok(stored == Some(crc.to_be_bytes()))
    }

    /// The marker in the batch that the last step found.
    pub(crate) fn marker(&mut self, batch: &Located) -> Result<Option<Marker>, StorageError> {
        if !batch.header.is_control() {
            return Ok(None);
        }
        let bytes = self.bytes_of(batch)?;
        Ok(Marker::read(&batch.header, &bytes[HEADER_LEN..]))
    }

    /// The bytes of the batch that the last step found, or `None`, with a report, if they are damaged.
    pub(super) fn load(&mut self, batch: &Located) -> Result<Option<&[u8]>, StorageError> {
        if !self.has_valid_crc(batch)? {
            self.skip_damage(bad_crc())?;
            return Ok(None);
        }
        self.bytes_of(batch).map(Some)
    }

    pub(super) fn bytes_of(&mut self, batch: &Located) -> Result<&[u8], StorageError> {
        self.window.at(batch.position, batch.header.size())
    }
}

fn bad_crc() -> String {
    "a batch does not match its checksum".to_owned()
}

/// The part of a file that was read last.
struct Window {
    file: Arc<LogFile>,
    handle: Arc<dyn DiskFile>,
    limit: u64,
    read_bytes: usize,
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    fn new(file: &Arc<LogFile>, limit: u64, read_bytes: usize) -> Result<Self, StorageError> {
        let handle = file.handle()?;
        let size = handle.size().map_err(|error| cannot("read", &file.path())(error))?;
        let limit = limit.min(size).min(u32::MAX.into());
        Ok(Self { file: Arc::clone(file), handle, limit, read_bytes, start: 0, bytes: Vec::new() })
    }

    /// `len` bytes, or as many as lie before the limit.
    fn at(&mut self, position: u64, len: usize) -> Result<&[u8], StorageError> {
        let available = self.limit.saturating_sub(position) as usize;
        let len = len.min(available);
        if position < self.start || position + len as u64 > self.start + self.bytes.len() as u64 {
            self.start = position;
            self.bytes.resize(len.max(self.read_bytes).min(available), 0);
            let read = self.handle.read_exact_at(&mut self.bytes, position);
            read.map_err(|error| cannot("read", &self.file.path())(error))?;
        }
        Ok(&self.bytes[(position - self.start) as usize..][..len])
    }
}
