//! A node's HTTP listeners: one for the console, the health checks and the metrics, and one for the Schema Registry.
//!
//! This crate is internal to Ottla. A request passes `server/`, then `guard/`, and then a route of `sites.rs`.

mod guard;
mod health;
mod metrics;
mod refusal;
mod registry;
mod server;
mod sites;
mod visitors;

use ottla_broker::NodeError;
use ottla_cluster::settings::NodeSettings;

pub use self::server::HeldPort;

/// Runs a node with its HTTP listeners until SIGTERM or Ctrl-C, and stops it cleanly.
pub fn run(settings: NodeSettings) -> Result<(), NodeError> {
    run_on(settings, Vec::new())
}

/// As [`run`], for settings that name ports which the caller has found free.
pub fn run_on(settings: NodeSettings, held: Vec<HeldPort>) -> Result<(), NodeError> {
    if settings.http.listeners().next().is_none() {
        return ottla_broker::run(settings, |_| async {});
    }
    let server = server::Server::open(&settings, held)?;
    ottla_broker::run(settings, |handle| server.serve(handle))
}
