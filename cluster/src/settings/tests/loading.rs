//! What a start makes of a file: its values, its warnings and its mistakes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use ottla_protocol::NodeId;

use super::{FILE, load_file, node, unaltered};
use crate::settings::{Listener, NodeSettings};

/// The settings in the `config/server.properties` of Kafka 4.3.
const STOCK: &str = "process.roles=broker,controller
node.id=1
controller.quorum.bootstrap.servers=localhost:9093
listeners=PLAINTEXT://:9092,CONTROLLER://:9093
inter.broker.listener.name=PLAINTEXT
advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
num.network.threads=3
num.io.threads=8
socket.send.buffer.bytes=102400
socket.receive.buffer.bytes=102400
socket.request.max.bytes=104857600
log.dirs=/tmp/kraft-combined-logs
num.partitions=1
num.recovery.threads.per.data.dir=1
offsets.topic.replication.factor=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.retention.hours=168
log.segment.bytes=1073741824
log.retention.check.interval.ms=300000
";

fn shown(listeners: &[Listener]) -> Vec<String> {
    listeners.iter().map(Listener::to_string).collect()
}

fn with_overrides(file: Option<&str>, pairs: &[(&str, &str)]) -> NodeSettings {
    let pairs: Vec<_> = pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    NodeSettings::load(file.map(|text| (Path::new("server.properties"), text.as_bytes())), &pairs).unwrap()
}

/// Each case, followed by the error that it causes at the end of the file.
fn errors(cases: &[&str]) -> String {
    cases.iter().fold(String::new(), |mut transcript, lines| {
        let error = load_file(&format!("{FILE}{lines}")).expect_err(lines);
        writeln!(transcript, "{lines}\n  -> {error}").unwrap();
        transcript
    })
}

#[test]
fn the_stock_file_of_kafka_works_with_one_notice() {
    let node = load_file(STOCK).unwrap();

    assert_eq!(node.node_id, NodeId(1));
    assert_eq!(shown(&node.client_listeners), ["PLAINTEXT://:9092"]);
    assert_eq!(shown(&node.controller_listeners), ["CONTROLLER://:9093"]);
    assert_eq!(shown(&node.advertised), ["PLAINTEXT://localhost:9092"]);
    assert_eq!(node.metadata_dir, Path::new("/tmp/kraft-combined-logs"));
    let broker = unaltered(&node).broker_settings();
    assert_eq!((broker.network_threads, broker.socket_send_buffer), (Some(3), Some(102_400)));
    let [notice] = &node.notices[..] else { panic!("{:?}", node.notices) };
    assert!(notice.contains("no effect") && notice.contains("num.io.threads"), "{notice}");
}

#[test]
fn our_own_file_has_no_notice_and_keeps_the_controller_on_loopback() {
    let node = load_file(include_str!("../../../../config/server.properties")).unwrap();

    assert_eq!(node.notices, [""; 0]);
    assert_eq!(shown(&node.controller_listeners), ["CONTROLLER://127.0.0.1:9093"]);
}

#[test]
fn without_a_file_the_node_is_on_loopback_and_one_override_moves_it() {
    assert_eq!(shown(&with_overrides(None, &[]).advertised), ["PLAINTEXT://127.0.0.1:9092"]);

    let moved = with_overrides(None, &[("listeners", "PLAINTEXT://:19092")]);

    assert_eq!(shown(&moved.client_listeners), ["PLAINTEXT://:19092"]);
    assert_eq!(shown(&moved.controller_listeners), ["CONTROLLER://127.0.0.1:0"]);
}

#[test]
fn an_override_replaces_even_a_mistake_in_the_file() {
    let node = with_overrides(Some(&format!("{FILE}num.partitions=many")), &[("num.partitions", " 3 ")]);

    assert_eq!(unaltered(&node).broker_settings().default_partitions, 3);
    assert_eq!(node.notices, [""; 0]);
}

