//! One connection's task: the TLS handshake, and then HTTP/1.1.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use ottla_broker::Handle;
use ottla_cluster::settings::HttpListener;
use rustls::pki_types::CertificateDer;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::activity::Activity;

/// Twice the largest token.
const MAX_HEAD_BYTES: usize = 128 << 10;
const TLS_HANDSHAKE: u8 = 0x16;
/// A client that is refused in the middle of its body reads the answer only once it has sent the rest.
const LINGER: Duration = Duration::from_secs(2);

/// What a listener's connections share.
pub(super) struct Host {
    pub handle: Handle,
    pub listener: HttpListener,
    pub router: Router,
}

/// How a request came. It is in the extensions of each.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub address: SocketAddr,
    pub is_encrypted: bool,
    /// The client's, once the handshake has verified it.
    pub certificate: Option<Arc<CertificateDer<'static>>>,
    pub activity: Arc<Activity>,
}

pub(super) async fn serve(host: Arc<Host>, stream: TcpStream, address: SocketAddr, activity: Arc<Activity>) {
    _ = stream.set_nodelay(true);
    let arrival = Arrival { address, is_encrypted: false, certificate: None, activity: activity.clone() };
    tokio::select! {
        biased;
        () = greet(&host, stream, arrival) => {}
        () = activity.neglected(host.handle.settings().http.timeout) => {}
    }
}

/// An HTTPS port takes plain HTTP too: for the health checks, and to tell the rest what is wrong.
async fn greet(host: &Host, stream: TcpStream, arrival: Arrival) {
    let mut first = [0];
    let peeked = tokio::select! {
        biased;
        peeked = stream.peek(&mut first) => peeked,
        () = host.handle.closing() => return,
    };
    let is_tls = peeked.is_ok() && first == [TLS_HANDSHAKE] && host.listener.has_tls;
    let Some(tls) = host.handle.tls().filter(|_| is_tls) else {
        return converse(host, stream, arrival).await;
    };
    match TlsAcceptor::from(tls.config().clone()).accept(stream).await {
        Ok(stream) => {
            let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let certificate = shown.cloned().map(Arc::new);
            converse(host, stream, Arrival { is_encrypted: true, certificate, ..arrival }).await;
        }
        Err(error) => {
            if let Some(cause) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
                host.handle.note_failed_handshake(arrival.address, cause);
            }
        }
    }
}

async fn converse(host: &Host, mut stream: impl AsyncRead + AsyncWrite + Unpin, arrival: Arrival) {
    let router = TowerToHyperService::new(host.router.clone());
    let service = service_fn(|mut request: Request<Incoming>| {
        arrival.activity.note_request();
        request.extensions_mut().insert(arrival.clone());
        let (answering, activity) = (router.call(request), arrival.activity.clone());
        async move { answering.await.inspect(|_| activity.note_answer()) }
    });
    {
        let mut builder = http1::Builder::new();
        builder.max_buf_size(MAX_HEAD_BYTES).header_read_timeout(None);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => {}
            () = host.handle.closing() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
                return;
            }
        }
    }
    _ = timeout(LINGER, io::copy(&mut stream, &mut io::sink())).await;
}
