//! Cuts a connection's bytes into frames.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};

use super::Hangup;
use super::memory::{LargeFrame, RequestMemory};
use super::stream::Receiver;
use crate::world::clock::{self, Timer};

const LENGTH_BYTES: usize = 4;
/// Frames up to this size stay in the connection's own buffer, outside the budget, so that heartbeats and fetches
/// never wait behind large produces.
const SMALL_FRAME_BYTES: usize = 32 << 10;
const MIN_BUFFER_BYTES: usize = 2 << 10;
/// While others wait for its memory, a half-sent frame has to make real progress in each such period.
const PACE_PERIOD: Duration = Duration::from_secs(3);
/// Real progress is this much, or a sixteenth of what the frame holds if that is more.
const MIN_PROGRESS_BYTES: usize = 32 << 10;

pub(super) struct Frames {
    incoming: Receiver,
    memory: Arc<RequestMemory>,
    buffer: BytesMut,
    /// Grows with the frames, so that one read takes several.
    buffer_bytes: usize,
    large: Option<LargeFrame>,
    /// What the large frame has to reach next, and by when.
    milestone: Option<(usize, Instant)>,
    timer: Timer,
}

impl Frames {
    pub(super) fn new(incoming: Receiver, memory: Arc<RequestMemory>) -> Self {
        Self {
            incoming,
            memory,
            buffer: BytesMut::new(),
            buffer_bytes: MIN_BUFFER_BYTES,
            large: None,
            milestone: None,
            timer: Timer::default(),
        }
    }

    /// Takes later frames from another budget.
    pub(super) fn draw_on(&mut self, memory: &Arc<RequestMemory>) {
        self.memory = memory.clone();
    }

    /// For the TLS handshake, which comes before the first frame.
    pub(super) fn receiver(&mut self) -> &mut Receiver {
        &mut self.incoming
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
            self.milestone = None;
            self.buffer.clear();
        }
        Ok(None)
    }

    /// Whether the start of another frame has been read.
    pub(super) fn holds_more(&self) -> bool {
        !self.buffer.is_empty()
    }

    /// Reads more, after `next` has found no frame, and tells whether any came. Dropping the future loses nothing.
    pub(super) async fn read(&mut self) -> Result<bool, Hangup> {
        let Some(frame) = &mut self.large else {
            self.buffer.reserve(self.buffer_bytes.saturating_sub(self.buffer.len()).max(1));
            self.incoming.read(&mut self.buffer).await?;
            return Ok(true);
        };
        // The time that it waits for memory is not the sender's fault.
        if frame.wait_for_room().await {
            self.milestone = None;
        }
        let arrived = frame.arrived();
        self.milestone.take_if(|(bytes, _)| arrived >= *bytes);
        let (_, deadline) = *self.milestone.get_or_insert_with(|| {
            (arrived + MIN_PROGRESS_BYTES.max(arrived / 16), clock::instant() + PACE_PERIOD)
        });
        match self.timer.before(deadline, self.incoming.read(&mut frame.room())).await {
            Some(read) => read?,
            None if self.memory.is_contended() => return Err(Hangup::Stalled),
            None => self.milestone = None,
        }
        Ok(frame.arrived() > arrived)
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
