//! Runs the quorum, and carries commands to it and its updates back.

use std::sync::Arc;

use ottla_cluster::quorum::{Command, Outcome, Quorum, QuorumError, Ticket, Update};
use ottla_protocol::Now;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::world::clock;

/// Commands that may wait for the quorum's thread. All that are waiting share one fsync.
const MAX_QUEUED: usize = 256;

type Job = Box<dyn FnOnce(&mut Quorum, Now) -> Option<Uncommitted> + Send>;

/// A response that is held back until what it reports is committed.
struct Uncommitted {
    ticket: Ticket,
    answer: Box<dyn FnOnce(u64) + Send>,
}

/// A committed response, and the index of the first image that shows it.
pub(crate) struct Decided<T> {
    pub response: T,
    pub index: u64,
}

/// The way to the active controller.
pub(crate) struct Controller(mpsc::Sender<Job>);

impl Controller {
    pub(crate) fn new(quorum: Quorum) -> (Self, Driver) {
        let (sender, jobs) = mpsc::channel(MAX_QUEUED);
        (Self(sender), Driver { quorum, jobs, uncommitted: Vec::new(), updates: Arc::default() })
    }

    /// `None` if no controller decided it. It may have taken effect all the same.
    pub(crate) async fn call<C: Command>(&self, command: C) -> Option<Decided<C::Response>> {
        let (sender, receiver) = oneshot::channel();
        let job: Job = Box::new(move |quorum, now| {
            let (response, ticket) = quorum.execute(command, now).ok()?;
            Some(Uncommitted {
                ticket,
                answer: Box::new(move |index| _ = sender.send(Decided { response, index })),
            })
        });
        self.0.send(job).await.ok()?;
        receiver.await.ok()
    }
}

/// The quorum's own loop. It blocks on the disk, so it needs a thread to itself.
pub(crate) struct Driver {
    quorum: Quorum,
    jobs: mpsc::Receiver<Job>,
    uncommitted: Vec<Uncommitted>,
    updates: Arc<Updates>,
}

impl Driver {
    pub(crate) fn updates(&self) -> Arc<Updates> {
        self.updates.clone()
    }

    pub(crate) async fn run(mut self) -> Result<(), QuorumError> {
        let mut jobs = Vec::new();
        loop {
            let now = clock::now();
            self.uncommitted.extend(jobs.drain(..).filter_map(|job: Job| job(&mut self.quorum, now)));
            if let Some(update) = self.quorum.drive(now)? {
                self.updates.publish(update);
            }
            self.answer_committed();
            // The heartbeats share this thread, and commands may never stop coming.
            tokio::task::yield_now().await;
            tokio::select! {
                biased;
                received = self.jobs.recv_many(&mut jobs, MAX_QUEUED) => if received == 0 { return Ok(()) },
                () = clock::sleep_until(self.quorum.next_deadline()) => {}
            }
        }
    }

    fn answer_committed(&mut self) {
        for held in std::mem::take(&mut self.uncommitted) {
            match self.quorum.outcome(held.ticket) {
                Outcome::Pending => self.uncommitted.push(held),
                Outcome::Committed { index } => (held.answer)(index),
                Outcome::Lost => {}
            }
        }
    }
}

/// Holds the update that the applier has not taken yet. Later ones merge into it, so the quorum never waits.
#[derive(Default)]
pub(crate) struct Updates {
    next: Mutex<Option<Update>>,
    published: Notify,
}

impl Updates {
    fn publish(&self, mut update: Update) {
        let mut next = self.next.lock();
        if let Some(mut earlier) = next.take() {
            earlier.delta.merge(update.delta);
            update.delta = earlier.delta;
        }
        *next = Some(update);
        self.published.notify_one();
    }

    pub(super) async fn take(&self) -> Update {
        loop {
            if let Some(next) = self.next.lock().take() {
                return next;
            }
            self.published.notified().await;
        }
    }
}
