//! One seed's run: a cluster is formed, and then in turn battered, left to recover, and judged.

use std::time::Duration;

use crate::checker::{Checker, Stored, Witness, queue, transactions};
use crate::clients::PartitionState;
use crate::cluster::shape::Shape;
use crate::cluster::{Cluster, Failure};
use crate::storm;
use crate::world::{self, Story, Time, tell};

const STORMS: usize = 2;
/// How long each step of a recovery may take.
const RECOVERY_LIMIT: Duration = Duration::from_secs(60);
const RECOVERY_POLL: Duration = Duration::from_millis(200);

pub(crate) fn run(seed: u64, log_level: tracing::Level) -> (Result<(), Failure>, Story) {
    world::play(seed, log_level, || {
        let shape = Shape::choose(&mut world::rng());
        tell(&shape);
        let (mut cluster, mut checker) = (Cluster::new(shape), Checker::default());
        let mut deletable = recover(&mut cluster, &mut checker)?;
        for _ in 0..STORMS {
            storm::rage(&mut cluster, &deletable)?;
            deletable = recover(&mut cluster, &mut checker)?;
        }
        Ok(())
    })
}

/// Waits until the cluster is whole, and has it judged. Returns how far each partition's records may be deleted.
fn recover(cluster: &mut Cluster, checker: &mut Checker) -> Result<Vec<i64>, Failure> {
    wait_for(cluster, "A node does not stop", all_nodes_run)?;
    tell("The faults have ended");
    let calm = world::now();
    cluster.want_all_voters();
    wait_for(cluster, "Progress does not resume", |cluster| all_clients_progress(cluster, calm))?;
    cluster.board.notes().is_resting = true;
    let rest = world::now();
    let stored = wait_for(cluster, "The logs do not come to rest", |cluster| {
        let stored = converged(cluster, calm)?;
        queue::check_drained(cluster.shape(), &cluster.board.history(), &stored, rest).map(|()| stored)
    })?;
    checker.judge(cluster.shape(), &mut cluster.board.history(), &stored)?;
    tell("The cluster is whole, and the checker content");
    cluster.board.notes().is_resting = false;
    Ok((0..cluster.shape().partitions)
        .map(|partition| first_offset_since(cluster, partition, calm))
        .collect())
}

fn wait_for<T>(
    cluster: &mut Cluster,
    breach: &str,
    find: impl Fn(&Cluster) -> Result<T, String>,
) -> Result<T, Failure> {
    let limit = world::now() + RECOVERY_LIMIT;
    loop {
        match find(cluster) {
            Ok(found) => return Ok(found),
            Err(lack) if world::now() >= limit => return Err(format!("{breach}: {lack}")),
            Err(_) => cluster.run_for(RECOVERY_POLL)?,
        }
    }
}

fn all_nodes_run(cluster: &Cluster) -> Result<(), String> {
    cluster.nodes.iter().find(|node| !node.is_well()).map_or(Ok(()), |node| Err(format!("node {}", node.id)))
}

/// Every client has finished work that was begun since a time.
fn all_clients_progress(cluster: &Cluster, since: Time) -> Result<(), String> {
    let notes = cluster.board.notes();
    let Some((name, _)) = notes.progress.iter().rev().find(|(_, begun)| **begun <= since) else {
        return Ok(());
    };
    Err(format!("{name} is stuck: {}", notes.troubles.get(name).map_or("it sees no error", String::as_str)))
}

/// Every partition's replicas, if they are all in sync, their files agree, and no transaction is open.
fn converged(cluster: &Cluster, since: Time) -> Result<Vec<Stored>, String> {
    let read = |PartitionState { topic, index, replicas, .. }| {
        let replicas =
            replicas.iter().map(|&node| cluster.replica(node, &format!("{topic}-{index}"))).collect();
        let is_compacted = cluster.shape().is_compacted(topic);
        let stored = Stored { topic: topic.to_owned(), index, is_compacted, replicas };
        stored.check_converged(&cluster.board.history()).map(|()| stored)
    };
    let stored: Vec<_> = whole_partitions(cluster, since)?.into_iter().map(read).collect::<Result<_, _>>()?;
    transactions::check_none_open(cluster.shape(), &cluster.board.history(), &stored).map(|()| stored)
}

/// The partitions, if every broker has said since a time that all of them are whole.
fn whole_partitions(cluster: &Cluster, since: Time) -> Result<Vec<PartitionState>, String> {
    let (notes, mut agreed) = (cluster.board.notes(), None);
    for node in &cluster.shape().brokers {
        let survey = notes.surveys.get(node).filter(|survey| survey.at > since);
        let partitions = &survey.ok_or_else(|| format!("node {node} does not answer"))?.partitions;
        if let Some(partition) = partitions.iter().find(|partition| !partition.is_whole(cluster.shape())) {
            return Err(format!("node {node} shows {partition:?}"));
        }
        if *agreed.get_or_insert(partitions) != partitions {
            return Err(format!("node {node} shows other metadata than the brokers before it"));
        }
    }
    Ok(agreed.cloned().unwrap_or_default())
}

/// Every producer has a record at or after this offset, so a new replica learns of it from the log.
fn first_offset_since(cluster: &Cluster, partition: i32, since: Time) -> i64 {
    let history = cluster.board.history();
    let acknowledged =
        history.sightings.iter().filter(|it| it.partition == partition && it.by == Witness::Producer);
    acknowledged.filter(|it| history.sent[it.serial].at > since).map(|it| it.offset).min().unwrap_or(0)
}
