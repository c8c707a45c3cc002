//! Puts a batch's body into another codec, in the framing that every client reads.

use std::io::{self, Write};

use flate2::write::GzEncoder;

use super::{BatchError, Codec, Compression, Inflater, lz4, snappy, zstd};
use crate::batch::HEADER_LEN;
use crate::batch::header::MAX_BODY_LEN;

/// Converts a valid `body` of `inflated_len` bytes of records. It stops as soon as the batch would be
/// larger than `max_batch_bytes`.
pub(in crate::batch) fn convert(
    body: &[u8],
    codec: Codec,
    inflated_len: usize,
    target: Compression,
    max_batch_bytes: usize,
) -> Result<Vec<u8>, BatchError> {
    compressed(target, inflated_len, max_batch_bytes, |encoder| match codec {
        Codec::None => encoder.write_all(body),
        _ => copy_inflated(codec, body, inflated_len, encoder),
    })
}

/// A body of the `len` bytes of records that `feed` writes, which have been read once already.
pub(in crate::batch) fn compressed(
    target: Compression,
    len: usize,
    max_batch_bytes: usize,
    feed: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Vec<u8>, BatchError> {
    let mut out =
        Capped { bytes: Vec::new(), limit: max_batch_bytes.saturating_sub(HEADER_LEN).min(MAX_BODY_LEN) };
    // Only the cap is left to fail.
    compress(target, len, &mut out, feed)
        .or(Err(BatchError::TooLargeRecompressed { limit: max_batch_bytes }))?;
    Ok(out.bytes)
}

fn copy_inflated(codec: Codec, body: &[u8], inflated_len: usize, to: &mut dyn Write) -> io::Result<()> {
    // The body has passed its limits already.
    let mut inflater = Inflater::new(codec, body, usize::MAX).map_err(io::Error::other)?;
    while inflater.inflated_bytes() < inflated_len {
        inflater.advance().map_err(io::Error::other)?;
        assert!(!inflater.chunk().is_empty(), "a body inflates to the same length every time");
        to.write_all(inflater.chunk())?;
    }
    Ok(())
}

/// Compresses the `len` bytes that `feed` writes.
fn compress(
    target: Compression,
    len: usize,
    out: &mut Capped,
    feed: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match target.codec {
        Codec::None => feed(out),
        Codec::Gzip => {
            let mut encoder = GzEncoder::new(out, gzip_level(target.level));
            feed(&mut encoder)?;
            encoder.try_finish()
        }
        Codec::Snappy => feed(&mut snappy::Encoder::new(out)?),
        Codec::Lz4 => {
            let mut encoder = lz4::encoder(out);
            feed(&mut encoder)?;
            Ok(encoder.try_finish()?)
        }
        Codec::Zstd => zstd::compress(target.level, len, out, feed),
    }
}

/// Kafka's level -1 means the default.
fn gzip_level(level: Option<i32>) -> flate2::Compression {
    match level {
        Some(level @ 0..=9) => flate2::Compression::new(level.unsigned_abs()),
        _ => flate2::Compression::default(),
    }
}

/// A buffer that refuses to grow beyond a limit.
struct Capped {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() > self.limit - self.bytes.len() {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
