//! Replicas that move between a broker's log directories.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use kafka_protocol::ResponseError::{LogDirNotFound, ReplicaNotAvailable};
use kafka_protocol::messages::DescribeLogDirsRequest;

use super::replicated::{once_leader, partition_on, wait_for_in_sync};
use crate::client::Change::{Delete, Set};
use crate::client::*;
use crate::fixture::{Cluster, Node, wait_for, wait_until};

const RATE: &str = "replica.alter.log.dirs.io.max.bytes.per.second";

fn log_dirs(node: &Node) -> [PathBuf; 2] {
    ["a", "b"].map(|name| node.folder().join(name))
}

fn with_two_log_dirs(roles: &[&str]) -> Cluster {
    let mut cluster = Cluster::unformatted(roles, &[]);
    for id in 1..=roles.len() as i32 {
        let [a, b] = log_dirs(&cluster[id]).map(|dir| dir.display().to_string());
        cluster[id].set(&[("log.dirs", &format!("{a},{b}")), ("metadata.log.dir", &a)]);
    }
    cluster.formed(roles)
}

fn ask(node: &Node, partition: &Partition, dir: &Path) -> Outcome {
    outcome(only(only(node.client().call(&partition.move_request(dir)).results).partitions).error_code)
}

/// Each directory that lists the partition, with the lag if it is a future replica.
fn listed(node: &Node, partition: &Partition) -> Vec<(PathBuf, Option<i64>)> {
    let mut found = Vec::new();
    for dir in node.client().call(&DescribeLogDirsRequest::default().with_topics(None)).results {
        for topic in dir.topics.into_iter().filter(|topic| topic.name == partition.topic.name) {
            let replica = only(topic.partitions);
            found.push((dir.log_dir.as_str().into(), replica.is_future_key.then_some(replica.offset_lag)));
        }
    }
    found
}

#[track_caller]
fn wait_until_only_in(node: &Node, partition: &Partition, dir: &Path) {
    wait_until("the replica to be in one directory", || {
        let entries = log_dirs(node).into_iter().flat_map(|dir| fs::read_dir(dir).unwrap());
        let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        folders.retain(|path| path.to_string_lossy().contains(&partition.to_string()));
        folders == [dir.join(partition.to_string())] && listed(node, partition) == [(dir.to_owned(), None)]
    });
}

#[test]
fn a_leader_and_a_follower_move_under_a_producer_that_sees_no_error() {
    let mut cluster = with_two_log_dirs(&["broker", "broker", "controller"]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    wait_for_in_sync(&cluster[1], &partition, &[1, 2]);
    let mut client = once_leader(&cluster[1], &partition);
    let (producer, is_done) = (client.new_producer(), AtomicBool::new(false));
    let batch = |sequence: i32| Batch::of(&[sequence.to_string()]).sent_by(producer, sequence);

    let count = thread::scope(|scope| {
        let producing = scope.spawn(|| {
            let sequences = (0..20_000).take_while(|&it| it == 0 || !is_done.load(Ordering::Relaxed));
            sequences.map(|it| assert_eq!(client.produce(&partition, &batch(it)), Ok(it.into()))).count()
                as i32
        });
        for (id, place) in [(1, 1), (2, 1), (1, 0), (2, 0), (1, 1), (2, 1)] {
            let dir = &log_dirs(&cluster[id])[place];
            wait_for("the broker to have its replica", || ask(&cluster[id], &partition, dir).ok());
            wait_until_only_in(&cluster[id], &partition, dir);
        }
        is_done.store(true, Ordering::Relaxed);
        producing.join().unwrap()
    });

    let values: Vec<_> = (0..=count).map(|sequence| sequence.to_string()).collect();
    assert_eq!(client.produce(&partition, &batch(count - 1)), Ok((count - 1).into()));
    assert_eq!(client.produce(&partition, &batch(count)), Ok(count.into()));
    assert_eq!(client.read_values(&partition), values);
    cluster[1].stop();
    assert_eq!(once_leader(&cluster[2], &partition).read_values(&partition), values);
}

#[test]
fn a_slow_move_shows_its_lag_and_ends_by_a_cancellation_a_kill_a_deletion_or_a_higher_rate() {
    let mut cluster = with_two_log_dirs(&["broker,controller"]);
    let [a, b] = log_dirs(&cluster[1]);
    let (partition, doomed) = (partition_on(&cluster, &[1], &[]), partition_on(&cluster, &[1], &[]));
    let begin = |node: &Node, partition: &Partition, dir: &Path| {
        node.client().write(partition, &[&"x".repeat(10_000)]);
        ask(node, partition, dir).unwrap();
        wait_until("the copy to begin", || dir.join(format!("{partition}.future")).exists());
    };
    cluster[1].client().alter(&Resource::cluster(), &[Set(RATE, "100")]).unwrap();

    begin(&cluster[1], &partition, &b);
    assert_eq!(listed(&cluster[1], &partition), [(a.clone(), None), (b.clone(), Some(1))]);
    ask(&cluster[1], &partition, &a).unwrap();
    wait_until_only_in(&cluster[1], &partition, &a);

    begin(&cluster[1], &partition, &b);
    cluster[1].kill_and_restart();
    cluster[1].wait_for_log("Dropping the interrupted move");
    wait_until_only_in(&cluster[1], &partition, &a);

    begin(&cluster[1], &doomed, &a);
    cluster[1].client().delete_topic(&doomed.topic).unwrap();
    wait_until("the copy to go", || !a.join(format!("{doomed}.future")).exists());

    begin(&cluster[1], &partition, &b);
    cluster[1].client().alter(&Resource::cluster(), &[Delete(RATE)]).unwrap();
    wait_until_only_in(&cluster[1], &partition, &b);
    cluster[1].kill_and_restart();
    assert_eq!(once_leader(&cluster[1], &partition).read_values(&partition).len(), 3);
}

#[test]
fn a_replica_that_is_still_to_come_begins_in_the_directory_that_was_asked_for() {
    let cluster = with_two_log_dirs(&["broker,controller", "broker"]);
    let (partition, [_, b]) = (partition_on(&cluster, &[1], &[]), log_dirs(&cluster[2]));
    assert_eq!(ask(&cluster[2], &partition, &b.join("other")), Err(LogDirNotFound));
    wait_until("the broker to know the topic", || {
        ask(&cluster[2], &partition, &b) == Err(ReplicaNotAvailable)
    });

    cluster[1].client().call(&reassignment_request(&partition.topic.name, 0, Some(&[1, 2])));

    wait_until_only_in(&cluster[2], &partition, &b);
}
