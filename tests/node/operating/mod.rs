//! The commands that look after a running cluster: `doctor`, `cluster`, `acl` and `user`.

mod access;
mod cluster;
mod doctor;

use std::io::Write;
use std::net::SocketAddr;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::fixture::ottla;

/// An `ottla` command for a cluster. Words are parted by single spaces.
fn command(address: SocketAddr, words: &str) -> Command {
    let mut command = ottla();
    command.args(words.split(' ')).args(["-b", &address.to_string()]).env_remove("OTTLA_COMMAND_CONFIG");
    command
}

/// As a user who logs in by SASL.
fn logged_in(mut command: Command, mechanism: &str, user: &str, password: &str) -> Command {
    let module = if mechanism == "PLAIN" { "plain.PlainLoginModule" } else { "scram.ScramLoginModule" };
    let jaas = format!(
        r#"org.apache.kafka.common.security.{module} required username="{user}" password="{password}";"#
    );
    command.args(["-X", "security.protocol=SASL_PLAINTEXT", "-X", &format!("sasl.mechanism={mechanism}")]);
    command.args(["-X", &format!("sasl.jaas.config={jaas}")]);
    command
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    output: String,
    remarks: String,
}

fn run(address: SocketAddr, words: &str) -> Ran {
    run_with_input(command(address, words), "")
}

fn run_with_input(mut command: Command, input: &str) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may have no use for its input, and be gone.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let ended = child.wait_with_output().unwrap();
    let [output, remarks] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: ended.status.code(), output, remarks }
}

impl Ran {
    /// Both streams count.
    #[track_caller]
    fn exits(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        let all =
            format!("{} {}", self.output, self.remarks).split_whitespace().collect::<Vec<_>>().join(" ");
        phrases.iter().for_each(|phrase| assert!(all.contains(phrase), "{phrase:?} is not in {all}"));
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}
