//! Who is at the other end of a connection, and what its requests leave for the next.

use std::fmt;
use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use ottla_cluster::acl::{Asker, Principal};
use ottla_protocol::NodeId;
use parking_lot::Mutex;

use super::Audience;
use crate::api::Gaps;
use crate::handle::Caller;
use crate::queues::Tether;
use crate::quota::Meter;
use crate::replication::Feed;
use crate::world::clock::Timer;

/// A client id may have 32,767 bytes, which is too many for a log line.
const MAX_LOGGED_CHARS: usize = 200;

pub(crate) struct Peer {
    pub address: SocketAddr,
    pub listener: Arc<str>,
    pub audience: Audience,
    /// From the latest request.
    pub client_id: String,
    /// Set once a follower has proved itself. A fetch takes it out, and puts it back.
    pub feed: Mutex<Option<Box<Feed>>>,
    /// The node that keeps this connection open for as long as it runs.
    pub lifeline_of: OnceLock<NodeId>,
    pub meter: Meter,
    /// For the waits of its fetches and share requests, which come one at a time.
    pub fetch_timer: Timer,
    /// Its latest fetch ended its wait for the sake of the next request.
    pub fetch_made_way: AtomicBool,
    pub share_sessions: Tether,
    pub gaps: Gaps,
    /// The user to whom another broker gives this connection, from its next request on.
    pub successor: OnceLock<Box<Caller>>,
    principal: OnceLock<Principal>,
}

impl Peer {
    pub(crate) fn new(address: SocketAddr, listener: Arc<str>, audience: Audience) -> Self {
        Self {
            address,
            listener,
            audience,
            client_id: String::new(),
            feed: Mutex::new(None),
            lifeline_of: OnceLock::new(),
            meter: Meter::default(),
            fetch_timer: Timer::default(),
            fetch_made_way: AtomicBool::new(false),
            share_sessions: Tether::default(),
            gaps: Gaps::default(),
            successor: OnceLock::new(),
            principal: OnceLock::new(),
        }
    }

    pub(crate) fn principal(&self) -> &Principal {
        self.principal.get().unwrap_or_else(|| Principal::anonymous())
    }

    /// False if the connection has another principal already, since that never changes.
    pub(crate) fn log_in(&self, principal: Principal) -> bool {
        *self.principal.get_or_init(|| principal.clone()) == principal
    }

    pub(crate) fn asker(&self) -> Asker<'_> {
        Asker { principal: self.principal(), address: self.address.ip() }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)?;
        if !self.client_id.is_empty() {
            write!(
                f,
                " (client id {:?})",
                self.client_id.chars().take(MAX_LOGGED_CHARS).collect::<String>()
            )?;
        }
        Ok(())
    }
}
