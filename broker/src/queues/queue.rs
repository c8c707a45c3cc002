//! One share group's window on one partition, for as long as this node leads it and holds the lease.

use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::DeliveryRules;
use ottla_coordinator::queue::{Doomed, Entry, StoredWindow, Window};
use ottla_protocol::{LeaderEpoch, Offset};
use parking_lot::Mutex;

use crate::partition::{Interest, Interests, Partition};
use crate::world::Watch;
use crate::world::clock::Timer;

pub(super) struct Queue {
    pub partition: Arc<Partition>,
    pub epoch: LeaderEpoch,
    /// Held from choosing an offset until the records there are acquired, so that no two members read the same.
    pub turn: tokio::sync::Mutex<()>,
    lease: u64,
    state: Mutex<State>,
    progress: Watch<Progress>,
}

struct State {
    window: Window,
    /// What the coordinator is to have.
    stored: StoredWindow,
    revision: u64,
    is_mailing: bool,
    waiters: Interests,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    saved_revision: u64,
    is_closed: bool,
}

/// What a change leaves for the group's keeper to do.
pub(super) struct Chores {
    pub needs_saving: bool,
    pub deadline: Option<Instant>,
}

/// The wait for a queue's changes so far to be committed.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    revision: u64,
}

impl Queue {
    pub(super) fn new(
        partition: Arc<Partition>,
        epoch: LeaderEpoch,
        lease: u64,
        window: Window,
    ) -> Arc<Self> {
        let (stored, waiters) = (window.store(epoch), Interests::default());
        let state = Mutex::new(State { window, stored, revision: 1, is_mailing: false, waiters });
        Arc::new(Self {
            partition,
            epoch,
            turn: Default::default(),
            lease,
            state,
            progress: Watch::default(),
        })
    }

    pub(super) fn is_live(&self) -> bool {
        !self.progress.get().is_closed && self.partition.leader_epoch() == Some(self.epoch)
    }

    /// Whether it has nothing to save, no lock to time and no letter to send.
    pub(super) fn is_idle(&self) -> bool {
        let (progress, state) = (self.progress.get(), self.state.lock());
        progress.saved_revision == state.revision
            && !state.is_mailing
            && state.window.next_deadline().is_none()
    }

    /// The first offset that could be handed out. The interest hears when that changes.
    pub(super) fn next(&self, rules: &DeliveryRules, interest: Option<&Arc<Interest>>) -> Option<Offset> {
        let mut state = self.state.lock();
        if let Some(interest) = interest {
            state.waiters.add(interest);
        }
        state.window.next(rules)
    }

    pub(super) fn change<T>(
        &self,
        rules: &DeliveryRules,
        change: impl FnOnce(&mut Window) -> T,
    ) -> (T, Chores) {
        let mut state = self.state.lock();
        let next_before = state.window.next(rules);
        let outcome = change(&mut state.window);
        let stored = state.window.store(self.epoch);
        let chores = Chores { needs_saving: stored != state.stored, deadline: state.window.next_deadline() };
        state.revision += u64::from(chores.needs_saving);
        state.stored = stored;
        if state.window.next(rules).is_some_and(|next| Some(next) != next_before) {
            let waiters = take(&mut state.waiters);
            drop(state);
            waiters.mark();
        }
        (outcome, chores)
    }

    pub(super) fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket { queue: self.clone(), revision: self.state.lock().revision }
    }

    pub(super) fn to_entry(&self) -> Entry {
        let (mut entry, state) = (Entry::of(self.partition.name.id), self.state.lock());
        (entry.lease, entry.revision, entry.leader_epoch) = (self.lease, state.revision, self.epoch.0);
        entry.window = Some(state.stored.clone());
        entry
    }

    pub(super) fn note_saved(&self, revision: u64) {
        self.progress.update(|progress| progress.saved_revision = revision);
    }

    /// Fails the tickets, and wakes the fetches.
    pub(super) fn close(&self) {
        self.progress.update(|progress| progress.is_closed = true);
        let waiters = take(&mut self.state.lock().waiters);
        waiters.mark();
    }

    /// Whether the caller is to start the one task that sends the dead letters.
    pub(super) fn begin_mailing(&self) -> bool {
        let mut state = self.state.lock();
        let begins = !state.is_mailing && state.window.doomed().next().is_some();
        state.is_mailing |= begins;
        begins
    }

    /// The next records to send. When there are none, that task must end.
    pub(super) fn to_mail(&self, limit: usize) -> Option<Vec<Doomed>> {
        let mut state = self.state.lock();
        let records: Vec<_> = state.window.doomed().take(limit).collect();
        state.is_mailing = !records.is_empty();
        state.is_mailing.then_some(records)
    }
}

impl Ticket {
    /// After an error the changes may yet take effect.
    pub(crate) async fn wait(&self, timer: &Timer, deadline: Instant) -> Result<(), ResponseError> {
        let is_over = |progress: &Progress| progress.saved_revision >= self.revision || progress.is_closed;
        timer
            .before(deadline, self.queue.progress.until(is_over))
            .await
            .ok_or(ResponseError::RequestTimedOut)?;
        self.is_saved().then_some(()).ok_or(ResponseError::NotLeaderOrFollower)
    }

    pub(super) fn is_saved(&self) -> bool {
        self.queue.progress.get().saved_revision >= self.revision
    }
}
