//! Groups' commits, members and subscriptions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use kafka_protocol::ResponseError::UnknownTopicOrPartition;
use serde_json::json;

use super::{HOUR, Report, examine, examine_impatiently, join, node, settle};
use crate::client::*;
use crate::fixture::{wait_for, wait_until};
use crate::operating::run;

#[test]
fn a_group_that_never_commits_and_then_is_stuck() {
    let (node, mut client) = node();
    let partition = client.new_partition(&[]);
    client.produce(&partition, &Batch::at_times(&[now_ms() - HOUR; 10])).unwrap();
    let (group, [mut member]) = join(&node, &partition.topic);
    examine(node.address())
        .has_only("group-never-commits", &[&group, &partition.topic.name, "10 records", CLIENT_ID]);

    member.commit(&partition, 4).unwrap();
    let report = examine(node.address());
    let subject = report.has_only("stuck-group", &["stuck at offset 4", "6 records", "min old", "--to 5"]);
    let expected = json!({"topic": partition.topic.name.as_str(), "partitions": [0], "group": group.as_str(), "broker": null});
    assert_eq!(*subject, expected);

    member.commit(&partition, 10).unwrap();
    examine_impatiently(node.address()).has_nothing();
}

#[test]
fn a_classic_group_that_is_stuck_for_a_whole_patience() {
    let (node, mut client) = node();
    let (partition, group) = (client.new_partition(&[]), client.new_group());
    client.produce(&partition, &Batch::at_times(&[now_ms(); 3])).unwrap();
    let mut member = Member::new(&node, &group).supporting(&["range"], &subscription(&partition.topic));
    member.join().unwrap();
    let mut sync = member.sync_request(&[(member.id(), "")]);
    let assignment = Body::new().i16(0).count(1).string(&partition.topic.name).count(1).i32(0).bytes(&[]);
    sync.assignments[0].assignment = assignment.to_vec().into();
    outcome(member.client.call(&sync).error_code).unwrap();
    member.commit(&partition, 1).unwrap();

    examine_impatiently(node.address()).has_only("stuck-group", &["problem", "stuck at offset 1"]);
}

#[test]
fn a_member_that_crashes_again_and_again() {
    let (node, mut client) = node();
    let (topic, group, is_found) = (client.new_topic(1, &[]), client.new_group(), AtomicBool::new(false));
    let member = || Member::new(&node, &group).supporting(&["range"], &subscription(&topic));
    member().alone().leave().unwrap();

    let report = thread::scope(|scope| {
        scope.spawn(|| {
            let mut running = member().alone();
            wait_until("the loop to be found", || {
                running.leave().unwrap();
                running = member().alone();
                is_found.load(Ordering::Relaxed)
            });
        });
        let look = || Report::of(&run(node.address(), "doctor --json --watch 1s"));
        let report = wait_for("a finding", || Some(look()).filter(|it| !it.findings.is_empty()));
        is_found.store(true, Ordering::Relaxed);
        report
    });

    report.has_only("rebalance-loop", &[&group, "rebalances in a loop", "max.poll.interval.ms"]);
}

#[test]
fn a_rebalance_that_waits_for_a_member_for_ever() {
    let (node, mut client) = node();
    let (topic, group) = (client.new_topic(1, &[]), client.new_group());
    let member = || Member::new(&node, &group).supporting(&["range"], &subscription(&topic));
    let (mut hung, mut newcomer) = (member().alone(), member());
    let _joining = newcomer.begin_join();
    hung.wait_for_rebalance();

    let brief = examine(node.address());
    brief.has_nothing();
    assert!(brief.undecided.contains("was rebalancing"), "{brief:#?}");
    examine_impatiently(node.address()).has_only("rebalance-loop", &[&group, "does not finish"]);
}

#[test]
fn more_members_than_partitions() {
    let (node, mut client) = node();
    let topic = client.new_topic(2, &[]);
    let (group, _members) = join::<3>(&node, &topic);

    examine(node.address())
        .has_only("surplus-members", &[&group, "3 members share 2 partitions", "--partitions 3"]);
}

#[test]
fn a_stopped_group_that_retention_has_overtaken() {
    let (node, mut client) = node();
    let partition = client.new_partition(&[]);
    client.produce(&partition, &Batch::at_times(&[now_ms() - HOUR; 10])).unwrap();
    let (group, [mut member]) = join(&node, &partition.topic);
    member.commit(&partition, 3).unwrap();
    member.leave().unwrap();
    examine_impatiently(node.address()).has_nothing();

    client.alter(&Resource::topic(&partition.topic), &[Change::Set("retention.ms", "60000")]).unwrap();
    wait_until("retention to empty the log", || client.offsets(&partition) == (10..10));

    examine(node.address())
        .has_only("overtaken-by-retention", &[&group, "committed offset 3", "starts at 10", "7 records"]);
}

#[test]
fn subscriptions_to_a_missing_topic_a_misspelt_one_and_a_pattern_that_matches_none() {
    let (node, mut client) = node();
    let meant = client.create_topic(creatable("page-views", 1, &[])).unwrap();
    client.write(&meant.partition(0), &["a"]);
    let (missing, _member) = join::<1>(&node, &Topic { name: text("page-veiws"), ..Topic::missing() });
    let (misspelt, _member) = join::<1>(&node, &client.create_topic(creatable("page_view", 1, &[])).unwrap());
    let (_, _member) = join::<1>(&node, &client.create_topic(creatable("page-views-2", 1, &[])).unwrap());
    let matchless = client.new_group();
    settle(&node, &matchless, &mut [Consumer::new(&node, &matchless, &meant).with_pattern("views.*")]);

    let report = examine(node.address());

    assert_eq!(report.findings.len(), 3, "{report:#?}");
    report.has("missing-topic", &[&missing, "\"page-veiws\"", "Did you mean \"page-views\"?"]);
    report.has("misspelt-topic", &[&misspelt, "\"page_view\"", "unlike \"page-views\""]);
    report.has("missing-topic", &[&matchless, "\"views.*\""]);
    let only_about =
        |what: &str| Report::of(&run(node.address(), &format!("doctor --json --watch 1ms {what}")));
    only_about(&format!("--group {}", misspelt.as_str())).has_only("misspelt-topic", &[]);
    only_about("--topic clicks").has_only("missing-topic", &["There is no topic \"clicks\""]);
    for name in ["page-veiws", "clicks"] {
        assert_eq!(client.describe_topic(name).map(drop), Err(UnknownTopicOrPartition));
    }
}
