//! Takes windows over from the coordinator, or starts them where the group's settings say.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::OffsetReset;
use ottla_coordinator::queue::{Action, Entry, StoredWindow, Window};
use ottla_protocol::{LeaderEpoch, PartitionId};
use ottla_storage::Search;

use super::group::Group;
use super::queue::Queue;
use super::state::{MAX_ENTRIES_AT_ONCE, act, is_share_group};
use crate::node::Node;
use crate::partition::{Lookup, Partition};
use crate::world::clock::{self, Timer};

type Led = (Arc<Partition>, LeaderEpoch);

/// A queue for each partition, or what its client is told. `None` is one that cannot be had just now.
pub(super) async fn queues_for(
    node: &Arc<Node>,
    group: &Group,
    ids: &[PartitionId],
) -> Vec<Result<Option<Arc<Queue>>, ResponseError>> {
    let find = |id| group.live_queue(id).map_or_else(|| led(node, id).map(|_| None), |queue| Ok(Some(queue)));
    let found: Vec<_> = ids.iter().copied().map(find).collect();
    if !found.iter().any(|queue| matches!(queue, Ok(None))) {
        return found;
    }
    let deadline = clock::instant() + node.view().settings.queues.write_timeout;
    let opened = clock::before(deadline, open_missing(node, group, ids)).await;
    let is_no_group = opened == Some(Err(ResponseError::GroupIdNotFound));
    let found = ids.iter().map(|&id| match find(id) {
        Ok(None) if is_no_group => Err(ResponseError::UnknownTopicOrPartition),
        found => found,
    });
    found.collect()
}

pub(super) fn led(node: &Node, id: PartitionId) -> Result<Led, ResponseError> {
    let partition = node.view().hosted(id)?.clone();
    let epoch = partition.leader_epoch().ok_or(ResponseError::NotLeaderOrFollower)?;
    Ok((partition, epoch))
}

async fn open_missing(node: &Arc<Node>, group: &Group, ids: &[PartitionId]) -> Result<(), ResponseError> {
    let _turn = group.opening.lock().await;
    let missing = ids.iter().filter(|&&id| group.live_queue(id).is_none());
    let missing: Vec<_> = missing.filter_map(|&id| led(node, id).ok()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    // The state of a group that does not exist could be neither listed nor deleted.
    if !is_share_group(node, &group.id).await.ok_or(ResponseError::CoordinatorNotAvailable)? {
        return Err(ResponseError::GroupIdNotFound);
    }
    let mut tickets = Vec::new();
    for partitions in missing.chunks(MAX_ENTRIES_AT_ONCE) {
        for queue in open(node, group, partitions).await? {
            tickets.push(queue.ticket());
            group.insert(queue);
        }
    }
    // Once a member has been answered, the place where the group starts is settled.
    let deadline = clock::instant() + node.view().settings.queues.write_timeout;
    for ticket in tickets {
        ticket.wait(&Timer::default(), deadline).await?;
    }
    Ok(())
}

async fn open(node: &Arc<Node>, group: &Group, partitions: &[Led]) -> Result<Vec<Arc<Queue>>, ResponseError> {
    let lease = node.random().max(1);
    let entries = partitions.iter().map(|(partition, epoch)| {
        let mut entry = Entry::of(partition.name.id);
        (entry.lease, entry.leader_epoch) = (lease, epoch.0);
        entry
    });
    let opened = act(node, &group.id, Action::Open, entries.collect()).await?;
    let opened: BTreeMap<_, _> = opened.into_iter().map(|entry| (entry.id(), entry.window)).collect();
    let mut queues = Vec::new();
    for (partition, epoch) in partitions {
        let window = match opened.get(&partition.name.id) {
            Some(Some(stored)) => resume(node, group, partition, *epoch, stored),
            Some(None) => start(node, group, partition, *epoch).await,
            None => continue,
        };
        queues.extend(window.map(|window| Queue::new(partition.clone(), *epoch, lease, window)));
    }
    Ok(queues)
}

/// After an unclean election or a power cut, the offsets that the log has lost go to other records.
fn resume(
    node: &Node,
    group: &Group,
    partition: &Partition,
    epoch: LeaderEpoch,
    stored: &StoredWindow,
) -> Result<Window, ResponseError> {
    let mut window = Window::restore(stored, &group.rules(node));
    let written_in = Some(LeaderEpoch(stored.leader_epoch)).filter(|it| *it != LeaderEpoch::NONE);
    if let Some((_, end)) = partition.end_of_epoch(written_in.unwrap_or(epoch), epoch)? {
        window.truncate(end);
    }
    Ok(window)
}

async fn start(
    node: &Node,
    group: &Group,
    partition: &Partition,
    epoch: LeaderEpoch,
) -> Result<Window, ResponseError> {
    let view = node.view_owned();
    let lookup = match view.image.layers(&node.settings).offset_reset(view.image.group_settings(&group.id)) {
        OffsetReset::Earliest => Lookup::Earliest,
        OffsetReset::Latest => Lookup::Latest,
        OffsetReset::Ago(span) => Lookup::Record(Search::Time(clock::wall() - span)),
    };
    let reads_committed = group.rules(node).reads_committed;
    let find = |lookup| partition.find(node, lookup, reads_committed, epoch);
    let found = match find(lookup).await? {
        Some(found) => found,
        None => find(Lookup::Latest).await?.ok_or(ResponseError::OffsetNotAvailable)?,
    };
    Ok(Window::starting_at(found.offset))
}
