//! `ottla storage`.

use std::fs;

use super::{Outcome, assert_mentions, run};
use crate::fixture::{Node, ottla, skip_on_kafka};

fn storage(node: &Node, subcommand: &str, flags: &[&str]) -> Outcome {
    run(ottla().args(["storage", subcommand, "-c"]).arg(node.properties_file()).args(flags))
}

fn random_uuid() -> String {
    run(ottla().args(["storage", "random-uuid"])).succeeds().trim_end().to_owned()
}

#[test]
fn random_uuid_prints_a_new_id_and_nothing_else() {
    skip_on_kafka!("the command is Ottla's");
    let (first, second) = (random_uuid(), random_uuid());

    assert_eq!((first.len(), second.len()), (22, 22));
    assert_ne!(first, second);
}

#[test]
fn info_fails_before_formatting_and_shows_the_cluster_after() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let dir = node.log_dir().display().to_string();
    storage(&node, "info", &[]).fails_with(&[&dir, "does not exist"]);

    let formatted = storage(&node, "format", &["--standalone", "--cluster-id", "ours"]).succeeds();

    assert_mentions(&formatted, &[&dir]);
    assert_mentions(&storage(&node, "info", &[]).succeeds(), &[&dir, "cluster.id=ours", "node.id=1"]);
}

#[test]
fn a_second_format_fails_unless_it_is_told_to_ignore_that_and_changes_nothing() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let identity = || fs::read(node.log_dir().join("meta.properties")).unwrap();
    storage(&node, "format", &["-s", "-t", "ours"]).succeeds();
    let before = identity();

    storage(&node, "format", &["-s", "-t", "ours"]).fails_with(&["already formatted", "--ignore-formatted"]);
    storage(&node, "format", &["-s", "-t", "ours", "-g"]).succeeds();
    storage(&node, "format", &["-s", "-t", "theirs", "-g"]).fails_with(&["ours", "theirs"]);

    assert_eq!(identity(), before);
}

#[test]
fn format_takes_the_short_and_the_long_form_of_each_flag() {
    skip_on_kafka!("the command is Ottla's");
    let short = ["-t", "-r", "-f", "-S", "-N", "-g"];
    let long = [
        "--cluster-id",
        "--release-version",
        "--feature",
        "--add-scram",
        "--no-initial-controllers",
        "--ignore-formatted",
    ];
    let user = "SCRAM-SHA-256=[name=ann,password=secret]";

    for [id, release, feature, scram, joining, ignoring] in [short, long] {
        let node = Node::unformatted();
        let flags = [id, "ours", release, "4.3", feature, "group.version=0", scram, user, joining, ignoring];

        assert_mentions(&storage(&node, "format", &flags).succeeds(), &["Formatted"]);
        assert_mentions(&storage(&node, "format", &flags).succeeds(), &["already formatted"]);
    }
}

#[test]
fn a_refused_format_says_why_and_creates_nothing() {
    skip_on_kafka!("the command is Ottla's");
    let node = Node::unformatted();
    let twins = format!("1@localhost:1:{},1@localhost:2:{}", random_uuid(), random_uuid());
    let cases: [(&[&str], &str); 8] = [
        (&["-s"], "--cluster-id"),
        (&["-t", "ours"], "--standalone"),
        (&["-t", "ours", "-s", "-N"], "cannot be used with"),
        (&["-t", "ours", "-I", "1@localhost:1"], "id@host:port:directory"),
        (&["-t", "ours", "-I", &twins], "different ids"),
        (&["-t", "ours", "-s", "-r", "banana"], "banana"),
        (&["-t", "ours", "-s", "-f", "metadata.version"], "NAME=LEVEL"),
        (
            &["-t", "ours", "-s", "-S", "SCRAM-SHA-256=[name=alice,password=x,hunter2]"],
            "--add-scram number 1",
        ),
    ];

    for (flags, cause) in cases {
        assert!(!storage(&node, "format", flags).fails_with(&[cause]).contains("hunter2"));
    }

    assert!(!node.log_dir().exists());
}

#[test]
fn a_static_voter_takes_the_place_of_a_quorum_flag() {
    skip_on_kafka!("the command is Ottla's");
    let mut node = Node::unformatted();
    node.set(&[("controller.quorum.voters", &format!("1@{}", node.controller_address()))]);

    storage(&node, "format", &["-t", "ours", "-s"]).fails_with(&["controller.quorum.voters"]);
    storage(&node, "format", &["-t", "ours"]).succeeds();

    node.start();
}

#[test]
fn the_one_initial_controller_gives_its_folder_its_id() {
    skip_on_kafka!("the command is Ottla's");
    let (node, directory) = (Node::unformatted(), random_uuid());
    let voter = format!("1@{}:{directory}", node.controller_address());

    storage(&node, "format", &["-t", "ours", "-I", &voter, "-r", "4.3"]).succeeds();

    assert_mentions(&storage(&node, "info", &[]).succeeds(), &[&directory]);
}
