//! The `ottla` command.

mod arguments;
mod completions;
mod confirm;
mod connection;
mod consume;
mod dev;
mod error;
mod group;
mod logging;
mod output;
mod position;
mod produce;
mod settings;
mod start;
mod storage;
mod topic;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;
use crate::error::Error;

/// Every failure exits with 1, usage errors too, as scripts written for Kafka's tools expect.
fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Dev(arguments)) => dev::run(&arguments),
        Ok(Command::Start(arguments)) => start::run(&arguments),
        Ok(Command::Storage(command)) => storage::run(command),
        Ok(Command::Topic(arguments)) => topic::run(arguments),
        Ok(Command::Produce(arguments)) => produce::run(arguments),
        Ok(Command::Consume(arguments)) => consume::run(arguments),
        Ok(Command::Group(arguments)) => group::run(arguments),
        Ok(Command::Completions { shell }) => completions::run(shell),
        Err(usage) => {
            let is_lost = usage.print().is_err_and(|cause| cause.kind() != ErrorKind::BrokenPipe);
            return if is_lost || usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match outcome {
        Ok(()) | Err(Error::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Error::Reported) => {}
        Err(error) => output::note(format_args!("error: {error}")),
    }
    ExitCode::FAILURE
}
