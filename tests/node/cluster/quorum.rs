//! The metadata quorum: forming, failing over, changing its voters, and recovering.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::CreateTopicsRequest;

use super::replicated::{once_leader, partition_on, wait_for_in_sync};
use crate::client::{Client, api_versions_request, creatable, outcome};
use crate::fixture::{
    CLUSTER_ID, Cluster, Node, Process, Signal, ottla, skip_on_kafka, wait_for, wait_until,
};

const BOTH: &str = "broker,controller";

fn leader_known_to(node: &Node) -> i32 {
    node.client().describe_quorum().leader_id.0
}

#[track_caller]
fn wait_for_topic(node: &Node, name: &str) {
    wait_until("the topic", || node.client().describe_topic(name).is_ok());
}

fn create(node: &Node, name: &str) {
    node.client().create_topic(creatable(name, 1, &[])).unwrap();
}

fn storage(node: &Node, arguments: &[&str]) -> (bool, String) {
    let mut tool =
        Process::spawn(ottla().arg("storage").args(arguments).arg("-c").arg(node.properties_file()));
    (tool.wait_for_exit().success(), tool.log())
}

#[test]
fn a_broker_takes_admin_requests_while_a_majority_of_dedicated_controllers_runs() {
    skip_on_kafka!("the log lines are Ottla's");
    let mut cluster = Cluster::with_roles(&["controller", "controller", "controller", "broker"], &[]);
    let first = leader_known_to(&cluster[4]);

    cluster[first].signal(Signal::STOP);
    let second = wait_for("another leader", || Some(leader_known_to(&cluster[4])).filter(|&id| id != first));
    create(&cluster[4], "after-the-first");

    cluster[second].kill();
    let request =
        CreateTopicsRequest::default().with_topics(vec![creatable("late", 1, &[])]).with_timeout_ms(1);
    let refused = outcome(cluster[4].client().call(&request).topics[0].error_code);
    assert_eq!(refused, Err(ResponseError::RequestTimedOut));
    cluster[4].wait_for_log(&format!("No answer from node {second} at"));

    cluster[first].signal(Signal::CONT);
    create(&cluster[4], "with-a-majority-again");
}

/// This is how a later release can learn which levels a controller on standby can run.
#[test]
fn every_controller_tells_the_feature_levels_that_it_supports() {
    skip_on_kafka!("Kafka's controllers register their levels");
    let cluster = Cluster::with_roles(&["controller", "controller", "controller", "broker"], &[]);
    let of_broker = cluster[4].client().call(&api_versions_request()).supported_features;
    assert!(!of_broker.is_empty());

    for id in 1..=3 {
        let mut controller = Client::connect(cluster[id].controller_address()).unwrap();
        assert_eq!(controller.call(&api_versions_request()).supported_features, of_broker);
    }
}

#[test]
fn five_voters_outlast_two_leaders_in_a_row() {
    let mut cluster = Cluster::with_roles(&[&["controller"; 5][..], &["broker"]].concat(), &[]);
    let mut killed = Vec::new();

    for name in ["with-four", "with-three"] {
        let leader = wait_for("a living leader", || {
            Some(leader_known_to(&cluster[6])).filter(|id| *id > 0 && !killed.contains(id))
        });
        cluster[leader].kill();
        killed.push(leader);
        create(&cluster[6], name);
    }

    wait_for_topic(&cluster[6], "with-four");
}

#[test]
fn a_majority_of_the_initial_controllers_begins_and_the_last_joins_later() {
    skip_on_kafka!("the log lines are Ottla's");
    let mut cluster = Cluster::unformatted(&[BOTH; 3], &[]);
    let listed =
        |node: &Node| format!("{0}@{1}:directory-of-node-{0}--A", node.id(), node.controller_address());
    let voters = cluster.nodes().map(listed).collect::<Vec<_>>().join(",");
    cluster.nodes().for_each(|node| node.format_with(&["-t", CLUSTER_ID, "--initial-controllers", &voters]));

    cluster[1].launch();
    cluster[1].wait_for_log("which needs 2 of its 3 voters. No answer from node");
    cluster[2].start();
    cluster[3].start();

    cluster[3].wait_for_log("now has the voters [1, 2, 3]");
    cluster[1].stop();
    create(&cluster[3], "with-its-vote");
}

#[test]
fn a_standalone_node_grows_to_three_voters_and_is_then_removed_while_it_leads() {
    skip_on_kafka!("Kafka takes longer than these tests wait");
    let mut cluster = Cluster::unformatted(&[BOTH; 3], &[]);
    let first = cluster[1].controller_address().to_string();
    cluster[1].format();
    cluster[1].start();

    for id in [2, 3] {
        cluster[id].set(&[("controller.quorum.bootstrap.servers", &first)]);
        cluster[id].format_with(&["--no-initial-controllers", "-t", CLUSTER_ID]);
        cluster[id].start();
        let mut client = cluster[id].client();
        let directory = wait_for("an observer", || client.directory_of(id));
        assert_eq!(client.add_voter(id, directory, cluster[id].controller_address()), Ok(()));
    }
    let mut client = cluster[2].client();
    assert_eq!((client.voters(), leader_known_to(&cluster[2])), (vec![1, 2, 3], 1));

    let directory = client.directory_of(1).unwrap();
    assert_eq!(client.remove_voter(1, directory), Ok(()));

    assert_eq!(client.voters(), [2, 3]);
    create(&cluster[1], "through-an-observer");
}

