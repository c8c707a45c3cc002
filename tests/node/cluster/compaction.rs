//! Compacted topics whose replicas come and go.

use std::fs;

use super::replicated::{once_leader, partition_on, reassign, stored, three_brokers, wait_for_in_sync};
use crate::client::*;
use crate::fixture::{Cluster, Node, skip_on_kafka, wait_until};

fn with_two_keys(replicas: &[i32]) -> (Cluster, Partition) {
    let cluster = three_brokers(&[]);
    let settings = [&EAGERLY_COMPACTED[..], &[("delete.retention.ms", "0")]].concat();
    let partition = partition_on(&cluster, replicas, &settings);
    once_leader(&cluster[1], &partition).put(&partition, Batch::keyed("gone=1 kept=1"));
    (cluster, partition)
}

#[track_caller]
fn wait_until_stored(node: &Node, partition: &Partition, table: &str) {
    wait_until(&format!("broker {} to store {table}", node.id()), || {
        table_of(&Batch::decode_all(stored(node, partition).into())) == table
    });
}

#[test]
fn a_tombstone_waits_for_a_replica_that_is_away_for_longer_than_its_retention() {
    let (mut cluster, partition) = with_two_keys(&[1, 2, 3]);
    cluster[3].stop();
    let mut client = cluster[1].client();
    client.put(&partition, Batch::keyed("gone"));

    // Each of these is cleaned after the tombstone's horizon has passed.
    for end in 1..4 {
        client.put(&partition, Batch::keyed("clock=0 clock=1"));
        client.put(&partition, Batch::keyed("end=1"));
        for id in [1, 2] {
            wait_until("a cleaning", || {
                let table = table_of(&Batch::decode_all(stored(&cluster[id], &partition).into()));
                let is_cleaned =
                    table.contains(&format!("{}:clock=1", 3 * end + 1)) && !table.contains("clock=0");
                is_cleaned && table.starts_with("1:kept=1 2:gone ")
            });
        }
    }
    cluster[3].start();
    wait_for_in_sync(&cluster[1], &partition, &[1, 2, 3]);
    client.put(&partition, Batch::keyed("last=1"));

    (1..=3)
        .for_each(|id| wait_until_stored(&cluster[id], &partition, "1:kept=1 10:clock=1 11:end=1 12:last=1"));
    cluster[1].stop();
    cluster[2].stop();
    once_leader(&cluster[3], &partition).wait_for_table(&partition, "1:kept=1 10:clock=1 11:end=1 12:last=1");
}

#[test]
fn a_tombstone_that_the_leader_has_lost_waits_until_it_has_copied_it_again() {
    skip_on_kafka!("Kafka keeps the hole");
    let mut cluster = three_brokers(&[]);
    let settings =
        [("segment.ms", "1"), ("delete.retention.ms", "0"), ("unclean.leader.election.enable", "true")];
    let partition = partition_on(&cluster, &[1, 2], &settings);
    let mut client = once_leader(&cluster[1], &partition);
    for words in ["gone=1 kept=1", "gone", "end=1"] {
        client.put(&partition, Batch::keyed(words));
    }
    cluster[2].stop();
    cluster[1].stop();
    fs::remove_file(&cluster[1].files(&partition, "log")[1]).unwrap();
    cluster[1].start();
    let mut client = once_leader(&cluster[1], &partition);
    cluster[2].start();
    wait_for_in_sync(&cluster[1], &partition, &[1, 2]);
    let compacting = EAGERLY_COMPACTED.map(|(name, value)| Change::Set(name, value));
    client.alter(&Resource::topic(&partition.topic), &compacting).unwrap();

    // Each round is cleaned after the tombstone's horizon has passed.
    for clock in [4, 7, 10, 13] {
        client.put(&partition, Batch::keyed("clock=0 clock=1"));
        client.put(&partition, Batch::keyed("end=1"));
        let latest = format!("{}:clock=1 {}:end=1", clock + 1, clock + 2);
        for (id, oldest) in [(1, "0:gone=1 1:kept=1 "), (2, "1:kept=1 2:gone ")] {
            wait_until(&format!("broker {id} to clean, and keep {oldest}"), || {
                let table = table_of(&Batch::decode_all(stored(&cluster[id], &partition).into()));
                table.starts_with(oldest) && table.ends_with(&latest) && !table.contains("clock=0")
            });
        }
    }
    cluster[1].restart();
    let mut client = once_leader(&cluster[2], &partition);
    client.put(&partition, Batch::keyed("last=1"));

    (1..=2)
        .for_each(|id| wait_until_stored(&cluster[id], &partition, "1:kept=1 14:clock=1 15:end=1 16:last=1"));
}

#[test]
fn a_replica_that_returns_with_a_log_from_before_it_was_unassigned_brings_no_key_back() {
    let (mut cluster, partition) = with_two_keys(&[1, 2]);
    cluster[2].stop();
    reassign(&cluster, &partition, &[1]);
    let mut client = cluster[1].client();
    for words in ["gone", "other=1", "end=1"] {
        client.put(&partition, Batch::keyed(words));
    }
    client.wait_for_table(&partition, "1:kept=1 3:other=1 4:end=1");

    client.call(&reassignment_request(&partition.topic.name, 0, Some(&[1, 2])));
    cluster[2].start();

    wait_for_in_sync(&cluster[1], &partition, &[1, 2]);
    wait_until_stored(&cluster[2], &partition, "1:kept=1 3:other=1 4:end=1");
}

#[test]
fn new_and_emptied_replicas_copy_a_log_with_gaps_and_later_tombstones_go_again() {
    let (mut cluster, partition) = with_two_keys(&[1, 2]);
    let mut client = cluster[1].client();
    for words in ["gone", "other=1", "end=1"] {
        client.put(&partition, Batch::keyed(words));
    }
    client.wait_for_table(&partition, "1:kept=1 3:other=1 4:end=1");

    cluster[2].stop();
    cluster.replace_disk(2);
    cluster[2].start();
    reassign(&cluster, &partition, &[1, 2, 3]);
    for words in ["other", "end=2", "last=1"] {
        client.put(&partition, Batch::keyed(words));
    }

    (1..=3).for_each(|id| wait_until_stored(&cluster[id], &partition, "1:kept=1 6:end=2 7:last=1"));
}
