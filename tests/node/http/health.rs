//! `/health/live` and `/health/ready`, through a node's life.

use super::assert_refused;
use crate::fixture::{CLUSTER_ID, Cluster, HTTP, Node, skip_on_kafka, wait_for, wait_until};

fn readiness(node: &Node) -> (u16, String) {
    let answer = node.http().get("/health/ready");
    (answer.status, answer.body.split([':', '\n']).next().unwrap().to_owned())
}

#[test]
fn a_node_is_live_at_once_and_ready_when_it_serves() {
    skip_on_kafka!("it has no HTTP listener");
    let mut cluster = Cluster::unformatted(&["controller", "broker"], &[HTTP]);
    let controller = cluster[1].controller_address().to_string();
    cluster[2].set(&[("controller.quorum.bootstrap.servers", &controller)]);
    cluster[1].format();
    cluster[2].format_with(&["--no-initial-controllers", "-t", CLUSTER_ID]);

    cluster[2].launch();
    let live = wait_for("the listener", || cluster[2].http().try_send("GET", "/health/live", b"").ok());
    assert_eq!((live.status, readiness(&cluster[2])), (200, (503, "starting".into())));
    assert_refused(&cluster[2].http().get("/"), 503, "starting");

    cluster[1].start();
    cluster[2].wait_until_serving();
    assert!(cluster.nodes().all(|node| readiness(node) == (200, "ready".into())));

    cluster[1].kill();
    assert_eq!(readiness(&cluster[2]).0, 200, "its leaders go on without the quorum");
}

#[test]
fn a_controller_is_not_ready_without_a_leader() {
    skip_on_kafka!("it has no HTTP listener");
    let mut cluster =
        Cluster::with_roles(&["controller"; 2], &[HTTP, ("controller.quorum.election.timeout.ms", "300")]);

    cluster[1].kill();

    wait_until("the loss of the leader", || readiness(&cluster[2]) == (503, "leaderless".into()));
}
