//! Key stores and trust stores. The content tells the format, as Java also takes PKCS12 where JKS is set.

mod jks;
mod pem;
mod pkcs12;

use std::path::Path;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{SettingError, Settings, files};

pub(crate) const KEY_LOCATION: &str = "ssl.keystore.location";
pub(crate) const TRUST_LOCATION: &str = "ssl.truststore.location";
const KEY_TEXT: &str = "ssl.keystore.key";
const CHAIN_TEXT: &str = "ssl.keystore.certificate.chain";
const TRUST_TEXT: &str = "ssl.truststore.certificates";
const KEY_PASSWORD: &str = "ssl.key.password";

#[derive(Default)]
pub(crate) struct Store {
    pub keys: Vec<PrivateKeyDer<'static>>,
    /// The keys' own come first.
    pub certificates: Vec<CertificateDer<'static>>,
    /// Those that count if this is a trust store. The authorities in a key's chain do not.
    pub trusted: Vec<CertificateDer<'static>>,
}

/// What is wrong with a store. It follows the store's name in a sentence.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum StoreError {
    #[error("is not opened by {0}. Set that to the store's password")]
    Password(&'static str),
    #[error("has a private key that {KEY_PASSWORD} does not decrypt. Set that to the key's password")]
    KeyPassword,
    #[error(
        "has a private key whose encryption Ottla cannot read. Convert it: openssl pkcs8 -topk8 -v2 aes256 -in \
         old.key -out new.key"
    )]
    KeyEncryption,
    #[error(
        "is not a PEM, PKCS12 or JKS store that Ottla can read ({0}). If keytool reads it, convert it: keytool \
         -importkeystore -srckeystore old -destkeystore new.p12 -deststoretype PKCS12"
    )]
    Format(String),
    #[error(
        "has a PEM block that is cut short or is not base64. Copy it again, with its BEGIN and END lines"
    )]
    Pem,
}

#[derive(Clone, Copy)]
struct Passwords<'a> {
    store: Option<&'a str>,
    /// The setting that `store` is from.
    setting: &'static str,
    /// `None` where keys are not wanted.
    key: Option<&'a str>,
}

/// The key store, if there is one, and the setting to blame for what it holds.
pub(crate) fn read_keys(settings: &Settings) -> Result<Option<(Store, &'static str)>, SettingError> {
    let setting = "ssl.keystore.password";
    let store = settings.get(setting);
    let passwords = Passwords { store, setting, key: settings.get(KEY_PASSWORD).or(store).or(Some("")) };
    let Some(mut store) = read(settings, KEY_LOCATION, KEY_TEXT, passwords)? else { return Ok(None) };
    if settings.get(KEY_TEXT).is_none() {
        return Ok(Some((store, KEY_LOCATION)));
    }
    let chain = read_text(settings, CHAIN_TEXT, None)?;
    store.certificates.extend(chain.into_iter().flat_map(|chain| chain.certificates));
    Ok(Some((store, KEY_TEXT)))
}

/// The trust store's certificates, if there is one.
pub(crate) fn read_trusted(
    settings: &Settings,
) -> Result<Option<Vec<CertificateDer<'static>>>, SettingError> {
    let setting = "ssl.truststore.password";
    let passwords = Passwords { store: settings.get(setting), setting, key: None };
    match read(settings, TRUST_LOCATION, TRUST_TEXT, passwords)? {
        Some(store) if store.trusted.is_empty() => Err(settings.error(
            if settings.get(TRUST_TEXT).is_some() { TRUST_TEXT } else { TRUST_LOCATION },
            "it holds no certificate. Add the authority's: keytool -importcert -file ca.crt -keystore trust.p12",
        )),
        store => Ok(store.map(|store| store.trusted)),
    }
}

fn read(
    settings: &Settings,
    location: &str,
    text: &str,
    passwords: Passwords<'_>,
) -> Result<Option<Store>, SettingError> {
    let Some(path) = settings.get(location).map(Path::new) else {
        return read_text(settings, text, passwords.key);
    };
    if settings.get(text).is_some() {
        return Err(settings.error(text, format!("{location} is set too. Remove one of them")));
    }
    let bytes = files::read(path).map_err(|problem| settings.error(location, problem))?;
    parse(&bytes, passwords).map(Some).map_err(|error| settings.error(location, format!("{path:?} {error}")))
}

fn read_text(settings: &Settings, name: &str, password: Option<&str>) -> Result<Option<Store>, SettingError> {
    let store = settings.get(name).map(|text| pem::parse(text, password));
    store.transpose().map_err(|error| settings.error(name, format!("it {error}")))
}

fn parse(bytes: &[u8], passwords: Passwords<'_>) -> Result<Store, StoreError> {
    if bytes.starts_with(&jks::MAGIC) {
        return jks::parse(bytes, passwords);
    }
    match String::from_utf8_lossy(bytes) {
        text if text.contains(pem::BEGIN) => pem::parse(&text, passwords.key),
        _ => pkcs12::parse(bytes, passwords),
    }
}
