//! Why a handshake failed, in words that tell an operator what to do.

use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, Error, InvalidMessage};
use x509_parser::time::ASN1Time;

use super::certificate::Certificate;

const REISSUE: &str = "openssl x509 -req -in request.csr -CA ca.crt -CAkey ca.key -sha256 -days 365";

/// "It" is the other end.
pub fn explain(error: &Error) -> String {
    use AlertDescription::*;
    match error {
        Error::InvalidCertificate(CertificateError::Other(cause)) => cause.to_string(),
        Error::InvalidCertificate(CertificateError::BadSignature) => format!(
            "its handshake is not signed by its certificate's key, or by an RSA key of under 2048 bits. Make a new \
             key, and reissue the certificate: {REISSUE}"
        ),
        Error::NoCertificatesPresented => {
            "it showed no certificate, and ssl.client.auth is required. Give it a \
                                           key store with one from an authority in the trust store"
                .to_owned()
        }
        Error::InvalidMessage(
            InvalidMessage::InvalidContentType | InvalidMessage::UnknownProtocolVersion,
        ) => "it does not speak TLS. Give both ends the same security protocol".to_owned(),
        Error::AlertReceived(
            alert @ (BadCertificate
            | CertificateExpired
            | CertificateRequired
            | CertificateUnknown
            | UnknownCA
            | UnsupportedCertificate),
        ) => format!(
            "it does not accept this end's certificate ({alert:?}). Check that its trust store has the authority, \
             and the certificate's dates and host names"
        ),
        Error::PeerIncompatible(_) | Error::AlertReceived(HandshakeFailure | ProtocolVersion) => format!(
            "the two ends share no version, cipher suite or kind of key ({error}). Compare ssl.enabled.protocols \
             and ssl.cipher.suites"
        ),
        other => other.to_string(),
    }
}

/// A sentence about a certificate, on its way through rustls.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Distrust(pub String);

pub(super) enum Flaw {
    Early(ASN1Time),
    Expired(ASN1Time),
    /// The alternative name that it lacks.
    OtherHost(String),
    Chain(webpki::Error),
}

impl From<webpki::Error> for Flaw {
    fn from(error: webpki::Error) -> Self {
        Self::Chain(error)
    }
}

impl Flaw {
    pub(super) fn other_host(host: &ServerName<'_>) -> Self {
        let kind = if matches!(host, ServerName::IpAddress(_)) { "IP" } else { "DNS" };
        Self::OtherHost(format!("{kind}:{}", host.to_str()))
    }

    pub(super) fn of(&self, certificate: &Certificate) -> String {
        let flaw = match self {
            Self::Early(start) => format!("is not valid before {start}. Check the clocks"),
            Self::Expired(end) => format!("expired on {end}. Reissue it: {REISSUE}"),
            Self::OtherHost(name) => {
                format!("is not for {name}. Reissue it: {REISSUE} -extfile <(echo subjectAltName={name})")
            }
            Self::Chain(error) => of_chain(error, &certificate.issuer),
        };
        format!("the certificate {:?} {flaw}", certificate.subject)
    }
}

fn of_chain(error: &webpki::Error, issuer: &str) -> String {
    use webpki::Error::*;
    let (flaw, extension) = match error {
        UnknownIssuer => {
            return format!(
                "was issued by {issuer:?}, which is not trusted as an authority. If it should be, make sure that it \
                 has basicConstraints=CA:TRUE, and add it to the trust store: keytool -importcert -file ca.crt -keystore trust.p12"
            );
        }
        InvalidSignatureForPublicKey => (
            format!("is not signed by the trusted {issuer:?}, or that has an RSA key of under 2048 bits"),
            None,
        ),
        CertExpired { .. } | CertNotValidYet { .. } => {
            ("has an authority that is out of date".to_owned(), None)
        }
        CaUsedAsEndEntity => (
            "is an authority's own, and not in the trust store".to_owned(),
            Some("basicConstraints=CA:FALSE"),
        ),
        RequiredEkuNotFoundContext(_) => (
            "is not meant for this end of a connection".to_owned(),
            Some("extendedKeyUsage=serverAuth,clientAuth"),
        ),
        UnsupportedSignatureAlgorithmContext(_) | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            ("is signed by an algorithm that is no longer safe, such as SHA-1 or DSA".to_owned(), None)
        }
        other => (format!("cannot be used ({other})"), None),
    };
    let option = extension.map(|it| format!(" -extfile <(echo {it})")).unwrap_or_default();
    format!("{flaw}. Reissue it: {REISSUE}{option}")
}
