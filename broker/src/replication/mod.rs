//! The tasks that keep this node's replicas in step with the others.
//!
//! As a follower, the node has a `fetcher` for each leader. As a leader it answers their fetches over `feeds`, and
//! has the controller change the `in_sync` sets. The rules are in `ottla_cluster::replica`.

mod feeds;
mod fetcher;
mod fields;
mod in_sync;
mod reports;
mod roster;
mod starts;
mod upstream;
mod worklist;

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_cluster::replica::Throttle;
use ottla_protocol::PartitionId;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use self::feeds::Feeds;
pub(crate) use self::feeds::{Credentials, Feed, OpenFeed, Verdict, WakeFeed};
use self::fetcher::Fetcher;
pub(crate) use self::fields::{cleaned_in, with_cleaned_by_all, with_window_start};
pub(crate) use self::reports::send_damaged_replicas;
use self::worklist::Worklist;
use crate::node::Node;
use crate::partition::Source;

#[derive(Default)]
pub(crate) struct Replication {
    pub feeds: Feeds,
    pub leader_throttle: Mutex<Throttle>,
    follower_throttle: Mutex<Throttle>,
    /// For each fetcher, the partitions that it should look at again.
    inboxes: Mutex<BTreeMap<Source, Arc<Worklist<PartitionId>>>>,
    unstarted_fetchers: Worklist<Source>,
    in_sync_reviews: Worklist<PartitionId>,
    unsaved_starts: Worklist<PartitionId>,
    directory_failed: Notify,
}

impl Replication {
    /// A partition has come to a fetcher, left it or changed. The published view has to show that.
    pub(crate) fn tell_fetcher(&self, source: Source, id: PartitionId) {
        self.inbox(source).add(id);
    }

    /// A partition that this node leads may need another in-sync set.
    pub(crate) fn review_in_sync(&self, id: PartitionId) {
        self.in_sync_reviews.add(id);
    }

    pub(crate) fn note_failed_directory(&self) {
        self.directory_failed.notify_one();
    }

    fn inbox(&self, source: Source) -> Arc<Worklist<PartitionId>> {
        let start = || {
            self.unstarted_fetchers.add(source);
            Arc::default()
        };
        self.inboxes.lock().entry(source).or_insert_with(start).clone()
    }
}

/// Replicates until the node stops.
pub(crate) async fn run(node: Arc<Node>) {
    let mut tasks = JoinSet::new();
    tasks.spawn(in_sync::keep(node.clone()));
    tasks.spawn(starts::keep_saved(node.clone()));
    tasks.spawn(reports::send_log_ends(node.clone()));
    tasks.spawn(reports::send_offline_replicas(node.clone()));
    let unstarted = &node.replication.unstarted_fetchers;
    loop {
        tokio::select! {
            biased;
            () = node.stopping() => return tasks.shutdown().await,
            () = unstarted.filled() => for source in unstarted.take() {
                tasks.spawn(Fetcher::new(node.clone(), source).run());
            }
        }
    }
}
