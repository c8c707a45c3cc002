//! Idle partitions, timestamps and open transactions.

use serde_json::json;

use super::{HOUR, MINUTE, Report, examine, examine_impatiently, join, node};
use crate::client::*;
use crate::operating::run;

#[test]
fn an_idle_and_a_never_written_partition_beside_a_busy_one() {
    let (node, mut client) = node();
    let topic = client.new_topic(3, &[]);
    client.write(&topic.partition(0), &["a"; 20]);
    client.produce(&topic.partition(1), &Batch::at_times(&[now_ms() - HOUR])).unwrap();

    let report = examine(node.address());
    let subject = report.has_only(
        "idle-partition",
        &["warning", "Partition 2 has never been written", "20 records", "withIdleness"],
    );
    assert_eq!((&subject["topic"], &subject["partitions"]), (&json!(topic.name.as_str()), &json!([1, 2])));

    let (_, [mut member]) = join(&node, &topic);
    member.commit(&topic.partition(0), 20).unwrap();
    examine(node.address()).has_nothing();
    let by_name = run(node.address(), &format!("doctor --json --watch 1ms --topic {}", topic.name.as_str()));
    Report::of(&by_name).has_only("idle-partition", &[]);

    let job = client.new_group();
    client.commit(&job, &topic.partition(0), 20).unwrap();
    client.produce(&topic.partition(2), &Batch::at_times(&[now_ms() - HOUR])).unwrap();
    let report = examine(node.address());
    assert_eq!(
        report.has_only("idle-partition", &["problem", "older than", "never has members"])["group"],
        job.as_str()
    );
}

#[test]
fn timestamps_that_are_missing_in_seconds_or_in_the_future() {
    let (node, mut client) = node();
    let (now, mut dated) = (now_ms(), |times: &[i64]| {
        let partition = client.new_partition(&[("retention.ms", "-1")]);
        times.iter().for_each(|&time| _ = client.produce(&partition, &Batch::at_times(&[time])).unwrap());
        partition.topic.name.to_string()
    });
    let (missing, seconds, future) =
        (dated(&[-1, -1]), dated(&[now / 1000]), dated(&[now + 50 * MINUTE, now]));
    let lately_in_seconds = dated(&[now, now, now / 1000]);
    dated(&[now - 1000 * HOUR, now, now - HOUR]);

    let report = examine(node.address());

    assert_eq!(report.findings.len(), 4, "{report:#?}");
    report.has("timestamps-missing", &[&missing, "timestamp -1"]);
    report.has("timestamps-in-seconds", &[&seconds, &(now / 1000).to_string()]);
    report.has("timestamps-in-seconds", &[&lately_in_seconds, "offset 2"]);
    report.has("timestamps-in-future", &[&future, "offset 0", "min ahead"]);
}

#[test]
fn an_open_transaction_and_whose_it_is() {
    let (node, mut client) = node();
    let partition = client.new_partition(&[]);
    let mut transactor =
        Transactor::start_as(&mut client, &text("pay\x1b[2Jments"), Protocol::Bumping, 900_000).unwrap();
    client.write(&partition, &["before"]);
    transactor.write(&mut client, &partition, &["open"]);
    client.write(&partition, &["held", "up"]);
    let (_, [mut reader]) = join(&node, &partition.topic);
    reader.commit(&partition, 1).unwrap();

    let young = Report::of(&run(node.address(), "doctor --json --watch 200ms --patience 5m"));
    young.has_nothing();
    assert!(young.undecided.contains(&partition.to_string()), "{young:#?}");
    let producer = format!("(producer {})", transactor.producer.id);
    let phrases = ["Jments", &producer, &partition.to_string(), "offset 1, 3 records before the end"];
    examine_impatiently(node.address()).has_only("open-transaction", &phrases);
    let for_people = run(node.address(), "doctor --watch 1ms --patience 1ms")
        .exits(2, &["PROBLEM An open transaction of"]);
    assert!(!for_people.output.contains('\x1b'));

    transactor.end(&mut client, ABORT).unwrap();
    transactor.wait_for_state(&mut client, "CompleteAbort");
    reader.commit(&partition, 4).unwrap();
    examine_impatiently(node.address()).has_nothing();
}
