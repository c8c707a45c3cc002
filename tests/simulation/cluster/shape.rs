//! The cluster that a seed runs: its nodes, their roles and their settings.

use std::fmt;

use fastrand::Rng;

use crate::world::pick;

pub(crate) const CLUSTER_ID: &str = "simulation";
pub(crate) const CLIENT_PORT: u16 = 9092;
pub(crate) const CONTROLLER_PORT: u16 = 9093;
/// The topic that the producers write and the checker watches.
pub(crate) const TOPIC: &str = "events";
pub(crate) const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub(crate) const TRANSACTIONS_TOPIC: &str = "__transaction_state";
/// Written in transactions, the second from the first.
pub(crate) const INPUT_TOPIC: &str = "orders";
pub(crate) const OUTPUT_TOPIC: &str = "receipts";
/// Compacted. The transactions that write the inputs update keys in its first partition.
pub(crate) const TABLE_TOPIC: &str = "stock";
pub(crate) const SHARE_STATE_TOPIC: &str = "__share_group_state";
/// Drops duplicates by key. Two feeds write the same events to its only partition.
pub(crate) const MERGED_TOPIC: &str = "merged";
pub(crate) const DEAD_LETTER_TOPIC: &str = "dlq.events";

/// Kafka's ways to set up a quorum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QuorumSetup {
    /// `controller.quorum.voters`
    Static,
    /// `--initial-controllers`
    Listed,
    /// `--standalone`, and then AddRaftVoter.
    Grown,
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub controllers: Vec<i32>,
    pub brokers: Vec<i32>,
    pub quorum_setup: QuorumSetup,
    pub partitions: i32,
    pub replicas: usize,
    pub min_in_sync: usize,
    /// `flush.messages=1`, for every topic.
    pub flushes: bool,
    pub has_racks: bool,
    pub has_transactions: bool,
    pub segment_bytes: u32,
    /// The producers' topic is compacted, as the internal ones always are.
    pub compacts: bool,
    log_dirs: usize,
    tuning: Vec<(&'static str, u32)>,
}

pub(crate) fn host_name(node: i32) -> String {
    format!("node{node}")
}

pub(crate) fn rack(node: i32) -> String {
    format!("rack{}", node % 3)
}

impl Shape {
    pub(crate) fn choose(rng: &mut Rng) -> Self {
        let (controllers, brokers) = match rng.u8(..12) {
            0 => (0..1, 0..1),
            1..=5 => (0..3, 0..3),
            6 => (0..1, 1..3),
            7 => (0..1, 1..5),
            8 => (0..3, 0..5),
            9 => (0..3, 2..5),
            10 => (0..3, 3..6),
            _ => (0..5, 0..5),
        };
        let replicas = pick(rng, &[2, 3, 3, 3, 3, 4]).min(brokers.len());
        Self {
            controllers: controllers.collect(),
            brokers: brokers.collect(),
            quorum_setup: pick(rng, &[QuorumSetup::Static, QuorumSetup::Listed, QuorumSetup::Grown]),
            partitions: rng.i32(2..=3),
            replicas,
            min_in_sync: pick(rng, &[1, 2, 2, 2, 2, 3]).min(replicas),
            flushes: rng.bool(),
            has_racks: rng.bool(),
            has_transactions: rng.bool(),
            segment_bytes: pick(rng, &[1 << 10, 8 << 10, 1 << 20]),
            compacts: rng.u8(..5) < 2,
            log_dirs: pick(rng, &[1, 1, 2]),
            tuning: vec![
                ("metadata.log.max.record.bytes.between.snapshots", pick(rng, &[300, 3000, 20 << 20])),
                ("replica.lag.time.max.ms", pick(rng, &[1000, 2500, 10_000])),
                ("replica.fetch.max.bytes", pick(rng, &[300, 4000, 1 << 20])),
                ("leader.imbalance.check.interval.seconds", pick(rng, &[2, 300])),
                ("log.flush.offset.checkpoint.interval.ms", pick(rng, &[700, 60_000])),
                ("log.retention.check.interval.ms", pick(rng, &[2000, 300_000])),
                ("log.index.interval.bytes", pick(rng, &[100, 4096])),
                ("log.cleaner.backoff.ms", pick(rng, &[400, 2000])),
                ("log.cleaner.max.compaction.lag.ms", pick(rng, &[1500, 4000, 4000, u32::MAX])),
                ("log.cleaner.delete.retention.ms", pick(rng, &[0, 0, 5000])),
                ("log.cleaner.dedupe.buffer.size", pick(rng, &[100, 1 << 20])),
                ("offsets.topic.num.partitions", pick(rng, &[1, 2])),
                ("transaction.state.log.num.partitions", pick(rng, &[1, 2])),
                ("group.share.record.lock.duration.ms", pick(rng, &[1000, 5000])),
            ],
        }
    }

