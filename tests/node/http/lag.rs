//! Groups' lag, in records and in seconds.

use kafka_protocol::messages::GroupId;

use crate::client::*;
use crate::fixture::{HTTP, Node, skip_on_kafka, wait_until};

const HOUR_MS: i64 = 3_600_000;

/// In records, and in whole hours.
fn lag(node: &Node, partition: &Partition) -> (f64, Option<f64>) {
    let (metrics, topic) = (node.http().metrics(), [("topic", &**partition.topic.name)]);
    let seconds = metrics.values("ottla_consumergroup_lag_seconds", &topic).pop();
    (metrics.value("kafka_consumergroup_lag", &topic), seconds.map(|seconds| (seconds / 3600.0).floor()))
}

fn hours_ago(hours: &[i64]) -> Batch {
    Batch::at_times(&hours.iter().map(|hours| now_ms() - hours * HOUR_MS).collect::<Vec<_>>())
}

#[test]
fn lag_in_seconds_is_the_age_of_the_first_unread_record() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let mut client = node.client();
    let (partition, group) = (client.new_partition(&[("retention.ms", "-1")]), client.new_group());
    for batch in [hours_ago(&[9, 8, 7]).compressed(Codec::Gzip), hours_ago(&[5, 5]), Batch::at_times(&[-1])] {
        client.produce(&partition, &batch).unwrap();
    }

    for (offset, hours) in
        [(0, Some(9.0)), (1, Some(8.0)), (3, Some(5.0)), (4, Some(5.0)), (5, None), (6, Some(0.0))]
    {
        client.commit(&group, &partition, offset).unwrap();
        assert_eq!(lag(&node, &partition), ((6 - offset) as f64, hours), "at {offset}");
    }

    client.commit(&group, &partition, 0).unwrap();
    client.delete_records(&partition, 2).unwrap();
    assert_eq!(lag(&node, &partition), (6.0, Some(7.0)));
}

#[test]
fn a_marker_at_the_end_keeps_nobody_waiting() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let mut client = node.client();
    let (partition, group) = (client.new_partition(&[]), client.new_group());
    let mut transactor = Transactor::start(&mut client, Protocol::Bumping);
    transactor.write(&mut client, &partition, &["a"]);
    transactor.end(&mut client, COMMIT).unwrap();
    client.commit(&group, &partition, 1).unwrap();

    wait_until("the marker", || lag(&node, &partition).0 == 1.0);

    assert_eq!(node.http().metrics().value("ottla_consumergroup_lag_seconds", &[]), 0.0);
}

#[test]
fn a_groups_name_stays_one_label_and_its_series_go_with_it() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let (mut client, group) = (node.client(), GroupId(text("a\"} 1\nottla_ready{é=\"\\")));
    let partitions = [0, 1].map({
        let topic = client.new_topic(2, &[]);
        move |index| topic.partition(index)
    });
    client.wait_for_coordinator(&group);
    for partition in &partitions {
        client.write(partition, &["a", "b", "c"]);
        client.commit(&group, partition, 1).unwrap();
    }
    let mut member = Member::new(&node, &group).alone();

    let (metrics, label) = (node.http().metrics(), [("consumergroup", r#"a\"} 1\nottla_ready{é=\"\\"#)]);
    assert_eq!(metrics.value("kafka_consumergroup_members", &label), 1.0);
    assert_eq!(metrics.value("kafka_consumergroup_lag_sum", &label), 4.0);
    assert_eq!(metrics.value("kafka_consumergroup_current_offset_sum", &label), 2.0);

    member.leave().unwrap();
    client.delete_group(&group).unwrap();
    assert!(node.http().metrics().values("kafka_consumergroup_lag", &[]).is_empty());
}

#[test]
fn a_share_groups_lag_is_what_it_has_not_settled() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    client.produce(&partition, &hours_ago(&[4, 3, 2, 1])).unwrap();
    let group = client.new_queue(&partition, &[]);
    let mut worker = Worker::new(&node, &group, &partition);

    worker.take(4);
    worker.say(&[(0, ACCEPT), (2, ACCEPT)]).unwrap();

    let (metrics, label) = (node.http().metrics(), [("sharegroup", &**group)]);
    assert_eq!(metrics.value("ottla_sharegroup_lag", &label), 2.0);
    assert_eq!((metrics.value("ottla_sharegroup_lag_seconds", &label) / 3600.0).floor(), 3.0);
    assert!(metrics.value("ottla_topic_fetched_bytes_total", &[("topic", &partition.topic.name)]) > 0.0);
    assert!(metrics.values("kafka_consumergroup_members", &[]).is_empty());
}
