//! Opens the listeners' ports, before the node touches anything.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};

use ottla_broker::NodeError;
use ottla_cluster::settings::{HttpListener, NodeSettings};

/// A port on loopback that no other program can take any more.
pub struct HeldPort {
    socket: TcpListener,
    address: SocketAddr,
}

impl HeldPort {
    pub fn first_free(candidates: impl IntoIterator<Item = u16>) -> Option<Self> {
        candidates.into_iter().find_map(|port| {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
            TcpListener::bind(address).ok().map(|socket| Self { socket, address })
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    fn is_for(&self, listener: &HttpListener) -> bool {
        listener.host.parse() == Ok(self.address.ip()) && listener.port == self.address.port()
    }
}

/// A listener, with the port that it has got.
pub(super) struct Bound {
    pub listener: HttpListener,
    pub socket: tokio::net::TcpListener,
}

impl Bound {
    /// It must be called within the runtime that will serve it.
    pub(super) fn open(
        listener: &HttpListener,
        settings: &NodeSettings,
        held: &mut Vec<HeldPort>,
    ) -> Result<Self, NodeError> {
        let own = held.extract_if(.., |port| port.is_for(listener)).next();
        let socket = own.map_or_else(|| bind(&listener.host, listener.port), |port| Ok(port.socket));
        let bound = socket.and_then(|socket| {
            socket.set_nonblocking(true)?;
            let listener = HttpListener { port: socket.local_addr()?.port(), ..listener.clone() };
            Ok(Self { listener, socket: tokio::net::TcpListener::from_std(socket)? })
        });
        let key = listener.key;
        bound.map_err(|cause| NodeError::Listen {
            origin: settings.origin(key),
            key,
            listener: listener.to_string(),
            cause,
        })
    }
}

/// As for Kafka's protocol, an empty host means every interface, and a name with both kinds of address means IPv4.
fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    if !host.is_empty() {
        let address = (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
        return TcpListener::bind(address.ok_or(ErrorKind::AddrNotAvailable)?);
    }
    match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)) {
        Err(error) if error.kind() != ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
        }
        bound => bound,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_is_held_is_passed_over() {
        let taken = TcpListener::bind("127.0.0.1:0").unwrap();
        let first = taken.local_addr().unwrap().port();

        let next = HeldPort::first_free(first..=u16::MAX).unwrap();

        assert!(next.address().port() > first);
        assert!(HeldPort::first_free([first, next.address().port()]).is_none());
    }
}
