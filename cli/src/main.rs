//! The `ottla` command.

mod acl;
mod arguments;
mod cluster;
mod completions;
mod confirm;
mod connection;
mod consume;
mod container;
mod dev;
mod doctor;
mod duration;
mod error;
mod group;
mod kafka_scripts;
mod logging;
mod output;
mod position;
mod produce;
mod registry;
mod runtime;
mod schema;
mod settings;
mod start;
mod storage;
mod topic;
mod user;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;
use crate::error::Error;

/// Every failure exits with 1, usage errors too, as scripts written for Kafka's tools expect. A check that
/// ran and found something wrong exits with 2.
fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Dev(arguments)) => dev::run(&arguments),
        Ok(Command::Start(arguments)) => start::run(&arguments),
        Ok(Command::Storage(command)) => storage::run(command),
        Ok(Command::Topic(arguments)) => topic::run(arguments),
        Ok(Command::Produce(arguments)) => produce::run(arguments),
        Ok(Command::Consume(arguments)) => consume::run(arguments),
        Ok(Command::Group(arguments)) => group::run(arguments),
        Ok(Command::Schema(arguments)) => schema::run(arguments),
        Ok(Command::Cluster(arguments)) => cluster::run(arguments),
        Ok(Command::Acl(arguments)) => acl::run(arguments),
        Ok(Command::User(arguments)) => user::run(arguments),
        Ok(Command::Doctor(arguments)) => doctor::run(arguments),
        Ok(Command::Completions { shell }) => completions::run(shell),
        Ok(Command::KafkaScript(arguments)) => kafka_scripts::run(arguments),
        Err(usage) => {
            let is_lost = usage.print().is_err_and(|cause| cause.kind() != ErrorKind::BrokenPipe);
            return if is_lost || usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match outcome {
        Ok(()) | Err(Error::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Error::Unhealthy) => return ExitCode::from(2),
        Err(Error::Reported) => {}
        Err(error) => output::note(format_args!("error: {error}")),
    }
    ExitCode::FAILURE
}
