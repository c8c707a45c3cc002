//! Runs one coordinator state machine over its partition.
//!
//! A step decides and appends under the shard's lock, so the log has the steps in their order. Whatever it answers,
//! a read too, and whatever it calls is held until the log is committed up to where the step left it. If an append
//! fails, the state is ahead of the log, so it is dropped and loaded again.

mod task;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_coordinator::{Producer, StateRecord, Step, Token};
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Timestamp};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinSet;

use super::{Coordinator, StepOf};
use crate::node::Node;
use crate::partition::{Acks, Partition};
use crate::world::clock;

/// How often a shard that can commit nothing looks whether its replicas are back.
const REPLICAS_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Shard<C: Coordinator> {
    pub partition: Arc<Partition>,
    pub epoch: LeaderEpoch,
    state: Mutex<State<C>>,
    topics_deleted: AtomicBool,
    /// Wakes the requests that came while it was loading.
    loading_ended: Notify,
    /// Wakes the requests that wait for the result of a call.
    told: Notify,
    /// Wakes the shard's task.
    disturbed: Notify,
}

enum State<C: Coordinator> {
    Loading,
    Serving(Box<Serving<C>>),
    Ended,
}

struct Serving<C: Coordinator> {
    machine: C,
    parked: BTreeMap<Token, oneshot::Sender<C::Reply>>,
    next_token: Token,
    /// They end with the state that made them. A new load makes them again.
    calls: JoinSet<()>,
    /// The earliest deadline that the shard's task knows of.
    alarm: Option<Instant>,
}

impl<C: Coordinator> Shard<C> {
    pub(super) fn new(partition: Arc<Partition>, epoch: LeaderEpoch) -> Arc<Self> {
        Arc::new(Self {
            partition,
            epoch,
            state: Mutex::new(State::Loading),
            topics_deleted: AtomicBool::new(false),
            loading_ended: Notify::new(),
            told: Notify::new(),
            disturbed: Notify::new(),
        })
    }

    pub(super) fn runs_on(&self, partition: &Arc<Partition>, epoch: LeaderEpoch) -> bool {
        Arc::ptr_eq(&self.partition, partition) && self.epoch == epoch
    }

    pub(super) fn note_deleted_topics(&self) {
        self.topics_deleted.store(true, Ordering::Release);
        self.disturbed.notify_one();
    }

    /// Sends every waiting client away, to find its coordinator anew.
    pub(super) fn end(&self) {
        *self.state.lock() = State::Ended;
        self.loading_ended.notify_waiters();
        self.told.notify_waiters();
        self.disturbed.notify_one();
    }

    /// Whether the disk has room for more state.
    pub(crate) fn check_room(&self, node: &Node) -> Result<(), ResponseError> {
        let checked = self.partition.directory().check_reserve(node.view().settings.min_free_bytes);
        checked.or(Err(ResponseError::CoordinatorNotAvailable))
    }

    /// Looks at the state, committed or not, unless it is loading.
    pub(crate) fn peek<T>(&self, look: impl FnOnce(&C) -> T) -> Option<T> {
        if let State::Serving(serving) = &*self.state.lock() { Some(look(&serving.machine)) } else { None }
    }

