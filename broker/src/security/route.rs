//! How this node proves itself on one listener of other nodes.

use std::sync::Arc;

use ottla_security::sasl::{Credentials, Mechanism};
use ottla_security::tls::TlsClient;
use ottla_security::tokens::{Token, TokenSource};
use tokio::sync::Mutex;

use super::renewal::Renewed;
use super::{Gate, Source};
use crate::node::NodeError;
use crate::world::{clock, http, tasks};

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
            // A connection gives up sooner than a slow identity provider answers. The next finds the token.
            Proof::Token(tokens) => tasks::uninterrupted(tokens.clone().current()).await,
        })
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
            None => {
                let source = TokenSource::read(&settings, &jaas)?;
                Self::Token(Arc::new(Tokens { source, latest: Mutex::default() }))
            }
        })
    }
}

impl Tokens {
    /// While the identity provider is away, a stale token is used for the rest of its life.
    async fn current(self: Arc<Self>) -> Result<Credentials, String> {
        let (mut latest, now) = (self.latest.lock().await, clock::wall().0);
        let token = match latest.take() {
            Some(fresh) if now < fresh.stale_at => fresh,
            stale => {
                let own = self.clone();
                let fetched = tasks::blocking(move || own.source.fetch(http::ask, now)).await;
                fetched.or_else(|cause| stale.filter(|token| now < token.expires).ok_or(cause))?
            }
        };
        Ok(Credentials::Bearer(latest.insert(token).text.clone()))
    }
}
