//! Makes followers' log starts durable, away from the fetchers. A follower reports a start only after that, and
//! DeleteRecords waits for the reports.

use std::sync::Arc;
use std::time::Duration;

use crate::logs::{self, Directory};
use crate::node::Node;
use crate::partition::Partition;
use crate::world::clock;

/// What makes a checkpoint fail, such as a full disk, does not pass at once.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) async fn keep_saved(node: Arc<Node>) {
    let unsaved = &node.replication.unsaved_starts;
    loop {
        unsaved.filled().await;
        let (ids, view) = (unsaved.take(), node.view_owned());
        for directory in &node.directories {
            let hosted = ids.iter().filter_map(|&id| view.hosted(id).ok());
            let partitions: Vec<_> =
                hosted.filter(|partition| partition.directory().id == directory.id).collect();
            if !partitions.is_empty() {
                save(&node, directory, &partitions).await;
            }
        }
    }
}

async fn save(node: &Arc<Node>, directory: &Arc<Directory>, partitions: &[&Arc<Partition>]) {
    let starts: Vec<_> = partitions.iter().map(|partition| partition.start_offset()).collect();
    let is_saved = logs::write_checkpoints(node, directory).await.is_ok();
    if !is_saved {
        clock::sleep(RETRY_PAUSE).await;
    }
    for (partition, start) in partitions.iter().zip(starts) {
        if let Some(start) = start.filter(|_| is_saved && partition.directory().id == directory.id) {
            partition.note_saved_start(start);
        }
        // The fetcher reports the start, or finds it still unsaved and asks again.
        if let Some(following) = partition.following() {
            node.replication.tell_fetcher(following.source, partition.name.id);
        }
    }
}