    /// Takes one step, and returns its result once that is committed.
    pub(crate) async fn ask<T>(
        self: &Arc<Self>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut C, &mut StepOf<C>) -> T,
    ) -> Result<T, ResponseError> {
        let answer = self.begin(node, decide).await?;
        self.committed(node).await.map(|()| answer)
    }

    /// Takes one step, for a caller who waits for the commit in its own way.
    pub(crate) async fn begin<T>(
        self: &Arc<Self>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut C, &mut StepOf<C>) -> T,
    ) -> Result<T, ResponseError> {
        self.loaded(node).await?;
        self.step(node, |serving, step| decide(&mut serving.machine, step))
    }

    /// Like [`ask`](Self::ask), for a step that is there to write. It is refused while it could not be committed,
    /// since it would hold up the answer to every later step, and take effect after its client was told otherwise.
    pub(crate) async fn write<T>(
        self: &Arc<Self>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut C, &mut StepOf<C>) -> T,
    ) -> Result<T, ResponseError> {
        self.check_replicas()?;
        self.ask(node, decide).await
    }

    /// Like [`write`](Self::write). While the step answers `busy`, it is taken again whenever a call has ended.
    pub(crate) async fn write_after_calls<T>(
        self: &Arc<Self>,
        node: &Arc<Node>,
        busy: ResponseError,
        decide: impl Fn(&mut C, &mut StepOf<C>) -> Result<T, ResponseError>,
    ) -> Result<T, ResponseError> {
        let deadline = deadline(node);
        loop {
            let told = self.told.notified();
            self.check_replicas()?;
            match self.begin(node, &decide).await? {
                Err(error) if error == busy && clock::instant() < deadline => {
                    clock::before(deadline, told).await.ok_or(busy)?;
                }
                answer => return self.committed(node).await.and(answer),
            }
        }
    }

    /// Takes a step that answers nobody, such as the one with a call's result.
    pub(crate) fn tell(self: &Arc<Self>, node: &Arc<Node>, decide: impl FnOnce(&mut C, &mut StepOf<C>)) {
        _ = self.step(node, |serving, step| decide(&mut serving.machine, step));
        self.told.notify_waiters();
    }

    fn check_replicas(&self) -> Result<(), ResponseError> {
        let has_enough = self.partition.has_enough_in_sync(self.epoch).map_err(uncommitted)?;
        has_enough.then_some(()).ok_or(ResponseError::CoordinatorNotAvailable)
    }

    /// Takes a step whose reply may come from a later one, and waits for that. It is refused as a write is.
    pub(crate) async fn park(
        self: &Arc<Self>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut C, &mut StepOf<C>, Token),
    ) -> Result<C::Reply, ResponseError> {
        self.check_replicas()?;
        self.loaded(node).await?;
        let (sender, receiver) = oneshot::channel();
        self.step(node, |serving, step| {
            let token = serving.next_token;
            serving.next_token.0 += 1;
            serving.parked.insert(token, sender);
            decide(&mut serving.machine, step, token);
        })?;
        let reply = receiver.await.or(Err(ResponseError::NotCoordinator))?;
        self.committed(node).await.map(|()| reply)
    }

    /// Loading is usually quicker than a client's back-off, so a request waits for it.
    async fn loaded(&self, node: &Node) -> Result<(), ResponseError> {
        let loading_ended = self.loading_ended.notified();
        if !matches!(*self.state.lock(), State::Loading) {
            return Ok(());
        }
        clock::before(deadline(node), loading_ended).await.ok_or(ResponseError::CoordinatorLoadInProgress)
    }

    async fn committed(&self, node: &Node) -> Result<(), ResponseError> {
        let Some(mut commit) = self.partition.commit_so_far(self.epoch).map_err(uncommitted)? else {
            return Ok(());
        };
        let outcome = clock::before(deadline(node), commit.wait()).await;
        outcome.ok_or(ResponseError::CoordinatorNotAvailable)?.map_err(uncommitted)
    }

    fn step<T>(
        self: &Arc<Self>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut Serving<C>, &mut StepOf<C>) -> T,
    ) -> Result<T, ResponseError> {
        self.step_locked(&mut self.state.lock(), node, decide)
    }

    fn step_locked<T>(
        self: &Arc<Self>,
        state: &mut State<C>,
        node: &Arc<Node>,
        decide: impl FnOnce(&mut Serving<C>, &mut StepOf<C>) -> T,
    ) -> Result<T, ResponseError> {
        let State::Serving(serving) = state else { return Err(ResponseError::NotCoordinator) };
        // Read under the lock, so that no step sees an older image than the one before it.
        let view = node.view();
        let topic = view.topic(C::TOPIC).ok().filter(|topic| topic.is_internal);
        let topic = topic.ok_or(ResponseError::NotCoordinator)?;
        let now = clock::now();
        let mut step =
            Step::new(now, &view.image, C::settings(&view.settings), topic.settings.produce.max_batch_bytes);
        let answer = decide(serving, &mut step);
        if !step.batches.iter().all(|records| self.append(records, step.transaction, now.wall)) {
            *state = State::Loading;
            self.disturbed.notify_one();
            return Err(ResponseError::NotCoordinator);
        }
        for (token, reply) in step.replies {
            if let Some(waiting) = serving.parked.remove(&token) {
                _ = waiting.send(reply);
            }
        }
        for call in step.calls {
            while serving.calls.try_join_next().is_some() {}
            serving.calls.spawn(self.clone().call(node.clone(), call));
        }
        if serving.machine.next_deadline().is_some_and(|next| serving.alarm.is_none_or(|alarm| next < alarm))
        {
            self.disturbed.notify_one();
        }
        Ok(answer)
    }

    /// Nobody would ask again, so a call outwaits a lack of replicas.
    async fn call(self: Arc<Self>, node: Arc<Node>, call: C::Call) {
        while self.committed(&node).await.is_err() {
            clock::sleep(REPLICAS_PAUSE).await;
        }
        C::perform(call, self, node).await;
    }

    fn append(&self, records: &[StateRecord], transaction: Option<Producer>, now: Timestamp) -> bool {
        let mut batch = match transaction {
            Some(Producer { id, epoch }) => BatchBuilder::new().producer(id, epoch, -1).transactional(),
            None => BatchBuilder::new(),
        };
        for record in records {
            batch.push(now, Some(&record.key), record.value.as_deref());
        }
        self.partition.append(batch.finish(), self.epoch, Acks::None, now).is_ok()
    }
}

/// What a client is told when the log was not committed up to its step.
fn uncommitted(error: ResponseError) -> ResponseError {
    match error {
        ResponseError::NotEnoughReplicasAfterAppend => ResponseError::CoordinatorNotAvailable,
        _ => ResponseError::NotCoordinator,
    }
}

fn deadline(node: &Node) -> Instant {
    clock::instant() + node.view().settings.groups.commit_timeout
}
