//! The `ottla` command.

mod arguments;
mod dev;
mod error;
mod logging;
mod settings;
mod start;
mod storage;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;

/// Every failure exits with 1, usage errors too, as scripts written for Kafka's tools expect.
fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Dev(arguments)) => dev::run(&arguments),
        Ok(Command::Start(arguments)) => start::run(&arguments),
        Ok(Command::Storage(command)) => storage::run(command),
        Err(usage) => {
            let is_help = usage.print().is_ok() && !usage.use_stderr();
            return if is_help { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // If standard error is closed, the status is all that is left to tell.
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}
