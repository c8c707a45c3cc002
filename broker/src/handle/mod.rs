//! The node as its HTTP listeners reach it.

mod act_as;
mod login;

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use ottla_cluster::acl::{Asker, Operation, Principal, Resource};
use ottla_cluster::settings::NodeSettings;
use ottla_security::tls::TlsServer;

pub(crate) use self::act_as::ActAs;
pub use self::login::Proof;
use crate::api::Access;
use crate::audit;
use crate::network::{Audience, Peer};
use crate::node::{Node, Phase};
use crate::security::HTTP_LISTENER;

/// It is there from early in the node's start, and may be used on any runtime.
#[derive(Clone)]
pub struct Handle {
    pub(crate) node: Arc<Node>,
}

/// Work that runs from before the node has found its quorum or recovered its logs. It must end soon after
/// [`Handle::closing`] does.
///
/// It is boxed so that the node's code is compiled once, in this crate and with its optimisations.
pub type Beside = Box<dyn FnOnce(Handle) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send>;

/// Who has sent an HTTP request.
#[derive(Clone, Debug)]
pub struct Caller {
    pub principal: Principal,
    pub address: SocketAddr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It waits for the quorum, or recovers its logs. It knows neither its topics nor its ACLs yet.
    Starting,
    Ready,
    /// The controller tells clients of other brokers only.
    Fenced,
    /// A controller that is no broker knows of no leader.
    Leaderless,
    /// It still serves, while it hands over its partitions.
    Stopping,
}

impl Handle {
    pub fn settings(&self) -> &NodeSettings {
        &self.node.settings
    }

    pub fn host_name(&self) -> &str {
        &self.node.host_name
    }

    /// How many connections each HTTP listener may have without taking the descriptors that others need.
    pub fn room_for_connections(&self) -> usize {
        self.node.http_descriptors
    }

    /// A broker stays ready while the quorum is down, since its leaders go on serving.
    pub fn health(&self) -> Health {
        let node = &self.node;
        match node.phase.get() {
            Phase::Starting => Health::Starting,
            Phase::Stopping => Health::Stopping,
            Phase::Serving if node.settings.is_broker() => {
                if node.is_unfenced(&node.view()) {
                    Health::Ready
                } else {
                    Health::Fenced
                }
            }
            Phase::Serving => node.controller.leader_id().map_or(Health::Leaderless, |_| Health::Ready),
        }
    }

    /// Ends when clients are sent away. The node's stop then waits for what runs beside it.
    pub async fn closing(&self) {
        self.node.closing().await;
    }

    /// As of the latest stores. `None` if neither listener is HTTPS.
    pub fn tls(&self) -> Option<Arc<TlsServer>> {
        self.node.security.http.tls()
    }

    /// A denial goes into the audit trail.
    pub fn authorize(&self, caller: &Caller, operation: Operation, resource: Resource<'_>) -> bool {
        let is_allowed = Access::of(&self.node, caller.asker()).allows(operation, resource);
        if !is_allowed {
            self.node.audit.denied(&caller.peer(), audit::HTTP, operation, resource);
        }
        is_allowed
    }
}

impl Caller {
    pub fn anonymous(address: SocketAddr) -> Self {
        Self { principal: Principal::anonymous().clone(), address }
    }

    pub(crate) fn asker(&self) -> Asker<'_> {
        Asker { principal: &self.principal, address: self.address.ip() }
    }

    /// For the audit trail.
    pub(crate) fn peer(&self) -> Peer {
        self.peer_on(HTTP_LISTENER)
    }

    pub(crate) fn peer_on(&self, listener: &str) -> Peer {
        let peer = Peer::new(self.address, listener.into(), Audience::Clients);
        peer.log_in(self.principal.clone());
        peer
    }
}
