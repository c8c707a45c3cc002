//! Quorums of several nodes on fake disks, with a network that can leave nodes out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafka_protocol::messages::add_raft_voter_request::Listener;
use kafka_protocol::messages::{AddRaftVoterRequest, RemoveRaftVoterRequest};
use ottla_storage::disk::FakeDisk;

use super::super::messages::{Kind, RaftMessage};
use super::*;
use crate::folders::{FormatOptions, InitialQuorum};

const VOTERS: &str = "0@n0:1,1@n1:1,2@n2:1";
const STEP: Duration = Duration::from_millis(50);

/// Voters 0, 1 and 2, and the observer 3.
struct Cluster {
    disks: Vec<FakeDisk>,
    nodes: Vec<Quorum>,
    cut_off: BTreeSet<usize>,
    now: Now,
    rng: Rng,
}

fn settings_of(id: usize) -> Arc<NodeSettings> {
    node_settings(&[
        ("node.id", &id.to_string()),
        ("process.roles", if id < 3 { "broker,controller" } else { "broker" }),
        ("controller.quorum.voters", VOTERS),
        ("metadata.log.max.record.bytes.between.snapshots", "1000"),
    ])
}

fn new_disk(id: usize, rng: &mut Rng) -> FakeDisk {
    let disk = FakeDisk::new(rng.u64(..));
    folders::format(&disk, &settings_of(id), &FormatOptions { quorum: None, ..standalone() }, rng.u64(..))
        .unwrap();
    disk
}

fn open(id: usize, disk: &FakeDisk, rng: &mut Rng) -> Quorum {
    let claim = folders::claim(disk, &settings_of(id)).unwrap();
    Quorum::open(Arc::new(disk.clone()), settings_of(id), &claim, None, rng.u64(..)).unwrap()
}

impl Cluster {
    fn founded(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let disks: Vec<_> = (0..4).map(|id| new_disk(id, &mut rng)).collect();
        let nodes = disks.iter().enumerate().map(|(id, disk)| open(id, disk, &mut rng)).collect();
        let mut cluster = Self { disks, nodes, cut_off: BTreeSet::new(), now: some_time(), rng };
        cluster.pass(40);
        cluster
    }

    fn pass(&mut self, steps: u32) {
        for _ in 0..steps {
            self.now = self.now + STEP;
            for id in 0..self.nodes.len() {
                self.pull(id);
                self.nodes[id].drive(self.now).unwrap();
                self.send(id);
            }
        }
    }

    #[track_caller]
    fn pass_until(&mut self, condition: impl Fn(&Self) -> bool) {
        let is_met = (0..200).any(|_| {
            self.pass(1);
            condition(self)
        });
        assert!(is_met);
    }

    fn reaches(&self, from: usize, to: usize) -> bool {
        !self.cut_off.contains(&from) && !self.cut_off.contains(&to)
    }

    fn send(&mut self, from: usize) {
        for Envelope { to, batch, .. } in self.nodes[from].take_envelopes() {
            if self.reaches(from, to.0 as usize) {
                self.nodes[to.0 as usize].receive(&batch, self.now.instant);
            } else {
                self.nodes[from].report_unreachable(to);
            }
        }
    }

    fn pull(&mut self, id: usize) {
        if self.nodes[id].needs_pull() {
            let (address, pull) = self.nodes[id].next_pull().unwrap();
            let source = address.host[1..].parse().unwrap();
            let answer =
                self.reaches(id, source).then(|| self.nodes[source].answer_pull(&pull, self.now.instant));
            self.nodes[id].take_pulled(address, answer.ok_or_else(|| "cut off".to_owned()));
        }
    }

    fn controller(&self) -> Option<usize> {
        (0..3).find(|id| !self.cut_off.contains(id) && self.nodes[*id].is_active())
    }

    /// Every registration is one more record that must last.
    fn register(&mut self, id: usize, broker: i32) -> Option<Ticket> {
        self.nodes[id].execute(&registration(broker, 1), self.now).ok().map(|(_, ticket)| ticket)
    }

