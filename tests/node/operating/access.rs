//! `ottla acl` and `ottla user`.

use kafka_protocol::ResponseError::{SaslAuthenticationFailed, TopicAuthorizationFailed};
use serde_json::json;

use super::{command, logged_in, run, run_with_input};
use crate::client::*;
use crate::fixture::{AUTHORIZER, Guarded, Node, Port, skip_on_kafka};

#[test]
fn acls_are_created_found_and_deleted_and_take_effect() {
    skip_on_kafka!("Kafka's ACLs take effect a moment later");
    let guarded = Guarded::running(&[]);
    let (admin, user) = (guarded.node.address(), guarded.new_user(&[]));
    let orders = guarded.admin().create_topic(creatable("shop.orders", 1, &[])).unwrap().partition(0);
    let produce = || guarded.client_of(&user).produce(&orders, &Batch::of(&["a"])).map(drop);
    assert_eq!(produce(), Err(TopicAuthorizationFailed));

    let roles = "--producer --consumer --topic shop. --group shop. --resource-pattern-type prefixed";
    run(admin, &format!("acl create --allow-principal {user} {roles}")).exits(0, &["Created 5 ACLs"]);
    assert_eq!(produce(), Ok(()));
    run(
        admin,
        &format!(
            "acl create --deny-principal User:{user} --topic shop.orders --operation Write --host 127.0.0.1"
        ),
    )
    .exits(0, &[]);
    assert_eq!(produce(), Err(TopicAuthorizationFailed));

    let denial = json!([{
        "principal": format!("User:{user}"), "resource_type": "topic", "resource_name": "shop.orders",
        "pattern_type": "literal", "operation": "write", "permission": "deny", "host": "127.0.0.1",
    }]);
    assert_eq!(run(admin, "acl list --topic shop.orders --json").json(), denial);
    let applying = run(
        admin,
        "acl list --topic shop.orders --resource-pattern-type match --operation read,write --json",
    );
    assert_eq!(applying.json().as_array().unwrap().len(), 3);
    run(admin, "acl list").exits(0, &[&format!("User:{user} allow read group shop. prefixed *")]);

    run(admin, "acl delete --topic shop.orders").exits(1, &["deny write topic shop.orders", "--yes"]);
    assert_eq!(produce(), Err(TopicAuthorizationFailed));
    assert_eq!(run(admin, "acl delete --topic shop.orders --yes --json").json(), denial);
    assert_eq!(produce(), Ok(()));
    run(admin, "acl delete --topic shop.orders --yes").exits(1, &["no ACL matches"]);

    let as_user =
        |words| run_with_input(logged_in(command(guarded.address(), words), "PLAIN", &user, "a-secret"), "");
    for words in [
        "acl list",
        "acl create --allow-principal me --cluster --operation all",
        "user list",
        "cluster rebalance",
    ] {
        as_user(words).exits(1, &["is denied to this user"]);
    }
    as_user("cluster info").exits(0, &["warning:", "TOPICS 1"]);
    as_user("cluster health").exits(0, &["Not examined"]);
}

#[test]
fn flags_that_mean_no_useful_acl_are_refused() {
    let address = Node::shared().address();
    for (words, phrase) in [
        ("create --topic a --operation read", "--allow-principal"),
        ("create --allow-principal ann --operation read", "name a resource"),
        ("create --allow-principal ann --topic a --group b --producer", "what may be done with group \"b\""),
        ("create --allow-principal ann --topic a --consumer", "--group"),
        ("create --allow-principal ann --topic a --operation peek", "possible values"),
        ("create --allow-principal ann --topic a --operation read --host laptop", "IP address"),
        (
            "create --allow-principal ann --topic a --operation read --resource-pattern-type match",
            "literal or prefixed",
        ),
        ("delete --yes", "name a principal or a resource"),
        ("list", "uthorizer"),
    ] {
        run(address, &format!("acl {words}")).exits(1, &[phrase]);
    }
}

#[test]
fn a_user_logs_in_with_the_password_from_standard_input_until_it_is_changed_or_deleted() {
    skip_on_kafka!("Kafka's users take effect a moment later");
    let (mut node, port) = (Node::unformatted(), Port::reserve());
    let listeners = format!(
        "PLAINTEXT://{},SASL_PLAINTEXT://{},CONTROLLER://{}",
        node.address(),
        port.address(),
        node.controller_address()
    );
    let jaas = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
    node.set(&[
        AUTHORIZER,
        ("super.users", "User:ANONYMOUS;User:root"),
        ("listeners", &listeners),
        ("advertised.listeners", &listeners),
        (
            "listener.security.protocol.map",
            "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        ),
        ("sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512"),
        ("listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config", jaas),
        ("listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config", jaas),
    ]);
    node.format();
    node.start();
    run(node.address(), "user create root --password first --mechanism scram-sha-512").exits(0, &[]);
    let as_root = |words, input| {
        run_with_input(logged_in(command(port.address(), words), "SCRAM-SHA-512", "root", "first"), input)
    };
    let log_in = |scram, password| {
        Client::connect(port.address()).unwrap().log_in_scram(scram, "ann", password).map(drop)
    };

    as_root("user create ann", "").exits(1, &["standard input"]);
    as_root("user update ann", "x\n").exits(1, &["there is no user \"ann\""]);
    as_root("user create ann --iterations 5000", "pä ss,word\n")
        .exits(0, &["SCRAM-SHA-256 and SCRAM-SHA-512"]);
    as_root("user create ann", "other\n").exits(1, &["exists"]);
    assert_eq!([SCRAM_256, SCRAM_512].map(|scram| log_in(scram, "pä ss,word")), [Ok(()), Ok(())]);

    as_root("user update ann", "newer").exits(0, &[]);
    assert_eq!(
        [log_in(SCRAM_256, "newer"), log_in(SCRAM_512, "pä ss,word")],
        [Ok(()), Err(SaslAuthenticationFailed)]
    );
    as_root("user list", "")
        .exits(0, &["ann SCRAM-SHA-256 5000 ann SCRAM-SHA-512 5000 root SCRAM-SHA-512 4096"]);

    as_root("user delete ann", "y\n").exits(1, &["--yes"]);
    as_root("user delete ann --yes", "").exits(0, &["Deleted"]);
    assert_eq!(log_in(SCRAM_256, "newer"), Err(SaslAuthenticationFailed));
    assert_eq!(
        as_root("user list --json", "").json(),
        json!([{"user": "root", "mechanism": "SCRAM-SHA-512", "iterations": 4096}])
    );
}
