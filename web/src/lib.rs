//! A node's HTTP listeners: one for the console, the health checks and the metrics, and one for the Schema Registry.
//!
//! This crate is internal to Ottla. A request passes `server/`, then `guard/`, and then a route of `sites.rs`.

mod guard;
mod health;
mod metrics;
mod ready_file;
mod refusal;
mod registry;
mod server;
mod sites;
mod visitors;

use std::path::PathBuf;

use ottla_broker::NodeError;
use ottla_cluster::settings::NodeSettings;

pub use self::server::HeldPort;

/// Runs a node with its HTTP listeners until SIGTERM or Ctrl-C, and stops it cleanly.
///
/// `held` are ports that the settings name because the caller has found them free.
pub fn run(
    settings: NodeSettings,
    held: Vec<HeldPort>,
    ready_file: Option<PathBuf>,
) -> Result<(), NodeError> {
    if settings.http.listeners().next().is_none() {
        return ottla_broker::run(
            settings,
            Box::new(|handle| Box::pin(ready_file::keep(ready_file, handle))),
        );
    }
    let server = server::Server::open(&settings, held)?;
    ottla_broker::run(
        settings,
        Box::new(|handle| {
            let (serving, showing) = (server.serve(handle.clone()), ready_file::keep(ready_file, handle));
            Box::pin(async { _ = tokio::join!(serving, showing) })
        }),
    )
}
