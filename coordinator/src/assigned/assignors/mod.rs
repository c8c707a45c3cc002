//! The assignors. Each is a pure function from topics and members to each member's partitions. A member is
//! known by its place in the list.

mod pool;
#[cfg(test)]
mod tests;

use ottla_protocol::{PartitionId, TopicId};

use self::pool::Pool;
use crate::records::Partitions;

/// Evening out one pool can unsettle another that shares members with it. A long chain of such pools
/// converges slowly, and is nearly even long before.
const MAX_ROUNDS: usize = 32;

/// A topic, and who reads it.
#[derive(Debug)]
pub(super) struct Audience {
    pub topic: TopicId,
    pub partitions: usize,
    /// In order, and never empty.
    pub subscribers: Vec<usize>,
}

impl Audience {
    fn partitions(&self) -> impl Iterator<Item = PartitionId> {
        (0..).take(self.partitions).map(|index| PartitionId { topic: self.topic, index })
    }
}

/// Each partition has one member. None stays with a member that has two more than another subscriber of its
/// topic, and none moves for any other reason.
pub(super) fn uniform(topics: &[Audience], previous: &[&Partitions]) -> Vec<Partitions> {
    let mut pools = pool::gather(topics, previous, |_, _| 1);
    let mut loads = vec![0; previous.len()];
    pools.iter().for_each(|pool| pool.add_loads(&mut loads));
    pools.iter_mut().for_each(|pool| pool.hand_out(&mut loads));
    for _ in 0..MAX_ROUNDS {
        if pools.iter_mut().map(|pool| pool.even_out(&mut loads)).sum::<usize>() == 0 {
            break;
        }
    }
    targets(pools, previous.len())
}

/// For share groups. Like [`uniform`], but where members outnumber partitions, each partition has as many
/// of them as it takes to leave none idle.
pub(super) fn shared(topics: &[Audience], previous: &[&Partitions]) -> Vec<Partitions> {
    let mut pools = pool::gather(topics, previous, |members, partitions| members.div_ceil(partitions.max(1)));
    for pool in &mut pools {
        // Work in another pool is no reason to leave a member out of this one.
        let mut loads = vec![0; previous.len()];
        pool.add_loads(&mut loads);
        pool.hand_out(&mut loads);
        pool.even_out(&mut loads);
    }
    targets(pools, previous.len())
}

/// Each topic is cut into one run for each subscriber, so that equal topics are cut alike.
pub(super) fn range(topics: &[Audience], members: usize) -> Vec<Partitions> {
    let mut targets = vec![Partitions::new(); members];
    for topic in topics {
        let (each, extra) =
            (topic.partitions / topic.subscribers.len(), topic.partitions % topic.subscribers.len());
        let mut partitions = topic.partitions();
        for (place, &member) in topic.subscribers.iter().enumerate().take(topic.partitions) {
            targets[member].extend(partitions.by_ref().take(each + usize::from(place < extra)));
        }
    }
    targets
}

fn targets(pools: Vec<Pool>, members: usize) -> Vec<Partitions> {
    let mut targets = vec![Partitions::new(); members];
    for (member, partitions) in pools.into_iter().flat_map(Pool::into_holdings) {
        targets[member].extend(partitions);
    }
    targets
}
