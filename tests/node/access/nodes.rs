//! ACLs between nodes, and while a node starts.

use kafka_protocol::ResponseError::{ClusterAuthorizationFailed, TopicAuthorizationFailed};

use crate::client::May::*;
use crate::client::*;
use crate::fixture::{AUTHORIZER, CLUSTER_ID, Cluster, skip_on_kafka, wait_until};

const EVERYONE: &str = "ANONYMOUS";

#[test]
fn a_broker_joins_only_with_cluster_action_and_then_forwards_only_what_is_allowed() {
    skip_on_kafka!("Kafka's broker gives up");
    let mut cluster = Cluster::unformatted(
        &["controller", "broker"],
        &[AUTHORIZER, ("allow.everyone.if.no.acl.found", "true")],
    );
    let controller = cluster[1].controller_address();
    cluster[2].set(&[("controller.quorum.bootstrap.servers", &controller.to_string())]);
    cluster[1].format();
    cluster[2].format_with(&["--no-initial-controllers", "-t", CLUSTER_ID]);
    cluster[1].start();
    let mut admin = Client::connect(controller).unwrap();
    admin.create_acls(&[allow(EVERYONE, Alter, On::Cluster), deny(EVERYONE, Create, On::Topic("closed"))]);

    cluster[2].launch();
    cluster[1].wait_for_log("add that principal to super.users, or allow it ClusterAction");
    assert!(!cluster[2].log().contains("Kafka Server started"));
    admin.create_acls(&[allow(EVERYONE, ClusterAction, On::Cluster)]);
    cluster[2].wait_until_serving();

    let mut client = cluster[2].client();
    assert_eq!(client.create_topic(creatable("closed", 1, &[])).map(drop), Err(TopicAuthorizationFailed));
    assert_eq!(client.create_topic(creatable("open", 1, &[])).map(drop), Ok(()));
    assert_eq!(client.delete_acls(exactly(&allow(EVERYONE, Alter, On::Cluster))), 1);
    assert_eq!(
        client.try_create_acls(&[allow(EVERYONE, All, On::Cluster)]),
        [Err(ClusterAuthorizationFailed)]
    );
    assert_eq!(
        admin.try_create_acls(&[allow(EVERYONE, All, On::Cluster)]),
        [Err(ClusterAuthorizationFailed)]
    );
}

#[test]
fn a_controller_that_has_not_caught_up_serves_only_super_users() {
    skip_on_kafka!("Kafka answers with an error");
    let as_super_user =
        [AUTHORIZER, ("super.users", "User:ANONYMOUS"), ("allow.everyone.if.no.acl.found", "true")];
    let mut cluster = Cluster::with_roles(&["controller"; 3], &as_super_user);
    cluster[3].stop();
    let mut admin = Client::connect(cluster[1].controller_address()).unwrap();
    let denial = [deny(EVERYONE, DescribeConfigs, On::Cluster)];
    wait_until("a new leader", || admin.try_create_acls(&denial) == [Ok(())]);

    // It now takes no message from the other voters, so it cannot learn of the denial.
    cluster[3].set(&[("super.users", "")]);
    cluster[3].launch();
    cluster[3].wait_for_log(r#"add "User:ANONYMOUS" to super.users"#);

    let mut client = Client::connect(cluster[3].controller_address()).unwrap();
    assert_eq!(outcome(client.call(&api_versions_request()).error_code), Ok(()));
    let _unanswered = client.send(&Resource::cluster().describe_request());
    assert!(client.is_kept_waiting());
}

#[test]
fn a_quorum_of_super_users_forms_and_replicates() {
    let cluster = Cluster::running(3, &[AUTHORIZER, ("super.users", "User:ANONYMOUS")]);

    for node in cluster.nodes() {
        node.client().create_acls(&[allow("alice", Read, On::Topic(&node.id().to_string()))]);
    }

    for node in cluster.nodes() {
        wait_until("every ACL on every node", || {
            node.client().acl_names(acls_of("alice")) == ["1", "2", "3"]
        });
    }
}
