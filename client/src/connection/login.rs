//! A connection's SASL login. It is never repeated: the connection retires before the login ends.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};
use ottla_security::sasl::{Credentials, Mechanism};
use ottla_security::tokens::{Token, TokenSource, Web};
use ottla_security::{Jaas, Settings};
use parking_lot::Mutex;

use super::Connection;
use crate::records::now;
use crate::{Error, Result};

const MECHANISM: &str = "sasl.mechanism";
/// Of both requests.
const VERSION: i16 = 1;
/// After so much of its login's life, a connection takes no more requests.
const RETIREMENT_PERCENT: u32 = 80;

/// Makes an HTTP request to an identity provider, and returns the body of its answer. It may block.
pub type AskProvider = fn(&Web) -> Result<Vec<u8>, String>;

/// The credentials that Kafka's `sasl.` properties name. Clones share their token.
#[derive(Clone)]
pub struct Login(Arc<Means>);

enum Means {
    Password(Credentials),
    Token { source: TokenSource, ask: AskProvider, latest: Mutex<Option<Token>> },
}

impl Login {
    pub fn read(properties: &Settings, ask: AskProvider) -> Result<Self> {
        let [mechanism] = Mechanism::read(properties, MECHANISM)?[..] else {
            return Err(properties.error(MECHANISM, "name one mechanism").into());
        };
        let java_options = std::env::var("KAFKA_OPTS").unwrap_or_default();
        let file: Option<&Path> = Jaas::file_in(&java_options);
        let jaas = Jaas::read(mechanism, properties, file, &["KafkaClient"])?;
        Ok(Self(Arc::new(match Credentials::read(mechanism, &jaas)? {
            Some(credentials) => Means::Password(credentials),
            None => {
                Means::Token { source: TokenSource::read(properties, &jaas)?, ask, latest: Mutex::default() }
            }
        })))
    }

    pub(super) async fn perform(&self, connection: &mut Connection) -> Result<()> {
        let login = self.clone();
        let credentials =
            tokio::task::spawn_blocking(move || login.credentials()).await.map_err(no_token)??;
        connection.choose(credentials.mechanism()).await?;
        let (mut attempt, mut message) = credentials.begin();
        loop {
            let (sent, response) = (Instant::now(), connection.authenticate(message).await?);
            match attempt.step(&response.auth_bytes).map_err(|cause| connection.failed_login(cause))? {
                Some(next) => message = next,
                None => {
                    let life = Duration::from_millis(response.session_lifetime_ms.try_into().unwrap_or(0));
                    let usable = life / 100 * RETIREMENT_PERCENT;
                    connection.retires_at = sent.checked_add(usable).filter(|_| !life.is_zero());
                    return Ok(());
                }
            }
        }
    }

    /// This blocks while a token is fetched.
    pub fn credentials(&self) -> Result<Credentials> {
        let (source, ask, mut latest) = match &*self.0 {
            Means::Password(credentials) => return Ok(credentials.clone()),
            Means::Token { source, ask, latest } => (source, ask, latest.lock()),
        };
        let fresh = latest.take().filter(|token| now() < token.stale_at);
        let token = fresh.map_or_else(|| source.fetch(ask, now()), Ok).map_err(no_token)?;
        Ok(Credentials::Bearer(latest.insert(token).text.clone()))
    }
}

fn no_token(cause: impl Display) -> Error {
    Error::Invalid(format!(
        "there is no token to log in with: {cause}. Check the properties that name its provider"
    ))
}

impl Connection {
    /// The mechanisms of a listener that has SASL, in words.
    pub(super) async fn demanded_mechanisms(&mut self) -> Option<String> {
        let response = self.handshake("").await.ok()?;
        (response.error_code == ResponseError::UnsupportedSaslMechanism.code()).then(|| mechanisms(&response))
    }

    async fn choose(&mut self, mechanism: Mechanism) -> Result<()> {
        let response = self.handshake(mechanism.name()).await?;
        match ResponseError::try_from_code(response.error_code) {
            None => Ok(()),
            Some(ResponseError::UnsupportedSaslMechanism) => Err(self.mismatch(format_args!(
                "it does not offer {mechanism}. Set {MECHANISM} to {}",
                mechanisms(&response)
            ))),
            Some(_) => Err(self.mismatch("it expects no login. Set security.protocol to PLAINTEXT or SSL")),
        }
    }

    async fn handshake(&mut self, mechanism: &'static str) -> Result<SaslHandshakeResponse> {
        self.exchange(VERSION, &SaslHandshakeRequest::default().with_mechanism(mechanism.into()))
            .await?
            .decode()
    }

    async fn authenticate(&mut self, message: String) -> Result<SaslAuthenticateResponse> {
        let version = self.version::<SaslAuthenticateRequest>(VERSION)?;
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let response: SaslAuthenticateResponse = self.exchange(version, &request).await?.decode()?;
        match response.error_code {
            0 => Ok(response),
            _ => Err(self.failed_login(response.error_message.as_deref().unwrap_or("it gave no reason"))),
        }
    }

    fn failed_login(&self, cause: &str) -> Error {
        self.mismatch(format_args!("the login failed ({cause}). Check the credentials in sasl.jaas.config"))
    }
}

fn mechanisms(response: &SaslHandshakeResponse) -> String {
    response.mechanisms.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" or ")
}
