//! Nodes that prove themselves to each other, on the inter-broker and the controller listener.

use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use serde_json::json;

use super::certificates::*;
use super::provider::Provider;
use super::{BEARER_MODULE, SCRAM_MODULE};
use crate::client::*;
use crate::fixture::{AUTHORIZER, CLUSTER_ID, Cluster, HTTP, Node, skip_on_kafka, wait_until};

/// The first of the keys that only nodes speak.
const RAFT_BATCH: i16 = 10_000;

/// Formatted nodes with the user `node`, which reach the controllers as `localhost`.
fn formatted(roles: &[&str], protocol: &str, mechanism: &str, jaas: &str) -> Cluster {
    let mut cluster = Cluster::unformatted(roles, &[]);
    let controllers = cluster.nodes().zip(roles).filter(|(_, roles)| roles.contains("controller"));
    let voter = |node: &Node| format!("{}@localhost:{}", node.id(), node.controller_address().port());
    let voters = controllers.map(|(node, _)| voter(node)).collect::<Vec<_>>().join(",");
    let jaas_key =
        |listener| format!("listener.name.{listener}.{}.sasl.jaas.config", mechanism.to_lowercase());
    for id in 1..=roles.len() as i32 {
        let node = &mut cluster[id];
        let advertised = format!(
            "PLAINTEXT://{},CONTROLLER://localhost:{}",
            node.address(),
            node.controller_address().port()
        );
        node.set(&[
            ("controller.quorum.voters", &voters),
            ("controller.quorum.bootstrap.servers", ""),
            ("listener.security.protocol.map", &format!("PLAINTEXT:{protocol},CONTROLLER:{protocol}")),
            ("sasl.enabled.mechanisms", mechanism),
            ("sasl.mechanism.inter.broker.protocol", mechanism),
            ("sasl.mechanism.controller.protocol", mechanism),
            (&jaas_key("plaintext"), jaas),
            (&jaas_key("controller"), jaas),
        ]);
        if roles[id as usize - 1] == "broker,controller" {
            node.set(&[("advertised.listeners", &advertised)]);
        }
        node.format_with(&["-t", CLUSTER_ID, "-S", "SCRAM-SHA-512=[name=node,password=node-secret]"]);
    }
    cluster
}

fn scram_jaas(password: &str) -> String {
    format!("{SCRAM_MODULE} username=\"node\" password=\"{password}\";")
}

fn show(node: &mut Node, listener: &str, identity: &Identity) {
    for (key, value) in identity.key_settings() {
        node.set(&[(&format!("listener.name.{listener}.{key}"), &value)]);
    }
}

/// Its controllers show certificates of version 1, which name their host only as their common name.
fn locked_down(roles: &[&str], root: &Identity) -> Cluster {
    let mut cluster = formatted(roles, "SASL_SSL", "SCRAM-SHA-512", &scram_jaas("node-secret"));
    for id in 1..=roles.len() as i32 {
        cluster[id].set(&[
            ("ssl.truststore.certificates", &root.chain_pem()),
            ("listener.name.controller.ssl.client.auth", "required"),
        ]);
        show(&mut cluster[id], "plaintext", &root.issue(for_loopback("broker")));
        show(&mut cluster[id], "controller", &root.issue_version_1(named("localhost", &[])));
    }
    cluster
}

/// A partition whose produces succeed only once every replica has them.
fn partition_on_all(client: &mut Client, brokers: i32) -> Partition {
    let replicas =
        CreatableReplicaAssignment::default().with_broker_ids((1..=brokers).map(Into::into).collect());
    let topic = creatable("everywhere", -1, &[("min.insync.replicas", &brokers.to_string())]);
    client
        .create_topic(topic.with_replication_factor(-1).with_assignments(vec![replicas]))
        .unwrap()
        .partition(0)
}

#[test]
fn three_nodes_replicate_under_tls_and_scram_and_log_in_again_as_sessions_end() {
    skip_on_kafka!("Kafka's controllers cannot log in to each other by SCRAM");
    let root = Identity::self_signed(authority("root"));
    let mut cluster = locked_down(&["broker,controller"; 3], &root);
    (1..=3).for_each(|id| cluster[id].set(&[("connections.max.reauth.ms", "4000")]));
    cluster.start_all();
    let log_in = |node: &Node, user, password| {
        let mut client = node.client().under_tls(root.client(None));
        client.log_in_scram(SCRAM_512, user, password).map(|_| client)
    };
    let admin = |node: &Node| log_in(node, "node", "node-secret").unwrap();
    let partition = partition_on_all(&mut admin(&cluster[2]), 3);
    admin(&cluster[3]).alter_user(&[SCRAM_512.upsertion("ann", "ann-secret")], &[]).unwrap();
    wait_until("every node to know the user", || {
        cluster.nodes().all(|it| log_in(it, "ann", "ann-secret").is_ok())
    });

    let mut forgetful = admin(&cluster[1]);
    wait_until("a later session than the nodes' to end", || !forgetful.is_served());

    // On a busy machine the lead may have moved, and a session may end before its first request.
    let is_replicated = |node: &Node| {
        let (mut client, request) = (admin(node), produce_request(&partition, &Batch::of_noise(700_000, 1)));
        let answer = client.try_send_at(12, &request).and_then(|pending| client.try_receive(pending));
        answer.is_ok_and(|answer| answer.base_offset().is_ok())
    };
    wait_until("a batch to be replicated", || cluster.nodes().any(is_replicated));
    let of_nodes = |line: &&str| line.contains("login_refused") && line.contains("ottla-node");
    let log: String = cluster.nodes().map(Node::log).collect();
    // A busy machine may make one late. Nodes that never logged in again would lose every link.
    assert!(log.lines().filter(of_nodes).count() < 4, "{log}");
    cluster[3].kill_and_restart();
    wait_until("the node to follow again", || cluster.nodes().any(is_replicated));
}

