//! An fsync that fails. On Linux, the null device takes every write and refuses every sync.

use std::fs;
use std::os::unix::fs::symlink;

use kafka_protocol::ResponseError::NotEnoughReplicasAfterAppend;

use super::replicated::*;
use crate::client::*;
use crate::fixture::{Cluster, Node, Signal, skip_on_kafka, wait_for, wait_until};

const ALWAYS_SYNCED: (&str, &str) = ("flush.messages", "1");

/// The log must be empty, and so have no file open.
fn fail_syncs(node: &Node, partition: &Partition) {
    let segment = only(node.files(partition, "log"));
    fs::remove_file(&segment).and_then(|()| symlink("/dev/null", &segment)).unwrap();
}

#[test]
fn a_failed_sync_takes_its_directory_offline_and_leaves_no_marker_of_a_clean_stop_there() {
    skip_on_kafka!("Kafka keeps every segment open");
    let mut node = Node::unformatted();
    let (first, second) = (node.log_dir(), node.folder().join("second"));
    node.set(&[("log.dirs", &format!("{},{}", first.display(), second.display()))]);
    node.format();
    node.start();
    let mut client = node.client();
    let [failing, sound] = [(); 2].map(|()| client.new_partition(&[ALWAYS_SYNCED]));
    fail_syncs(&node, &failing);

    assert!(client.produce(&failing, &Batch::of(&["a"])).unwrap_err().is_retriable());

    node.wait_for_log(&format!("The log directory {} is now offline", first.display()));
    assert_eq!(client.write(&sound, &["a"]), 0);
    node.signal(Signal::TERM);
    wait_until("the last directory to be closed", || second.join(".clean-shutdown").exists());
    assert!(!first.join(".clean-shutdown").exists());
}

#[test]
fn a_follower_that_must_sync_does_not_report_what_it_could_not() {
    skip_on_kafka!("Kafka keeps every segment open");
    let cluster = Cluster::with_roles(&["broker", "broker", "controller"], &[]);
    let partition = partition_on(&cluster, &[1, 2], &[ALWAYS_SYNCED, ("min.insync.replicas", "2")]);
    wait_for("the follower to have the log", || state(&cluster[2], &partition));
    fail_syncs(&cluster[2], &partition);

    let produced = cluster[1].client().produce(&partition, &Batch::of(&["a"]));

    assert_eq!(produced, Err(NotEnoughReplicasAfterAppend));
}
