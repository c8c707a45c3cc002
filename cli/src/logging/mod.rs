//! Sends a node's log to standard output or a file, as lines with a time and a level, plain or in JSON.

mod rotation;

use std::io;
use std::path::Path;
use std::sync::Mutex;

use ottla_cluster::settings::NodeSettings;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

use self::rotation::RotatingFile;
use crate::error::Error;

/// The help of `--log-file` gives these two numbers.
const MAX_FILE_BYTES: u64 = 10 << 20;
const OLDER_FILES: u32 = 4;

/// Logs the few lines of a start and a stop. Scripts wait for those, so no level hides them.
const LIFECYCLE: &str = "ottla_broker::process";
/// Nor does a level hide the audit trail.
const AUDIT: &str = "ottla_broker::audit";

pub(crate) fn to_stdout(settings: &NodeSettings) {
    install(io::stdout, settings);
}

pub(crate) fn to_file(path: &Path, settings: &NodeSettings) -> Result<(), Error> {
    let file = RotatingFile::open(path, MAX_FILE_BYTES, OLDER_FILES)
        .map_err(|cause| Error::LogFile { path: path.to_owned(), cause })?;
    install(Mutex::new(file), settings);
    Ok(())
}

fn install(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static, settings: &NodeSettings) {
    let level = settings.log_level;
    let filter = Targets::new()
        .with_default(level)
        .with_targets([LIFECYCLE, AUDIT].map(|target| (target, level.max(Level::INFO))));
    // Reporting a lost line panics if standard error is lost too, and a full disk or a closed pipe under
    // the log is no reason to stop serving.
    let lines =
        tracing_subscriber::fmt::layer().with_writer(writer).with_target(false).log_internal_errors(false);
    let lines = if settings.logs_json {
        lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
    } else {
        lines.boxed()
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}
