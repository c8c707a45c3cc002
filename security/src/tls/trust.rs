//! Decides whether the other end's certificate is good. webpki checks the chain. Beyond its rules, and as in Java, a
//! certificate may be of version 1, be in the trust store itself, or name its host only as its common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, RootCertStore,
    SignatureScheme,
};
use webpki::{EndEntityCert, KeyUsage};

use super::certificate::Certificate;
use super::explain::{Distrust, Flaw};
use super::version1::{OverOriginal, Upgraded};

#[derive(Debug)]
pub(super) struct Trust {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    subjects: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
    /// Whether a server's certificate must name its host, or a client must show one at all.
    is_strict: bool,
}

/// A certificate as it was presented.
struct Shown<'a> {
    der: &'a CertificateDer<'a>,
    intermediates: &'a [CertificateDer<'a>],
    usage: KeyUsage,
    host: Option<&'a ServerName<'a>>,
    now: UnixTime,
}

impl Trust {
    pub(super) fn new(
        trusted: Vec<CertificateDer<'static>>,
        provider: &CryptoProvider,
        is_strict: bool,
    ) -> Self {
        // webpki takes any root's word, so a user whose own certificate is trusted could make one for any name.
        let is_authority =
            |der: &CertificateDer<'_>| Certificate::parse(der).is_some_and(|it| it.is_authority);
        let (mut roots, mut all) = (RootCertStore::empty(), RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().filter(|der| is_authority(der)).cloned());
        all.add_parsable_certificates(trusted.iter().cloned());
        let (subjects, algorithms) = (all.subjects(), provider.signature_verification_algorithms);
        Self { trusted, roots, subjects, algorithms, is_strict }
    }

    fn verify(&self, shown: &Shown<'_>) -> Result<(), Error> {
        let certificate = Certificate::parse(shown.der).ok_or(CertificateError::BadEncoding)?;
        self.check(shown, &certificate).map_err(|flaw| {
            CertificateError::Other(OtherError(Arc::new(Distrust(flaw.of(&certificate))))).into()
        })
    }

    fn check(&self, shown: &Shown<'_>, certificate: &Certificate) -> Result<(), Flaw> {
        certificate.check_dates(shown.now.as_secs().cast_signed())?;
        let upgraded = Upgraded::of(shown.der);
        let leaf = EndEntityCert::try_from(upgraded.as_ref().map_or(shown.der, |it| &it.certificate))?;
        let is_pinned = self.trusted.iter().any(|trusted| **trusted == **shown.der);
        let is_constrained = !is_pinned && self.check_chain(shown, &leaf, upgraded.as_ref())?;
        match shown.host {
            Some(host) if leaf.verify_is_valid_for_subject_name(host).is_ok() => Ok(()),
            // webpki holds an authority's constraints only against alternative names.
            Some(ServerName::DnsName(host))
                if !is_constrained && certificate.has_common_name_of(host.as_ref()) =>
            {
                Ok(())
            }
            Some(host) => Err(Flaw::other_host(host)),
            None => Ok(()),
        }
    }

    /// Tells whether an authority in the chain is limited to certain names.
    fn check_chain(
        &self,
        shown: &Shown<'_>,
        leaf: &EndEntityCert<'_>,
        upgraded: Option<&Upgraded<'_>>,
    ) -> Result<bool, Flaw> {
        let all: Vec<_> =
            self.algorithms.all.iter().map(|&algorithm| OverOriginal { algorithm, upgraded }).collect();
        let all: Vec<_> = all.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
        let Shown { intermediates, now, usage, .. } = *shown;
        let path = leaf.verify_for_usage(&all, &self.roots.roots, intermediates, now, usage, None, None)?;
        let mut between = path.intermediate_certificates().map(|it| Certificate::parse(&it.der()));
        Ok(path.anchor().name_constraints.is_some()
            || between.any(|it| it.is_none_or(|it| it.constrains_names)))
    }
}

/// The checks of a handshake's signature, which both sides make alike.
macro_rules! signature_checks {
    () => {
        signature_checks!(verify_tls12_signature);
        signature_checks!(verify_tls13_signature);

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
    ($check:ident) => {
        fn $check(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let upgraded = Upgraded::of(certificate);
            let certificate = upgraded.as_ref().map_or(certificate, |it| &it.certificate);
            crypto::$check(message, certificate, signature, &self.algorithms)
        }
    };
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _stapled_status: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (usage, host) = (KeyUsage::server_auth(), self.is_strict.then_some(host));
        self.verify(&Shown { der, intermediates, usage, host, now }).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Trust {
    fn client_auth_mandatory(&self) -> bool {
        self.is_strict
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.subjects
    }

    fn verify_client_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let (usage, host) = (KeyUsage::client_auth(), None);
        self.verify(&Shown { der, intermediates, usage, host, now }).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}
