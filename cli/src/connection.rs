//! How a command reaches its cluster: the flags that say where it is, and the client's properties.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use ottla_client::{Client, Settings};
use ottla_cluster::settings::{Providers, properties};
use ottla_security::SettingError;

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
        self.client_with(&self.properties()?)
    }

    pub(crate) fn client_with(&self, properties: &Settings) -> Result<Client, Error> {
        Ok(Client::new(&self.bootstrap(properties), properties, ottla_broker::ask_provider)?)
    }

    /// Whether the broker is where `ottla dev` runs by default.
    pub(crate) fn is_local(&self, properties: &Settings) -> bool {
        [DEFAULT_BOOTSTRAP, "127.0.0.1:9092", "localhost"].contains(&&*self.bootstrap(properties))
    }

    fn bootstrap(&self, properties: &Settings) -> String {
        let given =
            self.bootstrap_server.as_deref().or(properties.get("bootstrap.servers")).map(str::to_owned);
        given.or_else(|| variable("OTTLA_BOOTSTRAP_SERVER")).unwrap_or_else(|| DEFAULT_BOOTSTRAP.to_owned())
    }

    /// To be called once, since the file may be a pipe.
    pub(crate) fn properties(&self) -> Result<Settings, Error> {
        let file =
            self.command_config.clone().or_else(|| variable("OTTLA_COMMAND_CONFIG").map(PathBuf::from));
        let mut written = file.as_deref().map(read).transpose()?.unwrap_or_default();
        for (position, text) in (1..).zip(&self.command_property) {
            // Named by its position, since its text may hold a password.
            let (key, value) = text.split_once('=').ok_or_else(|| {
                Error::Usage(format!(
                    "-X number {position} is not KEY=VALUE. Write it as in -X security.protocol=SSL"
                ))
            })?;
            let key = key.trim();
            written.insert(key.to_owned(), Written { value: value.to_owned(), place: format!("-X {key}") });
        }
        Ok(expand(&written)?)
    }
}

/// A property's value, in which the config providers have yet to fill in their variables.
struct Written {
    value: String,
    place: String,
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(path: &Path) -> Result<BTreeMap<String, Written>, Error> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::Usage(format!("cannot read the client properties in {}: {cause}", path.display()))
    };
    let bytes =
        settings::read(path).map_err(|cause| refuse(&format_args!("{cause}. Check --command-config")))?;
    let written = properties::parse(&bytes).map_err(|cause| refuse(&cause))?.into_iter().map(|property| {
        let place = format!("{}, line {}: {}", path.display(), property.line, property.key);
        (property.key, Written { value: property.value, place })
    });
    Ok(written.collect())
}

fn expand(written: &BTreeMap<String, Written>) -> Result<Settings, SettingError> {
    let providers = Providers::read(|key| Some(&*written.get(key)?.value)).map_err(|(key, problem)| {
        SettingError::new(written.get(&key).map_or(&key, |it| &it.place), problem)
    })?;
    let mut settings = Settings::default();
    for (key, Written { value, place }) in written {
        let value = providers.expand(value, false).map_err(|problem| SettingError::new(place, problem))?;
        settings.insert(key, value, place);
    }
    Ok(settings)
}
