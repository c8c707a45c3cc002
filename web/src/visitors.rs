//! Gives each of the console's requests a Kafka client that acts as its caller.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::map_request_with_state;
use axum::{Extension, Router};
use ottla_broker::{Caller, Handle};
use ottla_client::{Client, Dialer, Stream};
use ottla_cluster::acl::Principal;
use ottla_console::Visitor;
use ottla_protocol::NodeId;
use parking_lot::Mutex;

use crate::registry;

const CLIENT_ID: &str = "ottla-console";
/// How long a client, and with it its connections, serves further requests. Each request logs in all the same.
const LIFETIME: Duration = Duration::from_secs(60);
/// Further visitors get a new client for each request.
const MAX_KEPT: usize = 64;

struct Visitors {
    handle: Handle,
    /// By all that ACLs and quotas go by.
    clients: Mutex<BTreeMap<(Principal, IpAddr), Client>>,
}

/// The console, for requests that have a [`Caller`].
pub(crate) fn console(handle: Handle) -> Router {
    let visitors = Arc::new(Visitors { handle, clients: Mutex::default() });
    ottla_console::router().route_layer(map_request_with_state(visitors, introduce))
}

async fn introduce(
    State(visitors): State<Arc<Visitors>>,
    Extension(caller): Extension<Caller>,
    mut request: Request,
) -> Request {
    let name = visitors.handle.demands_login().then(|| caller.principal.name().to_owned());
    let schemas = registry::source(visitors.handle.clone(), caller.clone());
    request.extensions_mut().insert(Visitor { name, client: visitors.client_of(&caller), schemas });
    request
}

impl Visitors {
    fn client_of(self: &Arc<Self>, caller: &Caller) -> Client {
        let (key, mut clients) = ((caller.principal.clone(), caller.address.ip()), self.clients.lock());
        if let Some(client) = clients.get(&key) {
            return client.clone();
        }
        let client =
            Client::over(Arc::new(Acting { handle: self.handle.clone(), caller: caller.clone() }), CLIENT_ID);
        if clients.len() < MAX_KEPT {
            clients.insert(key.clone(), client.clone());
            let visitors = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(LIFETIME).await;
                visitors.clients.lock().remove(&key);
            });
        }
        client
    }
}

struct Acting {
    handle: Handle,
    caller: Caller,
}

impl Dialer for Acting {
    fn dial(
        &self,
        node: Option<i32>,
    ) -> Pin<Box<dyn Future<Output = io::Result<Box<dyn Stream>>> + Send + '_>> {
        Box::pin(
            async move { Ok(Box::new(self.handle.connect_as(&self.caller, node.map(NodeId)).await?) as _) },
        )
    }
}
