//! A read-only copy of another registry's `_schemas`. Each request brings it up to the log's end, so it costs
//! nothing while nobody asks.

use std::sync::{Arc, Weak};
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::image::SCHEMAS_TOPIC;
use ottla_protocol::{DirectoryId, LeaderEpoch, Offset};
use ottla_registry::subjects::{Error, Registry};

use super::serve::unavailable;
use crate::coordinators::{LoadError, SchemaShard, load_from};
use crate::node::Node;
use crate::partition::Partition;
use crate::world::{clock, tasks};

/// For the replicas to confirm what the other registry has just written.
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Copy {
    partition: Weak<Partition>,
    /// Under another epoch the log may have been cut, and in another layout it may have lost unread tombstones.
    basis: (LeaderEpoch, (DirectoryId, u64)),
    next: Offset,
    state: SchemaShard,
}

pub(super) async fn read(node: &Arc<Node>, partition: &Arc<Partition>) -> Result<Arc<Registry>, Error> {
    // A first load may take longer than any one caller waits.
    let read = tasks::uninterrupted(catch_up(node.clone(), partition.clone())).await;
    read.map_err(|error| match error {
        LoadError::Unavailable(code) => unavailable(code),
        error => Error::Store(format!("{SCHEMAS_TOPIC} cannot be read: {error}")),
    })
}

async fn catch_up(node: Arc<Node>, partition: Arc<Partition>) -> Result<Arc<Registry>, LoadError> {
    let mut kept = node.schemas.foreign.lock().await;
    let epoch = partition.leader_epoch().ok_or(ResponseError::NotLeaderOrFollower)?;
    let (basis, source) = ((epoch, partition.layout()?), Arc::downgrade(&partition));
    let mut copy = match kept.take() {
        Some(copy) if copy.basis == basis && copy.partition.ptr_eq(&source) => copy,
        _ => Copy { partition: source, basis, next: Offset(0), state: SchemaShard::default() },
    };
    let (log, max_inflated_bytes) = (partition.clone(), node.view().settings.max_inflated_bytes);
    let copy = tasks::blocking(move || {
        copy.next = load_from(copy.next, &mut copy.state, &log, epoch, max_inflated_bytes)?;
        Ok::<_, LoadError>(copy)
    });
    let registry = kept.insert(copy.await?).state.registry.clone();
    drop(kept);
    if let Some(mut commit) = partition.commit_so_far(epoch)? {
        let committed = clock::before(clock::instant() + COMMIT_PATIENCE, commit.wait()).await;
        committed.ok_or(ResponseError::NotEnoughReplicasAfterAppend)??;
    }
    Ok(registry)
}
