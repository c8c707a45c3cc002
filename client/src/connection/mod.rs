//! One connection to a broker, with one request in flight at a time.

mod address;
mod login;
mod network;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub(crate) use self::address::Address;
pub use self::login::{AskProvider, Login};
pub(crate) use self::network::Network;
use crate::{Error, Result};

const LENGTH_BYTES: usize = 4;
/// Above any fetch that this client asks for, and the metadata of a million partitions.
const MAX_RESPONSE_BYTES: usize = 256 << 20;
/// The most memory that is reserved on a frame's word alone.
const MAX_RESERVED_BYTES: usize = 1 << 20;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A way to brokers other than their advertised addresses.
pub trait Dialer: Send + Sync {
    /// A stream that needs no handshake and no login, to a broker or with `None` to any.
    fn dial(&self, node: Option<i32>) -> BoxFuture<'_, io::Result<Box<dyn Stream>>>;
}

/// What all of a client's requests have in common.
#[derive(Clone)]
pub(crate) struct Manners {
    pub client_id: StrBytes,
    pub request_timeout: Duration,
}

/// After an error or a dropped call, it is of no more use.
pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    peer: String,
    manners: Manners,
    served: BTreeMap<i16, RangeInclusive<i16>>,
    correlation_id: i32,
    /// When its login is about to end.
    retires_at: Option<Instant>,
}

/// A response's body, not yet decoded.
pub(crate) struct Answer {
    pub version: i16,
    pub body: Bytes,
    pub peer: String,
}

impl Answer {
    pub(crate) fn decode<T: Decodable>(mut self) -> Result<T> {
        T::decode(&mut self.body, self.version).map_err(|cause| malformed(&self.peer, cause))
    }
}

impl Connection {
    /// Learns which versions the other end serves.
    pub(crate) async fn open(stream: Box<dyn Stream>, peer: String, manners: Manners) -> Result<Self> {
        let mut connection =
            Self { stream, peer, manners, served: BTreeMap::new(), correlation_id: 0, retires_at: None };
        let body = connection.exchange(0, &ApiVersionsRequest::default()).await?.body;
        connection.served =
            served_versions(body).ok_or_else(|| malformed(&connection.peer, "no list of APIs"))?;
        Ok(connection)
    }

    /// Whether the login still holds, and the broker has not hung up since the last call.
    pub(crate) fn is_usable(&mut self) -> bool {
        self.retires_at.is_none_or(|end| Instant::now() < end)
            && self.stream.read_u8().now_or_never().is_none()
    }

    /// Whether it has carried no more than one request since it was opened.
    pub(crate) fn is_new(&self) -> bool {
        self.correlation_id <= 2
    }

    /// The highest version, up to `newest`, that both ends know.
    pub(crate) fn version<R: Request>(&self, newest: i16) -> Result<i16> {
        let common =
            self.served.get(&R::KEY).map(|it| R::VERSIONS.min.max(*it.start())..=newest.min(*it.end()));
        common.and_then(Iterator::max).ok_or_else(|| Error::Unsupported {
            peer: self.peer.clone(),
            api: ApiKey::try_from(R::KEY).map_or_else(|()| R::KEY.to_string(), |key| format!("{key:?}")),
        })
    }

    pub(crate) async fn exchange<R: Request>(&mut self, version: i16, request: &R) -> Result<Answer> {
        self.exchange_slowly(version, request, Duration::ZERO).await
    }

    /// For a request that the broker may hold for `wait`. A version beyond the codec's must have its layout.
    pub(crate) async fn exchange_slowly<R: Request>(
        &mut self,
        version: i16,
        request: &R,
        wait: Duration,
    ) -> Result<Answer> {
        let frame = self.frame(version, request)?;
        let limit = self.manners.request_timeout.saturating_add(wait);
        let Ok(outcome) = tokio::time::timeout(limit, self.round_trip(&frame)).await else {
            return Err(self.lost(format_args!("it was silent for {} ms", limit.as_millis())));
        };
        let mut body = outcome?;
        if !body.starts_with(&self.correlation_id.to_be_bytes()) {
            return Err(malformed(&self.peer, "it is not for this request"));
        }
        ResponseHeader::decode(&mut body, R::Response::header_version(version))
            .map_err(|cause| malformed(&self.peer, cause))?;
        Ok(Answer { version, body, peer: self.peer.clone() })
    }

