//! Connections in Kafka's protocol that act as an HTTP caller, with that caller's ACLs and quotas.
//!
//! One to this node crosses no socket. One to another goes to its inter-broker listener, where this node shows the token
//! of its registration and names the caller.

use std::io;
use std::time::Duration;

use ottla_cluster::acl::Principal;
use ottla_cluster::peer::{FIRST_KEY, PeerApi};
use ottla_protocol::NodeId;
use tokio::io::DuplexStream;

use super::{Caller, Handle};
use crate::network::Outbound;
use crate::replication::{Credentials, Verdict};

/// For each step of reaching another broker.
const MAX_SILENCE: Duration = Duration::from_secs(5);

/// Makes the rest of a broker's connection that of a user.
#[derive(prost::Message)]
#[prost(skip_debug)]
pub(crate) struct ActAs {
    #[prost(message, required, tag = 1)]
    pub from: Credentials,
    #[prost(string, tag = 2)]
    user: String,
    #[prost(string, tag = 3)]
    address: String,
}

impl PeerApi for ActAs {
    const KEY: i16 = FIRST_KEY + 103;
    /// A name may be as long as the token that it came in.
    const MAX_BYTES: usize = 128 << 10;
    type Response = Verdict;
}

impl ActAs {
    pub(crate) fn caller(&self) -> Option<Caller> {
        Some(Caller { principal: Principal::user(&self.user), address: self.address.parse().ok()? })
    }
}

impl Handle {
    /// To a broker or, with none named, to this node. The stream needs neither TLS nor a login.
    pub async fn connect_as(&self, caller: &Caller, broker: Option<NodeId>) -> io::Result<DuplexStream> {
        let node = &self.node;
        if !node.settings.is_broker() {
            return Err(io::Error::other("this node is no broker; use the HTTP listener of one that is"));
        }
        match broker.filter(|&id| id != node.id()) {
            None => node.guests.connect(caller.peer_on(&node.settings.inter_broker_listener)).await,
            Some(other) => self.connect_to_other(caller, other).await,
        }
    }

    async fn connect_to_other(&self, caller: &Caller, to: NodeId) -> io::Result<DuplexStream> {
        let (node, view) = (&self.node, self.node.view_owned());
        let own =
            node.registration(&view.image).ok_or_else(|| io::Error::other("this node is not registered"))?;
        let (_, endpoint) = view
            .brokers(&node.settings.inter_broker_listener)
            .find(|(broker, _)| broker.id == to)
            .ok_or_else(|| io::Error::other(format!("the cluster has no broker {to}")))?;
        let request = ActAs {
            from: Credentials::new(own, 0),
            user: caller.principal.name().to_owned(),
            address: caller.address.to_string(),
        };
        let route = &node.security.to_brokers;
        let opening = Outbound::open_unless_silent(route, &endpoint.host, endpoint.port, Some(MAX_SILENCE));
        let mut connection = opening.await.map_err(io::Error::other)?;
        if connection.call(&request).await.map_err(io::Error::other)?.is_accepted {
            Ok(connection.into_stream())
        } else {
            Err(io::Error::other("it does not know this node's registration yet"))
        }
    }
}
