//! `ottla storage`: the commands of `kafka-storage`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_cluster::quorum::{Dump, Restart};
use ottla_protocol::DirectoryId;
use ottla_storage::disk::OsDisk;

use crate::arguments::{Format, Storage};
use crate::error::Error;
use crate::{container, settings};

pub(crate) fn run(command: Storage) -> Result<(), Error> {
    match command {
        Storage::RandomUuid => print(random_uuid()),
        Storage::Format(arguments) => format(arguments),
        Storage::Info { config } => info(&config),
        Storage::DumpMetadata { config } => dump_metadata(&config),
        Storage::RestartQuorum { config, yes } => restart_quorum(&config, yes),
    }
}

/// An id that serves for a cluster, and for a folder in `--initial-controllers`.
pub(crate) fn random_uuid() -> String {
    DirectoryId::random(ottla_broker::random_bits).to_string()
}

fn format(arguments: Format) -> Result<(), Error> {
    let user = |(position, text): (usize, &String)| {
        ottla_broker::first_user(text).map_err(|remedy| Error::Scram { position, remedy })
    };
    let users = (1..).zip(&arguments.add_scram).map(user).collect::<Result<_, _>>()?;
    let load = if arguments.from_env { container::load } else { settings::load };
    let settings = load(arguments.config.as_deref(), &[])?;
    let quorum = match arguments.initial_controllers {
        Some(voters) => Some(InitialQuorum::Listed(voters)),
        None if arguments.standalone => Some(InitialQuorum::Standalone),
        None => arguments.no_initial_controllers.then_some(InitialQuorum::Joining),
    };
    let options = FormatOptions {
        cluster_id: arguments.cluster_id,
        ignore_formatted: arguments.ignore_formatted,
        quorum,
        release_version: arguments.release_version,
        features: arguments.features,
        users,
    };
    let formatted = folders::format(&OsDisk, &settings, &options, ottla_broker::random_seed())?;
    if formatted.is_empty() {
        return print("Every folder is already formatted.");
    }
    formatted.iter().try_for_each(|dir| print(format_args!("Formatted {}", dir.display())))
}

fn info(config: &Path) -> Result<(), Error> {
    let inspection = folders::inspect(&OsDisk, &settings::load(Some(config), &[])?);
    print(inspection.to_string().trim_end())?;
    if inspection.has_problems() { Err(Error::Inspection) } else { Ok(()) }
}

fn dump_metadata(config: &Path) -> Result<(), Error> {
    print(Dump::read(&OsDisk, &settings::load(Some(config), &[])?)?.to_string().trim_end())
}

/// The folders stay locked meanwhile, so the node neither runs nor starts.
fn restart_quorum(config: &Path, is_confirmed: bool) -> Result<(), Error> {
    let settings = settings::load(Some(config), &[])?;
    let claim = folders::claim(&OsDisk, &settings)?;
    let restart = Restart::prepare(Arc::new(OsDisk), &settings, &claim)?;
    print(&restart)?;
    if !is_confirmed {
        print("Type yes to go on.")?;
        let answer = io::stdin().lines().next().and_then(Result::ok);
        answer.filter(|answer| answer.trim() == "yes").ok_or(Error::Unconfirmed)?;
    }
    restart.carry_out()?;
    print("Done. Start this node, and then add new voters.")
}

/// Unlike `println!`, does not panic when the reader has gone.
fn print(line: impl Display) -> Result<(), Error> {
    writeln!(io::stdout(), "{line}").map_err(Error::Output)
}
