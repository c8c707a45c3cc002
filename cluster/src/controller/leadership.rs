//! Who is in sync and who leads: the rules that every change to a partition goes through.

use ottla_protocol::{NodeId, PartitionId};

use super::Controller;
use super::news::News;
use crate::image::{Partition, Topic};

/// The next state of one partition, while it is worked out.
pub(super) struct Draft<'a> {
    pub controller: &'a Controller,
    pub topic: &'a Topic,
    pub id: PartitionId,
    pub before: &'a Partition,
    /// Its epochs stay those of `before`. Replay raises them.
    pub next: Partition,
    /// Raise the partition epoch even if nothing changes, which voids the proposals that are on their way.
    pub voids_proposals: bool,
    pub news: Option<News>,
}

impl Draft<'_> {
    /// Brings the partition into line with the standing of its brokers and with its settings.
    pub(super) fn settle(&mut self) {
        self.drop_absent_replicas();
        self.elect_if_leaderless();
        self.finish_reassignment();
        // The leader may be among the replicas that have just gone.
        self.elect_if_leaderless();
    }

    pub(super) fn min_in_sync(&self) -> usize {
        self.controller.image.min_in_sync(self.topic, &self.next)
    }

    /// Whether a replica may be made the leader, or join the in-sync set.
    pub(super) fn is_available(&self, node: NodeId) -> bool {
        self.controller.is_available(node) && !self.next.offline.contains(&node)
    }

    /// Below the minimum the high watermark stands still, so whoever leaves the set then stays eligible. At
    /// the minimum it moves on, and nobody outside the set is known to hold every committed record.
    pub(super) fn set_in_sync(&mut self, in_sync: Vec<NodeId>) {
        let (is_enough, next) = (in_sync.len() >= self.min_in_sync(), &mut self.next);
        next.eligible.append(&mut next.in_sync);
        for outside in [&mut next.eligible, &mut next.last_known] {
            outside.retain(|node| !is_enough && !in_sync.contains(node));
        }
        next.stragglers.retain(|node| next.last_known.contains(node));
        next.leader.take_if(|leader| !in_sync.contains(leader));
        next.in_sync = in_sync;
    }

    /// Takes from a replica that may have lost the end of its log every right to lead.
    pub(super) fn distrust(&mut self, node: NodeId) {
        self.set_in_sync(without(&self.next.in_sync, &[node]));
        self.next.last_known.extend(self.next.eligible.extract_if(.., |eligible| *eligible == node));
    }

    /// A last known replica on a new or damaged disk may have nothing at all. Then even one that lagged has
    /// more, so a recovery must hear them all.
    pub(super) fn doubt_disk(&mut self, node: NodeId) {
        let Partition { replicas, in_sync, eligible, last_known, stragglers, .. } = &mut self.next;
        if last_known.contains(&node) {
            let others = without(replicas, &[&in_sync[..], eligible, last_known].concat());
            last_known.extend(&others);
            stragglers.extend(others);
        }
    }

    /// Elects the running replica with the longest log that is known, at the price of what it lacks.
    pub(super) fn elect_uncleanly(&mut self) {
        let running = self.next.replicas.iter().copied().filter(|&node| self.is_available(node));
        let Some(leader) = self.longest_log(running) else { return };
        // The others' logs are no longer the partition's history.
        self.next.eligible.clear();
        self.next.last_known.clear();
        self.lead_alone(leader);
        self.news = Some(News::UncleanElection(leader));
    }

    fn drop_absent_replicas(&mut self) {
        let mut staying = self.next.in_sync.clone();
        staying.retain(|&node| self.is_available(node));
        if staying.is_empty() {
            // A leader that is stopping keeps to the last what nobody can take over.
            let is_unfenced =
                |&node: &NodeId| self.controller.image.broker(node).is_some_and(|it| !it.fenced);
            staying.extend(self.next.leader.filter(is_unfenced));
        }
        self.set_in_sync(staying);
    }

    fn elect_if_leaderless(&mut self) {
        if self.next.leader.is_some() {
            return;
        }
        if let Some(leader) = self.first_available(&self.next.in_sync) {
            self.next.leader = Some(leader);
        } else if let Some(leader) = self.first_available(&self.next.eligible) {
            self.lead_alone(leader);
        } else if let Some(leader) = self.recovered_leader() {
            self.lead_alone(leader);
            self.news = Some(News::Recovered(leader));
        } else if self.allows_unclean_election() {
            self.elect_uncleanly();
        }
    }

    fn first_available(&self, among: &[NodeId]) -> Option<NodeId> {
        self.next.replicas.iter().copied().find(|&node| among.contains(&node) && self.is_available(node))
    }

    fn lead_alone(&mut self, leader: NodeId) {
        self.set_in_sync(vec![leader]);
        self.next.leader = Some(leader);
    }

    fn allows_unclean_election(&self) -> bool {
        let layers = self.controller.image.layers(&self.controller.node);
        layers.topic_settings(&self.topic.name, &self.topic.settings).unclean_election
    }
}

pub(super) fn without(nodes: &[NodeId], unwanted: &[NodeId]) -> Vec<NodeId> {
    nodes.iter().copied().filter(|node| !unwanted.contains(node)).collect()
}
