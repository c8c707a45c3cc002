//! `ottla start`.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use super::{READY, assert_mentions, run, serve, stop};
use crate::fixture::{Node, Process, Signal, ottla, skip_on_kafka, wait_until};

fn formatted() -> Node {
    let node = Node::unformatted();
    node.format();
    node
}

fn start(node: &Node) -> Command {
    let mut command = ottla();
    command.arg("start").arg(node.properties_file());
    command
}

/// As an error names the place of a key.
fn place_of(node: &Node, key: &str) -> String {
    let file = fs::read_to_string(node.properties_file()).unwrap();
    let index = file.lines().position(|line| line.starts_with(&format!("{key}="))).unwrap();
    format!("{}, line {}", node.properties_file().display(), index + 1)
}

#[test]
fn a_node_says_where_it_listens_and_stores_and_what_it_ignores() {
    skip_on_kafka!("the command is Ottla's");
    let node =
        Node::running(&[("num.io.threads", "8"), ("num.partitons", "3"), ("ssl.key.password", "hunter2")]);

    let log = node.log();

    assert_mentions(&log, &[&node.address().to_string(), &node.log_dir().display().to_string()]);
    assert_mentions(&log, &["temporary folder", "no effect in Ottla", "num.io.threads"]);
    assert_mentions(&log, &[&place_of(&node, "num.partitons"), "Did you mean num.partitions?"]);
    assert!(!log.contains("hunter2") && !log.contains('\x1b'), "{log}");
}

#[test]
fn ctrl_c_stops_a_node_cleanly() {
    skip_on_kafka!("the command is Ottla's");
    let node = formatted();
    stop(serve(&mut start(&node)), Signal::INT);
}

#[test]
fn a_quiet_log_level_hides_the_details_but_not_that_the_node_serves() {
    skip_on_kafka!("the command is Ottla's");
    let node = formatted();

    let process = serve(start(&node).args(["--override", "ottla.log.level=ERROR"]));

    assert!(!process.log().contains(&node.address().to_string()), "{}", process.log());
}

#[test]
fn a_file_saved_on_windows_works() {
    skip_on_kafka!("Kafka reads a byte order mark as part of the first key");
    let mut node = Node::unformatted();
    let plain = fs::read_to_string(node.properties_file()).unwrap();
    let saved =
        format!("\u{feff}{}", plain.replace('\n', " \r\n").replace(',', ",\\\r\n  ").replace('=', " : "));
    fs::write(node.properties_file(), saved).unwrap();

    node.format();
    node.start();

    assert!(!node.log().contains("ignored"), "{}", node.log());
}

#[test]
fn a_mistake_in_the_file_or_an_override_is_named_with_its_place() {
    skip_on_kafka!("the command is Ottla's");
    let mut node = formatted();
    node.set(&[("num.partitions", "many")]);

    run(&mut start(&node)).fails_with(&[
        &place_of(&node, "num.partitions"),
        "num.partitions",
        "a whole number",
    ]);
    run(start(&node).args(["--override", "num.partitions=0"]))
        .fails_with(&["command line", "num.partitions"]);
    let output =
        run(start(&node).args(["--override", "ssl.key.password:hunter2"])).fails_with(&["KEY=VALUE"]);

    assert!(!output.contains("hunter2"), "{output}");
}

#[test]
fn a_path_that_is_no_properties_file_is_named() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let binary = node.folder().join("binary");
    fs::write(&binary, [0; 8]).unwrap();

    for path in [node.folder().join("missing"), node.folder().to_owned(), binary] {
        run(ottla().arg("start").arg(&path)).fails_with(&[&path.display().to_string(), "the path"]);
    }
}

#[test]
fn an_unformatted_folder_is_named_in_full_with_the_command_that_formats_it() {
    skip_on_kafka!("the command is Ottla's");
    let mut node = Node::unformatted();
    node.set(&[("log.dirs", "data")]);
    let folder = node.folder().canonicalize().unwrap();

    let outcome = run(start(&node).current_dir(&folder));

    outcome.fails_with(&[
        &format!("{} is not formatted", folder.join("data").display()),
        "ottla storage format",
    ]);
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    skip_on_kafka!("the command is Ottla's");
    let mut node = Node::unformatted();
    // Unlike permissions, a file in the way stops root too.
    let dir = node.properties_file().join("data").display().to_string();
    node.set(&[("log.dirs", &dir)]);

    run(&mut start(&node)).fails_with(&[&dir, "log.dirs"]);
}

#[test]
fn a_second_node_on_the_same_folder_is_refused() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::running(&[]);

    let outcome =
        run(start(&node).args(["--override", "listeners=PLAINTEXT://127.0.0.1:0,CONTROLLER://127.0.0.1:0"]));

    outcome.fails_with(&[&node.log_dir().display().to_string(), "locked"]);
}

#[test]
fn a_port_in_use_is_named_with_the_line_that_asks_for_it() {
    skip_on_kafka!("the command is Ottla's");
    let node = formatted();
    let _squatter = TcpListener::bind(node.address()).unwrap();

    let outcome = run(&mut start(&node));

    outcome.fails_with(&[&place_of(&node, "listeners"), &node.address().to_string(), "another port"]);
}

#[test]
fn a_log_file_takes_the_log_and_the_reason_for_a_failed_start() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let file = node.folder().join("logs/server.log");
    let logged = || fs::read_to_string(&file).unwrap();
    run(start(&node).arg("--log-file").arg(&file)).fails_with(&["not formatted"]);
    node.format();

    let process = Process::spawn(start(&node).arg("--log-file").arg(&file));
    wait_until("the node to serve", || logged().contains(READY));

    assert_mentions(&logged(), &["ERROR", "not formatted"]);
    assert_eq!(process.log(), "");
}

#[test]
fn the_log_can_be_json_from_its_first_line_to_its_last() {
    skip_on_kafka!("the setting is Ottla's");
    let mut node = Node::running(&[("ottla.log.format", "json"), ("no\"such.setting", "1")]);
    node.client().new_partition(&[]);

    node.stop();

    let lines: Vec<serde_json::Value> =
        node.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let has = |level, text| {
        lines.iter().any(|it| it["level"] == level && it["message"].as_str().unwrap().contains(text))
    };
    assert!(
        has("INFO", "Kafka Server started")
            && has("WARN", "such.setting")
            && has("INFO", "audit event=changed")
    );
    assert!(lines.iter().all(|line| line["timestamp"].is_string()));
}
