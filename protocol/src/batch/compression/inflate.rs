//! Inflates a batch's body a chunk at a time, so that memory follows the chunk and not the batch.

use std::cell::Cell;

use super::{BatchError, Codec, MAX_KEPT_BYTES, gzip, lz4, snappy, zstd};

/// The chunk of the codecs that let us choose: one zstd block, which stays in the second-level cache.
const CHUNK_LEN: usize = 128 << 10;

/// A byte of frames or blocks that inflate to less than their own size can cost as much as inflating this
/// many: each may reset the decoder or build tables. So such bytes are held to the limit too, at this rate.
const PADDING_COST: usize = 256;
/// Room for the headers and trailers of any ordinary batch, however low the limit.
const FREE_PADDING_BYTES: usize = 1 << 10;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

enum Decoder<'a> {
    Gzip(gzip::Decoder<'a>),
    Snappy(snappy::Decoder<'a>),
    Lz4(lz4::Decoder<'a>),
    Zstd(zstd::Decoder<'a>),
}

impl Decoder<'_> {
    fn unread_len(&self) -> usize {
        match self {
            Self::Gzip(decoder) => decoder.unread_len(),
            Self::Snappy(decoder) => decoder.unread_len(),
            Self::Lz4(decoder) => decoder.unread_len(),
            Self::Zstd(decoder) => decoder.unread_len(),
        }
    }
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
    padding_bytes: usize,
    /// Whether few of the buffer's pages have been touched. After a decoder's error that is unknown.
    is_reusable: bool,
}

impl<'a> Inflater<'a> {
    /// Starts before the first chunk.
    pub(in crate::batch) fn new(codec: Codec, body: &'a [u8], limit: usize) -> Result<Self, BatchError> {
        let decoder = match codec {
            Codec::None => unreachable!("uncompressed records are read in place"),
            Codec::Gzip => Decoder::Gzip(gzip::Decoder::new(body)),
            Codec::Snappy => Decoder::Snappy(snappy::Decoder::new(body)),
            Codec::Lz4 => Decoder::Lz4(lz4::Decoder::new(body)?),
            Codec::Zstd => Decoder::Zstd(zstd::Decoder::new(body)),
        };
        let output = Output { buffer: BUFFER.take(), inflated_bytes: 0, limit };
        Ok(Self { decoder, output, chunk_len: 0, padding_bytes: 0, is_reusable: true })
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
            let unread_len = self.decoder.unread_len();
            let len = self.decode()?;
            self.count_padding(unread_len - self.decoder.unread_len(), len.unwrap_or(0))?;
            if len != Some(0) {
                break len.unwrap_or(0);
            }
        };
        self.is_reusable = was_reusable && len <= MAX_KEPT_BYTES;
        self.output.admit(len)?;
        self.output.inflated_bytes += len;
        self.chunk_len = len;
        Ok(())
    }

    fn count_padding(&mut self, read_len: usize, inflated_len: usize) -> Result<(), BatchError> {
        // An honest encoder may add up to an eighth to data that does not compress.
        self.padding_bytes += read_len.saturating_sub(inflated_len + inflated_len / 8);
        let limit = self.output.limit;
        if self.padding_bytes > FREE_PADDING_BYTES + limit / PADDING_COST {
            return Err(BatchError::TooLargeInflated { limit });
        }
        Ok(())
    }

    /// Decodes one block, which may be empty, and returns its length; `None` at the end.
    fn decode(&mut self) -> Result<Option<usize>, BatchError> {
        let output = &mut self.output;
        match &mut self.decoder {
            Decoder::Gzip(decoder) => decoder.next_block(output.room(CHUNK_LEN)),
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
