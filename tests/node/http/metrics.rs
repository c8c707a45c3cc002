//! `/metrics`: traffic, requests, disks and replication, and who may see them.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::UnknownTopicOrPartition;
use kafka_protocol::messages::{FindCoordinatorRequest, GroupId};

use super::assert_refused;
use crate::client::*;
use crate::cluster::replicated::*;
use crate::fixture::{AUTHORIZER, Cluster, Guarded, HTTP, Node, Signal, skip_on_kafka, wait_until};

#[test]
fn traffic_requests_and_errors_are_counted_exactly() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[HTTP]);
    let mut client = node.client();
    let (partition, batch) = (client.new_partition(&[]), Batch::of(&["a", "b", "c"]));
    let (topic, bytes) = ([("topic", &**partition.topic.name)], batch.encode().len() as f64);

    client.produce(&partition, &batch).unwrap();
    node.http().metrics();
    client.produce(&partition, &batch).unwrap();
    assert_eq!(client.produce(&partition.topic.partition(7), &batch), Err(UnknownTopicOrPartition));
    client.fetch(&partition, 3);
    client.delete_records(&partition, 2).unwrap();

    let (metrics, produce) = (node.http().metrics(), [("api", "Produce")]);
    for (name, labels, value) in [
        ("ottla_topic_written_records_total", &topic[..], 6.0),
        ("ottla_topic_written_bytes_total", &topic, 2.0 * bytes),
        ("ottla_topic_fetched_bytes_total", &topic, bytes),
        ("ottla_topic_size_bytes", &topic, 2.0 * bytes),
        ("kafka_topic_partitions", &topic, 1.0),
        ("kafka_topic_partition_current_offset", &topic, 6.0),
        ("kafka_topic_partition_oldest_offset", &topic, 2.0),
        ("ottla_requests_total", &produce, 3.0),
        ("ottla_request_duration_seconds_count", &produce, 3.0),
        ("ottla_request_duration_seconds_bucket", &[produce[0], ("le", "+Inf")], 3.0),
        ("ottla_request_errors_total", &[produce[0], ("error", "UNKNOWN_TOPIC_OR_PARTITION")], 1.0),
        ("ottla_connections", &[], 1.0),
        ("ottla_ready", &[], 1.0),
        ("ottla_log_dir_offline", &[("dir", node.log_dir().to_str().unwrap())], 0.0),
    ] {
        assert_eq!(metrics.value(name, labels), value, "{name}");
    }
    assert!(metrics.value("ottla_request_bytes_total", &produce) > 3.0 * bytes);
    assert!(metrics.value("ottla_response_bytes_total", &[("api", "Fetch")]) > bytes);
    let free = metrics.value("ottla_log_dir_free_bytes", &[]);
    assert!(0.0 < free && free <= metrics.value("ottla_log_dir_capacity_bytes", &[]));

    client.delete_topic(&partition.topic).unwrap();
    assert!(!node.http().get("/metrics").body.contains(topic[0].1));
}

#[test]
fn the_manual_lists_every_metric_and_the_alerts_use_no_other() {
    skip_on_kafka!("it has no HTTP listener");
    let page = Node::running(&[HTTP]).http().get("/metrics").body;
    let served: BTreeSet<_> =
        page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect();
    let named_in = |text: &'static str| -> BTreeSet<_> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_metric = |word: &&str| {
            ["ottla_", "kafka_", "process_"].iter().any(|it| word.len() > it.len() && word.starts_with(it))
        };
        let names = words.filter(is_metric).filter(|&word| word != "kafka_exporter");
        names.map(|name| name.trim_end_matches("_bucket")).collect()
    };

    assert_eq!(named_in(include_str!("../../../docs/monitoring.md")), served);
    assert!(named_in(include_str!("../../../config/alerts.yml")).is_subset(&served));
}

