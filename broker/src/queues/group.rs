//! One share group's queues on this node, and the work that they leave for its keeper.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use ottla_cluster::settings::DeliveryRules;
use ottla_coordinator::queue::Window;
use ottla_protocol::PartitionId;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::queue::Queue;
use crate::node::Node;

pub(super) struct Group {
    pub id: Arc<str>,
    /// Held while queues are opened, or two members would take the lease from each other.
    pub opening: tokio::sync::Mutex<()>,
    /// Wakes the keeper.
    pub disturbed: Notify,
    /// Written under the lock of the node's sessions, so that the keeper can tell without it.
    pub has_sessions: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queues: BTreeMap<PartitionId, Arc<Queue>>,
    unsaved: BTreeSet<PartitionId>,
    /// No lock times out before this.
    alarm: Option<Instant>,
}

impl Group {
    pub(super) fn new(id: Arc<str>) -> Arc<Self> {
        Arc::new(Self {
            id,
            opening: Default::default(),
            disturbed: Notify::new(),
            has_sessions: AtomicBool::new(false),
            state: Mutex::default(),
        })
    }

    pub(super) fn rules(&self, node: &Node) -> DeliveryRules {
        let image = &node.view().image;
        image.layers(&node.settings).delivery_rules(image.group_settings(&self.id))
    }

    pub(super) fn live_queue(&self, id: PartitionId) -> Option<Arc<Queue>> {
        let queue = self.state.lock().queues.get(&id).cloned();
        queue.filter(|queue| queue.is_live())
    }

    pub(super) fn queues(&self) -> Vec<Arc<Queue>> {
        self.state.lock().queues.values().cloned().collect()
    }

    pub(super) fn insert(&self, queue: Arc<Queue>) {
        let id = queue.partition.name.id;
        let replaced = self.state.lock().queues.insert(id, queue);
        replaced.inspect(|queue| queue.close());
        self.save_soon([id]);
    }

    pub(super) fn remove(&self, queue: &Arc<Queue>) {
        queue.close();
        let (id, mut state) = (queue.partition.name.id, self.state.lock());
        if state.queues.get(&id).is_some_and(|current| Arc::ptr_eq(current, queue)) {
            state.queues.remove(&id);
        }
    }

    pub(super) fn change<T>(
        &self,
        queue: &Queue,
        rules: &DeliveryRules,
        change: impl FnOnce(&mut Window) -> T,
    ) -> T {
        let (outcome, chores) = queue.change(rules, change);
        let mut state = self.state.lock();
        let is_sooner = chores.deadline.is_some_and(|due| state.alarm.is_none_or(|alarm| due < alarm));
        if is_sooner {
            state.alarm = chores.deadline;
        }
        if chores.needs_saving && state.unsaved.insert(queue.partition.name.id) || is_sooner {
            self.disturbed.notify_one();
        }
        outcome
    }

    /// Saving a queue that has not changed writes nothing, but finds out whether its lease still holds.
    pub(super) fn save_soon(&self, ids: impl IntoIterator<Item = PartitionId>) {
        let State { queues, unsaved, .. } = &mut *self.state.lock();
        let before = unsaved.len();
        unsaved.extend(ids.into_iter().filter(|id| queues.contains_key(id)));
        if unsaved.len() > before {
            self.disturbed.notify_one();
        }
    }

    pub(super) fn take_unsaved(&self) -> Vec<Arc<Queue>> {
        let mut state = self.state.lock();
        take(&mut state.unsaved).iter().filter_map(|id| state.queues.get(id).cloned()).collect()
    }

    pub(super) fn alarm(&self) -> Option<Instant> {
        self.state.lock().alarm
    }

    /// If so, each queue's next change sets it anew.
    pub(super) fn has_alarm_rung(&self, now: Instant) -> bool {
        self.state.lock().alarm.take_if(|alarm| *alarm <= now).is_some()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.queues().iter().all(|queue| queue.is_idle())
    }
}