#[test]
fn a_node_with_the_wrong_password_or_certificate_stays_out_and_both_ends_say_why() {
    skip_on_kafka!("the log is Ottla's");
    let root = Identity::self_signed(authority("root"));
    let mut cluster = locked_down(&["controller", "broker", "broker"], &root);
    cluster[2].set(&[("listener.name.controller.scram-sha-512.sasl.jaas.config", &scram_jaas("guess"))]);
    show(&mut cluster[3], "controller", &Identity::self_signed(named("impostor", &[])));

    (1..=3).for_each(|id| cluster[id].launch());

    cluster[1].wait_for_log(
        "listener=\"CONTROLLER\" client_id=\"ottla-node\" mechanism=\"SCRAM-SHA-512\" reason=\"the pass",
    );
    cluster[2].wait_for_log("the login failed: it refuses this node's credentials");
    cluster[1].wait_for_log("CN=impostor,O=Tests\\\", which is not trusted");
    cluster[3].wait_for_log("it does not accept this end's certificate");
    assert!([2, 3].iter().all(|&id| !cluster[id].log().contains("Kafka Server started")));
}

#[test]
fn a_controller_must_be_the_host_that_was_dialled_unless_that_check_is_off() {
    skip_on_kafka!("the log is Ottla's");
    let root = Identity::self_signed(authority("root"));
    let mut cluster = locked_down(&["controller", "broker", "broker"], &root);
    // A common name counts only where there is no other.
    show(&mut cluster[1], "controller", &root.issue(named("localhost", &["elsewhere.invalid"])));
    cluster[3].set(&[("ssl.endpoint.identification.algorithm", "")]);

    (1..=3).for_each(|id| cluster[id].launch());

    cluster[3].wait_until_serving();
    assert!(cluster[2].wait_for_log("is not for DNS:localhost")[0].contains("subjectAltName=DNS:localhost"));
    cluster[1].wait_for_log("it does not accept this end's certificate");
    assert!(!cluster[2].log().contains("Kafka Server started"));
}

#[test]
fn nodes_log_in_with_tokens_from_a_provider_and_nobody_speaks_as_a_node_without_one() {
    skip_on_kafka!("the requests between nodes are Ottla's");
    let provider = Provider::start(None);
    let jaas = format!("{BEARER_MODULE} clientId=\"node\" clientSecret=\"node-secret\";");
    let mut cluster = formatted(&["broker,controller", "broker"], "SASL_PLAINTEXT", "OAUTHBEARER", &jaas);
    for id in 1..=2 {
        cluster[id].set(&[
            ("sasl.oauthbearer.jwks.endpoint.url", &format!("{}/keys", provider.url)),
            ("sasl.oauthbearer.token.endpoint.url", &format!("{}/token", provider.url)),
            ("sasl.oauthbearer.expected.audience", "cluster"),
        ]);
    }
    cluster.start_all();
    let mut client = cluster[1].client();
    client.log_in_bearer(&provider.token(json!({}))).unwrap();

    let partition = partition_on_all(&mut client, 2);
    assert_eq!(client.write(&partition, &["x"]), 0);

    let mut impostor = Client::connect(cluster[1].controller_address()).unwrap();
    impostor.send_bytes(&framed(&[&RAFT_BATCH.to_be_bytes()[..], &[0; 8]].concat()));
    assert!(impostor.gets_closed());
    cluster[1].wait_for_log("it sent 10000 in place of a login");
}

#[test]
fn the_console_acts_at_other_brokers_with_its_visitors_acls_and_not_the_nodes() {
    skip_on_kafka!("it has no HTTP listener");
    let root = Identity::self_signed(authority("root"));
    let mut cluster = locked_down(&["broker,controller", "broker"], &root);
    (1..=2).for_each(|id| cluster[id].set(&[HTTP, AUTHORIZER, ("super.users", "User:node")]));
    cluster.start_all();
    let mut admin = cluster[2].client().under_tls(root.client(None));
    admin.log_in_scram(SCRAM_512, "node", "node-secret").unwrap();
    let on_2 = vec![CreatableReplicaAssignment::default().with_broker_ids(vec![2.into()])];
    let topic =
        admin.create_topic(creatable("orders", -1, &[]).with_replication_factor(-1).with_assignments(on_2));
    admin.create_acls(&[
        allow("ann", May::Write, On::Topic("orders")),
        allow("bo", May::Describe, On::Topic("orders")),
    ]);
    for user in ["ann", "bo"] {
        admin.alter_user(&[SCRAM_512.upsertion(user, "a-secret")], &[]).unwrap();
    }
    let console = |user| cluster[1].http().tls(root.client(None)).basic(user, "a-secret");
    let record = json!({"topic": "orders", "value": {"encoding": "text", "text": "x".repeat(300_000)}});
    wait_until("the users", || console("bo").get("/api/session").status == 200);

    let (allowed, denied) =
        (console("ann").post("/api/records", &record), console("bo").post("/api/records", &record));

    assert_eq!((allowed.status, denied.status), (200, 403), "{allowed:?} {denied:?}");
    assert_eq!(admin.read_values(&topic.unwrap().partition(0)), ["x".repeat(300_000)]);
    let lines = cluster[2].wait_for_log("api=Produce");
    assert!(lines[0].contains(r#"event=denied principal="User:bo""#), "{lines:?}");
}
