//! A shard's own task: it loads the state, and keeps its timers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use ottla_coordinator::Token;
use tokio::task::JoinSet;

use super::{REPLICAS_PAUSE, Serving, Shard, State};
use crate::coordinators::load::{LoadError, load};
use crate::coordinators::{Coordinator, StepOf};
use crate::node::Node;
use crate::world::{clock, tasks};

/// What made a load or an append fail, such as a full disk, does not pass at once.
const RELOAD_PAUSE: Duration = Duration::from_secs(1);

impl<C: Coordinator> Shard<C> {
    pub(in crate::coordinators) async fn run(self: Arc<Self>, node: Arc<Node>) {
        while matches!(*self.state.lock(), State::Loading) {
            match self.load(&node).await {
                Ok(()) => self.keep_timers(&node).await,
                Err(LoadError::Unavailable(_)) => {}
                Err(error) => node.client_warnings.warn(format_args!(
                    "The coordinator of {} is unavailable, since {error}",
                    self.partition.name
                )),
            }
            clock::sleep(RELOAD_PAUSE).await;
        }
    }

    async fn load(self: &Arc<Self>, node: &Arc<Node>) -> Result<(), LoadError> {
        let (empty, partition, epoch) = (C::new(node.random()), self.partition.clone(), self.epoch);
        let max_inflated_bytes = node.view().settings.max_inflated_bytes;
        let machine = match partition.plan_load(Default::default(), epoch)? {
            None => empty,
            Some(_) => tasks::blocking(move || load(empty, &partition, epoch, max_inflated_bytes)).await?,
        };
        let mut state = self.state.lock();
        if let State::Loading = *state {
            let serving = Serving {
                machine,
                parked: BTreeMap::new(),
                next_token: Token(0),
                calls: JoinSet::new(),
                alarm: None,
            };
            *state = State::Serving(Box::new(serving));
            self.step_locked(&mut state, node, |serving, step| serving.machine.finish_loading(step))?;
            self.loading_ended.notify_waiters();
        }
        Ok(())
    }

    /// Returns when the shard no longer serves.
    async fn keep_timers(self: &Arc<Self>, node: &Arc<Node>) {
        while let Ok(alarm) = self.step(node, |serving, step| self.tend(serving, step)) {
            tokio::select! {
                biased;
                () = self.disturbed.notified() => {}
                () = clock::sleep_until(alarm) => {}
            }
        }
    }

    fn tend(&self, serving: &mut Serving<C>, step: &mut StepOf<C>) -> Option<Instant> {
        // A record that cannot be committed would hold up every later answer, so what is due has to wait.
        let is_due = self.topics_deleted.load(Ordering::Acquire)
            || serving.machine.next_deadline().is_some_and(|due| due <= step.now.instant);
        if is_due && self.check_replicas().is_err() {
            // With a later alarm, this very step would find a deadline before it, and wake the task again.
            serving.alarm = serving.machine.next_deadline();
            return Some(step.now.instant + REPLICAS_PAUSE);
        }
        if self.topics_deleted.swap(false, Ordering::AcqRel) {
            serving.machine.on_topics_deleted(step);
        }
        serving.machine.on_deadline(step);
        serving.alarm = serving.machine.next_deadline();
        serving.alarm
    }
}