    fn knows(&self, id: usize, broker: i32) -> bool {
        self.nodes[id].applied.image().broker(NodeId(broker)).is_some()
    }

    fn cut_power(&mut self, id: usize) {
        self.disks[id].power_cut();
        self.nodes[id] = open(id, &self.disks[id], &mut self.rng);
    }

    fn replace_disk(&mut self, id: usize) {
        self.disks[id] = new_disk(id, &mut self.rng);
        self.nodes[id] = open(id, &self.disks[id], &mut self.rng);
    }

    /// Whether each voter knows that the present logs of all three vote.
    fn is_whole(&self) -> bool {
        let logs: Vec<_> = self.nodes[..3].iter().map(Quorum::replica).collect();
        self.nodes[..3]
            .iter()
            .all(|node| node.applied.membership().voters().map(|it| it.replica).eq(logs.clone()))
    }
}

#[test]
fn a_voter_with_a_new_disk_does_not_elect_one_that_lacks_what_it_had_acknowledged() {
    let mut cluster = Cluster::founded(0);
    cluster.cut_off = [2].into();
    let ticket = cluster.register(0, 7).unwrap();
    cluster.pass(5);
    assert!(matches!(cluster.nodes[0].outcome(ticket), Outcome::Committed { .. }));

    cluster.replace_disk(1);
    cluster.cut_off = [0].into();
    cluster.pass(200);
    assert_eq!(cluster.controller(), None);
    assert!(cluster.nodes[2].describe_wait().contains("No answer from node 0 at n0:1"));

    cluster.cut_off.clear();
    cluster.pass(200);
    assert!(cluster.is_whole() && (0..4).all(|id| cluster.knows(id, 7)));
}

#[test]
fn a_voter_with_a_new_disk_has_no_vote_until_it_has_caught_up() {
    let mut cluster = Cluster::founded(0);
    cluster.replace_disk(2);
    cluster.pass_until(|it| it.nodes[0].applied.membership().seats(it.nodes[2].replica()));

    cluster.cut_off = [2].into();
    cluster.pass(40);
    assert_eq!(cluster.nodes[0].applied.membership().to_string(), "the voters [0, 1] and the learners [2]");

    cluster.cut_off.clear();
    cluster.pass_until(Cluster::is_whole);
}

#[test]
fn an_added_voter_is_a_learner_until_it_has_caught_up() {
    let mut cluster = Cluster::founded(0);
    let directory = cluster.nodes[2].replica().directory.into();
    let remove = RemoveRaftVoterRequest::default()
        .with_cluster_id(None)
        .with_voter_id(2)
        .with_voter_directory_id(directory);
    assert_eq!(cluster.nodes[0].execute(&remove, cluster.now).unwrap().0.error_code, 0);
    cluster.pass(80);
    let listener = Listener::default()
        .with_name(settings_of(2).controller_listener_name.to_string().into())
        .with_host("n2".into())
        .with_port(1);
    let add = AddRaftVoterRequest::default()
        .with_cluster_id(None)
        .with_voter_id(2)
        .with_voter_directory_id(directory)
        .with_listeners(vec![listener]);

    cluster.cut_off = [2].into();
    for _ in 0..10 {
        assert_eq!(cluster.nodes[0].execute(&add, cluster.now).err(), Some(NotActive));
        cluster.pass(1);
    }
    assert_eq!(cluster.nodes[0].applied.membership().to_string(), "the voters [0, 1] and the learners [2]");

    cluster.cut_off.clear();
    cluster.pass(40);
    assert_eq!(cluster.nodes[0].execute(&add, cluster.now).unwrap().0.error_code, 0);
    cluster.pass_until(Cluster::is_whole);
}

#[test]
fn a_follower_acknowledges_no_entry_that_it_has_not_synced() {
    let mut cluster = Cluster::founded(0);
    cluster.cut_off = [2].into();
    let ticket = cluster.register(0, 7).unwrap();
    cluster.nodes[0].drive(cluster.now).unwrap();
    cluster.send(0);

    cluster.disks[1].fail_next_sync();
    assert!(cluster.nodes[1].drive(cluster.now).is_err());
    cluster.send(1);
    cluster.nodes[0].drive(cluster.now).unwrap();

    assert_eq!(cluster.nodes[0].outcome(ticket), Outcome::Pending);
}

