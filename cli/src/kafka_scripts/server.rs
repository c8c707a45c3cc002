//! The flags by which every script reaches its cluster.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ottla_client::{Client, Settings};

use super::properties::pairs;
use crate::connection::Connection;
use crate::error::Error;

/// That of Kafka's tools. An init container counts on it to outwait its broker's start.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(super) struct Server {
    /// Brokers to ask first, with commas between them
    #[arg(long, value_name = "HOST:PORT")]
    pub bootstrap_server: String,
    /// A file of Kafka's client properties
    #[arg(long, value_name = "FILE", aliases = ["producer.config", "consumer.config"])]
    pub command_config: Option<PathBuf>,
}

impl Server {
    pub(super) fn client(&self) -> Result<Client, Error> {
        self.client_with(&self.properties("adminclient-1", &[])?)
    }

    pub(super) fn client_with(&self, properties: &Settings) -> Result<Client, Error> {
        Ok(Client::new(&self.bootstrap_server, properties, ottla_broker::ask_provider)?.waiting_for_cluster())
    }

    /// The file's, between the defaults of Kafka's tool and `overrides`. The file may be a pipe, so call this once.
    pub(super) fn properties(&self, client_id: &str, overrides: &[String]) -> Result<Settings, Error> {
        let file = Connection { command_config: self.command_config.clone(), ..Connection::default() };
        let mut properties = file.properties()?;
        for (key, value) in pairs("--command-property", overrides)? {
            properties.insert(&key, value, format!("--command-property {key}"));
        }
        let patience = PATIENCE.as_millis().to_string();
        for (key, default) in [("client.id", client_id), ("default.api.timeout.ms", &patience)] {
            if properties.get(key).is_none() {
                properties.insert(key, default, key);
            }
        }
        Ok(properties)
    }
}
