//! Snappy arrives as one raw block (librdkafka, most Go clients) or in xerial's framing (Java).

use std::io::{self, Write};

use super::inflate::Output;
use super::{BatchError, Codec};

/// The magic, then the format's version and the oldest version that can read it.
const XERIAL_HEADER: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const XERIAL_MAGIC_LEN: usize = 8;
/// The block size that Java writes.
const XERIAL_BLOCK_LEN: usize = 32 << 10;
/// Snappy's best case is a copy of 64 bytes written in 3. A block is inflated whole, so this bounds the
/// memory that it can claim.
const MAX_RATIO: usize = 22;

pub(super) struct Decoder<'a> {
    rest: &'a [u8],
    is_xerial: bool,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(body: &'a [u8]) -> Self {
        Self { rest: body, is_xerial: strip_xerial_header(body).is_some() }
    }

    pub(super) fn unread_len(&self) -> usize {
        self.rest.len()
    }

    pub(super) fn next_block(&mut self, output: &mut Output) -> Result<Option<usize>, BatchError> {
        let Some(block) = self.split_off_block()? else {
            return Ok(None);
        };
        let len = snap::raw::decompress_len(block).map_err(invalid)?;
        if len / MAX_RATIO > block.len() {
            return Err(invalid("a block claims more bytes than it can hold"));
        }
        output.admit(len)?;
        snap::raw::Decoder::new().decompress(block, output.room(len)).map(Some).map_err(invalid)
    }

    fn split_off_block(&mut self) -> Result<Option<&'a [u8]>, BatchError> {
        // Streams may be concatenated, so a header can come before any block.
        while let Some(rest) = strip_xerial_header(self.rest) {
            self.rest = rest;
        }
        let rest = std::mem::take(&mut self.rest);
        if rest.is_empty() {
            return Ok(None);
        }
        if !self.is_xerial {
            return Ok(Some(rest));
        }
        let (block, rest) = rest
            .split_first_chunk()
            .and_then(|(len, rest)| rest.split_at_checked(u32::from_be_bytes(*len) as usize))
            .ok_or_else(|| invalid("a block is cut short"))?;
        self.rest = rest;
        Ok(Some(block))
    }
}

/// The versions are not checked: some clients write them in the wrong byte order.
fn strip_xerial_header(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(XERIAL_HEADER.len()..).filter(|_| bytes.starts_with(&XERIAL_HEADER[..XERIAL_MAGIC_LEN]))
}

fn invalid(reason: impl std::fmt::Display) -> BatchError {
    Codec::Snappy.invalid(reason)
}

/// Writes xerial's framing, one block for each write.
pub(super) struct Encoder<W> {
    out: W,
    encoder: snap::raw::Encoder,
    block: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(mut out: W) -> io::Result<Self> {
        out.write_all(XERIAL_HEADER)?;
        Ok(Self { out, encoder: snap::raw::Encoder::new(), block: Vec::new() })
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = &bytes[..bytes.len().min(XERIAL_BLOCK_LEN)];
        self.block.resize(snap::raw::max_compress_len(taken.len()), 0);
        let len = self.encoder.compress(taken, &mut self.block)?;
        self.out.write_all(&(len as u32).to_be_bytes())?;
        self.out.write_all(&self.block[..len])?;
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
