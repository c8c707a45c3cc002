//! What was settled stays so when a node restarts, and when another takes over.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::FindCoordinatorRequest;

use super::dead_letters::{COPY, ENABLED, TOPIC, letters};
use super::*;
use crate::cluster::replicated::{once_leader, partition_on, three_brokers, wait_for_in_sync};
use crate::fixture::{Cluster, Signal, is_kafka, skip_on_kafka, wait_until};

const STATE_TOPIC: &str = "__share_group_state";
const REPLICATED: &[(&str, &str)] = &[
    ("offsets.topic.replication.factor", "3"),
    ("share.coordinator.state.topic.num.partitions", "1"),
    ("share.coordinator.state.topic.replication.factor", "3"),
    ("share.coordinator.state.topic.min.isr", "2"),
];
const PATIENT: &[(&str, &str)] =
    &[("share.coordinator.write.timeout.ms", "600000"), ("broker.session.timeout.ms", "600000")];

#[test]
fn after_a_crash_only_what_was_not_settled_comes_again() {
    let mut node = Node::running(&[]);
    let Queue { partition, group, .. } = Queue::on(&node, 6, &[]);
    let mut ann = Worker::new(&node, &group, &partition);
    ann.take(5);
    ann.say(&[(0, ACCEPT), (1, RELEASE), (2, REJECT), (4, ACCEPT)]).unwrap();

    node.kill_and_restart();

    // Kafka forgets a delivery that nobody answered.
    let unanswered = if is_kafka() { 1 } else { 2 };
    assert_eq!(Worker::new(&node, &group, &partition).take(9), [(1, 2), (3, unanswered), (5, 1)]);
}

#[test]
fn a_stop_does_not_cost_a_record_its_last_delivery() {
    let mut node = Node::running(&[]);
    let Queue { partition, group, .. } = Queue::on(&node, 1, &[("share.delivery.count.limit", "2")]);
    let mut ann = Worker::new(&node, &group, &partition);
    ann.take(1);
    ann.say(&[(0, RELEASE)]).unwrap();
    assert_eq!(ann.take(1), [(0, 2)]);

    node.restart();

    assert_eq!(Worker::new(&node, &group, &partition).take(1), [(0, 2)]);
}

#[test]
fn records_that_take_the_offsets_of_lost_ones_are_delivered() {
    skip_on_kafka!("Kafka passes over them");
    let mut node = Node::running(&[]);
    let Queue { partition, group, .. } = Queue::on(&node, 2, &[]);
    let mut ann = Worker::new(&node, &group, &partition);
    let held = ann.take(2);
    ann.say(&all(&held, ACCEPT)).unwrap();

    node.kill();
    std::fs::write(only(node.files(&partition, "log")), []).unwrap();
    node.start();
    once_leader(&node, &partition).produce(&partition, &jobs(3)).unwrap();

    assert_eq!(offsets(&Worker::new(&node, &group, &partition).take(9)), [0, 1, 2]);
}

/// A share group at the start of a partition.
fn queue_in(cluster: &Cluster, partition: &Partition, settings: &[(&str, &str)]) -> GroupId {
    let group: GroupId = text(&unique_name("group"));
    cluster[1].client().set_up_queue(&group, settings).unwrap();
    wait_until("the share group", || {
        let find = FindCoordinatorRequest::default().with_key(group.0.clone());
        let found = cluster[1].client().call_at(3, &find);
        found.error_code == 0 && cluster[found.node_id.0].client().reset_queue(&group, partition, 0).is_ok()
    });
    group
}

