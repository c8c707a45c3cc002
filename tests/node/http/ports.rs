//! Where the listeners are, and what stops their start.

use std::net::{SocketAddr, TcpListener};

use crate::client::Http;
use crate::fixture::{HTTP, Node, Port, Process, REGISTRY, Scratch, Signal, ottla, skip_on_kafka};

/// Those of the lines that say where something is served.
fn addresses(log: &str, what: &str) -> Vec<SocketAddr> {
    let lines = log.lines().filter(|line| line.contains(&format!("Serving the {what}")));
    lines.map(|line| line.rsplit_once("http://").unwrap().1.parse().unwrap()).collect()
}

#[test]
fn there_is_no_listener_unless_one_is_set() {
    skip_on_kafka!("it has no HTTP listener");
    let node = Node::running(&[(HTTP.0, "")]);

    assert!(node.http().connect().is_err() && !node.log().contains("Serving"));
}

#[test]
fn a_port_that_is_taken_or_no_port_stops_the_start() {
    skip_on_kafka!("it has no HTTP listener");
    let (node, taken) = (Node::unformatted(), TcpListener::bind("127.0.0.1:0").unwrap());
    node.format();

    for (key, value, remedy) in [
        (HTTP.0, taken.local_addr().unwrap().to_string(), "Stop the program that has the port"),
        (REGISTRY.0, taken.local_addr().unwrap().to_string(), "Stop the program that has the port"),
        (HTTP.0, node.address().to_string(), "has the same port"),
        (REGISTRY.0, "8081".to_owned(), "Use host:port"),
        (HTTP.0, "https://127.0.0.1:0".to_owned(), "needs a key store"),
        ("ottla.http.allowed.hosts", "https://a.example".to_owned(), "with no scheme or port"),
    ] {
        let mut start = Process::spawn(
            ottla().arg("start").arg(node.properties_file()).arg(format!("--override={key}={value}")),
        );
        assert_eq!(start.wait_for_exit().code(), Some(1));
        assert!(start.log().contains(remedy), "{}", start.log());
    }
}

#[test]
fn each_node_of_ottla_dev_finds_free_ports_and_says_which() {
    skip_on_kafka!("the command is Ottla's");
    let (folder, ports) = (Scratch::new(), Port::reserve_row(7));
    let dev = |nodes, port: &Port, name| {
        let mut command = ottla();
        command.args(["dev", "--nodes", nodes, "--port", &port.address().port().to_string(), "--data-dir"]);
        Process::spawn(command.arg(folder.path().join(name)))
    };
    let (mut single, mut cluster) = (dev("1", &ports[6], "single"), dev("3", &ports[0], "cluster"));
    single.wait_for_output("Kafka Server started");
    cluster.wait_for_output("The cluster is ready");

    let log = single.log() + &cluster.log();
    let (consoles, registries) = (addresses(&log, "console"), addresses(&log, "Schema Registry"));
    assert_eq!((consoles.len(), registries.len()), (4, 4), "{log}");
    for address in consoles.into_iter().chain(registries) {
        assert!(address.ip().is_loopback() && (8080..9000).contains(&address.port()), "{address}");
        assert_eq!(Http::at(address).get("/health/live").status, 200);
    }
    cluster.signal(Signal::TERM);
    assert!(cluster.wait_for_exit().success());
}