#[test]
fn a_key_tells_where_it_or_its_synonym_was_set() {
    let node = with_overrides(Some(&format!("{FILE}log.dir=/a")), &[("node.id", "2")]);

    assert_eq!(node.origin("listeners"), "server.properties, line 3");
    assert_eq!(node.origin("log.dirs"), "server.properties, line 5");
    assert_eq!(node.origin("node.id"), "the command line");
    assert_eq!(node.origin("num.partitions"), "the default settings");
}

#[test]
fn log_dirs_beats_log_dir_and_names_each_folder_once() {
    let node = node("log.dirs=/a, /b/ ,/a/,\nlog.dir=/c");

    assert_eq!(node.log_dirs, ["/a", "/b"].map(PathBuf::from));
    assert_eq!(node.metadata_dir, Path::new("/a"));
}

#[test]
fn broker_id_stands_in_for_node_id() {
    assert_eq!(load_file(&FILE.replace("node.id=1", "broker.id=0")).unwrap().node_id, NodeId(0));
}

#[test]
fn a_sole_static_voter_is_kept() {
    let node = node("controller.quorum.voters=1@[::1]:9093");
    assert_eq!(
        node.static_voters,
        [(NodeId(1), crate::settings::Address { host: "::1".to_owned(), port: 9093 })].into()
    );
}

#[test]
fn a_listener_that_is_not_advertised_gives_its_own_address_but_never_a_wildcard() {
    let node = node(
        "listeners=a://0.0.0.0:1, B://[::1]:1, C://:2, CONTROLLER://0.0.0.0:3
         advertised.listeners=C://example.org:4
         listener.security.protocol.map=A:plaintext, b:PLAINTEXT, C:PLAINTEXT, CONTROLLER:PLAINTEXT",
    );
    assert_eq!(shown(&node.advertised), ["A://:1", "B://[::1]:1", "C://example.org:4"]);
}

#[test]
fn what_is_ignored_is_said_once_with_its_line() {
    let node = node(
        "num.partitons=3
         retention.ms=1000
         KAFKA_NODE_ID=1
         zookeeper.connect=localhost:2181
         Settings of our broker
         num.partitions=2
         num.partitions=4
         num.io.threads=8
         listener.name.internal.plain.sasl.jaas.config=x
         authorizer.class.name=",
    );
    insta::assert_snapshot!(node.notices.join("\n"));
}

#[test]
fn a_mistake_names_the_file_the_line_the_key_and_the_remedy() {
    insta::assert_snapshot!(errors(&[
        "num.partitions=0",
        "num.partitions=3 # for orders",
        "log.retention.ms=7d",
        "log.retention.hours=0",
        "auto.create.topics.enable=yes",
        "compression.type=\"lz4\"",
        "num.io.threads=",
        "ottla.log.level=loud",
        "broker.id=2",
        "broker.session.timeout.ms=100",
        "log.dirs=",
        "log.dir=~/data",
        "metadata.log.dir=\"/data\"",
        r"log.dirs=C:\users\me",
        "listeners=localhost:9092",
        "listeners=PLAINTEXT://:99999",
        "listeners=PLAINTEXT://:9092",
        "listeners=CONTROLLER://:9093",
        "listeners=PLAINTEXT://:9092,CONTROLLER://:9092",
        "listeners=PLAINTEXT://:9092,PLAINTEXT://:9094",
        "listeners=INTERNAL://:9092,CONTROLLER://:9093",
        "listener.security.protocol.map=PLAINTEXT",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT",
        "advertised.listeners=PLAINTEXT://0.0.0.0:9092",
        "advertised.listeners=OUTSIDE://example.org:9092",
        "controller.quorum.voters=localhost:9093",
        "controller.quorum.voters=1@a:9093,1@b:9093",
        "controller.quorum.voters=2@b:9093",
        "controller.quorum.bootstrap.servers=localhost",
        "process.roles=broker",
        "process.roles=controller",
    ]));
}

