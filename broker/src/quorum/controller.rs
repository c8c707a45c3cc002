//! The way to the active controller, wherever it is, and to this node's own part of the quorum.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use ottla_cluster::image::Image;
use ottla_cluster::quorum::{Command, CommandKind, Leader, NotActive, Outcome, Quorum, Sender, Ticket};
use ottla_protocol::{NodeId, Now};
use tokio::sync::oneshot;

use super::driver::{Driver, Held, Job, Queues};
use super::forward::Forwarder;
use crate::security::Route;
use crate::world::{Watch, clock};

/// How long a command waits for a controller, unless its sender says. Several elections fit in it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// How many topics, partitions, replicas and settings a client's command may name. The thread that works through
/// them also sends Raft's heartbeats.
pub(crate) const MAX_ENTRIES: usize = 50_000;
/// A new leader is soon ready, and a dead one soon replaced.
const RETRY_PAUSE: Duration = Duration::from_millis(25);
/// A former leader that still runs learns within this what became of the commands that it took.
const LAST_WORD: Duration = Duration::from_secs(2);

/// A committed response, and the index of the first image that shows it.
pub(crate) struct Decided<T> {
    pub response: T,
    pub index: u64,
}

/// What came of giving a command to one node.
pub(crate) enum Attempt<T> {
    Decided(Decided<T>),
    /// It has had no effect, and never will.
    NotTaken,
    Unknown,
}

/// What the quorum's thread tells the node's other tasks.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Bearings {
    pub leader: Option<Leader>,
    pub needs_pull: bool,
    pub sender: Sender,
}

impl Bearings {
    pub(super) fn of(quorum: &Quorum) -> Self {
        Self { leader: quorum.leader(), needs_pull: quorum.needs_pull(), sender: quorum.sender() }
    }
}

pub(crate) struct Controller {
    id: NodeId,
    queues: Queues,
    forwarder: Forwarder,
    pub(super) bearings: Watch<Bearings>,
    /// This node's commit index.
    pub commit: Watch<u64>,
    pub(super) committed: ArcSwap<Image>,
}

impl Controller {
    pub(crate) fn new(id: NodeId, quorum: Quorum, route: Arc<Route>) -> (Self, Driver) {
        let (driver, queues) = Driver::new(quorum);
        let (bearings, commit, committed) = Default::default();
        (Self { id, queues, forwarder: Forwarder::new(route), bearings, commit, committed }, driver)
    }

    /// The latest image that this node knows of. Unlike the view, it is there before the node has caught up.
    pub(crate) fn committed(&self) -> Arc<Image> {
        self.committed.load_full()
    }

    pub(crate) fn leader_id(&self) -> Option<NodeId> {
        self.bearings.get().leader.map(|leader| leader.id)
    }

    /// `None` if no controller decided it in time. It may take effect all the same.
    pub(crate) async fn call<C: Command>(&self, command: C) -> Option<Decided<C::Response>> {
        clock::before(clock::instant() + PATIENCE, self.pursue(Arc::new(command))).await?
    }

    /// As `call`, but for as long as it takes.
    pub(crate) async fn pursue<C: Command>(&self, command: Arc<C>) -> Option<Decided<C::Response>> {
        let is_once = C::KIND == CommandKind::Once;
        loop {
            let Bearings { leader, sender, .. } = self.bearings.until(|it| it.leader.is_some()).await;
            let leader = leader?;
            let given_up = async {
                self.replaced(&leader).await;
                clock::sleep(if is_once { LAST_WORD } else { Duration::ZERO }).await;
            };
            let attempt = tokio::select! {
                biased;
                attempt = self.attempt(&command, &leader, sender) => attempt,
                () = given_up => Attempt::Unknown,
            };
            match attempt {
                Attempt::Decided(decided) => return Some(decided),
                Attempt::Unknown if is_once => return None,
                _ => _ = clock::before(clock::instant() + RETRY_PAUSE, self.replaced(&leader)).await,
            }
        }
    }

    /// Has this node's quorum take a command, and waits for the commit.
    pub(crate) async fn execute<T: Send + 'static>(
        &self,
        kind: CommandKind,
        execute: impl FnOnce(&mut Quorum, Now) -> Result<(T, Ticket), NotActive> + Send + 'static,
    ) -> Attempt<T> {
        let (caller, attempt) = oneshot::channel();
        let job: Job = Box::new(move |quorum, now| match execute(quorum, now) {
            Ok((response, ticket)) => Some(Box::new(Uncommitted { response, ticket, caller })),
            Err(NotActive) => {
                _ = caller.send(Attempt::NotTaken);
                None
            }
        });
        let queue = if kind == CommandKind::Vital { &self.queues.urgent } else { &self.queues.ordinary };
        _ = queue.send(job).await;
        attempt.await.unwrap_or(Attempt::Unknown)
    }

    /// Runs something brief on this node's quorum. `None` once the node has stopped.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Quorum, Now) -> T + Send + 'static,
    ) -> Option<T> {
        let (caller, output) = oneshot::channel();
        let job: Job = Box::new(move |quorum, now| {
            _ = caller.send(work(quorum, now));
            None
        });
        self.queues.urgent.send(job).await.ok()?;
        output.await.ok()
    }

    /// Waits until a leader is known.
    pub(crate) async fn led(&self) {
        self.bearings.until(|bearings| bearings.leader.is_some()).await;
    }

    /// If this node leads and another can, waits for a while until that one does.
    pub(super) async fn hand_over(&self, patience: Duration) {
        if self.with(|quorum, now| quorum.hand_over(now.instant)).await == Some(true) {
            let has_successor = |it: &Bearings| it.leader.as_ref().is_some_and(|leader| leader.id != self.id);
            clock::before(clock::instant() + patience, self.bearings.until(has_successor)).await;
        }
    }

    pub(super) fn set_bearings(&self, bearings: Bearings) {
        if self.bearings.get() != bearings {
            self.bearings.set(bearings);
        }
    }

    async fn attempt<C: Command>(
        &self,
        command: &Arc<C>,
        leader: &Leader,
        sender: Sender,
    ) -> Attempt<C::Response> {
        if leader.id == self.id {
            let command = command.clone();
            self.execute(C::KIND, move |quorum, now| quorum.execute(&*command, now)).await
        } else {
            self.forwarder.forward(&**command, sender, &leader.address).await
        }
    }

    async fn replaced(&self, leader: &Leader) {
        self.bearings.until(|bearings| bearings.leader.as_ref().is_some_and(|next| next != leader)).await;
    }
}

struct Uncommitted<T> {
    response: T,
    ticket: Ticket,
    caller: oneshot::Sender<Attempt<T>>,
}

impl<T: Send> Held for Uncommitted<T> {
    fn ticket(&self) -> Option<Ticket> {
        (!self.caller.is_closed()).then_some(self.ticket)
    }

    fn settle(self: Box<Self>, outcome: Outcome) {
        _ = self.caller.send(match outcome {
            Outcome::Committed { index } => Attempt::Decided(Decided { response: self.response, index }),
            Outcome::Overwritten => Attempt::NotTaken,
            Outcome::Pending | Outcome::Unknown => Attempt::Unknown,
        });
    }
}
