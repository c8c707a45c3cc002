//! How a command reaches its cluster: the flags that say where it is, and the runtime that the client needs.

use std::env;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use ottla_client::{Client, Settings};
use ottla_cluster::settings::properties;

use crate::error::Error;
use crate::settings;

const DEFAULT_BOOTSTRAP: &str = "localhost:9092";

#[derive(Args, Default)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Connection {
    /// Brokers to ask first, with commas between them [default: $OTTLA_BOOTSTRAP_SERVER or localhost:9092]
    #[arg(short, long, global = true, value_name = "HOST:PORT")]
    pub(crate) bootstrap_server: Option<String>,
    /// A file of Kafka's client properties, for TLS and logins [default: $OTTLA_COMMAND_CONFIG]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) command_config: Option<PathBuf>,
    /// One client property, in place of the file's (repeatable)
    #[arg(short = 'X', long, global = true, value_name = "KEY=VALUE")]
    pub(crate) command_property: Vec<String>,
}

impl Connection {
    pub(crate) fn client(&self) -> Result<Client, Error> {
        let (properties, from_environment) = (self.properties()?, variable("OTTLA_BOOTSTRAP_SERVER"));
        let given = self.bootstrap_server.as_deref().or(properties.get("bootstrap.servers"));
        let bootstrap = given.or(from_environment.as_deref()).unwrap_or(DEFAULT_BOOTSTRAP);
        Ok(Client::new(bootstrap, &properties, ottla_broker::ask_provider)?)
    }

    pub(crate) fn properties(&self) -> Result<Settings, Error> {
        let file =
            self.command_config.clone().or_else(|| variable("OTTLA_COMMAND_CONFIG").map(PathBuf::from));
        let mut properties = file.as_deref().map(read).transpose()?.unwrap_or_default();
        for (position, text) in (1..).zip(&self.command_property) {
            // Named by its position, since its text may hold a password.
            let (key, value) = text.split_once('=').ok_or_else(|| {
                Error::Usage(format!(
                    "-X number {position} is not KEY=VALUE. Write it as in -X security.protocol=SSL"
                ))
            })?;
            properties.insert(key.trim(), value, format!("-X {}", key.trim()));
        }
        Ok(properties)
    }
}

/// Runs a command on this thread, which may block on its output. Another keeps a group's session alive meanwhile.
pub(crate) fn block_on<T>(command: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Error::Runtime)?;
    let outcome = runtime.block_on(command);
    // A read of standard input or a look-up of a name may never return.
    runtime.shutdown_background();
    outcome
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(path: &Path) -> Result<Settings, Error> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::Usage(format!("cannot read the client properties in {}: {cause}", path.display()))
    };
    let bytes =
        settings::read(path).map_err(|cause| refuse(&format_args!("{cause}. Check --command-config")))?;
    let mut settings = Settings::default();
    for property in properties::parse(&bytes).map_err(|cause| refuse(&cause))? {
        let place = format!("{}, line {}: {}", path.display(), property.line, property.key);
        settings.insert(&property.key, property.value, place);
    }
    Ok(settings)
}
