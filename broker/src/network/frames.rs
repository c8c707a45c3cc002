//! Cuts a connection's bytes into frames.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};

use super::Hangup;
use super::memory::{LargeFrame, RequestMemory};
use crate::world::clock;
use crate::world::net::Incoming;

const LENGTH_BYTES: usize = 4;
/// Frames up to this size stay in the connection's own buffer, outside the budget, so that heartbeats and fetches
/// never wait behind large produces.
const SMALL_FRAME_BYTES: usize = 32 << 10;
const MIN_BUFFER_BYTES: usize = 2 << 10;
/// How long a half-sent frame may hold memory that others are waiting for.
const MAX_STALL: Duration = Duration::from_secs(3);

pub(super) struct Frames {
    incoming: Incoming,
    memory: Arc<RequestMemory>,
    buffer: BytesMut,
    /// Grows with the frames, so that one read takes several.
    buffer_bytes: usize,
    large: Option<LargeFrame>,
}

impl Frames {
    pub(super) fn new(incoming: Incoming, memory: Arc<RequestMemory>) -> Self {
        Self { incoming, memory, buffer: BytesMut::new(), buffer_bytes: MIN_BUFFER_BYTES, large: None }
    }

    /// The next frame, without its length, if all of it has been read.
    pub(super) fn next(&mut self, max_bytes: usize) -> Result<Option<Bytes>, Hangup> {
        if self.large.is_some() {
            return Ok(self.large.take_if(|frame| frame.is_whole()).map(LargeFrame::into_bytes));
        }
        let Some((&prefix, arrived)) = self.buffer.split_first_chunk::<LENGTH_BYTES>() else {
            return Ok(None);
        };
        let len = frame_len(prefix, max_bytes)?;
        if len <= SMALL_FRAME_BYTES {
            self.buffer_bytes = self.buffer_bytes.max((2 * (LENGTH_BYTES + len)).next_power_of_two());
        }
        if arrived.len() >= len {
            self.buffer.advance(LENGTH_BYTES);
            return Ok(Some(self.buffer.split_to(len).freeze()));
        }
        if len > SMALL_FRAME_BYTES {
            self.large = Some(self.memory.begin(len, arrived));
            self.buffer.clear();
        }
        Ok(None)
    }

    /// Reads more, after `next` has found no frame. Dropping the future loses nothing.
    pub(super) async fn read(&mut self) -> Result<(), Hangup> {
        let Some(frame) = &mut self.large else {
            self.buffer.reserve(self.buffer_bytes.saturating_sub(self.buffer.len()).max(1));
            return Ok(self.incoming.read(&mut self.buffer).await?);
        };
        let mut room = frame.room().await;
        loop {
            match clock::before(clock::instant() + MAX_STALL, self.incoming.read(&mut room)).await {
                Some(read) => return Ok(read?),
                None if self.memory.is_contended() => return Err(Hangup::Stalled),
                None => {}
            }
        }
    }
}

/// Reads a length, or else recognises the other protocols that people point at a broker by mistake.
fn frame_len(prefix: [u8; LENGTH_BYTES], limit: usize) -> Result<usize, Hangup> {
    let claimed = i32::from_be_bytes(prefix);
    match (usize::try_from(claimed), &prefix) {
        (Ok(len), _) if len <= limit => Ok(len),
        (_, [0x16, 0x03, ..]) => Err(Hangup::Tls),
        (_, b"GET " | b"HEAD" | b"POST" | b"PUT " | b"DELE" | b"OPTI" | b"PATC" | b"CONN" | b"PRI ") => {
            Err(Hangup::Http)
        }
        _ => Err(Hangup::FrameSize { claimed, limit }),
    }
}
