//! A replica's part in its move to another log directory.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::{DirectoryId, Timestamp};
use ottla_storage::{CopyPlan, FutureLog, MoveError};

use super::{Partition, Role};
use crate::logs::Directory;
use crate::world::tasks;

/// The most that is copied while requests wait.
const MAX_LAST_BYTES: u64 = 8 << 20;

impl Partition {
    /// Changes when a move or a cleaning puts records into other files, so that earlier plans find theirs gone.
    pub(crate) fn layout(&self) -> Result<(DirectoryId, u64), ResponseError> {
        self.inspect(|replica| Ok((self.directory().id, replica.log.swap_count())))
    }

    /// Fails if the replica is deleted or offline. It may block.
    pub(crate) fn plan_copy(&self) -> Result<CopyPlan, ResponseError> {
        let _presence = self.presence.lock();
        self.inspect(|replica| Ok(replica.log.plan_copy()))
    }

    /// Goes on in `target` if the copy is close enough, and tells whether it does. The copy is handed back.
    pub(crate) async fn switch_to(
        self: &Arc<Self>,
        target: &Arc<Directory>,
        mut future: FutureLog,
        now: Timestamp,
    ) -> (FutureLog, Result<bool, MoveError>) {
        let _turn = self.flush_turn.lock().await;
        let (partition, target) = (self.clone(), target.clone());
        tasks::blocking(move || {
            let outcome = partition.switch(&target, &mut future, now);
            (future, outcome)
        })
        .await
    }

    /// The replica stays under its lock, fsyncs and all: taken out, a leader would fail the produces that wait and
    /// miss the controller's answers.
    fn switch(
        &self,
        target: &Arc<Directory>,
        future: &mut FutureLog,
        now: Timestamp,
    ) -> Result<bool, MoveError> {
        let source = self.directory.load_full();
        // A checkpoint that was gathered before the switch must not be written after it.
        let _checkpoints = (source.checkpoint_turn.lock(), target.checkpoint_turn.lock());
        let _presence = self.presence.lock();
        let switched = self.change(|replica| {
            if future.missing_bytes(&replica.log.plan_copy()) > MAX_LAST_BYTES {
                return Ok::<_, ResponseError>(Ok(false));
            }
            let outcome = replica.log.move_to(&target.logs, future, replica.high_watermark, now);
            if matches!(outcome, Ok(()) | Err(MoveError::Stranded(_))) {
                source.count_replicas(-1);
                target.count_replicas(1);
                self.directory.store(target.clone());
            }
            match &outcome {
                Ok(()) => replica.saved_start = replica.log.start_offset(),
                Err(MoveError::Undecided(error) | MoveError::Stranded(error)) => {
                    self.directory().take_offline(error);
                    // Those who wait for the lock have seen the directory online, and must not find the old log.
                    replica.role = Role::Idle;
                    std::mem::take(&mut replica.waiters).dismiss();
                }
                Err(MoveError::Source(_) | MoveError::Target(_)) => {}
            }
            Ok(outcome.map(|()| true))
        });
        switched.unwrap_or(Ok(false))
    }
}
