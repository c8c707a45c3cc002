//! `ottla schema`. The doc comments here are its help.

mod delete;
mod draft;
mod policy;
mod versions;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};

use self::delete::Delete;
use self::draft::{Check, Register};
use self::policy::{Compatibility, Mode};
use self::versions::Get;
use crate::connection::Connection;
use crate::error::Error;
use crate::output::Format;
use crate::registry::Location;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// List the subjects with their latest versions, or all versions of some
    #[command(visible_alias = "ls")]
    List {
        #[arg(value_name = "SUBJECT", value_parser = subject())]
        subjects: Vec<String>,
        /// Include what is soft-deleted
        #[arg(long)]
        deleted: bool,
    },
    /// Print a schema
    Get(Get),
    /// Add a schema from a file to a subject, unless it is there already
    #[command(visible_alias = "create")]
    Register(Register),
    /// Say whether a subject would take a schema, and why not. Exits with 2 if not
    #[command(alias = "check-compatibility")]
    Check(Check),
    /// Delete a subject, or one of its versions
    Delete(Delete),
    /// Show or set the compatibility level of a subject, or the global one
    #[command(alias = "compatibility-level")]
    Compatibility(Compatibility),
    /// Show or set the mode of a subject, or the global one
    Mode(Mode),
}

pub(crate) fn run(Arguments { action, format, location, connection }: Arguments) -> Result<(), Error> {
    let registry = &location.open(&connection, &connection.properties()?)?;
    match action {
        Action::List { subjects, deleted } => format
            .print(&versions::list(registry, &subjects, deleted)?[..], |all| versions::table(all, deleted)),
        Action::Get(get) => get.run(registry, format),
        Action::Register(register) => register.run(registry, format),
        Action::Check(check) => check.run(registry, format),
        Action::Delete(delete) => delete.run(registry, format),
        Action::Compatibility(compatibility) => compatibility.run(registry, format),
        Action::Mode(mode) => mode.run(registry, format),
    }
}

/// In a path, an empty subject would stand for the whole registry.
fn subject() -> NonEmptyStringValueParser {
    NonEmptyStringValueParser::new()
}

fn path_of(subject: &str) -> String {
    format!("/subjects/{}", ottla_registry::lookup::escape(subject))
}
