//! Whether a connection waits for its client, and since when.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

pub(crate) struct Activity(Mutex<State>);

#[derive(Clone, Copy)]
enum State {
    /// For the client to shake hands, to send a request's head or to read an answer.
    Waiting(Instant),
    /// A request is checked and its body read, which has a deadline of its own.
    Admitting(Instant),
    Working,
}

impl Activity {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State::Waiting(Instant::now())))
    }

    pub(super) fn note_request(&self) {
        *self.0.lock() = State::Admitting(Instant::now());
    }

    pub(crate) fn note_admission(&self) {
        *self.0.lock() = State::Working;
    }

    pub(super) fn note_answer(&self) {
        *self.0.lock() = State::Waiting(Instant::now());
    }

    /// `None` while closing it would break off work.
    pub(super) fn dispensable_since(&self) -> Option<Instant> {
        match *self.0.lock() {
            State::Waiting(since) | State::Admitting(since) => Some(since),
            State::Working => None,
        }
    }

    /// Ends once the client has kept it waiting for `limit`.
    pub(super) async fn neglected(&self, limit: Duration) {
        loop {
            let (state, now) = (*self.0.lock(), Instant::now());
            match state {
                State::Waiting(since) if since + limit <= now => return,
                State::Waiting(since) => sleep_until(since + limit).await,
                State::Admitting(_) | State::Working => sleep_until(now + limit).await,
            }
        }
    }
}