    fn frame<R: Request>(&mut self, version: i16, request: &R) -> Result<BytesMut> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(self.manners.client_id.clone()));
        let mut frame = BytesMut::new();
        frame.put_i32(0);
        header.encode(&mut frame, R::header_version(version)).map_err(unencodable)?;
        request.encode(&mut frame, version.min(R::VERSIONS.max)).map_err(unencodable)?;
        let length = i32::try_from(frame.len() - LENGTH_BYTES).map_err(unencodable)?;
        frame[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        Ok(frame)
    }

    async fn round_trip(&mut self, frame: &[u8]) -> Result<Bytes> {
        self.stream.write_all(frame).await.map_err(|cause| self.broken(&cause))?;
        self.stream.flush().await.map_err(|cause| self.broken(&cause))?;
        let length = self.stream.read_u32().await.map_err(|cause| self.broken(&cause))?;
        if length as usize > MAX_RESPONSE_BYTES {
            return Err(self.mismatch(foreign_protocol(length.to_be_bytes())));
        }
        self.receive(length as usize).await.map_err(|cause| self.broken(&cause))
    }

    async fn receive(&mut self, length: usize) -> io::Result<Bytes> {
        let mut body = Vec::with_capacity(length.min(MAX_RESERVED_BYTES));
        (&mut self.stream).take(length as u64).read_to_end(&mut body).await?;
        if body.len() == length { Ok(body.into()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// TLS 1.3 refuses a client's certificate only after the handshake, so its errors come here too.
    fn broken(&self, cause: &io::Error) -> Error {
        match tls_problem(cause) {
            Some(problem) => self.mismatch(problem),
            None if cause.kind() == io::ErrorKind::UnexpectedEof => self.lost("it closed the connection"),
            None => self.lost(cause),
        }
    }

    fn lost(&self, cause: impl Display) -> Error {
        Error::Lost { peer: self.peer.clone(), cause: cause.to_string() }
    }

    fn mismatch(&self, problem: impl Display) -> Error {
        Error::Mismatch { peer: self.peer.clone(), problem: problem.to_string() }
    }
}

/// Read without the codec, which would allocate whatever count a stranger's answer happens to hold.
fn served_versions(mut body: Bytes) -> Option<BTreeMap<i16, RangeInclusive<i16>>> {
    body.try_get_i16().ok().filter(|&error_code| error_code == 0)?;
    let count = body.try_get_i32().ok()?;
    let mut next = || body.try_get_i16().ok();
    (0..count).map(|_| Some((next()?, next()?..=next()?))).collect()
}

/// Tells from the bytes that should have been a length what the other end speaks.
fn foreign_protocol(start: [u8; LENGTH_BYTES]) -> &'static str {
    match &start {
        [0x15 | 0x16, 0x03, ..] => "it expects TLS. Set security.protocol to SSL or SASL_SSL",
        b"HTTP" => "it speaks HTTP. Give the port of a Kafka listener, which is usually 9092",
        _ => "it does not speak Kafka's protocol, or its answer is over 256 MiB. Check the port",
    }
}

fn tls_problem(cause: &io::Error) -> Option<String> {
    let error = cause.get_ref()?.downcast_ref::<rustls::Error>()?;
    Some(format!("TLS failed: {}", ottla_security::tls::explain(error)))
}

pub(crate) fn malformed(peer: &str, cause: impl Display) -> Error {
    let problem = format!("its answer is malformed ({cause}). Check that the address is a broker's");
    Error::Mismatch { peer: peer.to_owned(), problem }
}

fn unencodable(cause: impl Display) -> Error {
    Error::Invalid(format!(
        "the request cannot be written: {cause}. A name may be too long, or the broker too old"
    ))
}
