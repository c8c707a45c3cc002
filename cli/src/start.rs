//! `ottla start`: runs a node from its properties file.

use crate::arguments::Start;
use crate::error::Error;
use crate::{logging, settings};

pub(crate) fn run(arguments: &Start) -> Result<(), Error> {
    let overrides = settings::parse_overrides(&arguments.overrides)?;
    let settings = settings::load(Some(&arguments.file), &overrides)?;
    match &arguments.log_file {
        Some(path) => logging::to_file(path, settings.log_level)?,
        None => logging::to_stdout(settings.log_level),
    }
    let outcome = ottla_web::run(settings);
    // Whoever reads the file later has not seen standard error.
    if let (Err(error), Some(_)) = (&outcome, &arguments.log_file) {
        tracing::error!("{error}");
    }
    Ok(outcome?)
}
