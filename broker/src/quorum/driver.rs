//! The quorum's own loop. It blocks on the disk, which is one reason that it has a thread to itself.

use std::convert::Infallible;
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::quorum::{Outcome, Quorum, QuorumError, Ticket};
use ottla_protocol::Now;
use tokio::sync::mpsc;

use super::Updates;
use super::controller::Bearings;
use super::links::Links;
use crate::node::Node;
use crate::world::clock;

/// Jobs that may wait in each queue.
const MAX_QUEUED: usize = 256;
/// These share one fsync. The urgent queue, the timers and the sockets have their turn before more are taken.
const MAX_ORDINARY_PER_ROUND: usize = 32;
/// A round that has lasted this long takes no more of them.
const ROUND_TIME: Duration = Duration::from_millis(20);

pub(super) type Job = Box<dyn FnOnce(&mut Quorum, Now) -> Option<Box<dyn Held>> + Send>;

/// A response that is held back until what it reports is committed.
pub(super) trait Held: Send {
    /// `None` once nobody waits for it.
    fn ticket(&self) -> Option<Ticket>;
    fn settle(self: Box<Self>, outcome: Outcome);
}

pub(super) struct Queues {
    /// For Raft's messages and brokers' heartbeats.
    pub urgent: mpsc::Sender<Job>,
    pub ordinary: mpsc::Sender<Job>,
}

pub(crate) struct Driver {
    quorum: Quorum,
    urgent: mpsc::Receiver<Job>,
    ordinary: mpsc::Receiver<Job>,
    held: Vec<Box<dyn Held>>,
    links: Links,
    updates: Arc<Updates>,
}

impl Driver {
    pub(super) fn new(quorum: Quorum) -> (Self, Queues) {
        let ((to_urgent, urgent), (to_ordinary, ordinary)) =
            (mpsc::channel(MAX_QUEUED), mpsc::channel(MAX_QUEUED));
        let (held, links, updates) = Default::default();
        (
            Self { quorum, urgent, ordinary, held, links, updates },
            Queues { urgent: to_urgent, ordinary: to_ordinary },
        )
    }

    pub(crate) fn updates(&self) -> Arc<Updates> {
        self.updates.clone()
    }

    pub(super) async fn run(mut self, node: &Arc<Node>) -> Result<Infallible, QuorumError> {
        let mut first = None;
        loop {
            self.run_jobs(first);
            self.drive(node)?;
            if !self.ordinary.is_empty() {
                tokio::task::yield_now().await;
            }
            first = tokio::select! {
                biased;
                job = self.urgent.recv() => job,
                job = self.ordinary.recv() => job,
                () = clock::sleep_until(self.quorum.next_deadline()) => None,
            };
        }
    }

    fn run_jobs(&mut self, first: Option<Job>) {
        let urgent = iter::from_fn(|| self.urgent.try_recv().ok()).take(MAX_QUEUED);
        let end = clock::instant() + ROUND_TIME;
        let in_time = || if clock::instant() < end { self.ordinary.try_recv().ok() } else { None };
        let jobs = first.into_iter().chain(urgent).chain(iter::from_fn(in_time).take(MAX_ORDINARY_PER_ROUND));
        self.held.extend(jobs.filter_map(|job| job(&mut self.quorum, clock::now())));
    }

    fn drive(&mut self, node: &Arc<Node>) -> Result<(), QuorumError> {
        let update = self.quorum.drive(clock::now())?;
        self.links.send(&mut self.quorum, node);
        node.controller.set_bearings(Bearings::of(&self.quorum));
        if let Some(update) = update {
            node.controller.committed.store(update.image.clone());
            node.controller.commit.set(update.image.index());
            self.updates.publish(update);
        }
        for held in std::mem::take(&mut self.held) {
            match held.ticket().map(|ticket| self.quorum.outcome(ticket)) {
                Some(Outcome::Pending) => self.held.push(held),
                Some(outcome) => held.settle(outcome),
                None => {}
            }
        }
        Ok(())
    }
}
