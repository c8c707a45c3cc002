//! A directory's recurring work: retention, checkpoints and purges, and the last flush at a stop.
//!
//! Each directory has its own task, so that a slow disk holds up no other.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_cluster::settings::BrokerSettings;
use ottla_storage::FlushDepth;

use super::Directory;
use crate::node::{Node, NodeError};
use crate::partition::{Assignment, Partition, flush_together};
use crate::world::{clock, tasks};

/// A busy directory writes checkpoints no more often than this.
const MIN_CHECKPOINT_PAUSE: Duration = Duration::from_millis(500);
/// A checkpoint lists every partition, so the pause grows with them, and its share of the time does not.
const CHECKPOINT_PAUSE_PER_PARTITION: Duration = Duration::from_micros(200);
/// Reading less than this after a crash is cheaper than the fsyncs that would save it.
const WORTH_FLUSHING_BYTES: u64 = 1 << 20;

/// Looks after a directory until the node stops or the directory fails.
pub(crate) async fn keep(node: Arc<Node>, directory: Arc<Directory>) {
    let upkeep = Upkeep { node: &node, directory: &directory };
    let start = clock::instant();
    let (mut retained, mut expired, mut flushed, mut checkpointed) = (start, start, start, start);
    let mut checkpoint_pause = MIN_CHECKPOINT_PAUSE;
    directory.request_purge();
    loop {
        let view = node.view_owned();
        let settings = &view.settings;
        let after = |last: Instant, interval: Duration| clock::sleep_until(last.checked_add(interval));
        let checkpoint_wanted = async {
            after(checkpointed, checkpoint_pause).await;
            directory.checkpoint_wanted.notified().await;
        };
        tokio::select! {
            biased;
            () = directory.went_offline.notified() => return upkeep.abandon().await,
            () = node.stopping() => return,
            () = directory.purge_wanted.notified() => upkeep.purge().await,
            () = checkpoint_wanted => {
                _ = write_checkpoints(&node, &directory).await;
                (checkpointed, checkpoint_pause) = (clock::instant(), upkeep.checkpoint_pause());
            }
            () = after(retained, settings.retention_check_interval) => {
                upkeep.apply_retention().await;
                retained = clock::instant();
            }
            () = after(flushed, settings.checkpoint_interval) => {
                upkeep.flush_tails().await;
                flushed = clock::instant();
            }
            () = after(expired, settings.producer_expiration_check_interval) => {
                upkeep.expire_producers(settings).await;
                expired = clock::instant();
            }
            () = node.view_where(|next| next.settings != *settings) => {}
        }
    }
}

struct Upkeep<'a> {
    node: &'a Arc<Node>,
    directory: &'a Arc<Directory>,
}

impl Upkeep<'_> {
    fn partitions(&self) -> Vec<Arc<Partition>> {
        self.node.view().partitions_in(self.directory).cloned().collect()
    }

    fn checkpoint_pause(&self) -> Duration {
        let partitions = self.node.view().partitions_in(self.directory).count();
        MIN_CHECKPOINT_PAUSE.max(CHECKPOINT_PAUSE_PER_PARTITION * partitions.try_into().unwrap_or(u32::MAX))
    }

    async fn purge(&self) {
        let directory = self.directory.clone();
        _ = tasks::blocking(move || directory.logs.purge_deleted().map_err(|error| directory.report(&error)))
            .await;
    }

    async fn apply_retention(&self) {
        let (partitions, now) = (self.partitions(), clock::wall());
        tasks::blocking(move || partitions.iter().for_each(|partition| partition.apply_retention(now))).await;
    }

    async fn expire_producers(&self, settings: &BrokerSettings) {
        let (partitions, idle_since) = (self.partitions(), clock::wall() - settings.producer_expiration);
        tasks::blocking(move || {
            partitions.iter().for_each(|partition| partition.expire_producers(idle_since))
        })
        .await;
    }

    /// Small tails are synced too: until then, recovery would take damage in them for a torn write.
    async fn flush_tails(&self) {
        let mut partitions = self.partitions();
        _ = flush_together(&partitions, FlushDepth::Records).await;
        partitions.retain(|partition| partition.unrecovered_bytes() >= WORTH_FLUSHING_BYTES);
        _ = flush_together(&partitions, FlushDepth::Everything).await;
        self.directory.request_checkpoint();
    }

    async fn end_roles(&self) {
        let partitions = self.partitions();
        tasks::blocking(move || {
            partitions.iter().for_each(|partition| _ = partition.assume(Assignment::Idle))
        })
        .await;
    }

    /// Sends away those who wait on a failed directory. A node with no other has nothing left to do.
    async fn abandon(&self) {
        self.end_roles().await;
        self.node.replication.note_failed_directory();
        if self.node.directories.iter().all(|directory| directory.is_offline()) {
            self.node.fail(NodeError::NoLogDirectory);
        }
    }
}

/// Makes the recovery points, high watermarks and log starts of this moment durable.
pub(crate) async fn write_checkpoints(
    node: &Arc<Node>,
    directory: &Arc<Directory>,
) -> Result<(), ResponseError> {
    let (node, directory) = (node.clone(), directory.clone());
    tasks::blocking(move || {
        let _turn = directory.checkpoint_turn.lock();
        if directory.is_offline() {
            return Err(ResponseError::KafkaStorageError);
        }
        let view = node.view_owned();
        let checkpoints: Vec<_> = view.partitions_in(&directory).filter_map(|log| log.checkpoint()).collect();
        directory.logs.write_checkpoints(&checkpoints).map_err(|error| directory.report(&error))
    })
    .await
}

/// Ends all writing, syncs everything, and only then records that the stop was clean.
pub(crate) async fn close(node: &Arc<Node>, directory: &Arc<Directory>) -> Result<(), ResponseError> {
    let upkeep = Upkeep { node, directory };
    upkeep.end_roles().await;
    flush_together(&upkeep.partitions(), FlushDepth::Everything).await?;
    write_checkpoints(node, directory).await?;
    let (directory, epoch) = (directory.clone(), node.broker_epoch.load(Ordering::Acquire));
    tasks::blocking(move || {
        directory.logs.mark_clean_shutdown(epoch).map_err(|error| directory.report(&error))
    })
    .await
}
