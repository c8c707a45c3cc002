//! What Kafka's durability model lets a cluster lose.
//!
//! An acknowledged record is on at least `min.insync.replicas` brokers: on their disks with `flush.messages=1`, and
//! otherwise in their page caches. So it may be lost only when that many brokers have lost data since the cluster
//! was last whole. Nothing else is an excuse, however many nodes are killed, paused or cut off.

use std::collections::BTreeSet;

use super::{Damage, History};
use crate::cluster::shape::Shape;
use crate::world::Time;

/// Whether a node's damage can take acknowledged records from it.
pub(crate) fn costs_records(shape: &Shape, node: i32, damage: Damage) -> bool {
    shape.brokers.contains(&node) && (damage == Damage::Everything || !shape.flushes)
}

/// The last moment at which acknowledged records may have been lost, since the cluster was last whole.
pub(crate) fn last_loss(shape: &Shape, history: &History) -> Option<Time> {
    let costly = history.damage.iter().filter(|(_, node, damage)| costs_records(shape, *node, *damage));
    let nodes: BTreeSet<i32> = costly.clone().map(|(_, node, _)| *node).collect();
    costly.map(|(at, ..)| *at).max().filter(|_| nodes.len() >= shape.min_in_sync)
}

/// What was first sent up to this moment may be gone. What came later may not.
#[derive(Clone, Copy, Default)]
pub(super) struct Pardon(pub Option<Time>);

impl Pardon {
    pub(super) fn covers(self, sent_at: Time) -> bool {
        self.0.is_some_and(|until| sent_at <= until)
    }
}