#[test]
fn a_promise_that_ottla_cannot_keep_stops_the_start() {
    insta::assert_snapshot!(errors(&[
        "listeners=SASL_SSL://:9092,CONTROLLER://:9093",
        "security.inter.broker.protocol=SSL",
        "authorizer.class.name=org.example.Authorizer",
        "create.topic.policy.class.name=org.example.Policy",
        "listener.name.plaintext.plain.sasl.server.callback.handler.class=org.example.Logins",
        "remote.log.storage.system.enable=TRUE",
    ]));
}

#[test]
fn a_required_setting_that_is_missing_comes_with_a_line_to_add() {
    for line in ["process.roles=broker,controller", "node.id=1", "controller.listener.names=CONTROLLER"] {
        let error = load_file(&FILE.replace(line, "")).unwrap_err().to_string();
        assert!(error.starts_with("server.properties: ") && error.ends_with(line), "{error}");
    }
}

#[test]
fn a_secret_shows_nowhere_even_after_a_slip() {
    let node = node("ssl.key.password=hunter2\nssl.keystore.pasword=hunter2\nssl.keystore.key=\nhunter2=");
    let joined = load_file(&format!("{FILE}num.partitions=1\\\nssl.key.password=hunter2")).unwrap_err();

    let everything = format!("{node:?} {:?} {joined}", unaltered(&node).describe_broker());

    assert!(!everything.contains("hunter2"), "{everything}");
}

#[test]
fn a_listeners_own_setting_wins_and_one_that_protects_nothing_is_pointed_out() {
    let node = node(
        "listeners=PLAINTEXT://:9092,OUTSIDE://:9094,CONTROLLER://:9093
         listener.security.protocol.map=PLAINTEXT:SSL,OUTSIDE:SASL_SSL,CONTROLLER:SSL
         ssl.client.auth=required
         sasl.jaas.config=for all
         connections.max.reauth.ms=1
         listener.name.outside.connections.max.reauth.ms=2
         listener.name.outside.plain.connections.max.reauth.ms=3
         listener.name.outsid.ssl.client.auth=required",
    );
    let value = |listener, mechanism, name| {
        let all = unaltered(&node).security(listener, mechanism).unwrap();
        all.into_iter().find(|placed| placed.name == name).unwrap().value
    };

    let scopes = [("PLAINTEXT", None), ("OUTSIDE", Some("OAUTHBEARER")), ("OUTSIDE", Some("PLAIN"))];
    assert_eq!(scopes.map(|it| value(it.0, it.1, "connections.max.reauth.ms")), ["1", "2", "3"]);
    assert_eq!(scopes.map(|it| value(it.0, it.1, "ssl.client.auth")), ["required", "none", "none"]);
    assert_eq!(value("OUTSIDE", Some("PLAIN"), "sasl.jaas.config"), "");
    insta::assert_snapshot!(node.notices.join("\n"));
}

#[test]
fn a_provider_reads_only_what_it_is_allowed() {
    let providers = "config.providers=dir,env
         config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
         config.providers.dir.param.allowed.paths=src/settings
         config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
         config.providers.env.param.allowlist.pattern=CARGO_PKG_N.*";
    let rack =
        |value| load_file(&format!("{FILE}{providers}\nbroker.rack={value}")).map(|node| node.rack.unwrap());

    assert_eq!(rack("a-${env:CARGO_PKG_NAME}-${x}-${").unwrap(), "a-ottla-cluster-${x}-${");
    assert!(rack("${dir:src/settings:mod.rs}").unwrap().starts_with("//!"));
    for value in ["${env:PATH}", "${dir:src/settings/..:lib.rs}", "${dir:src/settings:../lib.rs}"] {
        let error = rack(value).unwrap_err().to_string();
        assert!(error.contains("is outside") || error.contains("is not in"), "{error}");
    }
}

#[test]
fn the_wrong_file_does_not_flood_the_log() {
    let lines: String = (0..60).map(|number| format!("line{number}\n")).collect();
    assert_eq!(node(&lines).notices[50..], ["10 more lines are ignored"]);
}
