//! What the HTTP listeners demand. They have no users of their own, but those of the listeners for clients.

use std::sync::Arc;
use std::time::Duration;

use ottla_security::sasl::scram::{Hash, PasswordCheck};
use ottla_security::sasl::{Authority, Mechanism, Refusal};
use ottla_security::tls::{ClientAuth, TlsServer};
use ottla_security::{Secret, SettingError, Settings};
use rustls::pki_types::CertificateDer;
use tokio::sync::Mutex;

use super::renewal::{End, Renewed};
use super::{Gate, Offer, Source, scram_user};
use crate::node::{Node, NodeError};
use crate::world::{clock, tasks};

/// Their name in the audit trail, and in the settings if no other listener has TLS.
pub(crate) const HTTP_LISTENER: &str = "HTTP";

pub(crate) struct HttpGate {
    pub demands_login: bool,
    pub(super) tls: Option<Renewed<Https>>,
    /// The listener whose stores those are, if there is one.
    lender: Option<Arc<Gate>>,
    gates: Vec<Arc<Gate>>,
    scram: Arc<PasswordCheck>,
    /// Guesses at passwords get one thread, however many there are.
    hashing: Arc<Mutex<()>>,
}

/// TLS that insists on no client certificate, since health checks have none.
pub(super) struct Https(Arc<TlsServer>);

impl End for Https {
    fn open(listener: &str, settings: &Settings) -> Result<Self, SettingError> {
        let server = TlsServer::read_leniently(settings)?;
        tracing::info!("HTTPS shows {}, by the settings of the listener {listener}", server.describe());
        Ok(Self(Arc::new(server)))
    }
}

impl HttpGate {
    /// `gates` are those of the clients' listeners, by name.
    pub(super) fn open(source: Source<'_>, gates: Vec<(&str, Arc<Gate>)>) -> Result<Self, NodeError> {
        let settings = source.layers.node;
        // One that clients use, and then one that knows their certificates.
        let lender = gates.iter().filter(|(_, gate)| gate.tls.is_some()).min_by_key(|(name, gate)| {
            (*name == settings.inter_broker_listener, !gate.asks_for_certificate())
        });
        let listener = lender.map_or(source.listener, |(name, _)| name);
        let open_tls =
            || Ok::<_, NodeError>(Renewed::open(listener, &Source { listener, ..source }.settings(None)?)?);
        let has_login = |(_, gate): &(_, Arc<Gate>)| !gate.offers.is_empty() || gate.demands_certificate();
        let tls: Option<Renewed<Https>> =
            settings.http.listeners().any(|it| it.has_tls).then(open_tls).transpose()?;
        let demands_certificate =
            tls.as_ref().is_some_and(|it| it.current().0.client_auth() == ClientAuth::Required);
        Ok(Self {
            demands_login: settings.authorizer.is_some()
                || demands_certificate
                || gates.iter().any(has_login),
            tls,
            lender: lender.map(|(_, gate)| gate.clone()),
            gates: gates.into_iter().map(|(_, gate)| gate).collect(),
            scram: Arc::default(),
            hashing: Arc::default(),
        })
    }

    pub(crate) fn tls(&self) -> Option<Arc<TlsServer>> {
        Some(self.tls.as_ref()?.current().0.clone())
    }

    pub(crate) fn schemes(&self) -> Vec<&'static str> {
        let has = |mechanism| self.offers(true).any(|offer| offer.authority.mechanism() == mechanism);
        let has_passwords = has(Mechanism::Plain) || !self.hashes(true).is_empty();
        has_passwords
            .then_some("Basic")
            .into_iter()
            .chain(has(Mechanism::Bearer).then_some("Bearer"))
            .collect()
    }

    pub(crate) fn refusal_delay(&self) -> Duration {
        self.gates.iter().map(|gate| gate.refusal_delay).max().unwrap_or_default()
    }

    pub(crate) async fn check_password(
        &self,
        node: &Node,
        user: String,
        password: Secret,
        has_certificate: bool,
    ) -> Result<String, Refusal> {
        let is_plain_user = |offer: &Arc<Offer>| matches!(&offer.authority, Authority::Plain(users) if users.check(&user, password.expose()).is_ok());
        let stored = |hash| (hash, scram_user(node, &user, hash));
        let credentials: Vec<_> = self.hashes(has_certificate).into_iter().map(stored).collect();
        if self.offers(has_certificate).any(is_plain_user) || self.scram.recalls(&password, &credentials) {
            return Ok(user);
        }
        let (turn, scram) = (self.hashing.clone().lock_owned().await, self.scram.clone());
        let check = move || {
            let _turn = turn;
            scram.check(&password, &credentials)
        };
        if tasks::blocking(check).await {
            return Ok(user);
        }
        Err(Refusal::new(
            Some(&user),
            self.or_for_want_of_certificate("no such user has that password", has_certificate),
        ))
    }

    pub(crate) async fn check_token(&self, token: &Secret, has_certificate: bool) -> Result<String, Refusal> {
        let reason = self.or_for_want_of_certificate("no listener takes OAUTHBEARER", has_certificate);
        let mut refusal = Refusal::new(None, reason);
        for offer in self.offers(has_certificate) {
            let Authority::Bearer(tokens) = &offer.authority else { continue };
            let check = || tokens.check(token.expose(), clock::wall().0);
            let mut outcome = check();
            if outcome.as_ref().is_err_and(|refusal| refusal.lacks_key) {
                offer.look_for_new_keys().await;
                outcome = check();
            }
            match outcome {
                Ok(login) => return Ok(login.user),
                Err(latest) => refusal = latest,
            }
        }
        Err(refusal)
    }

    pub(crate) fn check_certificate(&self, certificate: &CertificateDer<'_>) -> Result<String, Refusal> {
        let names_users = self.lender.as_ref().is_none_or(|gate| gate.offers.is_empty());
        let user = match self.tls() {
            Some(tls) if names_users => tls.user_of(certificate),
            _ => Err("its certificate is for a listener with SASL, where that names no user".to_owned()),
        };
        user.map_err(|reason| Refusal::new(None, reason))
    }

    /// A listener that wants both a certificate and a login lends its users only to those who show both.
    fn offers(&self, has_certificate: bool) -> impl Iterator<Item = &Arc<Offer>> {
        let is_shown =
            move |gate| has_certificate && self.lender.as_ref().is_some_and(|it| Arc::ptr_eq(it, gate));
        let open = self.gates.iter().filter(move |gate| !gate.demands_certificate() || is_shown(gate));
        open.flat_map(|gate| &gate.offers)
    }

    /// With an authorizer and no listener that names users, SCRAM's are the only ones that there can be.
    fn hashes(&self, has_certificate: bool) -> Vec<Hash> {
        let has_no_users =
            self.gates.iter().all(|gate| gate.offers.is_empty() && !gate.asks_for_certificate());
        let is_offered =
            |hash| self.offers(has_certificate).any(|it| it.authority.mechanism() == Mechanism::Scram(hash));
        Hash::ALL.into_iter().filter(|&hash| has_no_users || is_offered(hash)).collect()
    }

    fn or_for_want_of_certificate(&self, reason: &str, has_certificate: bool) -> String {
        let is_complete = self.offers(has_certificate).count() == self.offers(true).count();
        if is_complete { reason.to_owned() } else { format!("{reason} without a client certificate") }
    }
}
