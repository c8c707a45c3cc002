//! `ottla start`: runs a node from its properties file.

use crate::arguments::Start;
use crate::error::Error;
use crate::{logging, settings};

pub(crate) fn run(arguments: &Start) -> Result<(), Error> {
    let overrides = settings::parse_overrides(&arguments.overrides)?;
    let settings = settings::load(Some(&arguments.file), &overrides)?;
    match &arguments.log_file {
        Some(path) => logging::to_file(path, &settings)?,
        None => logging::to_stdout(&settings),
    }
    // Whoever reads a file or collects JSON does not see standard error.
    let logs_failure = arguments.log_file.is_some() || settings.logs_json;
    let outcome = ottla_web::run(settings);
    if let (Err(error), true) = (&outcome, logs_failure) {
        tracing::error!("{error}");
    }
    Ok(outcome?)
}
