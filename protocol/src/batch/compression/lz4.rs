//! LZ4 frames, as far as Kafka's Java client reads them: one frame of independent blocks, no dictionary.
//!
//! `lz4_flex`'s frame decoder would let through frames that stall every Java consumer, and allocates up
//! to 8 MiB for each. So the frame is read here, and only the blocks by that crate.

use std::hash::Hasher;
use std::io::Write;

use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use twox_hash::XxHash32;

use super::inflate::Output;
use super::{BatchError, Codec};

const MAGIC: u32 = 0x184d_2204;

const VERSION_1: u8 = 1 << 6;
const INDEPENDENT_BLOCKS: u8 = 1 << 5;
const BLOCK_CHECKSUMS: u8 = 1 << 4;
const CONTENT_SIZE: u8 = 1 << 3;
const CONTENT_CHECKSUM: u8 = 1 << 2;

/// In a block's length: the block is not compressed.
const STORED: u32 = 1 << 31;
/// Each byte of a match's length stands for at most this many.
const MAX_RATIO: usize = 255;

pub(super) struct Decoder<'a> {
    /// `None` after the end mark.
    rest: Option<&'a [u8]>,
    max_block_len: usize,
    has_block_checksums: bool,
    content_hash: Option<XxHash32>,
    claimed_len: Option<u64>,
    len: u64,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(mut rest: &'a [u8]) -> Result<Self, BatchError> {
        if take_u32(&mut rest)? != MAGIC {
            return Err(invalid("it is not an LZ4 frame"));
        }
        let descriptor = rest;
        let [flags, block_size] = take(&mut rest)?;
        if flags & !(BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM) != VERSION_1 | INDEPENDENT_BLOCKS {
            return Err(invalid("Kafka needs a version 1 frame with independent blocks and no dictionary"));
        }
        let max_block_len = match block_size {
            0x40 => 64 << 10,
            0x50 => 256 << 10,
            0x60 => 1 << 20,
            0x70 => 4 << 20,
            _ => return Err(invalid("the block size is unknown")),
        };
        let claimed_len =
            (flags & CONTENT_SIZE != 0).then(|| take(&mut rest)).transpose()?.map(u64::from_le_bytes);
        let [_, checksum, ..] =
            XxHash32::oneshot(0, &descriptor[..descriptor.len() - rest.len()]).to_le_bytes();
        if take(&mut rest)? != [checksum] {
            return Err(invalid("the frame descriptor's checksum is wrong"));
        }
        Ok(Self {
            rest: Some(rest),
            max_block_len,
            has_block_checksums: flags & BLOCK_CHECKSUMS != 0,
            content_hash: (flags & CONTENT_CHECKSUM != 0).then(|| XxHash32::with_seed(0)),
            claimed_len,
            len: 0,
        })
    }

    pub(super) fn unread_len(&self) -> usize {
        self.rest.map_or(0, <[u8]>::len)
    }

    pub(super) fn next_block(&mut self, output: &mut Output) -> Result<Option<usize>, BatchError> {
        let Some(mut rest) = self.rest.take() else {
            return Ok(None);
        };
        let prefix = take_u32(&mut rest)?;
        let len = (prefix & !STORED) as usize;
        if len == 0 {
            return self.check_end(rest).map(|()| None);
        }
        let block = rest.split_off(..len).filter(|_| len <= self.max_block_len);
        let block = block.ok_or_else(|| invalid("a block is cut short or too long"))?;
        if self.has_block_checksums && take_u32(&mut rest)? != XxHash32::oneshot(0, block) {
            return Err(invalid("a block's checksum is wrong"));
        }
        let content = self.inflate(block, prefix & STORED != 0, output)?;
        if let Some(hash) = &mut self.content_hash {
            hash.write(content);
        }
        self.len += content.len() as u64;
        self.rest = Some(rest);
        Ok(Some(content.len()))
    }

    fn inflate<'o>(
        &self,
        block: &[u8],
        is_stored: bool,
        output: &'o mut Output,
    ) -> Result<&'o [u8], BatchError> {
        if is_stored {
            let room = output.room(block.len());
            room.copy_from_slice(block);
            return Ok(room);
        }
        let room = output.room(self.max_block_len.min(block.len() * MAX_RATIO));
        let len = lz4_flex::block::decompress_into(block, room).map_err(invalid)?;
        Ok(&room[..len])
    }

    /// Java checks none of this, but other clients do.
    fn check_end(&self, mut rest: &[u8]) -> Result<(), BatchError> {
        if let Some(hash) = &self.content_hash
            && take_u32(&mut rest)? != hash.finish_32()
        {
            return Err(invalid("the content's checksum is wrong"));
        }
        if self.claimed_len.is_some_and(|claimed| claimed != self.len) {
            return Err(invalid("the content's size is wrong"));
        }
        if !rest.is_empty() {
            return Err(invalid("there is data after the frame"));
        }
        Ok(())
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], BatchError> {
    let (taken, rest) = bytes.split_first_chunk().ok_or_else(|| invalid("the frame is cut short"))?;
    *bytes = rest;
    Ok(*taken)
}

fn take_u32(bytes: &mut &[u8]) -> Result<u32, BatchError> {
    take(bytes).map(u32::from_le_bytes)
}

fn invalid(reason: impl std::fmt::Display) -> BatchError {
    Codec::Lz4.invalid(reason)
}

/// Writes the frame that the Java client writes.
pub(super) fn encoder<W: Write>(out: W) -> FrameEncoder<W> {
    let frame = FrameInfo::new().block_size(BlockSize::Max64KB).block_mode(BlockMode::Independent);
    FrameEncoder::with_frame_info(frame, out)
}
