//! The budget for the memory of large requests, and the buffers that hold them.
//!
//! A frame takes from the budget as its bytes arrive, and gives back when the last slice of it is dropped. Many
//! half-read frames could then wait for each other for ever, so one at a time may finish beyond the budget.

use std::sync::Arc;

use bytes::buf::Limit;
use bytes::{BufMut, Bytes};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::budget::{Budget, Share};

/// The least that a frame reserves at a time. From there it reserves as much again as has arrived.
const MIN_STEP_BYTES: usize = 64 << 10;
/// Holds a request of the size that producers send by default. Untouched pages take no memory.
const SPARE_BYTES: usize = 2 << 20;
/// A reused buffer needs no page faults, and is often still in the processor's cache.
const MAX_SPARES: usize = 8;
/// Untouched pages do count against a limit on address space, so further frames grow their buffers as bytes arrive.
const MAX_ROOMY_FRAMES: usize = 32;

pub(crate) struct RequestMemory {
    budget: Arc<Budget>,
    /// Its waiters keep their order, so every frame finishes in the end.
    overdraft: Arc<Semaphore>,
    /// Nobody waits for these locks: a place that is in use is passed over.
    spares: [Mutex<Option<Vec<u8>>>; MAX_SPARES],
    roomy_frames: Arc<Budget>,
}

impl RequestMemory {
    pub(crate) fn new(budget_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            budget: Budget::new(budget_bytes),
            overdraft: Arc::new(Semaphore::new(1)),
            spares: Default::default(),
            roomy_frames: Budget::new(MAX_ROOMY_FRAMES),
        })
    }

    /// Whether some frame is waiting for memory that others hold.
    pub(super) fn is_contended(&self) -> bool {
        self.budget.is_contended()
    }

    /// Begins a frame of `len` bytes with those that have arrived.
    pub(super) fn begin(self: &Arc<Self>, len: usize, arrived: &[u8]) -> LargeFrame {
        let roomy = self.roomy_frames.try_take(1);
        let mut bytes = if roomy.is_some() { self.spare() } else { Vec::new() };
        bytes.extend_from_slice(arrived);
        LargeFrame {
            memory: self.clone(),
            len,
            allowed: bytes.len(),
            bytes,
            shares: roomy.into_iter().collect(),
            overdraft: None,
        }
    }

    fn spare(&self) -> Vec<u8> {
        let spare = self.spares.iter().find_map(|place| place.try_lock()?.take());
        spare.unwrap_or_else(|| Vec::with_capacity(SPARE_BYTES))
    }
}

/// A frame that does not fit its connection's own buffer.
pub(super) struct LargeFrame {
    memory: Arc<RequestMemory>,
    len: usize,
    /// How far `bytes` may grow on the shares that are held.
    allowed: usize,
    bytes: Vec<u8>,
    shares: Vec<Share>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl LargeFrame {
    pub(super) fn is_whole(&self) -> bool {
        self.bytes.len() == self.len
    }

    pub(super) fn arrived(&self) -> usize {
        self.bytes.len()
    }

    /// Waits while the budget is spent, and tells whether the frame needed more of it.
    pub(super) async fn wait_for_room(&mut self) -> bool {
        let needs_more = self.allowed == self.arrived();
        if needs_more {
            self.reserve(self.step()).await;
        }
        needs_more
    }

    /// Where the next bytes go.
    pub(super) fn room(&mut self) -> Limit<&mut Vec<u8>> {
        let room = self.step().min(self.allowed - self.arrived());
        if self.bytes.capacity() == self.arrived() {
            self.bytes.reserve_exact(room);
        }
        (&mut self.bytes).limit(room)
    }

    fn step(&self) -> usize {
        self.arrived().max(MIN_STEP_BYTES).min(self.len - self.arrived())
    }

    async fn reserve(&mut self, bytes: usize) {
        tokio::select! {
            biased;
            share = self.memory.budget.take(bytes) => {
                self.shares.push(share);
                self.allowed += bytes;
            }
            permit = self.memory.overdraft.clone().acquire_owned() => {
                self.overdraft = Some(permit.expect("the semaphore is never closed"));
                self.allowed = self.len;
            }
        }
    }

    pub(super) fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for LargeFrame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for LargeFrame {
    fn drop(&mut self) {
        if self.bytes.capacity() == SPARE_BYTES
            && let Some(mut place) =
                self.memory.spares.iter().filter_map(Mutex::try_lock).find(|it| it.is_none())
        {
            self.bytes.clear();
            *place = Some(std::mem::take(&mut self.bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    const MIB: usize = 1 << 20;

    /// Feeds a frame until it holds `bytes` or has to wait, and tells how much it then holds.
    fn feed(frame: &mut LargeFrame, bytes: usize) -> usize {
        let mut context = Context::from_waker(Waker::noop());
        while frame.arrived() < bytes && pin!(frame.wait_for_room()).poll(&mut context).is_ready() {
            let mut room = frame.room();
            room.put_bytes(0, room.remaining_mut());
        }
        frame.arrived()
    }

    #[test]
    fn a_claimed_length_reserves_next_to_nothing() {
        let memory = RequestMemory::new(MIB);
        let mut frame = memory.begin(100 * MIB, b"");

        feed(&mut frame, 1);

        assert_eq!(memory.budget.used(), MIN_STEP_BYTES);
    }

    #[test]
    fn with_the_budget_spent_frames_finish_one_at_a_time() {
        let memory = RequestMemory::new(MIB);
        let [mut first, mut second] = [(); 2].map(|()| memory.begin(4 * MIB, b""));
        feed(&mut first, MIB / 2);
        feed(&mut second, MIB / 2);

        assert_eq!(feed(&mut first, 4 * MIB), 4 * MIB);
        let slice = first.into_bytes().slice(..1);
        assert_eq!(feed(&mut second, 4 * MIB), MIB / 2);

        drop(slice);
        assert_eq!(feed(&mut second, 4 * MIB), 4 * MIB);
        drop(second);
        assert_eq!(memory.budget.used(), 0);
    }
}
