//! Connections from within the process, for users who have logged in by HTTP.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use tokio::io::DuplexStream;
use tokio::sync::{Mutex, mpsc};

use super::listener::Connections;
use super::stream::{self, Receiver, Sender};
use super::{Peer, connection};
use crate::node::Node;

const BACKLOG: usize = 16;

type Arrival = (Peer, (Receiver, Sender));

/// Brings them to the node's own threads, where they are served and stopped as a listener's are.
pub(crate) struct Guests {
    door: mpsc::Sender<Box<Arrival>>,
    arrivals: Mutex<mpsc::Receiver<Box<Arrival>>>,
}

impl Default for Guests {
    fn default() -> Self {
        let (door, arrivals) = mpsc::channel(BACKLOG);
        Self { door, arrivals: Mutex::new(arrivals) }
    }
}

impl Guests {
    pub(crate) async fn connect(&self, peer: Peer) -> io::Result<DuplexStream> {
        let (near, far) = stream::in_process();
        self.door.send(Box::new((peer, far))).await.map_err(|_| ErrorKind::ConnectionRefused)?;
        Ok(stream::joined(near))
    }

    pub(crate) async fn serve(node: Arc<Node>) {
        let (mut arrivals, mut connections) = (node.guests.arrivals.lock().await, Connections::default());
        loop {
            tokio::select! {
                biased;
                () = node.closing() => break,
                () = connections.reap() => {}
                Some(arrival) = arrivals.recv() => {
                    let (peer, halves) = *arrival;
                    connections.spawn(|dismissed| connection::serve_guest(node.clone(), peer, halves, dismissed));
                }
            }
        }
        arrivals.close();
        connections.drain().await;
    }
}
