//! Random histories of one partition, checked against a model of how many records each replica holds.
//!
//! The story itself checks after each step that the log and a snapshot both lead to the controller's image.

use std::collections::BTreeSet;

use fastrand::Rng;
use ottla_protocol::NodeId;

use super::moves::{PREFERRED, UNCLEAN, cancellation, election, reassignment};
use super::settings::{SET, TOPIC, change};
use super::story::Story;
use crate::commands::Stage;
use crate::image::Partition;

const SEEDS: u64 = 150;
const STEPS: usize = 120;
const BROKERS: i32 = 5;

struct History {
    story: Story,
    rng: Rng,
    committed: i64,
    /// How many of the committed records each broker holds, by its id.
    held: [i64; BROKERS as usize + 1],
    /// The in-sync set that the leader has proposed in this step.
    proposed: Vec<i32>,
    /// How many leaders were elected from the in-sync set, from the eligible, by log ends, and uncleanly.
    elections: [usize; 4],
}

#[test]
fn no_committed_record_is_lost_while_a_replica_that_the_controller_counts_on_holds_it() {
    let mut elections = [0; 4];
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let story = Story::new(&[]).with_brokers(BROKERS).with_partition(&[1, 2, 3], 2);
        let mut history = History {
            story,
            rng: Rng::with_seed(seed),
            committed: 0,
            held: [0; _],
            proposed: Vec::new(),
            elections,
        };
        (0..STEPS).for_each(|_| history.step());
        elections = history.elections;
    }
    assert!(
        elections.iter().all(|&count| count >= 10),
        "some kind of election is hardly tested: {elections:?}"
    );
}

impl History {
    fn step(&mut self) {
        let before = self.story.partition().clone();
        self.proposed.clear();
        let was_unclean = self.act();
        let after = self.story.partition().clone();
        self.check_shape(&after);
        check_epochs(&before, &after);
        let only_shrank = after.leader == before.leader && has_lost_replica(&before, &after);
        if let Some(leader) =
            after.leader.filter(|_| after.leader_epoch != before.leader_epoch && !only_shrank)
        {
            self.check_election(&before, leader, was_unclean);
        }
        for &node in after.in_sync.iter().chain(&after.eligible) {
            assert_eq!(self.holds(node), self.committed, "{node} in {after:?}");
        }
        if after.in_sync.len() >= self.story.image.min_in_sync(self.story.image.topic("t").unwrap(), &after) {
            self.committed += 1;
            after.in_sync.iter().for_each(|node| self.held[node.0 as usize] = self.committed);
        }
    }

    /// Does one thing at random, and tells whether it was an unclean election.
    fn act(&mut self) -> bool {
        let (broker, action) = (self.rng.i32(1..=BROKERS), self.rng.u8(..24));
        let story = &mut self.story;
        match action {
            0 => return story.quietly(election(UNCLEAN)).error_code == 0,
            1 => _ = story.quietly(election(PREFERRED)),
            2 => _ = story.quietly(cancellation()),
            3 => _ = story.quietly(story.failed_disk(broker)),
            4 => _ = story.quietly(story.heartbeat(broker, Stage::HandingOver)),
            5 => story.restart_controller(),
            6 => {
                let count = self.rng.u8(1..=3).to_string();
                story.quietly(change(TOPIC, "t", &[(SET, "min.insync.replicas", Some(&count))]));
            }
            7 => {
                let mut target: Vec<_> = (1..=BROKERS).collect();
                self.rng.shuffle(&mut target);
                story.quietly(reassignment(&target[..self.rng.usize(1..=4)]));
            }
            8 => story.wait(
                9,
                &(1..=BROKERS).filter(|&id| id != broker && !story.is_fenced(id)).collect::<Vec<_>>(),
            ),
            9 | 10 => story.stop(broker),
            11..=15 => self.restart(broker),
            16..=18 => _ = story.quietly(story.log_end(broker, 0, self.held[broker as usize])),
            _ => self.propose(),
        }
        false
    }

    /// Only a fenced broker can be replaced. A crash costs it any part of its log.
    fn restart(&mut self, broker: i32) {
        if !self.story.is_fenced(broker) {
            return;
        }
        if self.rng.bool() {
            return self.story.start("restart", self.story.after_clean_stop(broker));
        }
        let held = &mut self.held[broker as usize];
        *held = if self.rng.bool() { *held } else { self.rng.i64(0..=*held) };
        self.story.start("crash", self.story.after_crash(broker));
    }

    fn propose(&mut self) {
        let Partition { leader: Some(leader), replicas, .. } = self.story.partition().clone() else { return };
        let chosen = replicas.iter().filter(|&&node| node == leader || self.rng.u8(..4) > 0);
        let chosen: Vec<_> = chosen.map(|node| node.0).filter(|&id| !self.story.is_fenced(id)).collect();
        chosen.iter().for_each(|&id| self.held[id as usize] = self.committed);
        self.story.quietly(self.story.proposal(&chosen));
        self.proposed = chosen;
    }

    fn check_election(&mut self, before: &Partition, leader: NodeId, was_unclean: bool) {
        assert!(self.story.image.broker(leader).unwrap().is_available());
        let is_whole = self.holds(leader) == self.committed;
        let kind = if before.in_sync.contains(&leader) || self.proposed.contains(&leader.0) {
            0
        } else if before.eligible.contains(&leader) && is_whole {
            1
        } else if was_unclean {
            3
        } else {
            2
        };
        assert!(is_whole || kind >= 2, "{leader} lacks records of {before:?}");
        self.elections[kind] += 1;
        if kind == 2 {
            let most = before.last_known.iter().chain(&before.eligible).map(|&node| self.holds(node)).max();
            assert!(Some(self.holds(leader)) >= most, "{leader} is not the best of {before:?}");
            assert!(before.leader.is_none() && before.eligible.len() <= 1, "{before:?} needed no recovery");
        }
        // What the new leader lacks is gone, and its followers truncate.
        self.committed = self.holds(leader);
        self.held.iter_mut().for_each(|held| *held = self.committed.min(*held));
    }

    fn check_shape(&self, partition: &Partition) {
        let Partition { replicas, in_sync, eligible, last_known, adding, removing, offline, leader, .. } =
            partition;
        let standing = [&in_sync[..], eligible, last_known].concat();
        for set in [replicas, &standing, adding, removing, offline] {
            assert_eq!(BTreeSet::from_iter(set).len(), set.len(), "{partition:?}");
            assert!(set.iter().all(|node| replicas.contains(node)), "{partition:?}");
        }
        assert!(!standing.is_empty(), "{partition:?}");
        assert!(partition.stragglers.iter().all(|node| last_known.contains(node)), "{partition:?}");
        assert!(leader.map_or(in_sync.is_empty(), |leader| in_sync.contains(&leader)), "{partition:?}");
        assert!(in_sync.iter().all(|node| !self.story.is_fenced(node.0) && !offline.contains(node)));
    }

    fn holds(&self, node: NodeId) -> i64 {
        self.held[node.0 as usize]
    }
}

fn check_epochs(before: &Partition, after: &Partition) {
    assert!(after.leader_epoch >= before.leader_epoch);
    assert!(after.leader_epoch > before.leader_epoch || after.leader == before.leader);
    assert!(after.leader_epoch > before.leader_epoch || !has_lost_replica(before, after));
    assert!(after.partition_epoch > before.partition_epoch || after == before);
}

fn has_lost_replica(before: &Partition, after: &Partition) -> bool {
    before.replicas.iter().any(|node| !after.replicas.contains(node))
}