    /// The checker holds a share group to every record, and compaction may take one before it is delivered.
    pub(crate) fn has_queue(&self) -> bool {
        !self.compacts
    }

    pub(crate) fn is_compacted(&self, topic: &str) -> bool {
        topic.starts_with("__") || topic == TABLE_TOPIC || topic == TOPIC && self.compacts
    }

    /// Ids count from 0.
    pub(crate) fn nodes(&self) -> Vec<i32> {
        (0..).take_while(|node| self.controllers.contains(node) || self.brokers.contains(node)).collect()
    }

    pub(crate) fn log_dirs(&self) -> Vec<String> {
        (0..self.log_dirs).map(|index| format!("/data{index}")).collect()
    }

    /// A node's `server.properties`.
    pub(crate) fn properties(&self, node: i32) -> String {
        let mut lines = vec![
            format!("node.id={node}"),
            format!("log.dirs={}", self.log_dirs().join(",")),
            format!("min.insync.replicas={}", self.min_in_sync),
            format!("offsets.topic.replication.factor={}", self.replicas),
            format!("transaction.state.log.replication.factor={}", self.replicas),
            format!("transaction.state.log.min.isr={}", self.min_in_sync),
            format!("share.coordinator.state.topic.replication.factor={}", self.replicas),
            format!("share.coordinator.state.topic.min.isr={}", self.min_in_sync),
            "share.coordinator.state.topic.num.partitions=1".to_owned(),
            "group.consumer.session.timeout.ms=6000".to_owned(),
            "log.retention.ms=-1".to_owned(),
            "auto.create.topics.enable=false".to_owned(),
            "controller.listener.names=CONTROLLER".to_owned(),
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT".to_owned(),
            self.quorum_line(),
        ];
        lines.extend(self.role_lines(node));
        lines.extend(self.flushes.then(|| "log.flush.interval.messages=1".to_owned()));
        if self.has_racks {
            lines.push(format!("broker.rack={}", rack(node)));
            lines.push(
                "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector".into(),
            );
        }
        lines.extend(self.tuning.iter().map(|(key, value)| format!("{key}={value}")));
        lines.join("\n")
    }

    fn role_lines(&self, node: i32) -> [String; 2] {
        let all = [
            (&self.brokers, "broker", "PLAINTEXT", CLIENT_PORT),
            (&self.controllers, "controller", "CONTROLLER", CONTROLLER_PORT),
        ];
        let (roles, listeners): (Vec<_>, Vec<_>) = (all.into_iter())
            .filter(|(nodes, ..)| nodes.contains(&node))
            .map(|(_, role, listener, port)| (role, format!("{listener}://{}:{port}", host_name(node))))
            .unzip();
        [format!("process.roles={}", roles.join(",")), format!("listeners={}", listeners.join(","))]
    }

    fn quorum_line(&self) -> String {
        let is_static = self.quorum_setup == QuorumSetup::Static;
        let entries = self.controllers.iter().map(|&node| {
            let id = if is_static { format!("{node}@") } else { String::new() };
            format!("{id}{}:{CONTROLLER_PORT}", host_name(node))
        });
        let key = if is_static { "voters" } else { "bootstrap.servers" };
        format!("controller.quorum.{key}={}", entries.collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { controllers, brokers, quorum_setup, partitions, replicas, min_in_sync, .. } = self;
        write!(
            f,
            "Controllers {controllers:?} ({quorum_setup:?}), brokers {brokers:?}, {partitions} partitions of "
        )?;
        write!(f, "{replicas} replicas with at least {min_in_sync} in sync, flushes={}, ", self.flushes)?;
        write!(
            f,
            "racks={}, log.dirs={}, segment.bytes={}, compacts={}",
            self.has_racks, self.log_dirs, self.segment_bytes, self.compacts
        )?;
        write!(f, ", transactions={}", self.has_transactions)?;
        self.tuning.iter().try_for_each(|(key, value)| write!(f, ", {key}={value}"))
    }
}
