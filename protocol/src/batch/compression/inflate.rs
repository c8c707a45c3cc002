//! Inflates a batch's body a chunk at a time, so that memory follows the chunk and not the batch.

use std::cell::Cell;
use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::{BatchError, Codec, MAX_KEPT_BYTES, lz4, snappy, zstd};

/// The chunk of the codecs that let us choose: one zstd block, which stays in the second-level cache.
const CHUNK_LEN: usize = 128 << 10;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

enum Decoder<'a> {
    /// Made anew for each batch: its state costs little beside inflating even a small one.
    Gzip(Box<MultiGzDecoder<&'a [u8]>>),
    Snappy(snappy::Decoder<'a>),
    Lz4(lz4::Decoder<'a>),
    Zstd(zstd::Decoder<'a>),
}

/// Where a decoder puts the next chunk.
pub(super) struct Output {
    buffer: Vec<u8>,
    inflated_bytes: usize,
    limit: usize,
}

impl Output {
    /// Room for `len` bytes, in place of the last chunk.
    pub(super) fn room(&mut self, len: usize) -> &mut [u8] {
        if self.buffer.len() < len {
            // Unlike `resize`, this leaves the pages untouched until a decoder writes to them.
            self.buffer = vec![0; len.next_power_of_two()];
        }
        &mut self.buffer[..len]
    }

    /// Fails if `len` more bytes would pass the limit.
    pub(super) fn admit(&self, len: usize) -> Result<(), BatchError> {
        if len > self.limit - self.inflated_bytes {
            return Err(BatchError::TooLargeInflated { limit: self.limit });
        }
        Ok(())
    }
}

/// The chunks of one batch's body.
pub(in crate::batch) struct Inflater<'a> {
    decoder: Decoder<'a>,
    output: Output,
    chunk_len: usize,
    /// Whether few of the buffer's pages have been touched. After a decoder's error that is unknown.
    is_reusable: bool,
}

impl<'a> Inflater<'a> {
    /// Starts before the first chunk.
    pub(in crate::batch) fn new(codec: Codec, body: &'a [u8], limit: usize) -> Result<Self, BatchError> {
        let decoder = match codec {
            Codec::None => unreachable!("uncompressed records are read in place"),
            Codec::Gzip => Decoder::Gzip(Box::new(MultiGzDecoder::new(body))),
            Codec::Snappy => Decoder::Snappy(snappy::Decoder::new(body)),
            Codec::Lz4 => Decoder::Lz4(lz4::Decoder::new(body)?),
            Codec::Zstd => Decoder::Zstd(zstd::Decoder::new(body)),
        };
        let output = Output { buffer: BUFFER.take(), inflated_bytes: 0, limit };
        Ok(Self { decoder, output, chunk_len: 0, is_reusable: true })
    }

    /// Empty at the end, and after an error.
    #[inline]
    pub(in crate::batch) fn chunk(&self) -> &[u8] {
        &self.output.buffer[..self.chunk_len]
    }

    pub(in crate::batch) fn inflated_bytes(&self) -> usize {
        self.output.inflated_bytes
    }

    /// Replaces the chunk with the next one.
    pub(in crate::batch) fn advance(&mut self) -> Result<(), BatchError> {
        self.chunk_len = 0;
        let was_reusable = std::mem::replace(&mut self.is_reusable, false);
        let len = loop {
            match self.decode()? {
                Some(0) => {}
                len => break len.unwrap_or(0),
            }
        };
        self.is_reusable = was_reusable && len <= MAX_KEPT_BYTES;
        self.output.admit(len)?;
        self.output.inflated_bytes += len;
        self.chunk_len = len;
        Ok(())
    }

    /// Decodes one block, which may be empty, and returns its length; `None` at the end.
    fn decode(&mut self) -> Result<Option<usize>, BatchError> {
        let output = &mut self.output;
        match &mut self.decoder {
            Decoder::Gzip(decoder) => match decoder.read(output.room(CHUNK_LEN)) {
                Ok(len) => Ok((len > 0).then_some(len)),
                Err(error) => Err(Codec::Gzip.invalid(error)),
            },
            Decoder::Snappy(decoder) => decoder.next_block(output),
            Decoder::Lz4(decoder) => decoder.next_block(output),
            Decoder::Zstd(decoder) => decoder.next_block(output.room(CHUNK_LEN)),
        }
    }
}

impl Drop for Inflater<'_> {
    fn drop(&mut self) {
        if self.is_reusable {
            BUFFER.set(std::mem::take(&mut self.output.buffer));
        }
    }
}
