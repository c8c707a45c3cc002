//! Asks partitions' leaders where their logs end, which a group's lag is measured from.

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_coordinator::queue::Entry;
use ottla_protocol::{Offset, PartitionId};
use prost::Message;

use crate::calls::{self, BrokerCall};
use crate::node::Node;

#[derive(Message)]
pub(crate) struct FindEnds {
    #[prost(message, repeated, tag = 1)]
    partitions: Vec<Entry>,
}

#[derive(Message)]
pub(crate) struct Ends {
    /// In the order asked, with -1 where this broker does not lead.
    #[prost(int64, repeated, tag = 1)]
    high_watermarks: Vec<i64>,
}

/// Leaves out the partitions whose leaders do not answer.
pub(crate) async fn find_ends(node: &Arc<Node>, partitions: &[PartitionId]) -> BTreeMap<PartitionId, Offset> {
    let mut by_leader = BTreeMap::<_, Vec<_>>::new();
    for &id in partitions {
        if let Some(leader) = node.view().image.partition(id).and_then(|partition| partition.leader) {
            by_leader.entry(leader).or_default().push(id);
        }
    }
    let mut found = BTreeMap::new();
    for (leader, ids) in by_leader {
        let call = FindEnds { partitions: ids.iter().copied().map(Entry::of).collect() };
        let ends = calls::send(node, leader, call).await.unwrap_or_default().high_watermarks;
        found.extend(
            ids.into_iter().zip(ends.into_iter().map(Offset)).filter(|(_, end)| *end != Offset::NONE),
        );
    }
    found
}

impl BrokerCall for FindEnds {
    const KIND: u32 = 12;
    type Response = Ends;

    async fn answer(self, node: &Arc<Node>) -> Ends {
        let view = node.view();
        let ends = self.partitions.iter().map(|entry| view.hosted(entry.id())?.leaders_watermarks());
        Ends { high_watermarks: ends.map(|marks| marks.map_or(Offset::NONE, |it| it.high).0).collect() }
    }
}
