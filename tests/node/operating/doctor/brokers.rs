//! Addresses, replicas and disks.

use std::fs;

use serde_json::json;

use super::{examine, node};
use crate::client::Change::Set;
use crate::client::*;
use crate::cluster::replicated::{partition_on, state, three_brokers, wait_for_in_sync};
use crate::fixture::{Node, Port, skip_on_kafka, wait_until};
use crate::operating::run;

#[test]
fn an_advertised_address_where_nothing_listens() {
    let (mut node, closed) = (Node::unformatted(), Port::reserve());
    let advertised = format!("PLAINTEXT://{},CONTROLLER://{}", closed.address(), node.controller_address());
    node.set(&[("advertised.listeners", &advertised)]);
    node.format();
    node.start();
    let partition = node.client().new_partition(&[]);

    let report = examine(node.address());

    let phrases = [&closed.address().to_string(), "refused", &partition.to_string(), "advertised.listeners"];
    assert_eq!(report.has_only("unreachable-broker", &phrases)["broker"], 1);
    assert!(["Disks", "Groups", "offsets"].iter().all(|it| report.not_examined.contains(it)), "{report:#?}");
    run(closed.address(), "doctor").exits(1, &["cannot connect"]);
}

#[test]
fn a_single_copy_and_then_offline_and_under_replicated_partitions() {
    let mut cluster = three_brokers(&[]);
    let address = cluster[1].address();
    run(address, "cluster health --wait 2m").exits(0, &[]);
    let spared = partition_on(&cluster, &[1, 2, 3], &[]);
    let blocked = partition_on(&cluster, &[1, 3], &[("min.insync.replicas", "2")]);
    cluster[1].client().write(&spared, &["a"]);
    examine(address).has_nothing();

    let alone = partition_on(&cluster, &[3], &[]);
    let name = |partition: &Partition| partition.topic.name.to_string();
    wait_until("the topic to be known", || state(&cluster[1], &alone).is_some());
    examine(address).has_only("single-copy", &[&format!("rebalance --topic {} --replicas 3", name(&alone))]);

    cluster[3].stop();
    wait_for_in_sync(&cluster[1], &spared, &[1, 2]);
    wait_until("a partition to be offline", || state(&cluster[1], &alone).unwrap().leader_id == -1);
    let report = examine(address);

    assert_eq!(report.findings.len(), 4, "{report:#?}");
    assert_eq!(
        report.has("offline-partition", &[&name(&alone), "broker 3 (down)"])["partitions"],
        json!([0])
    );
    report
        .has("under-replicated-partition", &["warning", &name(&spared), "broker 3 (down)", "2 of 3 in sync"]);
    report.has("under-replicated-partition", &["problem", &name(&blocked), "below min.insync.replicas"]);
}

#[test]
fn a_disk_with_too_little_room_for_records() {
    skip_on_kafka!("Kafka keeps no reserve");
    let (node, mut client) = node();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    client.alter(&Resource::cluster(), &[Set("ottla.log.min.free.bytes", "1000000000000000000")]).unwrap();
    // The volume is measured again only after some megabytes.
    let bulk = Batch::of_noise(900_000, 0);
    wait_until("records to be refused", || client.produce(&partition, &bulk).is_err());

    examine(node.address())
        .has_only("filling-disk", &["is full", "records are refused", &partition.topic.name]);
}

#[test]
fn a_log_directory_that_cannot_be_opened() {
    let mut node = Node::unformatted();
    let [good, bad] = ["good", "bad"].map(|name| node.folder().join(name));
    node.set(&[("log.dirs", &format!("{},{}", good.display(), bad.display()))]);
    node.format();
    fs::remove_dir_all(&bad).unwrap();
    fs::write(&bad, "").unwrap();
    node.start();

    examine(node.address()).has_only("failed-disk", &["/bad"]);
}
