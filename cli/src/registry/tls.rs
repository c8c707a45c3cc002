//! HTTPS with the stores and the checks of Kafka's `ssl.` properties, in place of the HTTP client's own.

use std::fmt;
use std::io::{self, Read, Write};

use ottla_security::tls::TlsClient;
use ottla_security::{SettingError, Settings};
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, StreamOwned};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

/// Without a client, no address may have `https://`.
#[derive(Default)]
pub(super) struct Tls(Option<TlsClient>);

impl Tls {
    /// The registry's own `ssl.` properties if it has any, and else those for the brokers.
    pub(super) fn read(properties: &Settings) -> Result<Self, SettingError> {
        let own = properties
            .renamed(|name| name.strip_prefix("schema.registry.").filter(|it| it.starts_with("ssl.")));
        TlsClient::read(if own.is_empty() { properties } else { &own }).map(Some).map(Self)
    }
}

impl<In: Transport> Connector<In> for Tls {
    type Out = Either<In, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let Some(socket) = socket else { return Ok(None) };
        let Some(client) = self.0.as_ref().filter(|_| details.needs_tls()) else {
            return Ok(Some(Either::A(socket)));
        };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let connection = ClientConnection::new(client.config().clone(), name).map_err(io::Error::other)?;
        Ok(Some(Either::B(Encrypted {
            buffers: LazyBuffers::new(
                details.config.input_buffer_size(),
                details.config.output_buffer_size(),
            ),
            stream: StreamOwned::new(
                connection,
                TransportAdapter::new(Box::new(socket), details.current_time.clone()),
            ),
        })))
    }
}

/// The first write makes the handshake.
pub(super) struct Encrypted {
    buffers: LazyBuffers,
    stream: StreamOwned<ClientConnection, TransportAdapter>,
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tls")
    }
}

impl fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Encrypted")
    }
}
