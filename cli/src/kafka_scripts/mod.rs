//! Kafka's scripts, with their common flags and their output, over our own commands. `packaging/bin/` calls them.

mod api_versions;
mod cluster;
mod columns;
mod console_consumer;
mod console_producer;
mod consumer_groups;
mod formatter;
mod line_reader;
mod properties;
mod reset_offsets;
mod server;
mod topic_description;
mod topics;

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Parser, ValueEnum};

use crate::error::Error;
use crate::output;
use crate::runtime::block_on;

#[derive(Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Arguments {
    script: Script,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Script {
    BrokerApiVersions,
    Cluster,
    ConsoleConsumer,
    ConsoleProducer,
    ConsumerGroups,
    Topics,
}

pub(crate) fn run(Arguments { script, flags }: Arguments) -> Result<(), Error> {
    match script {
        Script::BrokerApiVersions => call(flags, "ottla cluster", api_versions::run),
        Script::Cluster => call(flags, "ottla cluster", cluster::run),
        Script::ConsoleConsumer => call(flags, "ottla consume", console_consumer::run),
        Script::ConsoleProducer => call(flags, "ottla produce", console_producer::run),
        Script::ConsumerGroups => call(flags, "ottla group", consumer_groups::run),
        Script::Topics => call(flags, "ottla topic", topics::run),
    }
}

fn call<F: Parser>(
    flags: Vec<OsString>,
    own_command: &str,
    run: impl AsyncFnOnce(F) -> Result<(), Error>,
) -> Result<(), Error> {
    let name = F::command().get_name().to_owned();
    let usage = match F::try_parse_from([name.clone().into()].into_iter().chain(flags)) {
        Ok(flags) => return block_on(run(flags)),
        Err(usage) => usage,
    };
    if !usage.use_stderr() {
        return output::print(usage);
    }
    let unknown = usage.get(ContextKind::InvalidArg).or(usage.get(ContextKind::InvalidSubcommand));
    match (usage.kind(), unknown) {
        (ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand, Some(flag)) => {
            output::note(format_args!(
                "error: Ottla's {name} does not take {flag}. --help lists what it takes."
            ));
        }
        _ => output::prompt(usage),
    }
    output::note(format_args!("For anything else, use `{own_command}`."));
    Err(Error::Reported)
}
