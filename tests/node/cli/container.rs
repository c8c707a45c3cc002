//! `ottla start --from-env`. The image's scripts are tested in `tests/clients/test_container.py`.

use std::fs;
use std::process::Command;

use super::{assert_mentions, serve};
use crate::client::{Resource, source};
use crate::fixture::{Node, Process, ottla, skip_on_kafka};

/// The node's file stands in for the mounted one.
fn start(node: &Node) -> Command {
    let mut command = ottla();
    command.args(["start", "--from-env"]).arg(node.properties_file());
    command
}

#[test]
fn requests_are_served_as_soon_as_the_line_that_testcontainers_awaits_is_printed() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let mut process = Process::spawn(&mut start(&node));

    process.wait_for_output("Transitioning from RECOVERY to RUNNING");

    let mut client = node.client();
    let partition = client.new_partition(&[]);
    assert_eq!(client.write(&partition, &["a"]), 0);
}

#[test]
fn variables_for_the_jvm_are_no_settings_and_draw_no_warning() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let for_the_jvm =
        ["KAFKA_HEAP_OPTS", "KAFKA_OPTS", "KAFKA_JMX_HOSTNAME", "KAFKA_LOG4J_ROOT_LOGLEVEL", "KAFKA_VERSION"];

    let process =
        serve(start(&node).envs(for_the_jvm.map(|name| (name, "x"))).env("KAFKA_NUM_PARTITION", "3"));

    let log = process.log();
    assert_mentions(&log, &["KAFKA_NUM_PARTITION"]);
    assert!(!for_the_jvm.iter().any(|name| log.contains(name)), "{log}");
}

#[test]
fn both_stores_are_named_within_the_folder_of_secrets_and_each_password_by_its_file() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let credentials = node.folder().join("credentials");
    fs::write(&credentials, "secret").unwrap();
    let mut command = start(&node);
    command.env("KAFKA_SSL_KEYSTORE_FILENAME", "key.p12").env("KAFKA_SSL_TRUSTSTORE_FILENAME", "trust.p12");
    for kind in ["KEY", "KEYSTORE", "TRUSTSTORE"] {
        command.env(format!("KAFKA_SSL_{kind}_CREDENTIALS"), &credentials);
    }

    // With no TLS listener, the stores are not opened.
    let _process = serve(&mut command);

    let (mut client, broker) = (node.client(), Resource::broker());
    assert_eq!(client.setting(&broker, "ssl.keystore.location").0, "/etc/kafka/secrets/key.p12");
    assert_eq!(client.setting(&broker, "ssl.truststore.location").0, "/etc/kafka/secrets/trust.p12");
    for password in ["ssl.key.password", "ssl.keystore.password", "ssl.truststore.password"] {
        assert_eq!(client.describe_setting(&broker, password).config_source, source::FILE, "{password}");
    }
}
