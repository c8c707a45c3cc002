//! The two halves of a connection, which are plain or under TLS.

use std::io::{self, IoSlice};

use bytes::BufMut;
use ottla_storage::FileSlice;

use super::tls::{Decrypter, Session};
use crate::world::net::{Incoming, Outgoing};

pub(super) struct Receiver {
    socket: Incoming,
    tls: Option<Box<Decrypter>>,
}

pub(super) struct Sender {
    socket: Outgoing,
    tls: Option<Session>,
}

pub(super) fn pair(
    incoming: Incoming,
    outgoing: Outgoing,
    tls: Option<rustls::Connection>,
) -> (Receiver, Sender) {
    let session = tls.map(Session::new);
    let decrypter = session.clone().map(|session| Box::new(Decrypter::new(session)));
    (Receiver { socket: incoming, tls: decrypter }, Sender { socket: outgoing, tls: session })
}

impl Receiver {
    /// Comes before any other use. Without TLS there is nothing to do.
    pub(super) async fn shake_hands(&mut self, sender: &Sender) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.shake_hands(&mut self.socket, &sender.socket).await,
            None => Ok(()),
        }
    }

    pub(super) fn tls(&self) -> Option<&Decrypter> {
        self.tls.as_deref()
    }

    /// Reads at least one byte. The end of the stream is an error. Dropping the future loses nothing.
    pub(super) async fn read(&mut self, buffer: &mut impl BufMut) -> io::Result<()> {
        match &mut self.tls {
            None => self.socket.read(buffer).await,
            Some(tls) => tls.read(&mut self.socket, buffer).await,
        }
    }
}

impl Sender {
    /// Sends some of the parts, and tells how many bytes. `more_follows` holds back a packet that is not full.
    pub(super) async fn send(&self, parts: &[IoSlice<'_>], more_follows: bool) -> io::Result<usize> {
        match &self.tls {
            None => self.socket.send(parts, more_follows).await,
            Some(tls) => tls.send(&self.socket, parts, more_follows).await,
        }
    }

    /// Sends a slice from `skip` bytes on, or some of that, and tells how many bytes.
    pub(super) async fn send_slice(&self, slice: &FileSlice, skip: usize) -> io::Result<usize> {
        match &self.tls {
            None => self.socket.send_slice(slice, skip).await,
            Some(tls) => tls.send_slice(&self.socket, slice, skip).await,
        }
    }

    pub(super) fn reset_on_close(&self, resets: bool) {
        self.socket.reset_on_close(resets);
    }

    /// Tells the peer that the connection ends on purpose, if the socket has room for that.
    pub(super) fn say_goodbye(&self) {
        if let Some(tls) = &self.tls {
            tls.say_goodbye(&self.socket);
        }
    }

    /// Ends when the peer has gone. Under TLS it leaves bytes behind as it goes, which are no request.
    pub(super) async fn closed(&self) {
        if self.tls.is_some() { self.socket.ended().await } else { self.socket.closed().await }
    }
}
