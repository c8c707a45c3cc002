//! A spell of faults. Each has its end from the start, so the storm passes by itself.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

use crate::checker::{Damage, durability};
use crate::clients::{Chore, PartitionState};
use crate::cluster::shape::QuorumSetup;
use crate::cluster::{Blow, Cluster, Doom, Failure};
use crate::world::{self, HostId, Link, Time, pick, span, tell};

/// How long a packet can still be on its way after its link is mended.
const LINGER: Duration = Duration::from_secs(2);

type Fault = fn(&mut Storm<'_>);

/// So many of the first faults may come in any storm.
const STAPLES: usize = 3;

/// Each fault, and how often it comes.
const FAULTS: &[(usize, Fault)] = &[
    (3, |storm| storm.strike(Blow::Kill)),
    (3, |storm| storm.depose()),
    (2, |storm| storm.strike_all_and_one_harder()),
    (4, |storm| storm.strike(Blow::PowerCut)),
    (1, |storm| storm.strike(Blow::NewDisk)),
    (1, |storm| storm.strike_all(Blow::Kill)),
    (2, |storm| storm.strike_all(Blow::PowerCut)),
    (3, |storm| storm.restart()),
    (3, |storm| storm.pause()),
    (4, |storm| storm.isolate()),
    (4, |storm| storm.cut_links()),
    (3, |storm| storm.delay()),
    (2, |storm| storm.break_connections()),
    (1, |storm| storm.set_clock()),
    (2, |storm| storm.slow_disk()),
    (1, |storm| storm.fail_sync()),
    (1, |storm| storm.fill_disk()),
    (4, |storm| storm.reassign()),
    (2, |storm| storm.order(Chore::ElectPreferredLeaders)),
    (1, |storm| storm.order(Chore::RecreateScratchTopic)),
    (1, |storm| storm.delete_records()),
    (2, |storm| storm.change_voters()),
];

pub(crate) struct Storm<'a> {
    cluster: &'a mut Cluster,
    rng: Rng,
    /// For each partition, an offset before which no producer needs its records any more.
    deletable: &'a [i64],
    /// Whether it may take more than the durability model covers.
    is_reckless: bool,
    /// The brokers that have lost records, or are about to.
    damaged: BTreeSet<i32>,
    /// A voter has left or lost its disk. The two together could leave no majority, ever.
    voters_changed_by: Option<VoterChange>,
    ends: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum VoterChange {
    Operator,
    LostDisk,
}

/// Runs the cluster until every fault has ended.
pub(crate) fn rage(cluster: &mut Cluster, deletable: &[i64]) -> Result<(), Failure> {
    let mut rng = world::rng();
    // Leaving some kinds out lets the others come often enough to meet.
    let percent = pick(&mut rng, &[25, 50, 100]);
    let kinds = FAULTS[STAPLES..].iter().filter(|_| rng.u8(..100) < percent).chain(&FAULTS[..STAPLES]);
    let faults: Vec<_> = kinds.flat_map(|&(weight, fault)| std::iter::repeat_n(fault, weight)).collect();
    let (is_reckless, ends) = (rng.u8(..6) == 0, world::now());
    let mut storm = Storm {
        cluster,
        rng,
        deletable,
        is_reckless,
        damaged: BTreeSet::new(),
        voters_changed_by: None,
        ends,
    };
    for _ in 0..storm.rng.u8(4..=16) {
        storm.wait()?;
        pick(&mut storm.rng, &faults)(&mut storm);
    }
    storm.cluster.run_until(storm.ends, |_| false)
}

impl Storm<'_> {
    /// Waits a while, and often on until the very moment at which a client is told of a record.
    fn wait(&mut self) -> Result<(), Failure> {
        let longest = pick(&mut self.rng, &[100, 3000, 3000]);
        self.cluster.run_for(span(&mut self.rng, longest / 20..=longest))?;
        let sightings = |cluster: &Cluster| cluster.board.history().sightings.len();
        let (so_far, patience) = (sightings(self.cluster), Duration::from_secs(self.rng.u64(0..=2)));
        self.cluster.run_until(world::now() + patience, |cluster| sightings(cluster) > so_far)
    }

    fn some_partition(&mut self) -> Option<PartitionState> {
        let notes = self.cluster.board.notes();
        let latest = notes.surveys.values().max_by_key(|survey| survey.at)?;
        self.rng.choice(&latest.partitions).cloned()
    }

    /// The leader of some partition, if it has one.
    fn leader(&mut self) -> i32 {
        let leader = self.some_partition().map(|partition| partition.leader);
        leader.filter(|&node| node >= 0).unwrap_or_else(|| self.victim())
    }

    /// Often a node that leads something.
    fn victim(&mut self) -> i32 {
        let leader = match self.rng.u8(..5) {
            0 => self.cluster.board.notes().active_controller,
            1 | 2 => self.some_partition().map(|partition| partition.leader),
            _ => None,
        };
        leader.filter(|&node| node >= 0).unwrap_or(self.rng.i32(0..self.cluster.nodes.len() as i32))
    }

    /// Some faults end before anyone notices, and some outlast every time-out.
    fn duration(&mut self) -> Duration {
        let millis = if self.rng.u8(..3) == 0 { 10..=1500 } else { 1500..=8000 };
        span(&mut self.rng, millis)
    }

    fn end_time(&mut self, linger: Duration) -> Time {
        let end = world::now() + self.duration();
        self.ends = self.ends.max(end + linger);
        end
    }

    /// Whether the nodes may take this damage, which then counts as taken.
    fn affords(&mut self, nodes: &[i32], damage: Damage) -> bool {
        let (shape, mut damaged) = (self.cluster.shape(), self.damaged.clone());
        damaged.extend(nodes.iter().filter(|&&node| durability::costs_records(shape, node, damage)));
        let affords = self.is_reckless || damaged.len() < shape.min_in_sync;
        if affords {
            self.damaged = damaged;
        }
        affords
    }

    fn affords_new_disk(&mut self, node: i32) -> bool {
        let controllers = &self.cluster.shape().controllers;
        let is_voter = controllers.contains(&node);
        if is_voter && (controllers.len() < 3 || self.voters_changed_by.is_some()) {
            return false;
        }
        let affords = self.affords(&[node], Damage::Everything);
        if affords && is_voter {
            self.voters_changed_by = Some(VoterChange::LostDisk);
        }
        affords
    }

    fn strike(&mut self, blow: Blow) {
        let node = self.victim();
        let blow = match blow {
            Blow::NewDisk if self.affords_new_disk(node) => blow,
            Blow::PowerCut if self.affords(&[node], Damage::UnsyncedWrites) => blow,
            _ => Blow::Kill,
        };
        let (mut at, down_for) = (world::now(), self.duration());
        if self.rng.bool() {
            // The blow falls in the middle of whatever the node does with its disk, be it a start or a stop.
            let most_calls = pick(&mut self.rng, &[5, 30, 200]);
            self.cluster.node(node).disk.crash_after(self.rng.u64(1..=most_calls));
            at = at + Duration::from_secs(3);
        }
        self.cluster.node(node).doom(Doom { blow, at, down_for });
    }

    fn strike_all(&mut self, blow: Blow) {
        let nodes = self.cluster.shape().nodes();
        let blow = if blow == Blow::PowerCut && self.affords(&nodes, Damage::UnsyncedWrites) {
            blow
        } else {
            Blow::Kill
        };
        for node in nodes {
            let doom = Doom { blow, at: world::now(), down_for: self.duration() };
            self.cluster.node(node).doom(doom);
        }
    }

    /// Leaves it to the controller to find the replica that still has everything.
    fn strike_all_and_one_harder(&mut self) {
        let node = self.leader();
        if self.affords_new_disk(node) {
            let doom = Doom { blow: Blow::NewDisk, at: world::now(), down_for: Duration::ZERO };
            self.cluster.node(node).doom(doom);
        }
        self.strike_all(Blow::PowerCut);
    }

    /// Cuts a leader off for longer than its session, while clients go on writing to it.
    fn depose(&mut self) {
        let (node, until) = (self.leader(), world::now() + span(&mut self.rng, 4000..=7000));
        self.ends = self.ends.max(until + LINGER);
        self.cut_off(node, until);
    }

    fn restart(&mut self) {
        let (node, down_for, then_loses_power) = (self.victim(), self.duration(), self.rng.bool());
        tell(format_args!("Node {node} is asked to stop"));
        self.cluster.node(node).stop(down_for, then_loses_power);
    }

    fn pause(&mut self) {
        let (node, until) = (self.victim(), self.end_time(Duration::ZERO));
        tell(format_args!("Node {node} is paused until {until}"));
        let host = self.cluster.node(node).host;
        world::with(|world| world.pause(host, until));
    }

    fn isolate(&mut self) {
        let (node, until) = (self.victim(), self.end_time(LINGER));
        self.cut_off(node, until);
    }

    /// Cuts a node off from the other nodes, in one direction or both. Clients still reach it.
    fn cut_off(&mut self, node: i32, until: Time) {
        let (what, outward, inward) = pick(
            &mut self.rng,
            &[("is mute", true, false), ("is deaf", false, true), ("is cut off", true, true)],
        );
        tell(format_args!("Node {node} {what} among the nodes until {until}"));
        let own = self.cluster.node(node).host;
        for other in self.cluster.nodes.iter().map(|node| node.host).filter(|&other| other != own) {
            let links = [outward.then_some((own, other)), inward.then_some((other, own))];
            links.into_iter().flatten().for_each(|link| change(link, |link| link.cut_until = until));
        }
    }

    fn cut_links(&mut self) {
        let until = self.end_time(LINGER);
        for link in self.some_links(&format!("Until {until} nothing passes")) {
            change(link, |link| link.cut_until = until);
        }
    }

    fn delay(&mut self) {
        let until = self.end_time(LINGER);
        for link in self.some_links(&format!("Until {until} packets are slow")) {
            change(link, |link| link.slow_until = until);
        }
    }

    /// Chooses some of the directions between any two hosts, and tells them after `what`.
    fn some_links(&mut self, what: &str) -> Vec<(HostId, HostId)> {
        let nodes = self.cluster.nodes.iter().map(|node| (node.host, node.id.to_string()));
        let hosts: Vec<_> = nodes.chain([(self.cluster.client_host, "clients".to_owned())]).collect();
        let pairs = hosts.iter().flat_map(|from| hosts.iter().map(move |to| (from, to)));
        let percent = pick(&mut self.rng, &[10, 25, 50]);
        let (links, names): (_, Vec<_>) = pairs
            .filter(|(from, to)| from != to && self.rng.u8(..100) < percent)
            .map(|(from, to)| ((from.0, to.0), format!("{}>{}", from.1, to.1)))
            .unzip();
        tell(format_args!("{what} on [{}]", names.join(" ")));
        links
    }

    fn break_connections(&mut self) {
        let node = self.victim();
        let host = self.cluster.node(node).host;
        let (count, how) = match self.rng.u8(..3) {
            0 => (world::with(|world| world.forget_connections(host)), "go silent"),
            _ => (world::with(|world| world.reset_connections(host)), "are reset"),
        };
        tell(format_args!("{count} connections of node {node} {how}"));
    }

    /// By less than half a day, since a partition rightly forgets a producer after a whole one.
    fn set_clock(&mut self) {
        let most = pick(&mut self.rng, &[5000, 11 * 3_600_000]);
        let (node, error) = (self.victim(), self.rng.i64(-most..=most));
        tell(format_args!("The wall clock of node {node} jumps to {error} ms from the truth"));
        let host = self.cluster.node(node).host;
        world::with(|world| world.host(host).clock_error_millis = error);
    }

    fn slow_disk(&mut self) {
        let (node, until) = (self.victim(), self.end_time(Duration::ZERO));
        tell(format_args!("The disk of node {node} is slow until {until}"));
        let host = self.cluster.node(node).host;
        world::with(|world| world.host(host).slow_disk_until = until);
    }

    /// The repair is a reboot, since until then the page cache shows bytes that the disk does not have.
    fn fail_sync(&mut self) {
        let node = self.victim();
        if self.affords(&[node], Damage::UnsyncedWrites) {
            tell(format_args!("The next fsync of node {node} will fail"));
            let reboot =
                Doom { blow: Blow::PowerCut, at: self.end_time(Duration::ZERO), down_for: Duration::ZERO };
            self.cluster.node(node).fail_next_sync(reboot);
        }
    }

    fn fill_disk(&mut self) {
        let (node, until) = (self.victim(), self.end_time(Duration::ZERO));
        let free_bytes = pick(&mut self.rng, &[0, 100, 2000, 1 << 20]);
        tell(format_args!("The disk of node {node} has {free_bytes} bytes free"));
        self.cluster.node(node).fill_disk(free_bytes, until);
    }

    fn order(&mut self, chore: Chore) {
        tell(format_args!("The operator begins {chore:?}"));
        self.cluster.order(chore);
    }

    fn reassign(&mut self) {
        let Some(PartitionState { topic, index, replicas: current, .. }) = self.some_partition() else {
            return;
        };
        let shape = self.cluster.shape();
        let mut replicas = shape.brokers.clone();
        self.rng.shuffle(&mut replicas);
        replicas.truncate(shape.replicas);
        let cancels = current.len() > shape.replicas && self.rng.bool();
        self.order(Chore::Reassign { topic, index, replicas: (!cancels).then_some(replicas) });
    }

    fn delete_records(&mut self) {
        let index = self.rng.usize(..self.deletable.len());
        let before = self.rng.i64(0..=self.deletable[index]);
        self.order(Chore::DeleteRecords { index: index as i32, before });
    }

    /// Has a voter removed, or added again.
    fn change_voters(&mut self) {
        let (node, shape) = (self.victim(), self.cluster.shape());
        if shape.quorum_setup == QuorumSetup::Static
            || !shape.controllers.contains(&node)
            || self.voters_changed_by == Some(VoterChange::LostDisk)
        {
            return;
        }
        self.voters_changed_by = Some(VoterChange::Operator);
        let directory = self.cluster.node(node).directory;
        let wanted = &mut self.cluster.board.notes().wanted_voters;
        if wanted.insert(node, directory).is_some() && wanted.len() > 1 {
            wanted.remove(&node);
        }
        tell(format_args!("The operator wants the voters {:?}", wanted.keys()));
    }
}

fn change((from, to): (HostId, HostId), change: impl FnOnce(&mut Link)) {
    world::with(|world| change(world.link(from, to)));
}
