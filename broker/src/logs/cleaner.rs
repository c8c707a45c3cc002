//! The task that compacts logs, the dirtiest first. It holds no memory and no thread between cleanings.

use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::replica::Throttle;
use ottla_storage::{Cleaned, CleanerLimits, FlushDepth};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::node::Node;
use crate::partition::{Course, Partition};
use crate::world::{clock, tasks};

/// Between two steps a cleaning can wait for the rate, or give up.
const MAX_STEP_BYTES: u64 = 4 << 20;

struct Cleaner {
    node: Arc<Node>,
    throttle: Mutex<Throttle>,
}

/// Compacts until the node stops.
pub(crate) async fn clean_logs(node: Arc<Node>) {
    let cleaner = Arc::new(Cleaner { node: node.clone(), throttle: Mutex::default() });
    let mut running = JoinSet::new();
    let (mut busy, mut due) = (Vec::new(), Vec::new());
    let (mut surveyed, mut has_leftovers) = (clock::instant(), false);
    loop {
        let settings = node.view().settings.cleaner;
        while running.len() < settings.threads
            && let Some(partition) = due.pop()
        {
            busy.push(Arc::clone(&partition));
            running.spawn(cleaner.clone().clean(partition));
        }
        let pause = if has_leftovers { Duration::ZERO } else { settings.backoff };
        tokio::select! {
            biased;
            () = node.stopping() => break,
            Some(ended) = running.join_next() => {
                let (partition, has_more) = tasks::outcome(ended).await;
                busy.retain(|other| !Arc::ptr_eq(other, &partition));
                has_leftovers |= has_more;
            }
            () = clock::sleep_until(surveyed.checked_add(pause)), if running.len() < settings.threads => {
                due = cleaner.survey(&busy).await;
                (surveyed, has_leftovers) = (clock::instant(), false);
            }
            () = node.view_where(|view| view.settings.cleaner != settings) => {}
        }
    }
    running.join_all().await;
}

impl Cleaner {
    /// The partitions that are due, the dirtiest last.
    async fn survey(&self, busy: &[Arc<Partition>]) -> Vec<Arc<Partition>> {
        let (view, now) = (self.node.view_owned(), clock::wall());
        let is_free = |partition: &&Arc<Partition>| {
            !busy.iter().any(|other| Arc::ptr_eq(other, partition)) && self.may_clean(partition)
        };
        let partitions: Vec<_> = view.compacted_partitions().filter(is_free).cloned().collect();
        if partitions.is_empty() {
            return partitions;
        }
        tasks::blocking(move || {
            let mut due: Vec<_> =
                partitions.into_iter().filter_map(|it| Some((it.prepare_cleaning(now)?, it))).collect();
            due.sort_by(|(one, _), (other, _)| one.total_cmp(other));
            due.into_iter().map(|(_, partition)| partition).collect()
        })
        .await
    }

    /// Each swap would make a move between log directories begin again.
    fn may_clean(&self, partition: &Partition) -> bool {
        self.node.view().settings.cleaner.threads > 0 && self.node.moves.of(partition.name.id).is_none()
    }

    /// Also tells whether dirty records were left for lack of memory.
    async fn clean(self: Arc<Self>, partition: Arc<Partition>) -> (Arc<Partition>, bool) {
        let before = partition.size_bytes();
        let Some(cleaned) = self.run(&partition).await else { return (partition, false) };
        _ = partition.flush(FlushDepth::Everything).await;
        let (name, after) = (&partition.name, partition.size_bytes());
        tracing::debug!("Compacted {name} up to offset {}, from {before} to {after} bytes", cleaned.end);
        if let Some(following) = partition.following() {
            self.node.replication.tell_fetcher(following.source, name.id);
        }
        (partition, cleaned.is_partial)
    }

    async fn run(&self, partition: &Arc<Partition>) -> Option<Cleaned> {
        let mut cleaning = partition.plan_cleaning(clock::wall(), self.limits())?;
        while let Some(max_bytes) = self.allowance(partition).await {
            let (shared, before) = (partition.clone(), cleaning.moved_bytes());
            match tasks::blocking(move || shared.clean(cleaning, max_bytes)).await {
                Ok(Course::Going(going)) => cleaning = going,
                Ok(Course::Finished(cleaned)) => return Some(cleaned),
                Ok(Course::Abandoned) => return None,
                Err(error) => {
                    partition.directory().report(&error);
                    return None;
                }
            }
            self.throttle.lock().spend((cleaning.moved_bytes() - before) as usize);
        }
        tasks::blocking(move || drop(cleaning)).await;
        None
    }

    /// A cleaning frees space, so it may use half of what is kept back from producers.
    fn limits(&self) -> CleanerLimits {
        let settings = &self.node.view().settings;
        CleanerLimits {
            key_bytes: settings.cleaner.key_bytes,
            max_inflated_bytes: settings.max_inflated_bytes,
            keep_free_bytes: settings.min_free_bytes / 2,
            secret: (self.node.token as u64) ^ self.node.random(),
        }
    }

    /// Waits until the rate allows a step, and tells how large that may be. `None` if the cleaning is to end.
    async fn allowance(&self, partition: &Partition) -> Option<u64> {
        while self.may_clean(partition) {
            let settings = self.node.view().settings.cleaner;
            let wait = self.throttle.lock().wait(settings.bytes_per_second, clock::instant());
            tokio::select! {
                biased;
                () = self.node.stopping() => break,
                () = std::future::ready(()), if wait.is_none() => {
                    return Some(settings.bytes_per_second.clamp(1, MAX_STEP_BYTES));
                }
                () = self.node.view_where(|view| view.settings.cleaner != settings) => {}
                () = clock::sleep(wait.unwrap_or_default()) => {}
            }
        }
        None
    }
}