#[test]
fn a_new_leader_and_a_new_coordinator_go_on_where_the_old_ones_were() {
    let mut cluster = three_brokers(REPLICATED);
    let partition = partition_on(&cluster, &[1, 2, 3], &[]);
    cluster[1].client().produce(&partition, &jobs(4)).unwrap();
    let group = queue_in(&cluster, &partition, &[]);
    let mut ann = Worker::new(&cluster[1], &group, &partition);
    ann.take(3);
    ann.say(&[(0, ACCEPT), (2, ACCEPT)]).unwrap();
    let request = ann.fetch_request(1, &[]).with_share_session_epoch(0);
    let redirected = cluster[2].client().call(&request);
    assert_eq!(redirected.held(), Err(NotLeaderOrFollower));
    assert_eq!(only(redirected.node_endpoints).node_id, 1);

    cluster[1].kill();
    let mut bob = Worker::new(&cluster[2], &group, &partition);
    assert_eq!(offsets(&bob.take(9)), [1, 3]);
    bob.say(&[(1, ACCEPT)]).unwrap();
    cluster[1].start();
    wait_for_in_sync(&cluster[1], &partition, &[1, 2, 3]);
    let state = Topic { name: text(STATE_TOPIC), ..Topic::missing() }.partition(0);
    wait_for_in_sync(&cluster[1], &state, &[1, 2, 3]);
    let keeper = only(cluster[1].client().describe_topic(STATE_TOPIC).unwrap().partitions).leader_id.0;
    cluster[keeper].kill();

    drop(bob);
    let leader = if keeper == 2 { 1 } else { 2 };
    assert_eq!(offsets(&Worker::new(&cluster[leader], &group, &partition).take(9)), [3]);
}

#[test]
fn nothing_is_answered_before_it_is_committed() {
    skip_on_kafka!("Kafka gives up on a write after some seconds");
    let mut cluster = three_brokers(&[REPLICATED, PATIENT].concat());
    let partition = partition_on(&cluster, &[1], &[]);
    cluster[1].client().produce(&partition, &jobs(2)).unwrap();
    let group = queue_in(&cluster, &partition, &[]);
    let (mut ann, mut bob) =
        (Worker::new(&cluster[1], &group, &partition), Worker::new(&cluster[1], &group, &partition));
    ann.take(1);

    cluster[2].signal(Signal::STOP);
    let (accept, fetch) = (ann.acknowledge_request(&[(0, ACCEPT)]), bob.fetch_request(1, &[]));
    let (accepting, fetching) = (ann.client.send(&accept), bob.client.send(&fetch));
    assert!(ann.client.is_kept_waiting() && bob.client.is_kept_waiting());
    cluster[2].signal(Signal::CONT);

    assert_eq!(only(only(ann.client.receive(accepting).responses).partitions).error_code, 0);
    assert_eq!(bob.client.receive(fetching).held(), Ok(vec![(1, 1)]));
}

#[test]
fn a_fetch_that_is_never_answered_does_not_cost_a_record_its_last_delivery() {
    skip_on_kafka!("Kafka answers a fetch without a write");
    let mut cluster = three_brokers(&[REPLICATED, PATIENT].concat());
    let partition = partition_on(&cluster, &[1], &[]);
    cluster[1].client().produce(&partition, &jobs(1)).unwrap();
    let group = queue_in(&cluster, &partition, &[("share.delivery.count.limit", "2")]);
    let (mut ann, mut bob) =
        (Worker::new(&cluster[1], &group, &partition), Worker::new(&cluster[1], &group, &partition));
    ann.take(1);
    ann.say(&[(0, RELEASE)]).unwrap();

    cluster[2].signal(Signal::STOP);
    let fetch = bob.fetch_request(1, &[]);
    _ = bob.client.send(&fetch);
    assert!(bob.client.is_kept_waiting());
    bob.client = cluster[1].client();
    wait_until("the session to end with its connection", || bob.say(&[]) == Err(ShareSessionNotFound));
    cluster[2].signal(Signal::CONT);

    assert_eq!(ann.take(1), [(0, 2)]);
}

#[test]
fn a_dead_letter_reaches_another_broker_once_that_is_back() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let mut cluster =
        three_brokers(&[REPLICATED, &[("errors.deadletterqueue.topic.name.prefix", "")]].concat());
    let (partition, dead) = (partition_on(&cluster, &[1], &[]), partition_on(&cluster, &[3], &[ENABLED]));
    cluster[1].client().produce(&partition, &jobs(1)).unwrap();
    let group = queue_in(&cluster, &partition, &[(TOPIC, &dead.topic.name), COPY]);
    cluster[3].stop();
    let mut ann = Worker::new(&cluster[1], &group, &partition);
    ann.take(1);

    ann.say(&[(0, REJECT)]).unwrap();
    cluster[2].client().wait_for_standing(&group, 0, 1);
    cluster[3].start();

    assert_eq!(only(letters(&mut once_leader(&cluster[3], &dead), &dead, 1)).text(), "job 0");
    cluster[2].client().wait_for_standing(&group, 1, 0);
}
