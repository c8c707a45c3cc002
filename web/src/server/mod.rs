//! From sockets to requests. It all runs on a thread of its own, so no page and no scrape holds up a network thread.

mod activity;
mod connection;
mod listener;
mod ports;

use std::sync::Arc;
use std::thread;

use ottla_broker::{Handle, NodeError};
use ottla_cluster::settings::NodeSettings;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

pub(crate) use self::connection::Arrival;
use self::ports::Bound;
pub use self::ports::HeldPort;
use crate::sites::Site;

/// For scrapes, schemas and passwords. They are started on demand, and end when idle.
const MAX_BLOCKING_THREADS: usize = 8;

/// Has its ports and its thread, and waits for the node.
pub(crate) struct Server {
    start: oneshot::Sender<Handle>,
    ended: oneshot::Receiver<()>,
}

impl Server {
    pub(crate) fn open(settings: &NodeSettings, mut held: Vec<HeldPort>) -> Result<Self, NodeError> {
        let mut builder = Builder::new_current_thread();
        builder.max_blocking_threads(MAX_BLOCKING_THREADS).thread_name("ottla-http").enable_all();
        let runtime = builder.build().map_err(NodeError::Threads)?;
        let wanted =
            [(Site::Console, &settings.http.listener), (Site::Registry, &settings.http.registry_listener)];
        let mut sites = Vec::new();
        for (site, listener) in wanted {
            let _within = runtime.enter();
            let Some(listener) = listener else { continue };
            sites.push((site, Bound::open(listener, settings, &mut held)?));
        }
        let ((start, started), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let life = async move {
            let Ok(handle) = started.await else { return };
            serve_all(sites, handle).await;
            _ = end.send(());
            // The node may still use tasks and connections that a request began on this runtime.
            std::future::pending().await
        };
        let thread = thread::Builder::new().name("ottla-http".to_owned());
        thread.spawn(move || runtime.block_on(life)).map_err(NodeError::Threads)?;
        Ok(Self { start, ended })
    }

    /// Ends when the node has closed, and the requests in flight are answered.
    pub(crate) async fn serve(self, handle: Handle) {
        _ = self.start.send(handle);
        _ = self.ended.await;
    }
}

async fn serve_all(sites: Vec<(Site, Bound)>, handle: Handle) {
    let serve = |(site, Bound { listener, socket }): (Site, Bound)| {
        tracing::info!("Serving {site} at {listener}");
        if handle.demands_login() && !listener.has_tls && !is_loopback(&socket) {
            tracing::warn!(
                "Logins cross the network unencrypted to {listener}. Begin {} with https://",
                listener.key
            );
        }
        let router = site.router(&handle, &listener);
        listener::serve(socket, Arc::new(connection::Host { handle: handle.clone(), router, listener }))
    };
    sites.into_iter().map(serve).collect::<JoinSet<()>>().join_all().await;
}

fn is_loopback(socket: &tokio::net::TcpListener) -> bool {
    socket.local_addr().is_ok_and(|address| address.ip().is_loopback())
}
