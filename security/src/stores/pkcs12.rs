//! PKCS12 stores, and keys that are encrypted as theirs are.

use p12_keystore::error::Error;
use p12_keystore::{CertificateBag, Pkcs12Archive, PrivateKeyBag};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Passwords, Store, StoreError};
use crate::der::{FIRST_FIELD, INTEGER, OBJECT_ID, OCTETS, SEQUENCE, value};

/// 1.2.840.113549.1.7.1
const PLAIN_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01";
/// 1.2.840.113549.1.12.10.1.2
const SHROUDED_KEY_BAG: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02";

pub(super) fn parse(bytes: &[u8], passwords: Passwords<'_>) -> Result<Store, StoreError> {
    let opened = Pkcs12Archive::from_pkcs12(bytes, passwords.store.unwrap_or_default());
    let Pkcs12Archive { keys, mut certs, .. } = opened.map_err(|error| match error {
        Error::MacError(_) | Error::UnpadError | Error::Pkcs5Error(_) => {
            StoreError::Password(passwords.setting)
        }
        other => StoreError::Format(other.to_string()),
    })?;
    certs.sort_by_key(|bag| bag.local_key_id.is_none());
    let certificate = |bag: &CertificateBag| CertificateDer::from(bag.cert.as_der().to_vec());
    // Only keytool marks a certificate as trusted.
    let trusted = certs.iter().filter(|bag| bag.trusted || bag.local_key_id.is_some() || keys.is_empty());
    Ok(Store {
        keys: keys.iter().map(key).collect(),
        certificates: certs.iter().map(certificate).collect(),
        trusted: trusted.map(certificate).collect(),
    })
}

/// Decrypts a PKCS8 key as the one bag of a store. The key may use PKCS12's own ciphers, which are the only ones that
/// older Java reads, and which no reader of lone keys has.
pub(super) fn decrypt_key(encrypted: &[u8], password: &str) -> Result<PrivateKeyDer<'static>, StoreError> {
    let typed =
        |id, content: &[u8]| value(SEQUENCE, &[&value(OBJECT_ID, &[id]), &value(FIRST_FIELD, &[content])]);
    let list_of = |item: &[u8]| typed(PLAIN_DATA, &value(OCTETS, &[&value(SEQUENCE, &[item])]));
    let safes = list_of(&list_of(&typed(SHROUDED_KEY_BAG, encrypted)));
    match Pkcs12Archive::from_pkcs12(&value(SEQUENCE, &[&value(INTEGER, &[&[3]]), &safes]), password) {
        Ok(archive) => archive.keys.first().map(key).ok_or(StoreError::KeyPassword),
        Err(Error::UnsupportedEncryptionScheme | Error::InvalidParameters) => Err(StoreError::KeyEncryption),
        Err(_) => Err(StoreError::KeyPassword),
    }
}

fn key(bag: &PrivateKeyBag) -> PrivateKeyDer<'static> {
    PrivateKeyDer::Pkcs8(bag.key.as_der().to_vec().into())
}