#[test]
fn a_voter_that_missed_a_snapshot_or_lost_its_disk_counts_again_once_it_has_caught_up() {
    skip_on_kafka!("Kafka does not seat a new disk by itself");
    let mut cluster = Cluster::running(3, &[("metadata.log.max.record.bytes.between.snapshots", "1")]);
    cluster[3].stop();
    create(&cluster[1], "missed");
    cluster[3].start();
    wait_for_topic(&cluster[3], "missed");

    let old_disk = cluster[1].client().directory_of(2);
    cluster[2].kill();
    cluster.replace_disk(2);
    cluster[2].start();
    let mut client = cluster[3].client();
    wait_until("the new disk to vote", || client.directory_of(2) != old_disk && client.voters() == [1, 2, 3]);

    cluster[1].stop();
    create(&cluster[2], "with-its-vote");
    wait_for_topic(&cluster[2], "missed");
}

#[test]
fn a_node_of_another_cluster_is_refused_says_so_and_can_be_stopped() {
    skip_on_kafka!("the log lines are Ottla's");
    let mut cluster = Cluster::unformatted(&[BOTH, "broker"], &[]);
    let first = cluster[1].controller_address().to_string();
    cluster[1].format();
    cluster[1].start();
    cluster[2].set(&[("controller.quorum.bootstrap.servers", &first)]);
    cluster[2].format_with(&["-t", "another"]);

    cluster[2].launch();

    for node in cluster.nodes() {
        node.wait_for_log(r#"node 2 has the cluster id "another""#);
    }
    cluster[2].stop();
}

#[test]
fn one_survivor_restarts_the_quorum_when_asked_twice() {
    skip_on_kafka!("the command is Ottla's");
    let mut cluster = Cluster::with_roles(&["controller", "controller", "controller", "broker"], &[]);
    create(&cluster[4], "kept");
    let survivor = leader_known_to(&cluster[4]);
    (1..=4).for_each(|id| cluster[id].kill());

    let (_, dump) = storage(&cluster[survivor], &["dump-metadata"]);
    assert!(dump.contains(r#"name: "kept""#) && dump.contains("Voter 3@"), "{dump}");
    assert!(!storage(&cluster[survivor], &["restart-quorum"]).0);
    assert_eq!(storage(&cluster[survivor], &["dump-metadata"]).1, dump);
    assert!(storage(&cluster[survivor], &["restart-quorum", "--yes"]).0);

    cluster[survivor].start();
    cluster[4].start();
    assert_eq!(cluster[4].client().voters(), [survivor]);
    wait_for_topic(&cluster[4], "kept");
}

#[test]
fn a_survivor_that_missed_an_election_loses_no_record() {
    skip_on_kafka!("the command is Ottla's");
    let mut cluster =
        Cluster::with_roles(&["broker", "broker", "controller", "controller", "controller"], &[]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let survivor = leader_known_to(&cluster[1]);
    cluster[survivor].stop();
    cluster[1].stop();
    assert_eq!(once_leader(&cluster[2], &partition).write(&partition, &["acknowledged"]), 0);
    (2..=5).filter(|&id| id != survivor).for_each(|id| cluster[id].kill());

    assert!(storage(&cluster[survivor], &["restart-quorum", "--yes"]).0);
    [survivor, 1, 2].into_iter().for_each(|id| cluster[id].start());

    assert_eq!(once_leader(&cluster[2], &partition).write(&partition, &["next"]), 1);
    wait_for_in_sync(&cluster[2], &partition, &[1, 2]);
}

#[test]
fn leaders_go_on_serving_while_the_quorum_is_down() {
    skip_on_kafka!("the log line is Ottla's");
    // A broker complains after two election time-outs, by when its session has lapsed.
    let timing = [("controller.quorum.election.timeout.ms", "2000"), ("broker.session.timeout.ms", "3000")];
    let mut cluster = Cluster::with_roles(&["broker", "broker", "controller"], &timing);
    let partition = partition_on(&cluster, &[1, 2], &[("min.insync.replicas", "2")]);
    let mut client = cluster[1].client();
    client.write(&partition, &["before"]);

    let complaints = |node: &Node| node.log().matches("No answer from node 3 at").count();
    let earlier = complaints(&cluster[1]);
    cluster[3].kill();
    wait_until("the leader to miss the quorum", || complaints(&cluster[1]) > earlier);

    client.write(&partition, &["meanwhile"]);
    assert_eq!(client.read_values(&partition), ["before", "meanwhile"]);
}
