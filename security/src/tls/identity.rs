//! Picks the key and the chain of certificates that this end shows.

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;
use crate::{SettingError, Settings, stores};

const NO_KEY: &str = "it holds no private key. Name the key store, and not the trust store; a PEM file needs both \
                      the key and its certificates";
const WEAK_KEY: &str = "its private key is not RSA of 2048 bits or more, ECDSA on P-256, P-384 or P-521, or \
                        Ed25519. Make another, and have it certified: keytool -genkeypair -keyalg RSA -keysize \
                        2048 -alias node -keystore node.p12";
const NO_CERTIFICATE: &str = "no certificate there belongs to the private key. Add the one that was issued for \
                              it; with ssl.keystore.key, in ssl.keystore.certificate.chain";

/// The store's first key that is usable and certified. `None` if there is no store.
pub(super) fn read(
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<Option<(CertifiedKey, Certificate)>, SettingError> {
    let Some((store, setting)) = stores::read_keys(settings)? else { return Ok(None) };
    let mut certificates: Vec<_> =
        store.certificates.into_iter().filter_map(|der| Some((Certificate::parse(&der)?, der))).collect();
    let mut problem = if store.keys.is_empty() { NO_KEY } else { WEAK_KEY };
    for key in store.keys.into_iter().flat_map(|key| provider.key_provider.load_private_key(key)) {
        let is_own = |it: &Certificate| key.public_key().is_some_and(|public| *public == it.public_key);
        if let Some(position) = certificates.iter().position(|(it, _)| is_own(it)) {
            let (own, der) = certificates.remove(position);
            let chain = [vec![der], issuers(&own, certificates)].concat();
            return Ok(Some((CertifiedKey::new(chain, key), own)));
        }
        problem = NO_CERTIFICATE;
    }
    Err(settings.error(setting, problem))
}

/// A store keeps its certificates in no order, and may hold strangers' too.
fn issuers(
    own: &Certificate,
    mut others: Vec<(Certificate, CertificateDer<'static>)>,
) -> Vec<CertificateDer<'static>> {
    let (mut chain, mut last) = (Vec::new(), own.clone());
    while last.issuer != last.subject
        && let Some(position) = others.iter().position(|(it, _)| it.subject == last.issuer)
    {
        let der;
        (last, der) = others.remove(position);
        chain.push(der);
    }
    chain
}
