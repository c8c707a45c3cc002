//! Runs one coordinator state machine over its partition.
//!
//! A step decides and appends under the shard's lock, so the log has the steps in their order. Whatever it answers,
//! a read too, is held until the log is committed up to where the step left it. If an append fails, the state is
//! ahead of the log, so it is dropped and loaded again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_coordinator::{GroupShard, OFFSETS_TOPIC, Parked, StateRecord, Step, Token};
use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Timestamp};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::load::{LoadError, load};
use crate::node::Node;
use crate::partition::{Acks, Partition};
use crate::world::{clock, tasks};

/// What made a load or an append fail, such as a full disk, does not pass at once.
const RELOAD_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Shard {
    partition: Arc<Partition>,
    epoch: LeaderEpoch,
    state: Mutex<State>,
    topics_deleted: AtomicBool,
    /// Wakes the requests that came while it was loading.
    loading_ended: Notify,
    /// Wakes the shard's task.
    disturbed: Notify,
}

enum State {
    Loading,
    Serving(Box<Serving>),
    Ended,
}

struct Serving {
    groups: GroupShard,
    parked: BTreeMap<Token, oneshot::Sender<Parked>>,
    next_token: Token,
    /// When the shard's task wakes next.
    alarm: Option<Instant>,
}

impl Shard {
    pub(super) fn new(partition: Arc<Partition>, epoch: LeaderEpoch) -> Arc<Self> {
        Arc::new(Self {
            partition,
            epoch,
            state: Mutex::new(State::Loading),
            topics_deleted: AtomicBool::new(false),
            loading_ended: Notify::new(),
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
        self.disturbed.notify_one();
    }

    /// Whether the disk has room for more offsets.
    pub(crate) fn check_room(&self, node: &Node) -> Result<(), ResponseError> {
        let checked = self.partition.directory().check_reserve(node.view().settings.min_free_bytes);
        checked.or(Err(ResponseError::CoordinatorNotAvailable))
    }

    /// Takes one step, and returns its result once that is committed.
    pub(crate) async fn ask<T>(
        &self,
        node: &Node,
        decide: impl FnOnce(&mut GroupShard, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        self.loaded(node).await?;
        let answer = self.step(node, |serving, step| decide(&mut serving.groups, step))?;
        self.committed(node).await.map(|()| answer)
    }

    /// Like [`ask`](Self::ask), for a step that is there to write. It is refused while it could not be committed,
    /// since it would hold up the answer to every later step, and take effect after its client was told otherwise.
    pub(crate) async fn write<T>(
        &self,
        node: &Node,
        decide: impl FnOnce(&mut GroupShard, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        if !self.partition.has_enough_in_sync(self.epoch).map_err(uncommitted)? {
            return Err(ResponseError::CoordinatorNotAvailable);
        }
        self.ask(node, decide).await
    }

    /// Takes a step whose reply may come from a later one, and waits for that.
    pub(crate) async fn park(
        &self,
        node: &Node,
        decide: impl FnOnce(&mut GroupShard, &mut Step, Token),
    ) -> Result<Parked, ResponseError> {
        self.loaded(node).await?;
        let (sender, receiver) = oneshot::channel();
        self.step(node, |serving, step| {
            let token = serving.next_token;
            serving.next_token.0 += 1;
            serving.parked.insert(token, sender);
            decide(&mut serving.groups, step, token);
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
        &self,
        node: &Node,
        decide: impl FnOnce(&mut Serving, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        self.step_locked(&mut self.state.lock(), node, decide)
    }

    fn step_locked<T>(
        &self,
        state: &mut State,
        node: &Node,
        decide: impl FnOnce(&mut Serving, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        let State::Serving(serving) = state else { return Err(ResponseError::NotCoordinator) };
        // Read under the lock, so that no step sees an older image than the one before it.
        let view = node.view();
        let topic = view.topic(OFFSETS_TOPIC).or(Err(ResponseError::NotCoordinator))?;
        let now = clock::now();
        let mut step =
            Step::new(now, &view.image, &view.settings.groups, topic.settings.produce.max_batch_bytes);
        let answer = decide(serving, &mut step);
        if !step.batches.iter().all(|records| self.append(records, now.wall)) {
            *state = State::Loading;
            self.disturbed.notify_one();
            return Err(ResponseError::NotCoordinator);
        }
        for (token, reply) in step.replies {
            if let Some(waiting) = serving.parked.remove(&token) {
                _ = waiting.send(reply);
            }
        }
        if serving.groups.next_deadline().is_some_and(|next| serving.alarm.is_none_or(|alarm| next < alarm)) {
            self.disturbed.notify_one();
        }
        Ok(answer)
    }

    fn append(&self, records: &[StateRecord], now: Timestamp) -> bool {
        let mut batch = BatchBuilder::new();
        for record in records {
            batch.push(now, Some(&record.key), record.value.as_deref());
        }
        self.partition.append(batch.finish(), self.epoch, Acks::None, now).is_ok()
    }

    /// The shard's task: it loads the state, and keeps its timers.
    pub(super) async fn run(self: Arc<Self>, node: Arc<Node>) {
        while matches!(*self.state.lock(), State::Loading) {
            match self.load(&node).await {
                Ok(()) => self.keep_timers(&node).await,
                Err(LoadError::Unavailable(_)) => {}
                Err(error) => node.client_warnings.warn(format_args!(
                    "The groups in {} are unavailable, since {error}",
                    self.partition.name
                )),
            }
            clock::sleep(RELOAD_PAUSE).await;
        }
    }

    async fn load(&self, node: &Node) -> Result<(), LoadError> {
        let (empty, partition, epoch) = (GroupShard::new(node.random()), self.partition.clone(), self.epoch);
        let max_inflated_bytes = node.view().settings.max_inflated_bytes;
        let groups = match partition.plan_load(Default::default(), epoch)? {
            None => empty,
            Some(_) => tasks::blocking(move || load(empty, &partition, epoch, max_inflated_bytes)).await?,
        };
        let mut state = self.state.lock();
        if let State::Loading = *state {
            let serving = Serving { groups, parked: BTreeMap::new(), next_token: Token(0), alarm: None };
            *state = State::Serving(Box::new(serving));
            self.step_locked(&mut state, node, |serving, step| serving.groups.finish_loading(step))?;
            self.loading_ended.notify_waiters();
        }
        Ok(())
    }

    /// Returns when the shard no longer serves.
    async fn keep_timers(&self, node: &Node) {
        while let Ok(alarm) = self.step(node, |serving, step| self.tend(serving, step)) {
            tokio::select! {
                biased;
                () = self.disturbed.notified() => {}
                () = clock::sleep_until(alarm) => {}
            }
        }
    }

    fn tend(&self, serving: &mut Serving, step: &mut Step) -> Option<Instant> {
        if self.topics_deleted.swap(false, Ordering::AcqRel) {
            serving.groups.on_topics_deleted(step);
        }
        serving.groups.on_deadline(step);
        serving.alarm = serving.groups.next_deadline();
        serving.alarm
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
