//! Sockets that are simulated on a thread with a host, and real on any other. `tcp.rs` documents the calls.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::BufMut;
use ottla_cluster::settings::BrokerSettings;
use ottla_storage::FileSlice;

use super::{Listener, Socket};
use crate::world::tcp;

pub(crate) async fn connect(host: &str, port: u16) -> io::Result<(Incoming, Outgoing)> {
    match super::host() {
        Some(own) => own.connect(host, port).await.map(simulated),
        None => tcp::connect(host, port).await.map(|(incoming, outgoing)| real(incoming, outgoing)),
    }
}

fn real(incoming: tcp::Incoming, outgoing: tcp::Outgoing) -> (Incoming, Outgoing) {
    (Incoming::Real(incoming), Outgoing::Real(outgoing))
}

fn simulated(socket: Arc<dyn Socket>) -> (Incoming, Outgoing) {
    (Incoming::Simulated(socket.clone()), Outgoing::Simulated(socket))
}

pub(crate) enum Acceptor {
    Real(tcp::Acceptor),
    Simulated(Box<dyn Listener>),
}

impl Acceptor {
    pub(crate) async fn bind(host: &str, port: u16, settings: &BrokerSettings) -> io::Result<Self> {
        match super::host() {
            Some(own) => own.listen(port).map(Self::Simulated),
            None => tcp::Acceptor::bind(host, port, settings).await.map(Self::Real),
        }
    }

    pub(crate) fn port(&self) -> io::Result<u16> {
        match self {
            Self::Real(acceptor) => acceptor.port(),
            Self::Simulated(listener) => Ok(listener.port()),
        }
    }

    pub(crate) async fn accept(&self) -> io::Result<(Incoming, Outgoing, SocketAddr)> {
        let ((incoming, outgoing), peer) = match self {
            Self::Real(acceptor) => {
                let (incoming, outgoing, peer) = acceptor.accept().await?;
                (real(incoming, outgoing), peer)
            }
            Self::Simulated(listener) => {
                let (socket, peer) = poll_fn(|context| listener.poll_accept(context)).await;
                (simulated(socket), peer)
            }
        };
        Ok((incoming, outgoing, peer))
    }
}

pub(crate) enum Incoming {
    Real(tcp::Incoming),
    Simulated(Arc<dyn Socket>),
}

impl Incoming {
    pub(crate) async fn read(&mut self, buffer: &mut impl BufMut) -> io::Result<()> {
        match self {
            Self::Real(incoming) => incoming.read(buffer).await,
            Self::Simulated(socket) => {
                poll_fn(|context| socket.poll_readable(context)).await.map(|()| socket.read(buffer))
            }
        }
    }
}

pub(crate) enum Outgoing {
    Real(tcp::Outgoing),
    Simulated(Arc<dyn Socket>),
}

impl Outgoing {
    pub(crate) fn can_send(slice: &FileSlice) -> bool {
        tcp::Outgoing::can_send(slice)
    }

    pub(crate) async fn send(&self, parts: &[IoSlice<'_>], more_follows: bool) -> io::Result<usize> {
        match self {
            Self::Real(outgoing) => outgoing.send(parts, more_follows).await,
            Self::Simulated(socket) => poll_fn(|context| socket.poll_send(context, parts)).await,
        }
    }

    pub(crate) async fn send_slice(&self, slice: &FileSlice, skip: usize) -> io::Result<usize> {
        match self {
            Self::Real(outgoing) => outgoing.send_slice(slice, skip).await,
            Self::Simulated(_) => Err(ErrorKind::Unsupported.into()),
        }
    }

    /// Only TLS needs it, and that stays outside the simulation.
    pub(crate) async fn send_from(
        &self,
        source: impl FnMut(&mut dyn Write) -> io::Result<usize>,
        more_follows: bool,
    ) -> io::Result<usize> {
        match self {
            Self::Real(outgoing) => outgoing.send_from(source, more_follows).await,
            Self::Simulated(_) => Err(ErrorKind::Unsupported.into()),
        }
    }

    pub(crate) async fn ended(&self) {
        match self {
            Self::Real(outgoing) => outgoing.ended().await,
            Self::Simulated(_) => self.closed().await,
        }
    }

    pub(crate) fn reset_on_close(&self, resets: bool) {
        if let Self::Real(outgoing) = self {
            outgoing.reset_on_close(resets);
        }
    }

    pub(crate) async fn spoke(&self) {
        match self {
            Self::Real(outgoing) => outgoing.spoke().await,
            Self::Simulated(socket) => {
                if poll_fn(|context| socket.poll_readable(context)).await.is_err() {
                    std::future::pending().await
                }
            }
        }
    }

    pub(crate) async fn closed(&self) {
        match self {
            Self::Real(outgoing) => outgoing.closed().await,
            Self::Simulated(socket) => {
                if poll_fn(|context| socket.poll_readable(context)).await.is_ok() {
                    std::future::pending().await
                }
            }
        }
    }
}