#[test]
fn no_node_applies_more_than_its_log_calls_committed() {
    for steps in 1..5 {
        let mut cluster = Cluster::founded(0);
        cluster.register(0, 7).unwrap();
        cluster.pass(steps);

        for (id, disk) in cluster.disks.iter().enumerate() {
            disk.kill();
            let stored = open(id, disk, &mut cluster.rng).node.log().contents().hard_state.commit;
            assert!(cluster.nodes[id].applied.image().index() <= stored, "node {id} after {steps} steps");
        }
    }
}

#[test]
fn a_new_leader_decides_nothing_before_an_entry_of_its_own_term_is_committed() {
    let mut cluster = Cluster::founded(0);
    let leader = |cluster: &Cluster| (1..3).find(|&id| cluster.nodes[id].node.leading_term().is_some());
    cluster.cut_off = [0].into();
    cluster.pass_until(|it| leader(it).is_some());
    let elected = leader(&cluster).unwrap();

    cluster.cut_off = [0, 1, 2].into();
    cluster.pass(2);
    assert_eq!((leader(&cluster), cluster.register(elected, 7)), (Some(elected), None));

    cluster.cut_off = [0].into();
    cluster.pass_until(|it| it.controller().is_some());
}

#[test]
fn a_closed_connection_replaces_a_leader_well_within_the_election_timeout() {
    let mut cluster = Cluster::founded(0);
    cluster.cut_off = [0].into();
    for id in [1, 2] {
        cluster.nodes[id].report_closed(NodeId(0), cluster.now.instant);
    }
    cluster.pass(10);
    assert_eq!(cluster.controller(), Some(1));
}

#[test]
fn a_voter_that_returns_does_not_unseat_the_leader() {
    let mut cluster = Cluster::founded(0);
    let term = cluster.nodes[0].node.term();
    cluster.cut_off = [2].into();
    cluster.pass(200);
    cluster.cut_off.clear();
    cluster.pass(40);
    assert_eq!((cluster.controller(), cluster.nodes[2].node.term()), (Some(0), term));
}

#[test]
fn a_leader_that_is_cut_off_steps_down_and_learns_that_its_command_had_no_effect() {
    let mut cluster = Cluster::founded(0);
    cluster.cut_off = [0].into();
    let ticket = cluster.register(0, 7).unwrap();
    cluster.pass(60);
    assert!(!cluster.nodes[0].is_active());
    assert_eq!(cluster.nodes[0].outcome(ticket), Outcome::Pending);

    cluster.cut_off.clear();
    cluster.pass(20);
    assert_eq!(cluster.nodes[0].outcome(ticket), Outcome::Overwritten);
}

#[test]
fn a_heartbeat_that_commits_beyond_the_log_is_survived() {
    let mut cluster = Cluster::founded(0);
    let (sender, receiver, term) =
        (cluster.nodes[0].sender(), cluster.nodes[1].replica(), cluster.nodes[0].node.term());
    let heartbeat = RaftMessage { kind: Kind::Heartbeat.into(), term, commit: 1000, ..Default::default() };
    cluster.nodes[1].receive(&RaftBatch { sender, receiver, messages: vec![heartbeat] }, cluster.now.instant);
    assert!(cluster.nodes[1].needs_pull());
}

