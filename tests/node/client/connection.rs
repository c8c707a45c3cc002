//! One blocking connection: frames, headers and correlation ids.

use std::io::{self, ErrorKind, Read, Write};
use std::marker::PhantomData;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ClientConnection, Stream};

use crate::fixture::PATIENCE;

pub(crate) const CLIENT_ID: &str = "wire-tests";

/// How long a request must go unanswered to count as waiting. A slow node can only make that check pass.
const SILENCE: Duration = Duration::from_millis(150);

pub(crate) struct Client {
    socket: TcpStream,
    tls: Option<Box<ClientConnection>>,
    last_correlation_id: i32,
}

/// A request that has been sent and whose response has not been read.
#[must_use]
pub(crate) struct Pending<R> {
    correlation_id: i32,
    version: i16,
    request: PhantomData<R>,
}

impl Client {
    pub(crate) fn connect(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { socket, tls: None, last_correlation_id: 0 })
    }

    /// The handshake comes with the first request, and expects `localhost`.
    pub(crate) fn under_tls(self, config: ClientConfig) -> Self {
        let session = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        Self { tls: Some(Box::new(session)), ..self }
    }

    pub(crate) fn servers_certificate(&self) -> CertificateDer<'static> {
        self.tls.as_ref().unwrap().peer_certificates().unwrap()[0].clone()
    }

    /// Says goodbye first, as real clients do.
    pub(crate) fn leave_tls(mut self) {
        let mut session = self.tls.take().unwrap();
        session.send_close_notify();
        session.write_tls(&mut self.socket).unwrap();
    }

    pub(crate) fn own_address(&self) -> SocketAddr {
        self.socket.local_addr().unwrap()
    }

    /// Calls in the newest version that the codec knows.
    #[track_caller]
    pub(crate) fn call<R: Request>(&mut self, request: &R) -> R::Response {
        self.call_at(R::VERSIONS.max, request)
    }

    #[track_caller]
    pub(crate) fn call_at<R: Request>(&mut self, version: i16, request: &R) -> R::Response {
        let pending = self.send_at(version, request);
        self.receive(pending)
    }

    #[track_caller]
    pub(crate) fn send<R: Request>(&mut self, request: &R) -> Pending<R> {
        self.send_at(R::VERSIONS.max, request)
    }

    #[track_caller]
    pub(crate) fn send_at<R: Request>(&mut self, version: i16, request: &R) -> Pending<R> {
        self.try_send_at(version, request).expect("the node takes the request")
    }

    pub(crate) fn try_send_at<R: Request>(&mut self, version: i16, request: &R) -> io::Result<Pending<R>> {
        let (frame, pending) = self.frame(version, request);
        self.write_all(&frame)?;
        Ok(pending)
    }

    /// The bytes of a request, for a test that sends them in its own way.
    pub(crate) fn frame<R: Request>(&mut self, version: i16, request: &R) -> (Vec<u8>, Pending<R>) {
        let frame = self.frame_of_body::<R>(version, &encode(version, request));
        (frame, Pending { correlation_id: self.last_correlation_id, version, request: PhantomData })
    }

    /// Sends a body that the codec cannot or would not write.
    pub(crate) fn send_body<R: Request>(&mut self, version: i16, body: &[u8]) {
        let frame = self.frame_of_body::<R>(version, body);
        self.send_bytes(&frame);
    }

    /// Returns the body of the response, which must have the short header.
    #[track_caller]
    pub(crate) fn call_with_body<R: Request>(&mut self, version: i16, body: &[u8]) -> Bytes {
        self.send_body::<R>(version, body);
        let mut frame = self.read_frame().expect("the node answers");
        assert_eq!(frame.get_i32(), self.last_correlation_id);
        frame
    }

    /// Calls one of the APIs that only nodes speak, and returns the body of the response.
    #[track_caller]
    pub(crate) fn call_as_node(&mut self, key: i16, body: &[u8]) -> Bytes {
        let header = RequestHeader::default().with_request_api_key(key);
        self.send_bytes(&framed(&[&encode(1, &header), body].concat()));
        self.read_frame().expect("the node answers").split_off(size_of::<i32>())
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.write_all(bytes).expect("the node takes the bytes");
    }

    /// Sends as much as the node will take.
    pub(crate) fn offer_bytes(&mut self, bytes: &[u8]) {
        self.socket.set_write_timeout(Some(SILENCE)).unwrap();
        let _ = self.socket.write_all(bytes);
        self.socket.set_write_timeout(Some(PATIENCE)).unwrap();
    }

    #[track_caller]
    pub(crate) fn receive<R: Request>(&mut self, pending: Pending<R>) -> R::Response {
        self.try_receive(pending).expect("the node answers")
    }

    pub(crate) fn try_receive<R: Request>(&mut self, pending: Pending<R>) -> io::Result<R::Response> {
        let mut frame = self.read_frame()?;
        let header = ResponseHeader::decode(&mut frame, R::Response::header_version(pending.version));
        assert_eq!(header.unwrap().correlation_id, pending.correlation_id, "responses come in order");
        Ok(decode(pending.version, frame))
    }

    /// Whether the node holds its answer back.
    pub(crate) fn is_kept_waiting(&mut self) -> bool {
        self.socket.set_read_timeout(Some(SILENCE)).unwrap();
        let peeked = self.socket.peek(&mut [0]);
        self.socket.set_read_timeout(Some(PATIENCE)).unwrap();
        peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// Gives the node a moment to act on what it was sent, whether or not it answers.
    pub(crate) fn pause(&mut self) {
        self.is_kept_waiting();
    }

    /// Whether the node closes the connection rather than answers.
    pub(crate) fn gets_closed(&mut self) -> bool {
        match self.socket.peek(&mut [0]) {
            Ok(bytes) => bytes == 0,
            Err(error) => error.kind() == ErrorKind::ConnectionReset,
        }
    }

    /// Whether the connection ends with a reset, rather than in order.
    pub(crate) fn gets_reset(&mut self) -> bool {
        self.socket.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::ConnectionReset)
    }

    fn frame_of_body<R: Request>(&mut self, version: i16, body: &[u8]) -> Vec<u8> {
        self.last_correlation_id += 1;
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.last_correlation_id)
            .with_client_id(Some(CLIENT_ID.into()));
        framed(&[&encode(R::header_version(version), &header), body].concat())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(session) = self.tls.as_deref_mut() else { return self.socket.write_all(bytes) };
        let mut stream = Stream::new(session, &mut self.socket);
        stream.write_all(bytes).and_then(|()| stream.flush())
    }

    fn read_exact(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        match self.tls.as_deref_mut() {
            Some(session) => Stream::new(session, &mut self.socket).read_exact(bytes),
            None => self.socket.read_exact(bytes),
        }
    }

    pub(crate) fn read_frame(&mut self) -> io::Result<Bytes> {
        let mut length = [0; 4];
        self.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.read_exact(&mut frame)?;
        Ok(frame.into())
    }
}

/// Puts the length in front.
pub(crate) fn framed(content: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(4 + content.len());
    frame.put_u32(content.len() as u32);
    frame.put_slice(content);
    frame
}

fn encode(version: i16, message: &impl Encodable) -> Vec<u8> {
    let mut bytes = bytes::BytesMut::new();
    message.encode(&mut bytes, version).expect("the message fits its version");
    bytes.into()
}

pub(crate) fn decode<M: Decodable>(version: i16, mut bytes: Bytes) -> M {
    let message = M::decode(&mut bytes, version).expect("the response is well formed");
    assert!(bytes.is_empty(), "{} bytes follow the response", bytes.len());
    message
}
