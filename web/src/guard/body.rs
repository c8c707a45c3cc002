//! Reads a request's body, within limits on its size, its time, and the memory of all bodies together.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::refusal::Refusal;

const MAX_BYTES: usize = 8 << 20;
/// A body of up to this size never waits for memory.
const SMALL_BYTES: usize = 64 << 10;
const MAX_LARGE_BODIES: usize = 8;

pub(super) struct Bodies {
    large: Semaphore,
    timeout: Duration,
}

impl Bodies {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { large: Semaphore::new(MAX_LARGE_BODIES), timeout }
    }

    /// The permit is to be kept for as long as the body is.
    pub(super) async fn read(&self, body: Body) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Refusal> {
        if body.size_hint().lower() > MAX_BYTES as u64 {
            return Err(Refusal::LargeBody(MAX_BYTES));
        }
        timeout(self.timeout, self.gather(body)).await.unwrap_or(Err(Refusal::SlowBody(self.timeout)))
    }

    async fn gather(&self, mut body: Body) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Refusal> {
        let (mut bytes, mut permit) = (Vec::new(), None);
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            let data = frame.map_err(|_| Refusal::BrokenBody)?.into_data().unwrap_or_default();
            let len = bytes.len() + data.len();
            if len > MAX_BYTES {
                return Err(Refusal::LargeBody(MAX_BYTES));
            }
            if len > SMALL_BYTES && permit.is_none() {
                permit = self.large.acquire().await.ok();
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes, permit))
    }
}
