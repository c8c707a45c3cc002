//! `ottla dev`.

use std::fs;
use std::process::Command;

use kafka_protocol::messages::DescribeClusterRequest;

use super::{assert_mentions, run, serve, stop};
use crate::client::{Client, creatable, only};
use crate::fixture::{Port, Process, Scratch, Signal, ottla, skip_on_kafka, wait_for};

/// A developer with a home folder of their own. Port 9092 may be in use on this machine, so the node moves.
struct Developer {
    home: Scratch,
    port: Port,
}

impl Developer {
    fn new() -> Self {
        Self { home: Scratch::new(), port: Port::reserve() }
    }

    fn dev(&self) -> Command {
        let mut command = ottla();
        command.current_dir(self.home.path()).env("HOME", self.home.path()).env_remove("XDG_DATA_HOME");
        command.args(["dev", "--override", &format!("listeners=PLAINTEXT://{}", self.port.address())]);
        command
    }

    fn cluster_id(&self) -> String {
        let mut client = Client::connect(self.port.address()).unwrap();
        client.call(&DescribeClusterRequest::default()).cluster_id.to_string()
    }

    fn has_formatted(&self, dir: &str) -> bool {
        self.home.path().join(dir).join("meta.properties").exists()
    }
}

#[test]
fn the_first_run_formats_a_folder_at_home_and_the_next_finds_the_same_cluster() {
    skip_on_kafka!("the command is Ottla's");
    let developer = Developer::new();
    let first = serve(&mut developer.dev());
    let cluster_id = developer.cluster_id();
    assert_mentions(&first.log(), &["Formatted", &cluster_id]);
    stop(first, Signal::INT);

    let _second = serve(&mut developer.dev());

    assert_eq!(developer.cluster_id(), cluster_id);
    assert!(developer.has_formatted(".local/share/ottla/dev"));
}

#[test]
fn nodes_with_their_own_folders_and_client_ports_run_side_by_side() {
    skip_on_kafka!("the command is Ottla's");
    let (one, other) = (Developer::new(), Developer::new());

    let _first = serve(one.dev().args(["--data-dir", "here"]));
    let _second = serve(other.dev().env("XDG_DATA_HOME", other.home.path().join("share")));

    assert!(one.has_formatted("here") && other.has_formatted("share/ottla/dev"));
    assert_ne!(one.cluster_id(), other.cluster_id());
}

#[test]
fn a_local_cluster_keeps_three_copies_of_a_topic_across_runs() {
    skip_on_kafka!("the command is Ottla's");
    let (folder, ports) = (Scratch::new(), Port::reserve_row(6));
    let start = || {
        let port = ports[0].address().port().to_string();
        let mut cluster = Process::spawn(
            ottla().args(["dev", "--nodes", "3", "--port", &port, "--data-dir"]).arg(folder.path()),
        );
        cluster.wait_for_output("The cluster is ready");
        cluster
    };
    let client = || Client::connect(ports[2].address()).unwrap();
    let first = start();
    client().create_topic(creatable("orders", 1, &[]).with_replication_factor(-1)).unwrap();
    stop(first, Signal::INT);

    let second = start();

    let topic = wait_for("the topic", || client().describe_topic("orders").ok());
    assert_eq!(only(topic.partitions).replica_nodes.len(), 3);
    stop(second, Signal::TERM);
}

#[test]
fn a_folder_with_the_users_own_work_is_left_alone() {
    skip_on_kafka!("the command is Ottla's");
    let developer = Developer::new();
    fs::create_dir(developer.home.path().join("chapter-1")).unwrap();

    run(developer.dev().args(["--data-dir", "."])).fails_with(&["chapter-1", "--data-dir"]);

    assert!(!developer.has_formatted("."));
}

#[test]
fn a_comma_does_not_split_the_folder_in_two() {
    skip_on_kafka!("the command is Ottla's");
    run(Developer::new().dev().args(["--data-dir", "a,b"])).fails_with(&["comma"]);
}
