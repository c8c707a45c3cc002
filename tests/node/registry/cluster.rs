//! One registry behind three nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::thread;

use super::*;
use crate::fixture::{Cluster, REGISTRY, Signal, skip_on_kafka, wait_for};

const WRITERS: usize = 6;
const EACH: usize = 5;

/// As a client does, it tries again while the registry says that it is unavailable.
#[track_caller]
fn patiently<T>(mut attempt: impl FnMut() -> Result<T, u64>) -> Result<T, u64> {
    wait_for("the registry", || Some(attempt()).filter(|outcome| !matches!(outcome, Err(50002 | 50004))))
}

/// Registers through all nodes at once, and reads each schema back through another. Returns the schemas by id.
fn register_together(registries: &[Http], round: &str) -> Vec<(u64, Value)> {
    let write = |writer: usize, number: usize| {
        let (own, other) =
            (&registries[writer % registries.len()], &registries[(writer + 1) % registries.len()]);
        let sent = schema(&format!("{round}_{writer}_{number}"));
        let id = patiently(|| register(own, "shared", &sent)).unwrap();
        assert_eq!(
            patiently(|| get(other, &format!("/schemas/ids/{id}"))).unwrap()["schema"],
            sent["schema"]
        );
        let common = patiently(|| register(own, &format!("own-{writer}"), &schema("common"))).unwrap();
        [(id, sent), (common, schema("common"))]
    };
    thread::scope(|scope| {
        let run = |writer| {
            scope.spawn(move || (0..EACH).flat_map(|number| write(writer, number)).collect::<Vec<_>>())
        };
        let writers: Vec<_> = (0..WRITERS).map(run).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    })
}

#[test]
fn concurrent_registrations_never_share_an_id_before_or_after_the_leader_dies() {
    skip_on_kafka!("Kafka has no registry");
    let mut cluster = Cluster::running(3, &[REGISTRY]);
    let mut registries: Vec<_> = cluster.nodes().map(|node| node.registry()).collect();
    let mut registered = register_together(&registries, "before");
    let partition = only(cluster[1].client().describe_topic(TOPIC).unwrap().partitions);
    assert_eq!(partition.replica_nodes.len(), 3);

    cluster[partition.leader_id.0].kill();
    registries.remove(partition.leader_id.0 as usize - 1);
    registered.extend(register_together(&registries, "after"));

    let pairs: BTreeSet<_> = registered.iter().map(|(id, schema)| (*id, schema.to_string())).collect();
    let by_id: BTreeMap<_, _> = registered.into_iter().collect();
    let versions = 2 * WRITERS * EACH;
    assert_eq!((pairs.len(), by_id.len()), (versions + 1, versions + 1));
    for (id, sent) in by_id {
        assert_eq!(
            patiently(|| get(&registries[0], &format!("/schemas/ids/{id}"))).unwrap()["schema"],
            sent["schema"]
        );
    }
    assert_eq!(patiently(|| get(&registries[1], "/subjects/shared/versions")), Ok((1..=versions).collect()));
}

/// Registers a schema while a node is paused, and asks that node for it in the moment that it wakes.
fn read_on_waking(cluster: &mut Cluster, sleeper: i32, subject: &str) -> Result<Value, u64> {
    let mut socket = cluster[sleeper].registry().connect().unwrap();
    let other = cluster.nodes().find(|node| node.id() != sleeper).unwrap().id();
    cluster[sleeper].signal(Signal::STOP);
    patiently(|| register(&cluster[other].registry(), subject, &schema(subject))).unwrap();
    write!(socket, "GET /subjects/{subject}/versions HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    cluster[sleeper].signal(Signal::CONT);
    outcome_of(exchange(socket, b"").unwrap())
}

#[test]
fn a_node_that_has_missed_the_topics_creation_or_its_own_replacement_denies_no_schema() {
    skip_on_kafka!("Kafka has no registry");
    let mut cluster = Cluster::running(3, &[REGISTRY]);

    assert_eq!(read_on_waking(&mut cluster, 3, "first"), Ok(json!([1])));

    let leader = wait_for("every replica", || {
        let partition = only(cluster[1].client().describe_topic(TOPIC).ok()?.partitions);
        (partition.isr_nodes.len() == 3).then_some(partition.leader_id.0)
    });
    assert_eq!(read_on_waking(&mut cluster, leader, "second"), Ok(json!([1])));
}

#[test]
fn without_a_controller_serializers_go_on_and_nothing_is_said_to_be_absent() {
    skip_on_kafka!("Kafka has no registry");
    let roles = ["controller", "broker", "broker"];
    let mut cluster = Cluster::unformatted(&roles, &[("ottla.schema.registry.replication.factor", "2")]);
    cluster[2].set(&[REGISTRY]);
    let mut cluster = cluster.formed(&roles);
    let registry = &cluster[2].registry();
    assert_eq!(patiently(|| register(registry, "s", &schema("a"))), Ok(1));

    cluster[1].kill();
    wait_for("the session to end", || (get(registry, "/schemas/ids/2") == Err(50004)).then_some(()));

    assert_eq!(register(registry, "s", &schema("b")), Ok(2));
    assert_eq!(get(registry, "/schemas/ids/1").unwrap()["schema"], schema("a")["schema"]);
}
