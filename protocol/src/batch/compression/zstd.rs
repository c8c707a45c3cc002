//! Zstandard. A context costs more to make than a small batch does to inflate, so each thread keeps one.

use std::cell::Cell;
use std::io::{self, Write};

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, InBuffer, OutBuffer, ResetDirective};

use super::{BatchError, Codec, MAX_KEPT_BYTES, RATION_BYTES};

/// How much of a window one batch may fill. Levels up to 19 declare at most 8 MiB. Higher ones declare
/// up to zstd's own limit of 128 MiB even for a tiny batch, which is harmless while it stays untouched.
const MAX_WINDOW_BYTES: usize = 16 << 20;
/// What a decoder's context holds beside its window.
const CONTEXT_OVERHEAD_BYTES: usize = 1 << 20;
/// The default level's window, 2 MiB. It also bounds the tables of the higher levels.
const COMPRESSION_WINDOW_LOG: u32 = 21;

thread_local! {
    static DECOMPRESSOR: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
    static COMPRESSOR: Cell<Option<CCtx<'static>>> = const { Cell::new(None) };
}

pub(super) struct Decoder<'a> {
    /// Made on first use, if the thread has none.
    context: Option<DCtx<'static>>,
    rest: &'a [u8],
    /// What zstd asks for next, which is a header or one block.
    wanted_len: usize,
    is_between_frames: bool,
    inflated_bytes: usize,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(body: &'a [u8]) -> Self {
        // A small body goes in whole, which lets zstd inflate it without a window.
        let wanted_len = if body.len() <= RATION_BYTES { body.len() } else { 1 };
        Self {
            context: DECOMPRESSOR.take(),
            rest: body,
            wanted_len,
            is_between_frames: true,
            inflated_bytes: 0,
        }
    }

    pub(super) fn unread_len(&self) -> usize {
        self.rest.len()
    }

    pub(super) fn next_block(&mut self, room: &mut [u8]) -> Result<Option<usize>, BatchError> {
        let is_input_spent = self.rest.is_empty();
        if is_input_spent && self.is_between_frames {
            return Ok(None);
        }
        let context = self.context.get_or_insert_with(DCtx::create);
        let mut output = OutBuffer::around(room);
        let mut input = InBuffer::around(&self.rest[..self.wanted_len.min(self.rest.len())]);
        let outcome = context.decompress_stream(&mut output, &mut input);
        self.rest = &self.rest[input.pos()..];
        self.is_between_frames = outcome == Ok(0);
        self.inflated_bytes += output.pos();
        self.wanted_len =
            outcome.map_err(|code| Codec::Zstd.invalid(zstd_safe::get_error_name(code)))?.max(1);
        if is_input_spent && output.pos() == 0 && !self.is_between_frames {
            return Err(Codec::Zstd.invalid("the frame is cut short"));
        }
        if self.inflated_bytes > MAX_WINDOW_BYTES && has_huge_window(context) {
            return Err(BatchError::WindowTooLarge { limit: MAX_WINDOW_BYTES });
        }
        Ok(Some(output.pos()))
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        // A window's pages are touched only as far as a batch has filled it. But a context keeps its
        // largest window, and a huge one would be held against the next batch.
        if let Some(mut context) = self.context.take()
            && self.inflated_bytes <= MAX_KEPT_BYTES
            && !has_huge_window(&context)
            && context.reset(ResetDirective::SessionOnly).is_ok()
        {
            DECOMPRESSOR.set(Some(context));
        }
    }
}

fn has_huge_window(context: &DCtx<'_>) -> bool {
    context.sizeof() > MAX_WINDOW_BYTES + CONTEXT_OVERHEAD_BYTES
}

/// Compresses the `len` bytes that `feed` writes. Knowing `len` lets zstd fit its tables to the batch.
pub(super) fn compress(
    level: Option<i32>,
    len: usize,
    out: impl Write,
    feed: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut context = COMPRESSOR.take().unwrap_or_default();
    let mut encoder = zstd::Encoder::with_context(out, &mut context);
    encoder.set_parameter(CParameter::CompressionLevel(level.unwrap_or(zstd::DEFAULT_COMPRESSION_LEVEL)))?;
    encoder.set_parameter(CParameter::WindowLog(COMPRESSION_WINDOW_LOG))?;
    encoder.set_pledged_src_size(Some(len as u64))?;
    feed(&mut encoder)?;
    encoder.finish()?;
    // The default level's tables and buffers take about as much again as the batch.
    if context.sizeof() <= 2 * MAX_KEPT_BYTES {
        COMPRESSOR.set(Some(context));
    }
    Ok(())
}
