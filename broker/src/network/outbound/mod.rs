//! A connection that this node opens to another, with one request in flight at a time.

mod login;
mod pool;

use std::io::{self, IoSlice};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::{Decodable, HeaderVersion, Request};
use ottla_cluster::peer::PeerApi;
use prost::Message;
use tokio::io::DuplexStream;

pub(crate) use self::pool::Pool;
use super::stream::{self, Receiver, Sender};
use crate::security::Route;
use crate::world::{clock, net};

const CLIENT_ID: &[u8] = b"ottla-node";
const LENGTH_BYTES: usize = 4;
/// Above any fetch or snapshot.
const MAX_RESPONSE_BYTES: usize = 1 << 30;
/// Until the login, the other end may be anyone.
const MAX_LOGIN_RESPONSE_BYTES: usize = 512 << 10;
/// The most memory that is reserved on a frame's word alone, or kept from one response for the next.
const MAX_RESERVED_BYTES: usize = 16 << 20;
const MIN_RESERVED_BYTES: usize = 1 << 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PeerError {
    #[error("{0}")]
    Socket(#[from] io::Error),
    #[error("the request cannot be written: {0}")]
    Unencodable(String),
    #[error("its answer is malformed ({0}); check that the address is that of an Ottla node")]
    Malformed(String),
    #[error("it was silent for {} ms", .0.as_millis())]
    Silent(Duration),
    #[error("the TLS handshake failed: {0}")]
    Handshake(String),
    #[error("the login failed: {0}")]
    Login(String),
}

impl PeerError {
    /// Whether either end refused the other. TLS 1.3 refuses a client's certificate only after the handshake.
    pub(crate) fn is_distrust(&self) -> bool {
        match self {
            Self::Socket(cause) => cause.kind() == io::ErrorKind::InvalidData,
            other => matches!(other, Self::Handshake(_) | Self::Login(_)),
        }
    }
}

/// Callers set deadlines, or limit silence. After an error or a dropped call, the connection is of no more use.
pub(crate) struct Outbound {
    incoming: Receiver,
    outgoing: Sender,
    route: Arc<Route>,
    /// When the login is to be repeated, if it ends.
    login_due: Option<Instant>,
    request: BytesMut,
    received: BytesMut,
    /// The size of the last response, which the next is likely to have too.
    expected_bytes: usize,
    max_response_bytes: usize,
    correlation_id: i32,
    max_silence: Option<Duration>,
}

impl Outbound {
    pub(crate) async fn open(route: &Arc<Route>, host: &str, port: u16) -> Result<Self, PeerError> {
        Self::open_unless_silent(route, host, port, None).await
    }

    /// Every connection from node to node begins here, with whatever TLS and SASL its listener has. Connecting, the
    /// handshake and each answer of the login get `max_silence` each.
    pub(crate) async fn open_unless_silent(
        route: &Arc<Route>,
        host: &str,
        port: u16,
        max_silence: Option<Duration>,
    ) -> Result<Self, PeerError> {
        let (incoming, outgoing) = within(max_silence, net::connect(host, port)).await?;
        let tls = route.tls.as_ref().map(|tls| tls.current().connect(host)).transpose();
        let (incoming, outgoing) = stream::pair(incoming, outgoing, tls.map_err(failed_handshake)?);
        let mut connection = Self {
            incoming,
            outgoing,
            route: route.clone(),
            login_due: None,
            request: BytesMut::new(),
            received: BytesMut::new(),
            expected_bytes: 0,
            max_response_bytes: MAX_LOGIN_RESPONSE_BYTES,
            correlation_id: 0,
            max_silence,
        };
        match within(max_silence, connection.incoming.shake_hands(&connection.outgoing)).await {
            Err(PeerError::Socket(cause)) => return Err(failed_handshake(cause)),
            outcome => outcome?,
        }
        Box::pin(connection.log_in()).await?;
        connection.max_response_bytes = MAX_RESPONSE_BYTES;
        Ok(connection)
    }

    /// From now on a call fails once no byte has moved for this long, and not for being slow as a whole.
    pub(crate) fn limit_silence(&mut self, limit: Duration) {
        self.max_silence = Some(limit);
    }

    /// A response's `Bytes` are slices of a buffer that is used again once they are dropped.
    pub(crate) async fn call<P: PeerApi>(&mut self, request: &P) -> Result<P::Response, PeerError> {
        self.renew_login().await?;
        self.begin(P::KEY, 0);
        request.encode(&mut self.request).map_err(unencodable)?;
        let mut frame = self.exchange().await?;
        frame.advance(size_of::<i32>());
        P::Response::decode(frame).map_err(malformed)
    }

    /// As `call`, for one of Kafka's APIs.
    pub(crate) async fn call_kafka<R: Request>(
        &mut self,
        version: i16,
        request: &R,
    ) -> Result<R::Response, PeerError> {
        self.renew_login().await?;
        R::Response::decode(&mut self.exchange_kafka(version, request).await?, version).map_err(malformed)
    }

    /// Returns the body of the response.
    async fn exchange_kafka<R: Request>(&mut self, version: i16, request: &R) -> Result<Bytes, PeerError> {
        self.begin(R::KEY, version);
        if R::header_version(version) >= 2 {
            self.request.put_u8(0); // No tagged fields.
        }
        request.encode(&mut self.request, version).map_err(unencodable)?;
        let mut frame = self.exchange().await?;
        ResponseHeader::decode(&mut frame, R::Response::header_version(version)).map_err(malformed)?;
        Ok(frame)
    }

    /// Whether the other node is known to have closed the connection since the last call.
    pub(crate) fn is_closed(&self) -> bool {
        pin!(self.outgoing.closed()).poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    /// Gives the connection to someone who speaks the protocol by themselves.
    pub(crate) fn into_stream(self) -> DuplexStream {
        stream::joined((self.incoming, self.outgoing))
    }

    fn begin(&mut self, key: i16, version: i16) {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        self.request.clear();
        self.request.put_i32(0);
        self.request.put_i16(key);
        self.request.put_i16(version);
        self.request.put_i32(self.correlation_id);
        self.request.put_i16(CLIENT_ID.len() as i16);
        self.request.put_slice(CLIENT_ID);
    }

    /// Sends the request, and returns its response from the correlation id on.
    async fn exchange(&mut self) -> Result<Bytes, PeerError> {
        self.send().await?;
        let frame = self.receive().await?;
        if frame.starts_with(&self.correlation_id.to_be_bytes()) {
            Ok(frame)
        } else {
            Err(malformed("it is not for this request"))
        }
    }

    async fn send(&mut self) -> Result<(), PeerError> {
        let (length, content) = self.request.split_at_mut(LENGTH_BYTES);
        length.copy_from_slice(&i32::try_from(content.len()).map_err(unencodable)?.to_be_bytes());
        let mut unsent = &self.request[..];
        while !unsent.is_empty() {
            unsent
                .advance(within(self.max_silence, self.outgoing.send(&[IoSlice::new(unsent)], false)).await?);
        }
        if self.request.capacity() > MAX_RESERVED_BYTES {
            self.request = BytesMut::new();
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes, PeerError> {
        self.received.reserve(self.expected_bytes.clamp(MIN_RESERVED_BYTES, MAX_RESERVED_BYTES));
        self.fill(LENGTH_BYTES).await?;
        let len = self.received.get_u32() as usize;
        if len > self.max_response_bytes {
            return Err(malformed(format_args!("it claims {len} bytes")));
        }
        self.fill(len).await?;
        self.expected_bytes = LENGTH_BYTES + len;
        let frame = self.received.split_to(len).freeze();
        if len > MAX_RESERVED_BYTES {
            self.received = BytesMut::new();
        }
        Ok(frame)
    }

    async fn fill(&mut self, len: usize) -> Result<(), PeerError> {
        while let Some(missing @ 1..) = len.checked_sub(self.received.len()) {
            self.received.reserve(missing.min(MAX_RESERVED_BYTES));
            within(self.max_silence, self.incoming.read(&mut self.received)).await?;
        }
        Ok(())
    }
}

async fn within<T>(
    limit: Option<Duration>,
    step: impl Future<Output = io::Result<T>>,
) -> Result<T, PeerError> {
    let Some(limit) = limit else { return Ok(step.await?) };
    Ok(clock::before(clock::instant() + limit, step).await.ok_or(PeerError::Silent(limit))??)
}

fn failed_handshake(cause: impl ToString) -> PeerError {
    PeerError::Handshake(cause.to_string())
}

fn unencodable(cause: impl ToString) -> PeerError {
    PeerError::Unencodable(cause.to_string())
}

fn malformed(cause: impl ToString) -> PeerError {
    PeerError::Malformed(cause.to_string())
}
