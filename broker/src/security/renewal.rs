//! Picks up renewed certificates and keys while the node runs. Open connections keep what they began with.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use ottla_cluster::settings::{Layers, Overrides};
use ottla_security::tls::{self, TlsClient, TlsServer};
use ottla_security::{SettingError, Settings};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{Offer, Security, Source};
use crate::node::{Node, NodeError};
use crate::world::{clock, tasks};

/// How often the files are compared with what is in use.
const INTERVAL: Duration = Duration::from_secs(2);

/// One end of TLS, as of the latest stores that could be used.
pub(crate) struct Renewed<T> {
    listener: String,
    current: ArcSwap<T>,
    /// The fingerprint of what was last tried, or why there was none. Each is tried and reported once.
    tried: Mutex<Result<Vec<u8>, String>>,
}

pub(crate) trait End: Sized {
    fn open(listener: &str, settings: &Settings) -> Result<Self, SettingError>;
}

impl End for TlsServer {
    fn open(listener: &str, settings: &Settings) -> Result<Self, SettingError> {
        let server = Self::read(settings)?;
        match server.fault_at(clock::wall().0 / 1000) {
            Some(fault) => tracing::warn!("Nobody will accept the listener {listener}: {fault}"),
            None => tracing::info!("The listener {listener} shows {}", server.describe()),
        }
        Ok(server)
    }
}

impl End for TlsClient {
    fn open(_: &str, settings: &Settings) -> Result<Self, SettingError> {
        Self::read(settings)
    }
}

impl<T: End> Renewed<T> {
    pub(super) fn open(listener: &str, settings: &Settings) -> Result<Self, SettingError> {
        // In this order, a change in between is seen later.
        let tried = Mutex::new(Ok(tls::fingerprint(settings)));
        Ok(Self {
            listener: listener.to_owned(),
            current: ArcSwap::from_pointee(T::open(listener, settings)?),
            tried,
        })
    }

    pub(crate) fn current(&self) -> Arc<T> {
        self.current.load_full()
    }

    fn renew(&self, node: &Node) {
        let (image, listener) = (node.controller.committed(), self.listener.as_str());
        let settings = Source { layers: image.layers(&node.settings), listener }.settings(None);
        let settings = settings.map_err(|error| error.to_string());
        let fingerprint = settings.as_ref().map(tls::fingerprint).map_err(String::clone);
        if std::mem::replace(&mut *self.tried.lock(), fingerprint.clone()) == fingerprint {
            return;
        }
        match settings.and_then(|settings| T::open(listener, &settings).map_err(|error| error.to_string())) {
            Ok(renewed) => self.current.store(Arc::new(renewed)),
            Err(cause) => tracing::warn!("The listener {listener} keeps its earlier certificates: {cause}"),
        }
    }
}

/// Whether this broker could use its stores after these changes to its dynamic settings. No value deletes one.
pub(crate) async fn try_stores(
    node: &Arc<Node>,
    replaces_all: bool,
    changes: Vec<(&str, Option<&str>)>,
) -> Result<(), NodeError> {
    let (node, image) = (node.clone(), node.controller.committed());
    let current = image.broker_settings(node.id());
    let mut changed = if replaces_all { Overrides::new() } else { current.clone() };
    for (key, value) in changes {
        match value {
            Some(value) => changed.insert(key.to_owned(), value.to_owned()),
            None => changed.remove(key),
        };
    }
    let is_of_a_store = |(key, _): &(&String, &String)| key.contains(".ssl.");
    if changed.iter().filter(is_of_a_store).eq(current.iter().filter(is_of_a_store)) {
        return Ok(());
    }
    tasks::blocking(move || {
        let layers = Layers { broker: &changed, ..image.layers(&node.settings) };
        let settings = |listener| Source { layers, listener }.settings(None);
        node.security
            .servers()
            .try_for_each(|it| Ok::<_, NodeError>(TlsServer::read(&settings(&it.listener)?).map(drop)?))?;
        node.security.clients().try_for_each(|it| Ok(TlsClient::read(&settings(&it.listener)?).map(drop)?))
    })
    .await
}

impl Security {
    fn servers(&self) -> impl Iterator<Item = &Renewed<TlsServer>> {
        self.gates.values().flat_map(|gate| &gate.tls)
    }

    fn clients(&self) -> impl Iterator<Item = &Renewed<TlsClient>> {
        self.to_brokers.tls.iter().chain(&self.to_controllers.tls)
    }
}

/// Runs until the node stops. A node without TLS or tokens has nothing to do here.
pub(crate) async fn renew(node: Arc<Node>) {
    let security = &node.security;
    let offers = security.gates.values().flat_map(|gate| &gate.offers).filter(|offer| offer.keys().is_some());
    let mut tasks: JoinSet<()> = offers.cloned().map(keep_keys_fresh).collect();
    if node.settings.protocols.values().any(|protocol| protocol.has_tls) || security.http.tls.is_some() {
        tasks.spawn(keep_stores_fresh(node.clone()));
    }
    node.stopping().await;
}

async fn keep_keys_fresh(offer: Arc<Offer>) {
    loop {
        offer.keep_keys_fresh().await;
        clock::sleep(INTERVAL).await;
    }
}

async fn keep_stores_fresh(node: Arc<Node>) {
    loop {
        let node = node.clone();
        tasks::blocking(move || {
            node.security.servers().for_each(|tls| tls.renew(&node));
            node.security.clients().for_each(|tls| tls.renew(&node));
            node.security.http.tls.iter().for_each(|tls| tls.renew(&node));
        })
        .await;
        clock::sleep(INTERVAL).await;
    }
}
