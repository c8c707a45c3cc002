//! Moves a TLS session's bytes, in few and large system calls.

use std::cell::RefCell;
use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use bytes::{Buf, BufMut, BytesMut};
use ottla_security::tls::explain;
use ottla_storage::FileSlice;
use parking_lot::Mutex;
use rustls::Connection;
use rustls::pki_types::CertificateDer;

use crate::world::net::{Incoming, Outgoing};

/// How much is encrypted for one write: whole records, and few enough to stay in the processor's cache.
const WRITE_BYTES: usize = 96 << 10;
/// A read takes as much as the caller has room for, within these. Left to itself, rustls reads a record at most.
const MIN_READ_BYTES: usize = 4 << 10;
const MAX_READ_BYTES: usize = 128 << 10;

/// Both halves use it from one task, so its lock is never contended.
#[derive(Clone)]
pub(super) struct Session(Arc<Mutex<Connection>>);

impl Session {
    pub(super) fn new(mut connection: Connection) -> Self {
        // Each send bounds itself.
        connection.set_buffer_limit(None);
        Self(Arc::new(Mutex::new(connection)))
    }

    /// What more follows may stay here, to leave in one write with that.
    pub(super) async fn send(
        &self,
        to: &Outgoing,
        parts: &[IoSlice<'_>],
        more_follows: bool,
    ) -> io::Result<usize> {
        let (taken, is_all) = first_bytes(parts, WRITE_BYTES);
        let len = self.0.lock().writer().write_vectored(&taken)?;
        if !(is_all && more_follows) {
            self.flush(to, !is_all).await?;
        }
        Ok(len)
    }

    /// The slice is in the page cache, as for `sendfile`.
    pub(super) async fn send_slice(
        &self,
        to: &Outgoing,
        slice: &FileSlice,
        skip: usize,
    ) -> io::Result<usize> {
        thread_local!(static PLAIN: RefCell<Vec<u8>> = RefCell::new(vec![0; WRITE_BYTES]));
        let len = WRITE_BYTES.min(slice.len - skip);
        PLAIN.with_borrow_mut(|plain| {
            slice.file.read_exact_at(&mut plain[..len], slice.position + skip as u64)?;
            self.0.lock().writer().write_all(&plain[..len])
        })?;
        self.flush(to, skip + len < slice.len).await?;
        Ok(len)
    }

    pub(super) fn say_goodbye(&self, to: &Outgoing) {
        self.0.lock().send_close_notify();
        _ = pin!(self.flush(to, false)).poll(&mut Context::from_waker(Waker::noop()));
    }

    async fn flush(&self, to: &Outgoing, more_follows: bool) -> io::Result<()> {
        while self.0.lock().wants_write() {
            to.send_from(|socket| self.0.lock().write_tls(socket), more_follows).await?;
        }
        Ok(())
    }
}

/// The parts up to a number of bytes, and whether that is all of them.
fn first_bytes<'a>(parts: &'a [IoSlice<'_>], mut limit: usize) -> (Vec<IoSlice<'a>>, bool) {
    let mut taken = Vec::new();
    for part in parts {
        taken.push(IoSlice::new(&part[..part.len().min(limit)]));
        let Some(left) = limit.checked_sub(part.len()) else { return (taken, false) };
        limit = left;
    }
    (taken, true)
}

pub(super) struct Decrypter {
    session: Session,
    /// Read from the socket, and not yet given to the session.
    encrypted: BytesMut,
    has_heard: bool,
}

impl Decrypter {
    pub(super) fn new(session: Session) -> Self {
        Self { session, encrypted: BytesMut::new(), has_heard: false }
    }

    pub(super) async fn shake_hands(&mut self, from: &mut Incoming, to: &Outgoing) -> io::Result<()> {
        loop {
            self.session.flush(to, false).await?;
            if !self.session.0.lock().is_handshaking() {
                return Ok(());
            }
            if self.encrypted.is_empty() {
                self.receive(from, MIN_READ_BYTES).await?;
            }
            let fed = feed(&mut self.session.0.lock(), &mut self.encrypted);
            if fed.is_err() {
                // The alert that says why.
                _ = self.session.flush(to, false).await;
                return fed;
            }
        }
    }

    /// Whether a single byte has arrived. A check that the port is open sends none.
    pub(super) fn has_heard(&self) -> bool {
        self.has_heard
    }

    pub(super) fn peer_certificate(&self) -> Option<CertificateDer<'static>> {
        self.session.0.lock().peer_certificates()?.first().cloned()
    }

    pub(super) async fn read(&mut self, from: &mut Incoming, buffer: &mut impl BufMut) -> io::Result<()> {
        let room = buffer.chunk_mut().len();
        while self.decrypt(&mut (&mut *buffer).limit(room))? == 0 {
            self.receive(from, room).await?;
        }
        Ok(())
    }

    async fn receive(&mut self, from: &mut Incoming, wanted: usize) -> io::Result<()> {
        self.encrypted.reserve(wanted.clamp(MIN_READ_BYTES, MAX_READ_BYTES).next_power_of_two());
        from.read(&mut self.encrypted).await?;
        self.has_heard = true;
        Ok(())
    }

    /// Goes on until the buffer is full or all that has arrived is used, and tells how many bytes that gave.
    fn decrypt(&mut self, buffer: &mut impl BufMut) -> io::Result<usize> {
        let (mut connection, room) = (self.session.0.lock(), buffer.remaining_mut());
        while buffer.has_remaining_mut() {
            let mut reader = connection.reader();
            match reader.fill_buf() {
                Ok(plain @ [_, ..]) => {
                    let len = plain.len().min(buffer.remaining_mut());
                    buffer.put_slice(&plain[..len]);
                    reader.consume(len);
                }
                // The peer has said goodbye. What came before that is still a request.
                Ok([]) if buffer.remaining_mut() == room => return Err(ErrorKind::UnexpectedEof.into()),
                Err(_) if !self.encrypted.is_empty() => feed(&mut connection, &mut self.encrypted)?,
                _ => break,
            }
        }
        Ok(room - buffer.remaining_mut())
    }
}

/// A breach of TLS is `InvalidData`, with its explanation.
fn feed(connection: &mut Connection, encrypted: &mut BytesMut) -> io::Result<()> {
    if connection.read_tls(&mut encrypted.reader())? == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let processed = connection.process_new_packets();
    processed.map(drop).map_err(|error| io::Error::new(ErrorKind::InvalidData, explain(&error)))
}
