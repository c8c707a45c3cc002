//! Starting and stopping.

use kafka_protocol::messages::DescribeClusterRequest;

use crate::fixture::{CLUSTER_ID, Node};

#[test]
fn a_node_comes_back_on_its_port_after_a_stop_and_after_a_kill() {
    let mut node = Node::running(&[]);
    node.restart();
    node.kill_and_restart();

    let cluster = node.client().call(&DescribeClusterRequest::default());

    assert_eq!(cluster.cluster_id.as_str(), CLUSTER_ID);
}
