//! Accepts connections, and gives each a task.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::connection::{self, Peer};
use crate::node::Node;
use crate::world::clock;
use crate::world::net::Acceptor;

/// What makes `accept` fail, such as a lack of descriptors, does not pass at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Whom a listener is for, which decides the APIs that it serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Clients,
    Controllers,
}

pub(crate) struct Listener {
    pub name: Arc<str>,
    pub audience: Audience,
    pub acceptor: Acceptor,
}

impl Listener {
    /// Serves until the node stops, and then ends every connection.
    pub(crate) async fn serve(self, node: Arc<Node>) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                () = node.stopping() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.acceptor.accept() => match accepted {
                    Ok((incoming, outgoing, address)) => {
                        let peer = Peer::new(address, self.name.clone(), self.audience);
                        connections.spawn(connection::serve(node.clone(), peer, incoming, outgoing));
                    }
                    Err(error) => {
                        node.client_warnings.warn(format_args!("Cannot accept a connection on {}: {error}", self.name));
                        clock::sleep(ACCEPT_RETRY).await;
                    }
                },
            }
        }
        connections.shutdown().await;
    }
}
