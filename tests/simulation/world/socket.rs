//! The handles through which a process uses the network.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut};
use ottla_broker::simulation::{Listener, Socket};

use super::network::{Backlog, Packet, SocketId, SocketState, State};
use super::{HostId, with};

pub(super) fn listen(port: u16) -> io::Result<Box<dyn Listener>> {
    with(|world| {
        let host = world.running();
        if world.network.listeners.contains_key(&(host, port)) {
            return Err(ErrorKind::AddrInUse.into());
        }
        world.network.listeners.insert((host, port), Backlog::default());
        Ok(Box::new(Port { host, port }) as Box<dyn Listener>)
    })
}

pub(super) async fn connect(host: Option<usize>, port: u16) -> io::Result<Arc<dyn Socket>> {
    let host = HostId(host.ok_or(ErrorKind::HostUnreachable)?);
    let end = End(with(|world| world.dial(host, port)));
    poll_fn(|context| {
        end.poll(context, |socket| match socket.state {
            State::Connecting => None,
            State::Ended(ErrorKind::ConnectionRefused) => Some(Err(ErrorKind::ConnectionRefused)),
            _ => Some(Ok(())),
        })
    })
    .await?;
    Ok(Arc::new(end))
}

struct Port {
    host: HostId,
    port: u16,
}

impl Listener for Port {
    fn port(&self) -> u16 {
        self.port
    }

    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<(Arc<dyn Socket>, SocketAddr)> {
        with(|world| {
            let backlog = world.network.listeners.entry((self.host, self.port)).or_default();
            let Some(id) = backlog.sockets.pop_front() else {
                backlog.waiting = Some(context.waker().clone());
                return Poll::Pending;
            };
            let address = Ipv4Addr::new(10, 0, 0, world.socket(id.peer()).host.0 as u8);
            Poll::Ready((Arc::new(End(id)) as Arc<dyn Socket>, (address, id.0 as u16).into()))
        })
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        with(|world| {
            let backlog = world.network.listeners.remove(&(self.host, self.port)).unwrap_or_default();
            backlog.sockets.into_iter().for_each(|id| world.close(id));
        });
    }
}

struct End(SocketId);

impl End {
    fn poll<T>(&self, context: &Context<'_>, ready: impl FnOnce(&SocketState) -> Option<T>) -> Poll<T> {
        with(|world| {
            let socket = world.socket(self.0);
            ready(socket).map_or_else(|| wait(socket, context), Poll::Ready)
        })
    }
}

fn wait<T>(socket: &mut SocketState, context: &Context<'_>) -> Poll<T> {
    if !socket.waiting.iter().any(|waker| waker.will_wake(context.waker())) {
        socket.waiting.push(context.waker().clone());
    }
    Poll::Pending
}

impl Socket for End {
    fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(context, |socket| match socket.state {
            _ if !socket.arrived.is_empty() => Some(Ok(())),
            State::Ended(cause) => Some(Err(cause.into())),
            _ => None,
        })
    }

    fn read(&self, buffer: &mut dyn BufMut) {
        with(|world| {
            let window_bytes = world.network.window_bytes;
            let socket = world.socket(self.0);
            let was_full = socket.unread_bytes >= window_bytes;
            let len = socket.arrived.len().min(buffer.chunk_mut().len());
            buffer.put_slice(&socket.arrived[..len]);
            socket.arrived.advance(len);
            socket.unread_bytes -= len;
            if was_full {
                world.wake_socket(self.0.peer());
            }
        });
    }

    fn poll_send(&self, context: &mut Context<'_>, parts: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        with(|world| {
            let room = world.network.window_bytes - world.socket(self.0.peer()).unread_bytes;
            let has_crashed = world.host(world.running()).has_crashed();
            let socket = world.socket(self.0);
            if socket.state == State::Ended(ErrorKind::ConnectionReset) {
                return Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
            }
            if room == 0 || has_crashed {
                return wait(socket, context);
            }
            let mut bytes = Vec::new();
            parts.iter().for_each(|part| bytes.extend_from_slice(part));
            bytes.truncate(if world.rng.u8(..32) == 0 { world.rng.usize(1..=room.min(200)) } else { room });
            let len = bytes.len();
            world.note_traffic(&bytes);
            world.socket(self.0.peer()).unread_bytes += len;
            world.send(self.0, Packet::Bytes(bytes));
            Poll::Ready(Ok(len))
        })
    }
}

impl Drop for End {
    fn drop(&mut self) {
        with(|world| world.close(self.0));
    }
}
