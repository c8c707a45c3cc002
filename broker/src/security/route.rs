//! How this node proves itself on one listener of other nodes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ottla_security::sasl::{Credentials, Mechanism};
use ottla_security::tls::TlsClient;
use ottla_security::tokens::{Token, TokenSource};
use parking_lot::Mutex;

use super::renewal::Renewed;
use super::{Gate, Source};
use crate::node::NodeError;
use crate::world::{clock, http, tasks};

/// How long a login waits for a new token while the old one still holds. Raft's messages wait as long.
const MAX_RENEWAL_WAIT: Duration = Duration::from_millis(250);

/// The default is plaintext.
#[derive(Default)]
pub(crate) struct Route {
    pub tls: Option<Renewed<TlsClient>>,
    proof: Option<Proof>,
}

enum Proof {
    Password(Credentials),
    Token(Arc<Tokens>),
}

struct Tokens {
    source: TokenSource,
    latest: Mutex<Option<Token>>,
    /// When a fetch last failed, and why. It is held during each.
    failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

impl Route {
    /// `own` is this node's listener of that name, on which the others do the same.
    pub(super) fn open(source: Source<'_>, setting: &str, own: Option<&Gate>) -> Result<Self, NodeError> {
        let protocol = source.protocol();
        let tls = protocol
            .has_tls
            .then(|| Ok::<_, NodeError>(Renewed::open(source.listener, &source.settings(None)?)?));
        let proof = protocol.has_sasl.then(|| Proof::open(source, setting, own));
        Ok(Self { tls: tls.transpose()?, proof: proof.transpose()? })
    }

    /// `None` without SASL. The error says why there is no token.
    pub(crate) async fn credentials(&self) -> Option<Result<Credentials, String>> {
        Some(match self.proof.as_ref()? {
            Proof::Password(credentials) => Ok(credentials.clone()),
            Proof::Token(tokens) => tokens.current().await.map(|token| Credentials::Bearer(token.text)),
        })
    }

    #[cfg(test)]
    pub(crate) fn with_plain_login() -> Self {
        let credentials =
            Credentials::Plain { user: "node".into(), password: ottla_security::Secret::new("secret") };
        Self { tls: None, proof: Some(Proof::Password(credentials)) }
    }
}

impl Proof {
    fn open(source: Source<'_>, setting: &str, own: Option<&Gate>) -> Result<Self, NodeError> {
        let settings = source.settings(None)?;
        let [mechanism] = Mechanism::read(&settings, setting)?[..] else {
            return Err(settings.error(setting, "name one mechanism").into());
        };
        if own.is_some_and(|gate| gate.offer(mechanism).is_none()) {
            let problem = format!("{} lacks {mechanism}. Add it to sasl.enabled.mechanisms", source.listener);
            return Err(settings.error(setting, problem).into());
        }
        let (settings, jaas) = source.settings_and_jaas(mechanism)?;
        Ok(match Credentials::read(mechanism, &jaas)? {
            Some(credentials) => Self::Password(credentials),
            None => Self::Token(Tokens::new(TokenSource::read(&settings, &jaas)?)),
        })
    }
}

impl Tokens {
    fn new(source: TokenSource) -> Arc<Self> {
        Arc::new(Self { source, latest: Mutex::default(), failure: Default::default() })
    }

    /// While the identity provider is away or slow, a stale token is used for the rest of its life.
    async fn current(self: &Arc<Self>) -> Result<Token, String> {
        // The fetch goes on if this login does not wait for it. The next finds the token.
        let fresh = tasks::uninterrupted(self.clone().fresh());
        let Some(known) = self.latest().filter(|token| clock::wall().0 < token.expires) else {
            return fresh.await;
        };
        let renewed = clock::before(clock::instant() + MAX_RENEWAL_WAIT, fresh).await;
        Ok(renewed.and_then(Result::ok).unwrap_or(known))
    }

    /// Those who come during a fetch share its outcome.
    async fn fresh(self: Arc<Self>) -> Result<Token, String> {
        let asked = clock::instant();
        let (mut failure, now) = (self.failure.lock().await, clock::wall().0);
        if let Some(token) = self.latest().filter(|token| now < token.stale_at) {
            return Ok(token);
        }
        if let Some((_, cause)) = failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(cause.clone());
        }
        let own = self.clone();
        let fetched = tasks::blocking(move || own.source.fetch(http::ask, now)).await;
        match &fetched {
            Ok(token) => *self.latest.lock() = Some(token.clone()),
            Err(cause) => *failure = Some((clock::instant(), cause.clone())),
        }
        fetched
    }

    fn latest(&self) -> Option<Token> {
        self.latest.lock().clone()
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the provider is a real socket")]
mod tests {
    use std::net::TcpListener;

    use ottla_security::Secret;
    use ottla_security::tokens::{Endpoint, Web};

    use super::*;

    #[tokio::test]
    async fn a_stale_token_is_used_while_the_provider_hangs() {
        let provider = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/token", provider.local_addr().unwrap());
        let web = Web { url, authorities: Vec::new(), timeout: Duration::from_secs(60), post: None };
        let tokens = Tokens::new(TokenSource::Fetched(Endpoint::Web(web)));
        *tokens.latest.lock() = Some(Token { text: Secret::new("stale"), expires: i64::MAX, stale_at: 0 });

        for _ in 0..2 {
            assert_eq!(tokens.current().await.unwrap().text.expose(), "stale");
        }

        assert!(tokens.failure.try_lock().is_err(), "the fetch is still under way");
    }
}
