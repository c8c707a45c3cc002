//! Carries a leader's changes of in-sync sets to the controller, many to a command.
//!
//! Followers join as they fetch. That one lags shows only with time, so all partitions are reviewed now and then.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::commands::{ChangeInSync, InSyncChange, InSyncReplica};
use ottla_cluster::replica::Proposal;
use ottla_protocol::{PartitionId, TopicId};

use crate::node::Node;
use crate::world::clock;

/// A follower leaves the set up to two reviews after `replica.lag.time.max.ms`.
const REVIEWS_PER_MAX_LAG: u32 = 4;
/// About 100 KB.
const MAX_CHANGES: usize = 2_000;
/// After a change that was not accepted.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn keep(node: Arc<Node>) {
    let (due, mut reviewed) = (&node.replication.in_sync_reviews, clock::instant());
    loop {
        let max_lag = node.view().settings.replication.max_lag;
        let review = async {
            // A node that is alone has no followers, and is not woken for them.
            node.view_where(|view| view.image.brokers().nth(1).is_some()).await;
            clock::sleep_until(reviewed.checked_add(max_lag / REVIEWS_PER_MAX_LAG)).await;
        };
        tokio::select! {
            biased;
            () = review => {
                node.view().partitions().for_each(|partition| due.add(partition.name.id));
                reviewed = clock::instant();
            }
            () = due.filled() => {}
            () = node.view_where(|view| view.settings.replication.max_lag != max_lag) => {}
        }
        for changes in propose(&node, due.take(), max_lag).chunks(MAX_CHANGES) {
            if !send(&node, changes).await {
                clock::sleep(RETRY_PAUSE).await;
            }
            // Each is now either still in flight, or has made way for the next.
            changes
                .iter()
                .for_each(|it| due.add(PartitionId { topic: TopicId(it.topic.into()), index: it.index }));
        }
    }
}

fn propose(node: &Node, ids: BTreeSet<PartitionId>, max_lag: Duration) -> Vec<InSyncChange> {
    let (view, now) = (node.view(), clock::instant());
    ids.into_iter().filter_map(|id| Some(change(id, view.hosted(id).ok()?.propose(max_lag, now)?))).collect()
}

fn change(id: PartitionId, proposal: Proposal) -> InSyncChange {
    let replicas =
        proposal.in_sync.iter().map(|&(id, broker_epoch)| InSyncReplica { node: id.0, broker_epoch });
    InSyncChange {
        topic: id.topic.0.into(),
        index: id.index,
        leader_epoch: proposal.leader_epoch.0,
        partition_epoch: proposal.partition_epoch,
        in_sync: replicas.collect(),
    }
}

/// Whether all were accepted. The partitions learn the outcome from the metadata, not from the answer.
async fn send(node: &Node, changes: &[InSyncChange]) -> bool {
    let Some(broker_epoch) = node.registration(&node.view().image).map(|own| own.epoch) else { return false };
    let answers =
        node.decide(ChangeInSync { broker: node.id().0, broker_epoch, changes: changes.into() }).await;
    answers.is_some_and(|answers| answers.answers.iter().all(|answer| answer.error_code == 0))
}
