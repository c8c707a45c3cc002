//! Brings a transaction's marker to the leader of each of its partitions, for as long as that takes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::image::Image;
use ottla_coordinator::Ending;
use ottla_protocol::{LeaderEpoch, NodeId};
use tokio::task::JoinSet;

use super::{Verdicts, WriteMarkers};
use crate::calls;
use crate::node::Node;
use crate::world::clock;

/// The first failure is mostly a leader that is moving, which takes milliseconds.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// Elections are over by then, so an operator should know what holds the transaction up.
const WARN_AFTER: Duration = Duration::from_secs(30);

type Missing = Vec<(Arc<str>, i32)>;

/// Returns once every marker is committed. The partitions of deleted topics need none.
pub(crate) async fn deliver_markers(node: &Arc<Node>, ending: &Ending, coordinator_epoch: LeaderEpoch) {
    let mut missing: Missing = ending.partitions.iter().cloned().collect();
    let (mut pause, mut warn_at) = (FIRST_PAUSE, Some(clock::instant() + WARN_AFTER));
    loop {
        missing = try_once(node, ending, coordinator_epoch, missing).await;
        let Some((topic, index)) = missing.first() else { return };
        if warn_at.take_if(|due| *due <= clock::instant()).is_some() {
            node.client_warnings.warn(format_args!(
                "The transaction of {:?} cannot end until {topic}-{index} has a leader that this broker reaches, \
                 and enough replicas in sync",
                ending.transactional_id
            ));
        }
        clock::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn try_once(
    node: &Arc<Node>,
    ending: &Ending,
    coordinator_epoch: LeaderEpoch,
    wanted: Missing,
) -> Missing {
    let image = node.view().image.clone();
    let (mut by_leader, mut missing) = group_by_leader(&image, wanted);
    let ask = |(leader, partitions): (NodeId, Missing)| {
        let call = WriteMarkers::new(ending, coordinator_epoch, &partitions, &image);
        ask_leader(node.clone(), leader, call, partitions)
    };
    // One leader needs no task of its own, and mostly there is only one.
    let first = by_leader.pop_first().map(ask);
    let others: JoinSet<_> = by_leader.into_iter().map(ask).collect();
    if let Some(first) = first {
        missing.extend(first.await);
    }
    missing.extend(others.join_all().await.into_iter().flatten());
    missing
}

/// Also returns those that have no leader.
fn group_by_leader(image: &Image, partitions: Missing) -> (BTreeMap<NodeId, Missing>, Missing) {
    let (mut by_leader, mut leaderless) = (BTreeMap::<_, Missing>::new(), Missing::new());
    for (topic, index) in partitions {
        match image.topic(&topic).and_then(|topic| topic.partition(index)).map(|state| state.leader) {
            Some(Some(leader)) => by_leader.entry(leader).or_default().push((topic, index)),
            Some(None) => leaderless.push((topic, index)),
            None => {}
        }
    }
    (by_leader, leaderless)
}

async fn ask_leader(node: Arc<Node>, leader: NodeId, call: WriteMarkers, partitions: Missing) -> Missing {
    let verdicts = Verdicts::of(calls::send(&node, leader, call).await);
    // Where the producer has gone on in a later epoch, an earlier copy of this marker has done its work.
    let is_done = |verdict| matches!(verdict, Ok(()) | Err(ResponseError::InvalidProducerEpoch));
    partitions.into_iter().zip(verdicts).filter(|(_, verdict)| !is_done(*verdict)).map(|(it, _)| it).collect()
}
