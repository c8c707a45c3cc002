//! Both ends of TLS, set up from Kafka's `ssl.` settings.

mod certificate;
mod explain;
mod identity;
mod principal;
mod suites;
mod trust;
mod version1;

use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use rustls::client::Resumption;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::NoServerSessionStorage;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};

use self::certificate::Certificate;
pub use self::explain::explain;
use self::principal::Rules;
use self::suites::Suites;
use self::trust::Trust;
use crate::stores::{self, KEY_LOCATION, TRUST_LOCATION};
use crate::{SettingError, Settings, files};

const CLIENT_AUTH: &str = "ssl.client.auth";

/// The side that listens.
pub struct TlsServer {
    config: Arc<ServerConfig>,
    certificate: Certificate,
    rules: Rules,
    client_auth: ClientAuth,
}

/// What `ssl.client.auth` says of a client's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientAuth {
    None,
    Requested,
    Required,
}

impl ClientAuth {
    fn read(settings: &Settings) -> Self {
        match settings.get(CLIENT_AUTH).map(str::to_ascii_lowercase).as_deref() {
            None | Some("none") => Self::None,
            Some("requested") => Self::Requested,
            Some(_) => Self::Required,
        }
    }
}

impl TlsServer {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        Self::read_with(settings, true)
    }

    /// As `read`, but a client that has no certificate gets through the handshake.
    pub fn read_leniently(settings: &Settings) -> Result<Self, SettingError> {
        Self::read_with(settings, false)
    }

    fn read_with(settings: &Settings, may_insist: bool) -> Result<Self, SettingError> {
        let (suites, client_auth) = (Suites::read(settings)?, ClientAuth::read(settings));
        let (key, certificate) = identity::read(settings, &suites.provider)?.ok_or_else(|| {
            settings.error(KEY_LOCATION, "a TLS listener needs a key store. Set this, or ssl.keystore.key")
        })?;
        let builder = suites.apply(ServerConfig::builder_with_provider)?;
        let builder = match client_auth {
            ClientAuth::None => builder.with_no_client_auth(),
            ClientAuth::Requested | ClientAuth::Required => {
                // Java would fall back on the public authorities, any of whose customers could then log in.
                let trusted = stores::read_trusted(settings)?.ok_or_else(|| {
                    let problem = format!("nothing says whom to trust. Set {TRUST_LOCATION}");
                    settings.error(CLIENT_AUTH, problem)
                })?;
                let trust =
                    Trust::new(trusted, &suites.provider, may_insist && client_auth == ClientAuth::Required);
                builder.with_client_cert_verifier(Arc::new(trust))
            }
        };
        let mut config = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
        config.ignore_client_order = true;
        // A resumed session would skip the check of a certificate that has expired since.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Self { config: Arc::new(config), certificate, rules: Rules::read(settings)?, client_auth })
    }

    pub fn client_auth(&self) -> ClientAuth {
        self.client_auth
    }

    pub fn config(&self) -> &Arc<ServerConfig> {
        &self.config
    }

    pub fn accept(&self) -> Result<Connection, rustls::Error> {
        ServerConnection::new(self.config.clone()).map(Connection::from)
    }

    /// The user whom a client's certificate stands for, or why there is none.
    pub fn user_of(&self, certificate: &CertificateDer<'_>) -> Result<String, String> {
        let subject = Certificate::parse(certificate).ok_or("its certificate cannot be read")?.subject;
        self.rules.apply(&subject)
    }

    /// Whose certificate is shown and until when, for the log.
    pub fn describe(&self) -> String {
        format!("the certificate {:?}, valid until {}", self.certificate.subject, self.certificate.not_after)
    }

    /// Why no client would take the certificate at this time, in seconds since 1970.
    pub fn fault_at(&self, now: i64) -> Option<String> {
        self.certificate.check_dates(now).err().map(|flaw| flaw.of(&self.certificate))
    }
}

/// The side that connects.
pub struct TlsClient {
    config: Arc<ClientConfig>,
}

impl TlsClient {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        let suites = Suites::read(settings)?;
        let checks_host = !settings.is_blank("ssl.endpoint.identification.algorithm");
        let trust = Trust::new(authorities(settings)?, &suites.provider, checks_host);
        let builder = suites.apply(ClientConfig::builder_with_provider)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match identity::read(settings, &suites.provider)? {
            Some((key, _)) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(Self { config: Arc::new(config) })
    }

    pub fn config(&self) -> &Arc<ClientConfig> {
        &self.config
    }

    pub fn connect(&self, host: &str) -> Result<Connection, rustls::Error> {
        let name = ServerName::try_from(host.to_owned()).map_err(|_| {
            rustls::Error::General(format!("{host:?} is no name that a certificate can have"))
        })?;
        ClientConnection::new(self.config.clone(), name).map(Connection::from)
    }
}

/// Changes whenever the settings or the stores that they name do.
pub fn fingerprint(settings: &Settings) -> Vec<u8> {
    let mut digest = Context::new(&SHA256);
    for (name, value) in settings.values() {
        let is_file = [KEY_LOCATION, TRUST_LOCATION].contains(&name);
        let content = is_file.then(|| files::read(Path::new(value.trim())).unwrap_or_default());
        digest.update(&[name.as_bytes(), value.as_bytes(), &content.unwrap_or_default()].join(&0));
    }
    digest.finish().as_ref().to_vec()
}

/// Whom a client trusts: its trust store, or else the system's.
pub(crate) fn authorities(settings: &Settings) -> Result<Vec<CertificateDer<'static>>, SettingError> {
    Ok(stores::read_trusted(settings)?.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs))
}
