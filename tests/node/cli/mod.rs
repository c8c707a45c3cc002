//! The commands as a user types them: what they print, and how they exit.

mod archive;
mod container;
mod dev;
mod start;
mod storage;

use std::process::Command;

use crate::fixture::{Process, Signal, ottla, skip_on_kafka};

const READY: &str = "Kafka Server started";

/// What a command printed, on either stream, and its exit code.
struct Outcome {
    code: Option<i32>,
    output: String,
}

fn run(command: &mut Command) -> Outcome {
    let mut process = Process::spawn(command);
    let code = process.wait_for_exit().code();
    Outcome { code, output: process.log() }
}

impl Outcome {
    /// Returns the output.
    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.output);
        self.output
    }

    /// Returns the output.
    #[track_caller]
    fn fails_with(self, phrases: &[&str]) -> String {
        assert_eq!(self.code, Some(1), "{}", self.output);
        assert_mentions(&self.output, phrases);
        self.output
    }
}

#[track_caller]
fn assert_mentions(output: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(output.contains(phrase), "{phrase:?} is not in:\n{output}");
    }
}

#[track_caller]
fn serve(command: &mut Command) -> Process {
    let mut process = Process::spawn(command);
    process.wait_for_output(READY);
    process
}

#[track_caller]
fn stop(mut process: Process, signal: Signal) {
    process.signal(signal);
    assert_eq!(process.wait_for_exit().code(), Some(0));
}

#[test]
fn help_and_version_succeed() {
    skip_on_kafka!("the command is Ottla's");
    assert_mentions(&run(ottla().arg("--help")).succeeds(), &["dev", "start", "storage"]);
    assert_mentions(&run(ottla().arg("--version")).succeeds(), &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn short_forms_are_the_same_in_every_command() {
    skip_on_kafka!("the command is Ottla's");
    for noun in ["topic", "group", "schema", "acl", "user"] {
        assert_mentions(&run(ottla().args([noun, "ls", "--help"])).succeeds(), &["List the"]);
    }
    assert_mentions(&run(ottla().args(["storage", "restart-quorum", "--help"])).succeeds(), &["-y, --yes"]);
}

#[test]
fn a_usage_error_exits_with_1() {
    skip_on_kafka!("the command is Ottla's");
    for arguments in [&[][..], &["start"], &["storage"], &["storage", "info"], &["dev", "--host"], &["strat"]]
    {
        run(ottla().args(arguments)).fails_with(&["Usage:"]);
    }
}
