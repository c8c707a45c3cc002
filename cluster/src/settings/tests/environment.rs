//! A container's variables and defaults.

use std::path::Path;

use super::unaltered;
use crate::settings::{Listener, NodeSettings, SettingsError, Variable};

fn load(file: Option<&str>, variables: &[(&str, &str)]) -> Result<NodeSettings, SettingsError> {
    let read = variables.iter().filter_map(|(name, value)| Variable::read(name, value).transpose());
    let file = file.map(|text| (Path::new("server.properties"), text.as_bytes()));
    NodeSettings::load_in_container(file, read.collect::<Result<_, _>>()?, &[])
}

fn listeners(node: &NodeSettings) -> String {
    let all = [&node.client_listeners, &node.controller_listeners, &node.advertised];
    all.map(|list| list.iter().map(Listener::to_string).collect::<Vec<_>>().join(",")).join(" ")
}

fn value(node: &NodeSettings, name: &str) -> String {
    let described = unaltered(node).describe_broker();
    described.into_iter().find(|setting| setting.name == name).unwrap().value.unwrap()
}

#[test]
fn with_nothing_set_one_node_serves_localhost_from_the_volume() {
    let node = load(None, &[]).unwrap();

    assert_eq!(listeners(&node), "PLAINTEXT://:9092 CONTROLLER://127.0.0.1:0 PLAINTEXT://localhost:9092");
    assert_eq!(node.log_dirs, [Path::new("/var/lib/kafka/data")]);
    assert_eq!(node.notices, [""; 0]);
}

#[test]
fn listeners_follow_from_the_advertised_ones_and_the_voters() {
    let voters = ("KAFKA_CONTROLLER_QUORUM_VOTERS", "12@twelve:9093, 1@one:9094");
    let advertised = ("KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://[::1]:29092");
    let derived = |variables: &[_]| listeners(&load(None, variables).unwrap());

    assert_eq!(
        derived(&[voters, advertised, ("KAFKA_LISTENERS", "")]),
        "PLAINTEXT://:29092 CONTROLLER://:9094 PLAINTEXT://[::1]:29092"
    );
    assert_eq!(derived(&[voters, ("KAFKA_PROCESS_ROLES", "controller")]), " CONTROLLER://:9094 ");
    assert_eq!(
        derived(&[voters, advertised, ("KAFKA_PROCESS_ROLES", "broker"), ("KAFKA_BROKER_ID", "4")]),
        "PLAINTEXT://:29092  PLAINTEXT://[::1]:29092"
    );
}

#[test]
fn variables_win_over_the_file_and_the_file_over_the_defaults() {
    let file = "node.id=7\nnum.partitions=2\nlog.dirs=/data\nlisteners=PLAINTEXT://:1,CONTROLLER://:2";

    let node = load(Some(file), &[("KAFKA_NUM_PARTITIONS", "3")]).unwrap();

    assert_eq!((node.node_id.0, value(&node, "num.partitions").as_str()), (7, "3"));
    assert_eq!(node.log_dirs, [Path::new("/data")]);
    assert_eq!(listeners(&node), "PLAINTEXT://:1 CONTROLLER://:2 PLAINTEXT://:1");
}

#[test]
fn runs_of_underscores_stand_for_an_underscore_and_a_hyphen() {
    let name = "KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256_SASL_JAAS_CONFIG";

    let Variable(entry) = Variable::read(name, "").unwrap().unwrap();

    assert_eq!(entry.key, "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config");
}

#[test]
fn a_value_may_span_lines_and_has_the_escapes_of_a_file() {
    for (written, meant) in [("a \\\n  b\n", "a b"), ("a\\nb", "a\nb"), ("a\r\n#b", "a\n#b"), ("=é", "=é")]
    {
        let Variable(entry) = Variable::read("KAFKA_BROKER_RACK", written).unwrap().unwrap();
        assert_eq!(entry.value, meant, "{written:?}");
    }
}

#[test]
fn junk_is_passed_over_and_a_mistake_names_its_variable() {
    let junk =
        ["KAFKA_PORT", "KAFKA_PORT_9092_TCP", "KAFKA_SERVICE_HOST", "KAFKA_JMX_PORT", "KAFKA_OPTS", "PATH"];
    assert_eq!(load(None, &junk.map(|name| (name, "tcp://10.0.0.1:9092"))).unwrap().notices, [""; 0]);

    let notices = load(None, &[("KAFKA_NUM_PARTITION", "3")]).unwrap().notices.concat();
    assert!(notices.contains("the variable KAFKA_NUM_PARTITION") && notices.contains("num.partitions"));
    let notices = load(None, &[("KAFKA_KEY", r"C:\users\s3cret")]).unwrap().notices.concat();
    assert!(notices.contains("the variable KAFKA_KEY") && !notices.contains("s3cret"), "{notices}");
    let error = load(None, &[("KAFKA_SSL_KEY_PASSWORD", r"\us3cret")]).unwrap_err().to_string();
    assert!(error.contains("KAFKA_SSL_KEY_PASSWORD") && !error.contains("s3cret"), "{error}");
    let error = load(None, &[("KAFKA_NUM_PARTITIONS", "many")]).unwrap_err().to_string();
    assert!(error.starts_with("the variable KAFKA_NUM_PARTITIONS: num.partitions: "), "{error}");
}

#[test]
fn a_secured_node_leaves_its_controller_open_to_the_network_only_if_told_to() {
    let secured =
        [("KAFKA_ADVERTISED_LISTENERS", "SSL://one:9092"), ("KAFKA_INTER_BROKER_LISTENER_NAME", "SSL")];
    let voters = ("KAFKA_CONTROLLER_QUORUM_VOTERS", "1@one:9093");
    let map = ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "SSL:SSL,CONTROLLER:PLAINTEXT");

    let error = load(None, &[secured[0], secured[1], voters]).unwrap_err().to_string();

    assert!(error.contains("CONTROLLER has no security protocol"), "{error}");
    load(None, &[secured[0], secured[1], voters, map]).unwrap();
    load(None, &secured).unwrap();
}

#[test]
fn a_voter_whose_listeners_lack_the_controllers_is_refused() {
    let variables =
        [("KAFKA_LISTENERS", "PLAINTEXT://:9092"), ("KAFKA_CONTROLLER_QUORUM_VOTERS", "1@one:9093")];

    let error = load(None, &variables).unwrap_err().to_string();

    assert!(error.contains("CONTROLLER is not among the listeners"), "{error}");
}
