//! Turns what an HTTP request shows into one of the broker's users.

use std::net::SocketAddr;

use ottla_cluster::acl::Principal;
use ottla_security::sasl::Refusal;
use ottla_security::{Secret, tls};
use rustls::pki_types::CertificateDer;

use super::{Caller, Handle};
use crate::world::clock;

/// What a request's `Authorization` header holds.
pub enum Proof {
    Password { user: String, password: Secret },
    Token(Secret),
}

impl Handle {
    pub fn demands_login(&self) -> bool {
        self.node.security.http.demands_login
    }

    /// The HTTP schemes that some user can log in by.
    pub fn login_schemes(&self) -> Vec<&'static str> {
        self.node.security.http.schemes()
    }

    /// `certificate` is the one that [`tls`](Self::tls) has verified. It names the user unless there is a proof.
    /// The reason for a refusal goes into the audit trail alone.
    pub async fn log_in(
        &self,
        address: SocketAddr,
        proof: Option<Proof>,
        certificate: Option<&CertificateDer<'_>>,
    ) -> Option<Caller> {
        let (node, has_certificate) = (&self.node, certificate.is_some());
        let gate = &node.security.http;
        let (scheme, user) = match proof {
            Some(Proof::Password { user, password }) => {
                ("Basic", gate.check_password(node, user, password, has_certificate).await)
            }
            Some(Proof::Token(token)) => ("Bearer", gate.check_token(&token, has_certificate).await),
            None => ("SSL", gate.check_certificate(certificate?)),
        };
        match user {
            Ok(user) => Some(Caller { principal: Principal::user(&user), address }),
            Err(refusal) => {
                self.note_refusal(address, scheme, &refusal);
                clock::sleep(gate.refusal_delay()).await;
                None
            }
        }
    }

    /// Puts a failed TLS handshake into the audit trail.
    pub fn note_failed_handshake(&self, address: SocketAddr, cause: &rustls::Error) {
        self.note_refusal(address, "SSL", &Refusal::new(None, tls::explain(cause)));
    }

    fn note_refusal(&self, address: SocketAddr, scheme: &str, refusal: &Refusal) {
        let stranger = Caller::anonymous(address).peer();
        self.node.audit.refused_login(&stranger, scheme, refusal.user.as_deref(), &refusal.reason);
        self.node.counters.as_ref().inspect(|counters| counters.note_refused_login());
    }
}
