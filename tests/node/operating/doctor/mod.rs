//! `ottla doctor`: each finding, provoked for real, and clusters that give none.

mod brokers;
mod groups;
mod health;
mod records;

use std::net::SocketAddr;

use kafka_protocol::messages::GroupId;
use serde_json::Value;

use super::{Ran, run};
use crate::client::{Client, Consumer, Topic};
use crate::fixture::{Node, wait_until};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

/// With the usual patience, so whatever is to be found must be dated in the past.
fn examine(address: SocketAddr) -> Report {
    Report::of(&run(address, "doctor --json --watch 200ms"))
}

/// Whatever stands still during the watch is a finding.
fn examine_impatiently(address: SocketAddr) -> Report {
    Report::of(&run(address, "doctor --json --watch 200ms --patience 200ms"))
}

#[derive(Debug)]
struct Report {
    findings: Vec<Value>,
    undecided: String,
    not_examined: String,
}

impl Report {
    #[track_caller]
    fn of(ran: &Ran) -> Self {
        let report = ran.json();
        let mut findings = report["findings"].as_array().unwrap().clone();
        assert_eq!(ran.code, Some(if findings.is_empty() { 0 } else { 2 }));
        // The disk that the tests run on may well be filling.
        findings.retain(|it| it["kind"] != "filling-disk" || it["severity"] == "problem");
        let sentences =
            |name: &str| report[name].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        Self { findings, undecided: sentences("undecided"), not_examined: sentences("not_examined") }
    }

    fn kinds(&self) -> Vec<&str> {
        self.findings.iter().map(|it| it["kind"].as_str().unwrap()).collect()
    }

    /// Returns its subject.
    #[track_caller]
    fn has(&self, kind: &str, phrases: &[&str]) -> &Value {
        let says = |finding: &Value, phrase: &str| {
            ["severity", "summary", "evidence", "remedy"]
                .iter()
                .any(|part| finding[part].as_str().unwrap().contains(phrase))
        };
        let found = self
            .findings
            .iter()
            .find(|it| it["kind"] == kind && phrases.iter().all(|phrase| says(it, phrase)));
        &found.unwrap_or_else(|| panic!("no {kind} says {phrases:?} in {self:#?}"))["subject"]
    }

    #[track_caller]
    fn has_only(&self, kind: &str, phrases: &[&str]) -> &Value {
        assert_eq!(self.kinds(), [kind], "{self:#?}");
        self.has(kind, phrases)
    }

    #[track_caller]
    fn has_nothing(&self) {
        assert!(self.findings.is_empty(), "{self:#?}");
    }
}

/// Its members need no heartbeats while they are examined.
fn node() -> (Node, Client) {
    let sessions = [
        ("group.consumer.max.session.timeout.ms", "600000"),
        ("group.consumer.session.timeout.ms", "600000"),
    ];
    let node = Node::running(&sessions);
    let client = node.client();
    (node, client)
}

/// Members of a new group, at rest.
fn join<const N: usize>(node: &Node, topic: &Topic) -> (GroupId, [Consumer; N]) {
    let group = node.client().new_group();
    let mut members = [(); N].map(|()| Consumer::new(node, &group, topic));
    settle(node, &group, &mut members);
    (group, members)
}

fn settle(node: &Node, group: &GroupId, members: &mut [Consumer]) {
    wait_until("the group to be at rest", || {
        members.iter_mut().for_each(|member| _ = member.beat().unwrap());
        node.client().describe_consumer_group(group).unwrap().group_state.as_str() == "Stable"
    });
}