#[test]
fn a_restarted_quorum_trusts_no_replica_and_repeats_no_epoch() {
    let mut cluster = Cluster::founded(0);
    let now = cluster.now;
    for broker in [7, 8, 9] {
        let (registered, _) = cluster.nodes[0].execute(&registration(broker, 1), now).unwrap();
        cluster.nodes[0].execute(&heartbeat(broker, registered.broker_epoch), now).unwrap();
    }
    cluster.nodes[0].execute(&create([topic("t", 1, 3)]), now).unwrap();
    cluster.pass(5);
    cluster.cut_off = [2].into();
    cluster.pass(100);
    let partition = |node: &Quorum| node.applied.image().topic("t").unwrap().partitions[0].clone();
    let (stale, lost) = (partition(&cluster.nodes[2]), partition(&cluster.nodes[0]));
    assert!(stale.in_sync.len() == 3 && stale.leader_epoch < lost.leader_epoch);

    let disk = cluster.disks[2].clone();
    disk.power_cut();
    let claim = folders::claim(&disk, &settings_of(2)).unwrap();
    Restart::prepare(Arc::new(disk), &settings_of(2), &claim).unwrap().carry_out().unwrap();
    cluster.cut_power(2);
    cluster.pass(1);

    let restarted = partition(&cluster.nodes[2]);
    assert!(cluster.nodes[2].is_active() && cluster.nodes[2].applied.image().brokers().all(|it| it.fenced));
    assert!(restarted.leader.is_none() && restarted.in_sync.is_empty() && restarted.eligible.is_empty());
    assert_eq!(restarted.last_known, stale.replicas);
    assert!(restarted.leader_epoch > lost.leader_epoch && restarted.partition_epoch > lost.partition_epoch);
    assert!(restarted.leader_epoch.0 - stale.leader_epoch.0 < ottla_storage::MAX_EPOCH_LEAP);
}

#[test]
fn listed_voters_that_are_formatted_to_join_found_no_quorum_of_their_own() {
    let mut cluster = Cluster::founded(0);
    let joining = FormatOptions { quorum: Some(InitialQuorum::Joining), ..standalone() };
    for id in [1, 2] {
        let disk = FakeDisk::new(0);
        folders::format(&disk, &settings_of(id), &joining, cluster.rng.u64(..)).unwrap();
        cluster.nodes[id] = open(id, &disk, &mut cluster.rng);
    }
    cluster.cut_off = [0].into();
    cluster.pass(200);
    assert_eq!(cluster.controller(), None);

    cluster.cut_off.clear();
    cluster.pass(40);
    assert!(cluster.nodes.iter().all(|node| node.sender().founder == cluster.nodes[0].sender().founder));
}

#[test]
fn a_dump_shows_no_value_of_a_brokers_settings() {
    let disk = formatted(0);
    let mut node = Process::serving(&disk);
    let settings = [("ssl.key.password".to_owned(), "hunter2".to_owned())].into();
    node.quorum
        .propose(vec![Record::BrokerSettings(records::BrokerSettings { broker: None, settings })])
        .unwrap();
    node.quorum.node.advance().unwrap();

    let dump = Dump::read(&disk, &super::settings()).unwrap().to_string();
    assert!(dump.contains("ssl.key.password") && !dump.contains("hunter2"), "{dump}");
}

#[test]
fn nothing_committed_is_lost_through_partitions_power_cuts_and_new_disks() {
    for seed in 0..15 {
        println!("seed {seed}");
        let (mut cluster, mut outcomes) = (Cluster::founded(seed), BTreeMap::new());
        for broker in 10..70 {
            let (id, steps) = (cluster.rng.usize(..4), cluster.rng.u32(..25));
            match cluster.rng.u8(..8) {
                0 => cluster.cut_power(id),
                1 if cluster.is_whole() => cluster.replace_disk(id),
                2 | 3 => _ = cluster.cut_off.insert(id),
                _ => cluster.cut_off.clear(),
            }
            let tickets: Vec<_> = (0..3).filter_map(|id| Some((id, cluster.register(id, broker)?))).collect();
            cluster.pass(steps);
            if let [(id, ticket)] = tickets[..] {
                outcomes.insert(broker, cluster.nodes[id].outcome(ticket));
            }
        }
        cluster.cut_off.clear();
        cluster.pass(200);

        assert!(cluster.is_whole());
        assert!(cluster.nodes.iter().all(|node| node.applied.image() == cluster.nodes[0].applied.image()));
        for (broker, outcome) in outcomes {
            match outcome {
                Outcome::Committed { .. } => assert!(cluster.knows(0, broker)),
                Outcome::Overwritten => assert!(!cluster.knows(0, broker)),
                Outcome::Pending | Outcome::Unknown => {}
            }
        }
    }
}
