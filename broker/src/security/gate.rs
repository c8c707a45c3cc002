//! What one listener demands of those who connect.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ottla_security::Settings;
use ottla_security::sasl::{Authority, Mechanism};
use ottla_security::tls::{ClientAuth, TlsServer};
use ottla_security::tokens::{Endpoint, Keys};
use tokio::sync::Mutex;

use super::Source;
use super::renewal::Renewed;
use crate::node::NodeError;
use crate::throttle::LogThrottle;
use crate::world::{clock, http, tasks};

/// However many tokens with unknown keys arrive, the identity provider is asked no more often than this.
const MIN_KEY_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Gate {
    pub tls: Option<Renewed<TlsServer>>,
    /// Empty on a listener without SASL.
    pub offers: Vec<Arc<Offer>>,
    pub timeout: Duration,
    pub max_frame_bytes: usize,
    pub refusal_delay: Duration,
}

/// One mechanism of a listener.
pub(crate) struct Offer {
    pub authority: Authority,
    pub max_session: Option<Duration>,
    /// When the keys that sign tokens were last asked for, and whether they came.
    keys_fetched: Mutex<Option<(Instant, bool)>>,
    warnings: LogThrottle,
}

impl Gate {
    pub(super) fn open(source: Source<'_>) -> Result<Option<Self>, NodeError> {
        let protocol = source.protocol();
        if !protocol.has_tls && !protocol.has_sasl {
            return Ok(None);
        }
        let settings = source.settings(None)?;
        let mechanisms = if protocol.has_sasl {
            Mechanism::read(&settings, "sasl.enabled.mechanisms")?
        } else {
            Vec::new()
        };
        Ok(Some(Self {
            tls: protocol.has_tls.then(|| Renewed::open(source.listener, &settings)).transpose()?,
            offers: mechanisms
                .into_iter()
                .map(|it| Offer::open(source, it).map(Arc::new))
                .collect::<Result<_, _>>()?,
            timeout: duration(&settings, "ottla.login.timeout.ms")?,
            max_frame_bytes: settings.number("sasl.server.max.receive.size")?.unwrap_or_default(),
            refusal_delay: duration(&settings, "connection.failed.authentication.delay.ms")?,
        }))
    }

    pub(crate) fn offer(&self, mechanism: Mechanism) -> Option<&Arc<Offer>> {
        self.offers.iter().find(|offer| offer.authority.mechanism() == mechanism)
    }

    pub(super) fn asks_for_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.current().client_auth() != ClientAuth::None)
    }

    pub(super) fn demands_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.current().client_auth() == ClientAuth::Required)
    }

    pub(crate) fn mechanisms(&self) -> Vec<&'static str> {
        self.offers.iter().map(|offer| offer.authority.mechanism().name()).collect()
    }
}

impl Offer {
    fn open(source: Source<'_>, mechanism: Mechanism) -> Result<Self, NodeError> {
        let (settings, jaas) = source.settings_and_jaas(mechanism)?;
        let authority = Authority::read(mechanism, &settings, &jaas)?;
        if matches!(&authority, Authority::Bearer(tokens) if tokens.keys().is_none()) {
            tracing::warn!(
                "The listener {} believes unsigned tokens, so anyone can log in as anyone. Outside development, \
                 set sasl.oauthbearer.jwks.endpoint.url in place of the unsecured validator",
                source.listener
            );
        }
        let max_session = Some(duration(&settings, "connections.max.reauth.ms")?).filter(|it| !it.is_zero());
        Ok(Self { authority, max_session, keys_fetched: Mutex::default(), warnings: LogThrottle::default() })
    }

    pub(super) fn keys(&self) -> Option<&Keys> {
        if let Authority::Bearer(tokens) = &self.authority { tokens.keys() } else { None }
    }

    /// For a token that none of the keys has signed.
    pub(crate) async fn look_for_new_keys(self: &Arc<Self>) {
        self.fetch_keys(Duration::ZERO).await;
    }

    /// A file is read each time, so that a key that is taken out soon stops working.
    pub(super) async fn keep_keys_fresh(self: &Arc<Self>) {
        if let Some(keys) = self.keys() {
            let is_file = matches!(keys.endpoint, Endpoint::File(_));
            self.fetch_keys(if is_file { Duration::ZERO } else { keys.refresh_interval }).await;
        }
    }

    /// Those who come during a fetch wait for it, and it goes on if they leave.
    async fn fetch_keys(self: &Arc<Self>, max_age: Duration) {
        let offer = self.clone();
        tasks::uninterrupted(async move {
            let mut fetched = offer.keys_fetched.lock().await;
            let pause = |came| if came { max_age.max(MIN_KEY_INTERVAL) } else { MIN_KEY_INTERVAL };
            if fetched.is_some_and(|(at, came)| clock::instant() - at < pause(came)) {
                return;
            }
            let own = offer.clone();
            let outcome =
                tasks::blocking(move || own.keys().map_or(Ok(()), |keys| keys.refresh(http::ask))).await;
            *fetched = Some((clock::instant(), outcome.is_ok()));
            if let Err(cause) = outcome {
                offer.warnings.warn(format_args!("The keys for OAUTHBEARER stay as they were: {cause}"));
            }
        })
        .await;
    }
}

fn duration(settings: &Settings, name: &str) -> Result<Duration, NodeError> {
    Ok(Duration::from_millis(settings.number(name)?.unwrap_or_default()))
}
