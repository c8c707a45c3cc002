//! `ottla start`: runs a node from its properties file, or from a container's variables.

use ottla_cluster::settings::NodeSettings;

use crate::arguments::Start;
use crate::error::Error;
use crate::{container, logging, settings};

pub(crate) fn run(arguments: &Start) -> Result<(), Error> {
    let overrides = settings::parse_overrides(&arguments.overrides)?;
    let load = if arguments.from_env { container::load } else { settings::load };
    let settings = load(arguments.file.as_deref(), &overrides)?;
    match &arguments.log_file {
        Some(path) => logging::to_file(path, &settings)?,
        None => logging::to_stdout(&settings),
    }
    // Whoever reads a file or collects JSON does not see standard error.
    let logs_failure = arguments.log_file.is_some() || settings.logs_json;
    let outcome = serve(arguments, settings);
    if let (Err(error), true) = (&outcome, logs_failure) {
        tracing::error!("{error}");
    }
    outcome
}

fn serve(arguments: &Start, settings: NodeSettings) -> Result<(), Error> {
    if arguments.from_env {
        container::format_if_new(&settings)?;
    }
    Ok(ottla_web::run(settings, Vec::new(), arguments.ready_file.clone())?)
}
