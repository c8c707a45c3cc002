//! The task that moves replicas between log directories, one at a time.

use std::sync::Arc;

use ottla_cluster::replica::Throttle;
use ottla_storage::{FlushDepth, FutureLog, MoveError};

use super::moves::{Move, Progress};
use crate::node::Node;
use crate::world::{clock, tasks};

/// Each step ends in an fsync.
const MAX_STEP_BYTES: u64 = 4 << 20;

/// Why a move ended before the replica had arrived.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error("the node is stopping")]
    Stopping,
    #[error("another directory was asked for")]
    Replaced,
    #[error("the replica is deleted")]
    Deleted,
    #[error("a log directory is offline. Repair it, and restart")]
    Offline,
    #[error("it would leave less than ottla.log.min.free.bytes there. Make room, and ask again")]
    NoRoom,
    #[error(transparent)]
    Failed(#[from] MoveError),
}

struct Mover {
    node: Arc<Node>,
    throttle: Throttle,
}

/// Carries out the moves that are asked for, until the node stops.
pub(crate) async fn move_replicas(node: Arc<Node>) {
    let mut mover = Mover { node: node.clone(), throttle: Throttle::default() };
    loop {
        let next = node.moves.next();
        tokio::select! {
            biased;
            () = node.stopping() => return,
            () = node.moves.changed.notified(), if next.is_none() => {}
            () = std::future::ready(()), if next.is_some() => {}
        }
        if let Some(asked) = next {
            if asked.partition.directory().id != asked.target.id {
                mover.carry_out(&asked).await;
            }
            node.moves.end(&asked);
        }
    }
}

impl Mover {
    async fn carry_out(&mut self, asked: &Arc<Move>) {
        let Move { partition, target, .. } = &**asked;
        let source = partition.directory().clone();
        let (name, from, to) = (&partition.name, source.logs.path().display(), target.logs.path().display());
        tracing::info!("Moving {name} from {from} to {to}");
        match self.copy_and_switch(asked).await {
            Ok(()) => {
                tracing::info!("Moved {name} from {from} to {to}");
                source.request_purge();
                source.request_checkpoint();
                target.request_checkpoint();
                if let Some(following) = partition.following() {
                    self.node.replication.tell_fetcher(following.source, name.id);
                }
            }
            Err(cause) => {
                tracing::warn!("Gave up moving {name} to {to}: {cause}");
                clear_up(asked.clone(), cause).await;
            }
        }
    }

    async fn copy_and_switch(&mut self, asked: &Arc<Move>) -> Result<(), Interruption> {
        let Move { partition, target, .. } = &**asked;
        let mut future = FutureLog::new(&target.logs, &partition.name);
        loop {
            let max_bytes = self.allowance(asked).await?;
            let (shared, min_free_bytes) = (asked.clone(), self.node.view().settings.min_free_bytes);
            let step = move || copy(&shared, &mut future, max_bytes, min_free_bytes).map(|it| (future, it));
            let (advanced, bytes) = tasks::blocking(step).await?;
            future = advanced;
            self.throttle.spend(bytes as usize);
            if bytes < max_bytes {
                // The switch flushes too, and reports a failure. This leaves it little to do.
                _ = partition.flush(FlushDepth::Everything).await;
                self.check(asked)?;
                let (returned, switched) = partition.switch_to(target, future, clock::wall()).await;
                if switched? {
                    return Ok(());
                }
                future = returned;
            }
        }
    }

    /// Waits until the rate allows a step, and tells how large that may be.
    async fn allowance(&mut self, asked: &Arc<Move>) -> Result<u64, Interruption> {
        loop {
            self.check(asked)?;
            let rate = self.node.view().settings.replication.move_bytes_per_second;
            let wait = self.throttle.wait(rate, clock::instant());
            tokio::select! {
                biased;
                () = self.node.stopping() => return Err(Interruption::Stopping),
                () = std::future::ready(()), if wait.is_none() => return Ok(rate.clamp(1, MAX_STEP_BYTES)),
                () = self.node.moves.changed.notified() => {}
                () = self.node.view_where(|view| view.settings.replication.move_bytes_per_second != rate) => {}
                () = clock::sleep(wait.unwrap_or_default()) => {}
            }
        }
    }

    /// A failed directory may hold an older whole copy, which a start could not tell from this move's.
    fn check(&self, asked: &Arc<Move>) -> Result<(), Interruption> {
        if self.node.has_failed_directory() {
            return Err(Interruption::Offline);
        }
        if self.node.moves.is_wanted(asked) { Ok(()) } else { Err(Interruption::Replaced) }
    }
}

/// One step of the copy. It blocks.
fn copy(
    asked: &Move,
    future: &mut FutureLog,
    max_bytes: u64,
    min_free_bytes: u64,
) -> Result<u64, Interruption> {
    let plan = asked.partition.plan_copy().map_err(|_| Interruption::Deleted)?;
    if asked.target.usable_bytes() < future.missing_bytes(&plan).saturating_add(min_free_bytes) {
        return Err(Interruption::NoRoom);
    }
    let bytes = future.advance(&plan, max_bytes)?;
    let progress = Progress { size_bytes: future.size_bytes(), offset_lag: future.offset_lag(&plan) };
    *asked.progress.lock() = Some(progress);
    Ok(bytes)
}

async fn clear_up(asked: Arc<Move>, cause: Interruption) {
    match &cause {
        // The copy may be all that there is. The next start decides.
        Interruption::Failed(MoveError::Undecided(_) | MoveError::Stranded(_)) => return,
        Interruption::Failed(MoveError::Source(error)) => asked.partition.directory().note_failure(error),
        Interruption::Failed(MoveError::Target(error)) => asked.target.note_failure(error),
        _ => {}
    }
    if !asked.target.is_offline() {
        let future = FutureLog::new(&asked.target.logs, &asked.partition.name);
        _ = tasks::blocking(move || future.discard().map_err(|error| asked.target.report(&error))).await;
    }
}
