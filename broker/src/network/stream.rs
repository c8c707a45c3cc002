//! The two halves of a connection, which are plain, under TLS or within the process.

use std::convert::Infallible;
use std::io::{self, ErrorKind, IoSlice};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use ottla_storage::FileSlice;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;

use super::tls::{Decrypter, Session};
use crate::world::net::{Incoming, Outgoing};

/// The most that moves at a time within the process.
const CHUNK_BYTES: usize = 64 << 10;

pub(super) enum Receiver {
    Plain(Incoming),
    Tls(Incoming, Box<Decrypter>),
    /// With what is left of the latest chunk.
    InProcess(mpsc::Receiver<Bytes>, Bytes),
}

pub(super) enum Sender {
    Plain(Outgoing),
    Tls(Outgoing, Session),
    InProcess(mpsc::Sender<Bytes>),
}

pub(super) fn pair(
    incoming: Incoming,
    outgoing: Outgoing,
    tls: Option<rustls::Connection>,
) -> (Receiver, Sender) {
    match tls.map(Session::new) {
        None => (Receiver::Plain(incoming), Sender::Plain(outgoing)),
        Some(session) => (
            Receiver::Tls(incoming, Box::new(Decrypter::new(session.clone()))),
            Sender::Tls(outgoing, session),
        ),
    }
}

/// Both ends of a connection that has no socket.
pub(super) fn in_process() -> ((Receiver, Sender), (Receiver, Sender)) {
    let ((to_far, at_far), (to_near, at_near)) = (mpsc::channel(1), mpsc::channel(1));
    let end = |from, to| (Receiver::InProcess(from, Bytes::new()), Sender::InProcess(to));
    (end(at_near, to_far), end(at_far, to_near))
}

/// The halves as an ordinary stream. A task moves the bytes until either side ends.
pub(super) fn joined((mut receiver, sender): (Receiver, Sender)) -> DuplexStream {
    let (theirs, ours) = tokio::io::duplex(CHUNK_BYTES);
    tokio::spawn(async move {
        let (source, sink) = tokio::io::split(ours);
        tokio::select! {
            biased;
            _ = receiver.copy_to(sink) => {}
            _ = sender.copy_from(source) => sender.say_goodbye(),
        }
    });
    theirs
}

impl Receiver {
    /// Comes before any other use. Without TLS there is nothing to do.
    pub(super) async fn shake_hands(&mut self, sender: &Sender) -> io::Result<()> {
        match (self, sender) {
            (Self::Tls(from, tls), Sender::Tls(to, _)) => tls.shake_hands(from, to).await,
            _ => Ok(()),
        }
    }

    pub(super) fn tls(&self) -> Option<&Decrypter> {
        if let Self::Tls(_, tls) = self { Some(tls) } else { None }
    }

    /// Reads at least one byte. The end of the stream is an error. Dropping the future loses nothing.
    pub(super) async fn read(&mut self, buffer: &mut impl BufMut) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.read(buffer).await,
            Self::Tls(socket, tls) => tls.read(socket, buffer).await,
            Self::InProcess(chunks, rest) => {
                while rest.is_empty() {
                    *rest = chunks.recv().await.ok_or(ErrorKind::UnexpectedEof)?;
                }
                let room = buffer.chunk_mut().len();
                buffer.put(rest.take(room));
                Ok(())
            }
        }
    }

    async fn copy_to(&mut self, mut sink: impl AsyncWrite + Unpin) -> io::Result<Infallible> {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(CHUNK_BYTES);
            self.read(&mut buffer).await?;
            sink.write_all_buf(&mut buffer).await?;
        }
    }
}

impl Sender {
    /// Sends some of the parts, and tells how many bytes. `more_follows` holds back a packet that is not full.
    pub(super) async fn send(&self, parts: &[IoSlice<'_>], more_follows: bool) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.send(parts, more_follows).await,
            Self::Tls(socket, tls) => tls.send(socket, parts, more_follows).await,
            Self::InProcess(chunks) => {
                let first = parts.first().map_or(&[][..], |part| &part[..part.len().min(CHUNK_BYTES)]);
                Box::pin(send_chunk(chunks, first.to_vec())).await
            }
        }
    }

    /// Sends a slice from `skip` bytes on, or some of that, and tells how many bytes.
    pub(super) async fn send_slice(&self, slice: &FileSlice, skip: usize) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.send_slice(slice, skip).await,
            Self::Tls(socket, tls) => tls.send_slice(socket, slice, skip).await,
            Self::InProcess(chunks) => {
                let mut chunk = vec![0; CHUNK_BYTES.min(slice.len - skip)];
                slice.file.read_exact_at(&mut chunk, slice.position + skip as u64)?;
                Box::pin(send_chunk(chunks, chunk)).await
            }
        }
    }

    pub(super) fn reset_on_close(&self, resets: bool) {
        if let Self::Plain(socket) | Self::Tls(socket, _) = self {
            socket.reset_on_close(resets);
        }
    }

    /// Tells the peer that the connection ends on purpose, if the socket has room for that.
    pub(super) fn say_goodbye(&self) {
        if let Self::Tls(socket, tls) = self {
            tls.say_goodbye(socket);
        }
    }

    /// Ends when the peer has gone. Under TLS it leaves bytes behind as it goes, which are no request.
    pub(super) async fn closed(&self) {
        match self {
            Self::Plain(socket) => socket.closed().await,
            Self::Tls(socket, _) => socket.ended().await,
            Self::InProcess(chunks) => chunks.closed().await,
        }
    }

    /// Ends when the peer's socket has brought more bytes.
    pub(super) async fn spoke(&self) {
        match self {
            Self::Plain(socket) | Self::Tls(socket, _) => socket.spoke().await,
            Self::InProcess(_) => std::future::pending().await,
        }
    }

    async fn copy_from(&self, mut source: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut buffer = BytesMut::with_capacity(CHUNK_BYTES);
        while source.read_buf(&mut buffer).await? > 0 {
            while !buffer.is_empty() {
                let sent = self.send(&[IoSlice::new(&buffer)], false).await?;
                buffer.advance(sent);
            }
            buffer.reserve(CHUNK_BYTES);
        }
        Ok(())
    }
}

/// Its callers box it, so that a socket's task has no room for it.
async fn send_chunk(chunks: &mpsc::Sender<Bytes>, chunk: Vec<u8>) -> io::Result<usize> {
    let len = chunk.len();
    chunks.send(chunk.into()).await.map(|()| len).map_err(|_| ErrorKind::BrokenPipe.into())
}
