//! Opens a node's ports, and works out the addresses that others are told.

use ottla_cluster::image::Endpoint;
use ottla_cluster::settings::{self, BrokerSettings, NodeSettings};

use super::{Audience, Listener};
use crate::node::NodeError;
use crate::world::net::Acceptor;

impl Listener {
    /// Binds the listeners of one audience, and tells where it is to find them.
    pub(crate) async fn bind_all(
        audience: Audience,
        settings: &NodeSettings,
        limits: &BrokerSettings,
        host_name: &str,
    ) -> Result<(Vec<Self>, Vec<Endpoint>), NodeError> {
        let (wanted, advertised, whom) = match audience {
            Audience::Clients => (&settings.client_listeners, settings.advertised.as_slice(), "clients"),
            Audience::Controllers => {
                (&settings.controller_listeners, settings.controller_advertised.as_slice(), "nodes")
            }
        };
        let (mut listeners, mut endpoints) = (Vec::new(), Vec::new());
        for listener in wanted {
            let failed = |cause| NodeError::Listen {
                origin: settings.origin("listeners"),
                key: "listeners",
                listener: listener.to_string(),
                cause,
            };
            let acceptor = Acceptor::bind(&listener.host, listener.port, limits).await.map_err(failed)?;
            let bound = settings::Listener { port: acceptor.port().map_err(failed)?, ..listener.clone() };
            let whom = match settings.protocols.get(&listener.name).map(|protocol| protocol.name()) {
                None | Some("PLAINTEXT") => whom.to_owned(),
                Some(protocol) => format!("{whom} that use {protocol}"),
            };
            match advertised.iter().find(|advertised| advertised.name == listener.name) {
                Some(advertised) => {
                    let host =
                        if advertised.host.is_empty() { host_name } else { &advertised.host }.to_owned();
                    let port = if advertised.port == 0 { bound.port } else { advertised.port };
                    tracing::info!("Listening on {bound} for {whom}, who are told to use {host}:{port}");
                    endpoints.push(Endpoint { listener: listener.name.clone(), host, port });
                }
                None => tracing::info!("Listening on {bound} for {whom}"),
            }
            listeners.push(Self { name: listener.name.as_str().into(), audience, acceptor });
        }
        Ok((listeners, endpoints))
    }
}
