//! Spreading replicas: first over racks, so that losing one loses no partition, and then over brokers.

use std::collections::BTreeMap;

use ottla_protocol::NodeId;

use crate::image::Broker;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum PlacementError {
    #[error(
        "A replication factor of {factor} cannot be reached: only {registered} broker(s) are registered."
    )]
    TooFewBrokers { factor: usize, registered: usize },
    #[error("No replica can be placed: every broker is fenced.")]
    AllFenced,
}

pub(super) struct Placement<'a> {
    /// Never empty. Neighbours are in different racks as far as that goes.
    running: Vec<&'a Broker>,
    /// The last resort, which lets a topic be created while a broker restarts.
    fenced: Vec<&'a Broker>,
    factor: usize,
}

impl<'a> Placement<'a> {
    pub(super) fn new(
        brokers: impl Iterator<Item = &'a Broker>,
        factor: usize,
    ) -> Result<Self, PlacementError> {
        let (fenced, running): (Vec<_>, Vec<_>) = brokers.partition(|broker| !broker.is_available());
        let registered = running.len() + fenced.len();
        if factor > registered {
            return Err(PlacementError::TooFewBrokers { factor, registered });
        }
        if running.is_empty() {
            return Err(PlacementError::AllFenced);
        }
        Ok(Self { running: alternate_racks(running), fenced, factor })
    }

    /// The replicas of one partition, leader first. Consecutive turns give each broker its share.
    pub(super) fn replicas(&self, turn: usize) -> Vec<NodeId> {
        let mut candidates = self.running.clone();
        candidates.rotate_left(turn % self.running.len());
        let mut chosen = vec![candidates.remove(0)];
        // Each round starts at another follower, so that a dead leader's load does not all land on one broker.
        let shift = (turn / self.running.len()).checked_rem(candidates.len()).unwrap_or(0);
        candidates.rotate_left(shift);
        candidates.extend(&self.fenced);
        while chosen.len() < self.factor {
            let cost = |broker: &Broker| {
                (!broker.is_available(), chosen.iter().filter(|b| b.rack == broker.rack).count())
            };
            let best = (0..candidates.len()).min_by_key(|&position| cost(candidates[position]));
            chosen.push(candidates.remove(best.expect("there are as many brokers as replicas")));
        }
        chosen.iter().map(|broker| broker.id).collect()
    }
}

/// The first broker of each rack, then the second of each, and so on.
fn alternate_racks(brokers: Vec<&Broker>) -> Vec<&Broker> {
    let mut rack_sizes = BTreeMap::<_, usize>::new();
    let mut by_rank = BTreeMap::new();
    for broker in brokers {
        let rank = rack_sizes.entry(&broker.rack).or_default();
        by_rank.insert((*rank, &broker.rack), broker);
        *rank += 1;
    }
    by_rank.into_values().collect()
}
