//! `ottla storage`: the commands of `kafka-storage`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_protocol::DirectoryId;
use ottla_storage::disk::OsDisk;

use crate::arguments::{Format, Storage};
use crate::error::Error;
use crate::settings;

pub(crate) fn run(command: Storage) -> Result<(), Error> {
    match command {
        Storage::RandomUuid => print(random_uuid()),
        Storage::Format(arguments) => format(arguments),
        Storage::Info { config } => info(&config),
    }
}

/// An id that serves for a cluster, and for a folder in `--initial-controllers`.
pub(crate) fn random_uuid() -> String {
    DirectoryId::random(ottla_broker::random_bits).to_string()
}

fn format(arguments: Format) -> Result<(), Error> {
    if !arguments.add_scram.is_empty() {
        return Err(Error::Scram);
    }
    let settings = settings::load(Some(&arguments.config), &[])?;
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

/// Unlike `println!`, does not panic when the reader has gone.
fn print(line: impl Display) -> Result<(), Error> {
    writeln!(io::stdout(), "{line}").map_err(Error::Output)
}
