//! What must not be reported, and what must not pass for healthy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use kafka_protocol::messages::MetadataRequest;

use super::{HOUR, Report, examine, join, node};
use crate::client::*;
use crate::fixture::{Guarded, wait_until};
use crate::operating::{command, logged_in, run, run_with_input};

#[test]
fn a_busy_cluster_with_everything_that_only_looks_ill_has_no_finding() {
    let (node, mut client) = node();
    let (busy, quiet, keyed) = (client.new_topic(2, &[]), client.new_topic(6, &[]), client.new_topic(6, &[]));
    let changelog =
        client.create_topic(creatable("app-counts-changelog", 3, &[("cleanup.policy", "compact")])).unwrap();
    let table = client.new_topic(3, &[("cleanup.policy", "compact")]);
    let rows = Batch::new((0..20).map(|_| Record { key: Some("k".into()), ..Record::new(now_ms(), b"v") }));
    [&changelog, &table].iter().for_each(|topic| _ = client.produce(&topic.partition(0), &rows).unwrap());
    client.write(&quiet.partition(0), &["a", "b"]);
    client.produce(&keyed.partition(0), &Batch::at_times(&[now_ms() - HOUR; 20])).unwrap();
    client.write(&keyed.partition(1), &["a"; 20]);
    let (_, [mut stopped]) = join(&node, &keyed);
    stopped.commit(&keyed.partition(0), 1).unwrap();
    stopped.leave().unwrap();
    let ((_, [mut prompt]), (slow_group, [mut slow])) = (join(&node, &busy), join(&node, &busy));
    let (mut transactor, is_done) =
        (Transactor::start(&mut client, Protocol::Bumping), AtomicBool::new(false));
    let mut transact = || {
        let written = [0, 1].map(|index| transactor.write(&mut client, &busy.partition(index), &["a"; 5]));
        patiently(|| transactor.end(&mut client, COMMIT)).unwrap();
        (0..)
            .zip(written)
            .for_each(|(index, offset)| prompt.commit(&busy.partition(index), offset + 5).unwrap());
    };
    transact();
    transact();
    slow.commit(&busy.partition(0), 0).unwrap();

    let ran = thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the doctor", || {
                transact();
                is_done.load(Ordering::Relaxed)
            });
        });
        let ran = run(node.address(), "doctor --json --watch 1s");
        is_done.store(true, Ordering::Relaxed);
        ran
    });

    let report = Report::of(&ran);
    report.has_nothing();
    assert!(report.undecided.contains(slow_group.as_str()) && report.not_examined.is_empty(), "{report:#?}");
    assert_eq!(ran.json()["examined"]["groups"], 3);
}

#[test]
fn examining_a_new_cluster_creates_nothing_in_it() {
    let (node, mut client) = node();
    examine(node.address()).has_nothing();
    run(node.address(), "doctor --watch 1ms --topic orders").exits(2, &["There is no topic \"orders\""]);
    run(node.address(), "doctor --watch 1ms --group billing").exits(1, &["there is no group \"billing\""]);
    run(node.address(), "doctor --watch 10").exits(1, &["with a unit"]);

    assert!(client.call(&MetadataRequest::default().with_topics(None)).topics.is_empty());
}

#[test]
fn what_a_user_may_not_see_is_not_examined_and_neither_healthy_nor_missing() {
    let guarded = Guarded::running(&[]);
    let mut admin = guarded.admin();
    let (seen, hidden) = (admin.new_partition(&[]), admin.new_partition(&[]));
    admin.produce(&seen, &Batch::at_times(&[now_ms() - HOUR; 3])).unwrap();
    let ((reading, _member), (elsewhere, _other)) =
        (join::<1>(&guarded.node, &seen.topic), join::<1>(&guarded.node, &hidden.topic));
    let examined_by = |permissions: &[(May, On)]| {
        let doctor = command(guarded.address(), "doctor --json --watch 200ms");
        Report::of(&run_with_input(
            logged_in(doctor, "PLAIN", &guarded.new_user(permissions), "a-secret"),
            "",
        ))
    };
    let (topic, groups) = (On::Topic(&seen.topic.name), [On::Group(&reading), On::Group(&elsewhere)]);

    let stranger = examined_by(&[]);
    stranger.has_nothing();
    assert!(
        stranger.not_examined.contains("Disks") && stranger.not_examined.contains("Other topics and groups"),
        "{stranger:#?}"
    );

    let onlooker = examined_by(&[On::Cluster, topic, groups[0], groups[1]].map(|on| (May::Describe, on)));
    onlooker.has_nothing();
    assert!(onlooker.not_examined.contains(hidden.topic.name.as_str()), "{onlooker:#?}");
    assert!(onlooker.not_examined.contains("The records that groups stand still at"), "{onlooker:#?}");

    examined_by(&[(May::Read, topic), (May::Describe, groups[0])])
        .has_only("group-never-commits", &[&reading]);
}