#[test]
fn where_there_are_logins_the_metrics_need_describe_on_the_cluster_unless_they_are_public() {
    skip_on_kafka!("it has no HTTP listener");
    let (guarded, public) = (
        Guarded::running(&[HTTP]),
        Node::running(&[HTTP, AUTHORIZER, ("ottla.http.metrics.public", "true")]),
    );
    let (nobody, monitor) = (guarded.new_user(&[]), guarded.new_user(&[(May::Describe, On::Cluster)]));

    assert_refused(&guarded.node.http().basic(&monitor, "wrong").get("/metrics"), 401, "Basic");
    assert_refused(&guarded.http_of(&nobody).get("/metrics"), 403, "Describe on the cluster");
    assert_eq!(guarded.http_of(&monitor).metrics().value("ottla_refused_logins_total", &[]), 1.0);
    let denial = &guarded.node.wait_for_log("api=HTTP")[0];
    assert!(denial.contains(&format!(r#"event=denied principal="User:{nobody}""#)), "{denial}");

    assert_eq!((public.http().get("/metrics").status, public.http().get("/").status), (200, 401));
}

/// The values of a series on all of these nodes.
fn across(cluster: &Cluster, nodes: &[i32], name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
    nodes.iter().flat_map(|&id| cluster[id].http().metrics().values(name, labels)).collect()
}

#[test]
fn what_belongs_to_the_cluster_is_told_once_also_after_a_leader_has_gone() {
    skip_on_kafka!("it has no HTTP listener");
    let settings =
        [HTTP, ("controller.quorum.election.timeout.ms", "500"), ("offsets.topic.replication.factor", "3")];
    let mut cluster = Cluster::running(3, &settings);
    let (lone, copied) = (
        partition_on(&cluster, &[1], &[]),
        partition_on(&cluster, &[1, 2, 3], &[("min.insync.replicas", "3")]),
    );
    let (of_lone, of_copied) = ([("topic", &**lone.topic.name)], [("topic", &**copied.topic.name)]);
    wait_until("a write", || cluster[1].client().produce(&copied, &Batch::of(&["a", "b", "c"])).is_ok());
    let groups = [(); 3].map(|()| GroupId(text(&unique_name("group"))));
    for group in &groups {
        let find = FindCoordinatorRequest::default().with_coordinator_keys(vec![group.0.clone()]);
        wait_until("a commit", || {
            cluster[1].client().call(&find);
            cluster.nodes().any(|node| node.client().commit(group, &copied, 1).is_ok())
        });
    }

    wait_until("every lag", || across(&cluster, &[1, 2, 3], "kafka_consumergroup_lag", &[]) == [2.0; 3]);
    wait_until("each series on one node", || {
        let mut tellers = BTreeMap::<_, usize>::new();
        cluster
            .nodes()
            .flat_map(|node| node.http().metrics().0)
            .for_each(|(series, _)| *tellers.entry(series).or_default() += 1);
        tellers.contains_key("kafka_brokers")
            && tellers.iter().all(|(series, &count)| count == 1 || !series.starts_with("kafka_"))
    });
    wait_until("all voters", || across(&cluster, &[1, 2, 3], "ottla_quorum_voter_up", &[]) == [1.0; 3]);
    assert_eq!(
        across(&cluster, &[1, 2, 3], "ottla_topic_written_records_total", &of_copied),
        [3.0, 0.0, 0.0]
    );

    cluster[1].kill();

    for (name, labels, values) in [
        ("kafka_brokers", &[][..], &[2.0][..]),
        ("ottla_fenced_brokers", &[], &[1.0]),
        ("ottla_quorum_voter_up", &[], &[0.0, 1.0, 1.0]),
        ("ottla_offline_partitions", &[], &[1.0]),
        ("kafka_topic_partition_leader", &of_lone, &[-1.0]),
        ("kafka_topic_partition_leader_is_preferred", &of_copied, &[0.0]),
        ("kafka_topic_partition_in_sync_replica", &of_copied, &[2.0]),
        ("kafka_topic_partition_under_replicated_partition", &of_copied, &[1.0]),
        ("kafka_consumergroup_current_offset", &of_copied, &[1.0; 3]),
    ] {
        wait_until(name, || across(&cluster, &[2, 3], name, labels) == values);
    }
    assert!(across(&cluster, &[2, 3], "ottla_under_min_in_sync_partitions", &[]).iter().sum::<f64>() >= 1.0);
}

#[test]
fn a_produces_time_includes_its_wait_for_a_follower_whose_lag_shows_meanwhile() {
    skip_on_kafka!("it has no HTTP listener");
    let mut cluster = Cluster::with_roles(
        &["broker,controller", "broker"],
        &[HTTP, ("broker.session.timeout.ms", "60000")],
    );
    let (partition, mut producer) = (partition_on(&cluster, &[1, 2], &[]), cluster[1].client());
    producer.write(&partition, &["a"]);
    cluster[2].signal(Signal::STOP);

    let late = producer.call(&produce_request(&partition, &Batch::of(&["b", "c"])).with_timeout_ms(300));

    let (metrics, produce) = (cluster[1].http().metrics(), ("api", "Produce"));
    assert!(
        late.base_offset().is_err() && metrics.value("ottla_request_duration_seconds_sum", &[produce]) >= 0.3
    );
    assert_eq!(metrics.value("ottla_request_errors_total", &[produce, ("error", "REQUEST_TIMED_OUT")]), 1.0);
    assert_eq!(metrics.value("ottla_follower_lag_records", &[("follower", "2")]), 2.0);
}
