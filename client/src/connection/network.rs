//! Connects to an address with the TLS and SASL that Kafka's client properties ask for.

use std::io;
use std::time::Duration;

use ottla_security::Settings;
use ottla_security::tls::TlsClient;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::login::{AskProvider, Login};
use super::{Address, Connection, Manners, Stream, tls_problem};
use crate::{Error, Result};

const PROTOCOL: &str = "security.protocol";
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Network {
    pub bootstrap: Vec<Address>,
    tls: Option<TlsConnector>,
    login: Option<Login>,
    connect_timeout: Duration,
    manners: Manners,
}

impl Network {
    pub(crate) fn new(
        bootstrap: &str,
        properties: &Settings,
        ask: AskProvider,
        manners: Manners,
    ) -> Result<Self> {
        let (has_tls, has_sasl) = match properties.get(PROTOCOL).map(str::to_ascii_uppercase).as_deref() {
            None | Some("PLAINTEXT") => (false, false),
            Some("SSL") => (true, false),
            Some("SASL_PLAINTEXT") => (false, true),
            Some("SASL_SSL") => (true, true),
            Some(_) => {
                return Err(properties
                    .error(PROTOCOL, "use PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
                    .into());
            }
        };
        let tls = has_tls.then(|| TlsClient::read(properties)).transpose()?;
        let connect_timeout = properties.number("socket.connection.setup.timeout.ms")?;
        Ok(Self {
            bootstrap: Address::list(bootstrap)?,
            tls: tls.map(|tls| tls.config().clone().into()),
            login: has_sasl.then(|| Login::read(properties, ask)).transpose()?,
            connect_timeout: connect_timeout.map_or(DEFAULT_CONNECT_TIMEOUT, Duration::from_millis),
            manners,
        })
    }

    /// `node` is the broker that advertises the address, if one does.
    pub(crate) async fn connect(&self, node: Option<i32>, address: &Address) -> Result<Connection> {
        let mut connection = self.open(node, address).await?;
        if let Some(login) = &self.login {
            login.perform(&mut connection).await?;
        }
        Ok(connection)
    }

    /// A listener with SASL just hangs up on a client that does not log in. This asks it whether that was why.
    pub(crate) async fn missing_login(&self, node: Option<i32>, address: &Address) -> Option<Error> {
        if self.login.is_some() {
            return None;
        }
        let mut connection = self.open(node, address).await.ok()?;
        let mechanisms = connection.demanded_mechanisms().await?;
        let protocol = if self.tls.is_some() { "SASL_SSL" } else { "SASL_PLAINTEXT" };
        Some(connection.mismatch(format_args!(
            "it expects a login. Set {PROTOCOL} to {protocol}, sasl.mechanism to {mechanisms}, and sasl.jaas.config"
        )))
    }

    async fn open(&self, node: Option<i32>, address: &Address) -> Result<Connection> {
        let socket = self.socket(address).await.map_err(|cause| Error::Unreachable {
            node,
            address: address.to_string(),
            cause: cause.to_string(),
            may_pass: true,
        })?;
        let peer = node.map_or_else(|| address.to_string(), |node| format!("broker {node} at {address}"));
        let stream: Box<dyn Stream> = match &self.tls {
            Some(tls) => Box::new(self.shake_hands(tls, socket, address, &peer).await?),
            None => Box::new(socket),
        };
        Connection::open(stream, peer, self.manners.clone()).await.map_err(|error| self.with_suspicion(error))
    }

    async fn socket(&self, address: &Address) -> io::Result<TcpStream> {
        let connecting = TcpStream::connect((address.host.as_str(), address.port));
        let socket =
            timeout(self.connect_timeout, connecting).await.map_err(|_| io::ErrorKind::TimedOut)??;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    async fn shake_hands(
        &self,
        tls: &TlsConnector,
        socket: TcpStream,
        address: &Address,
        peer: &str,
    ) -> Result<impl Stream + use<>> {
        let mismatch = |problem| Error::Mismatch { peer: peer.to_owned(), problem };
        let name = ServerName::try_from(address.host.clone()).map_err(|_| {
            mismatch("no certificate can be for that host. Use another of its names".to_owned())
        })?;
        let outcome = timeout(self.manners.request_timeout, tls.connect(name, socket)).await;
        outcome.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|cause| {
            tls_problem(&cause).map(mismatch).unwrap_or_else(|| Error::Lost {
                peer: peer.to_owned(),
                cause: format!(
                    "the TLS handshake broke off ({cause}). If its listener has no TLS, set {PROTOCOL} to PLAINTEXT \
                     or SASL_PLAINTEXT"
                ),
            })
        })
    }

    /// A broker that hangs up before its first answer may be stopping, or may not like how it was greeted.
    fn with_suspicion(&self, error: Error) -> Error {
        let Error::Lost { peer, cause } = error else { return error };
        let suspicion = match self.tls {
            Some(_) => "If its listener wants a client's certificate, set ssl.keystore.location",
            None => "If its listener has TLS, set security.protocol to SSL or SASL_SSL",
        };
        Error::Lost { peer, cause: format!("{cause}. {suspicion}") }
    }
}
