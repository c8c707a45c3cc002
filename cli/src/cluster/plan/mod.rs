//! Decides where replicas go. It is told the cluster's layout, and asks nobody.

mod spread;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use ottla_client::TopicPartition;

use self::spread::{Demand, spread};

pub(super) struct Layout {
    /// The running brokers and their racks. Those without one count as one rack.
    pub(super) brokers: BTreeMap<i32, Option<String>>,
    /// Each partition's replicas, the preferred leader first.
    pub(super) partitions: Placement,
}

impl Layout {
    /// Those that run or have a replica.
    pub(super) fn known_brokers(&self) -> BTreeSet<i32> {
        self.brokers.keys().chain(self.partitions.values().flatten()).copied().collect()
    }
}

pub(super) type Placement = BTreeMap<TopicPartition, Vec<i32>>;

pub(super) enum Goal {
    /// Even loads on the running brokers, perhaps with another number of replicas.
    Rebalance { replication_factor: Option<usize> },
    /// Nothing on these brokers, and no other replica moved.
    Drain(BTreeSet<i32>),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "{partition} needs {replicas} brokers for its replicas, and would have {brokers}. Add a broker, or keep fewer \
     with `ottla cluster rebalance --topic {} --replicas COUNT`",
    partition.topic
)]
pub(super) struct TooFewBrokers {
    partition: TopicPartition,
    replicas: usize,
    brokers: usize,
}

/// Where every partition should be.
pub(super) fn plan(layout: &Layout, goal: &Goal) -> Result<Placement, TooFewBrokers> {
    let numbering = Numbering::of(layout);
    let demands =
        layout.partitions.keys().map(|partition| replicas_wanted(layout, goal, &numbering, partition));
    let demands = demands.collect::<Result<Vec<_>, _>>()?;
    let replicas = spread(&demands, &numbering.racks);

    let is_running = |&broker: &usize| layout.brokers.contains_key(&numbering.brokers[broker]);
    let leaders =
        demands.iter().zip(&replicas).map(|(demand, replicas)| leader_wanted(demand, replicas, is_running));
    let leaders = spread(&leaders.collect::<Vec<_>>(), &vec![0; numbering.brokers.len()]);

    let ordered = demands.iter().zip(replicas).zip(leaders).map(|((demand, mut replicas), leader)| {
        let old_place = |broker| demand.current.iter().position(|&it| it == broker).unwrap_or(usize::MAX);
        replicas.sort_by_key(|&it| (!leader.contains(&it), old_place(it)));
        replicas.into_iter().map(|it| numbering.brokers[it]).collect()
    });
    Ok(layout.partitions.keys().cloned().zip(ordered).collect())
}

fn replicas_wanted(
    layout: &Layout,
    goal: &Goal,
    numbering: &Numbering,
    partition: &TopicPartition,
) -> Result<Demand, TooFewBrokers> {
    let (current, running) = (&layout.partitions[partition], layout.brokers.keys());
    let (count, pinned, allowed) = match goal {
        Goal::Rebalance { replication_factor } => {
            (replication_factor.unwrap_or(current.len()), Vec::new(), numbering.numbers(running))
        }
        Goal::Drain(drained) => {
            let stays = |id: &&i32| !drained.contains(id);
            (
                current.len(),
                numbering.numbers(current.iter().filter(stays)),
                numbering.numbers(running.filter(stays)),
            )
        }
    };
    let brokers = allowed.len() + pinned.iter().filter(|it| !allowed.contains(it)).count();
    if brokers < count {
        return Err(TooFewBrokers { partition: partition.clone(), replicas: count, brokers });
    }
    let topic = numbering.topics.partition_point(|it| **it < *partition.topic);
    Ok(Demand { topic, count, current: numbering.numbers(current), pinned, allowed })
}

/// A partition whose replicas all had to stay keeps its leader too.
fn leader_wanted(demand: &Demand, replicas: &[usize], is_running: impl Fn(&usize) -> bool) -> Demand {
    let current: Vec<_> = demand.current.iter().take(1).copied().collect();
    let pinned = if demand.pinned == demand.current { current.clone() } else { Vec::new() };
    let allowed = replicas.iter().copied().filter(is_running).collect();
    Demand { topic: demand.topic, count: 1, current, pinned, allowed }
}

/// Brokers, racks and topics by their places in sorted lists.
struct Numbering<'a> {
    /// Those that run or have a replica.
    brokers: Vec<i32>,
    /// Of each broker.
    racks: Vec<usize>,
    topics: Vec<&'a str>,
}

impl<'a> Numbering<'a> {
    fn of(layout: &'a Layout) -> Self {
        let brokers = Vec::from_iter(layout.known_brokers());
        let rack = |id| layout.brokers.get(id).and_then(Option::as_ref);
        let first_in_rack = |id| brokers.iter().take_while(|other| rack(*other) != rack(id)).count();
        let racks = brokers.iter().map(first_in_rack).collect();
        let topics = layout.partitions.keys().map(|it| &*it.topic).collect::<BTreeSet<_>>();
        Self { brokers, racks, topics: Vec::from_iter(topics) }
    }

    fn numbers<'b>(&self, ids: impl IntoIterator<Item = &'b i32>) -> Vec<usize> {
        ids.into_iter().filter_map(|id| self.brokers.binary_search(id).ok()).collect()
    }
}
