//! The connections on which Raft's messages leave, one to each other member.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::peer::PeerApi;
use ottla_cluster::quorum::{Envelope, Quorum, RaftBatch};
use ottla_cluster::settings::Address;
use ottla_protocol::NodeId;
use prost::Message;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::{info, warn};

use crate::network::Outbound;
use crate::node::Node;
use crate::security::Route;

/// Twice what Raft keeps in flight. Batches beyond it are dropped.
const MAX_QUEUED: usize = 128;
/// A large batch is given the time that it takes on so slow a network.
const MIN_BYTES_PER_SECOND: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Links {
    queues: BTreeMap<NodeId, (Address, mpsc::Sender<RaftBatch>)>,
    tasks: JoinSet<()>,
}

impl Links {
    /// A link's task ends when its queue is dropped and empty.
    pub(super) fn send(&mut self, quorum: &mut Quorum, node: &Arc<Node>) {
        for Envelope { to, address, batch } in quorum.take_envelopes() {
            if self.queues.get(&to).is_none_or(|(known, _)| *known != address) {
                let (queue, batches) = mpsc::channel(MAX_QUEUED);
                self.tasks.spawn(deliver(node.clone(), to, address.clone(), batches));
                self.queues.insert(to, (address, queue));
            }
            if self.queues[&to].1.try_send(batch).is_err() {
                quorum.report_unreachable(to);
            }
        }
        self.queues.retain(|&member, _| quorum.talks_to(member));
        while self.tasks.try_join_next().is_some() {}
    }
}

async fn deliver(node: Arc<Node>, to: NodeId, address: Address, mut batches: mpsc::Receiver<RaftBatch>) {
    let mut line = Line::new(&node.security.to_controllers);
    let (mut has_worked, mut is_reported) = (false, false);
    while let Some(batch) = batches.recv().await {
        let transfer = Duration::from_secs((batch.encoded_len() / MIN_BYTES_PER_SECOND) as u64);
        let receipt = line.call(&address, &batch, node.settings.election_timeout * 2 + transfer).await;
        let Err(cause) = receipt.and_then(|receipt| receipt.refusal.map_or(Ok(()), Err)) else {
            has_worked = true;
            if std::mem::take(&mut is_reported) {
                info!("Controller {to} at {address} answers again");
            }
            continue;
        };
        // While a cluster starts, it is normal that some of it is missing.
        let is_news = has_worked || node.controller.bearings.get().leader.is_some();
        if is_news && !std::mem::replace(&mut is_reported, true) {
            warn!("No answer from controller {to} at {address}: {cause}");
        }
        while batches.try_recv().is_ok() {}
        node.controller.with(move |quorum, _| quorum.report_unreachable(to)).await;
    }
}

/// A connection that is opened again whenever it is needed.
pub(super) struct Line {
    route: Arc<Route>,
    kept: Option<(Address, Outbound)>,
    /// The controllers that the log has named for distrust, since they last answered.
    distrusted: BTreeSet<Address>,
}

impl Line {
    pub(super) fn new(route: &Arc<Route>) -> Self {
        Self { route: route.clone(), kept: None, distrusted: BTreeSet::new() }
    }

    /// `patience` is for each silence, so a large answer on a slow network takes as long as it needs.
    pub(super) async fn call<P: PeerApi>(
        &mut self,
        to: &Address,
        request: &P,
        patience: Duration,
    ) -> Result<P::Response, String> {
        let kept = self.kept.take().filter(|(address, connection)| address == to && !connection.is_closed());
        let exchange = async {
            let mut connection = match kept {
                Some((_, connection)) => connection,
                None => Outbound::open_unless_silent(&self.route, &to.host, to.port, Some(patience)).await?,
            };
            connection.limit_silence(patience);
            connection.call(request).await.inspect(|_| self.kept = Some((to.clone(), connection)))
        };
        let outcome = exchange.await;
        match &outcome {
            Ok(_) => _ = self.distrusted.remove(to),
            // Unlike a controller that is still starting, this does not pass by itself.
            Err(cause) if cause.is_distrust() && self.distrusted.insert(to.clone()) => {
                warn!("Cannot reach the controller at {to}: {cause}");
            }
            Err(_) => {}
        }
        outcome.map_err(|error| error.to_string())
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the peer is a real socket")]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};
    use std::thread::{self, JoinHandle};

    use super::*;

    /// Sends these bodies as its answers, a byte at a time.
    fn slow_peer(bodies: &[&[u8]], pause_ms: u64) -> (Address, JoinHandle<TcpStream>) {
        let frame = |(id, body): (u32, &&[u8])| {
            [&(4 + body.len() as u32).to_be_bytes()[..], &id.to_be_bytes()[..], &body[..]].concat()
        };
        let bytes: Vec<u8> = (1..).zip(bodies).flat_map(frame).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = Address { host: "127.0.0.1".into(), port: listener.local_addr().unwrap().port() };
        let sending = thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            for byte in bytes {
                thread::sleep(Duration::from_millis(pause_ms));
                socket.write_all(&[byte]).unwrap();
            }
            socket
        });
        (address, sending)
    }

    #[tokio::test]
    async fn a_slow_login_is_awaited() {
        let (mechanism_chosen, logged_in) = ([0; 2], [0; 16]);
        let (address, _keeps_the_socket) = slow_peer(&[&mechanism_chosen, &logged_in, &[]], 40);
        let mut line = Line::new(&Arc::new(Route::with_plain_login()));

        line.call(&address, &RaftBatch::default(), Duration::from_secs(1)).await.unwrap();
    }

    #[tokio::test]
    async fn a_slow_answer_is_awaited_and_silence_is_not() {
        let (address, _keeps_the_socket) = slow_peer(&[&[]], 200);
        let (mut line, request) = (Line::new(&Arc::default()), RaftBatch::default());

        line.call(&address, &request, Duration::from_secs(1)).await.unwrap();

        let unanswered = line.call(&address, &request, Duration::from_millis(10)).await;
        assert_eq!(unanswered.unwrap_err(), "it was silent for 10 ms");
    }
}
