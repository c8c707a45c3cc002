//! PEM text. In a properties file its lines are joined by blanks, which the usual parsers refuse.

use base64::prelude::*;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Store, StoreError, pkcs12};

pub(super) const BEGIN: &str = "-----BEGIN ";
const DASHES: &str = "-----";

/// Keys are skipped without a `key_password`, which may be empty.
pub(super) fn parse(text: &str, key_password: Option<&str>) -> Result<Store, StoreError> {
    let mut store = Store::default();
    for block in text.split(BEGIN).skip(1) {
        let (label, rest) = block.split_once(DASHES).ok_or(StoreError::Pem)?;
        let (body, _) = rest.split_once("-----END ").ok_or(StoreError::Pem)?;
        match (label, key_password) {
            ("CERTIFICATE", _) => store.certificates.push(CertificateDer::from(decode(body)?)),
            (_, Some(password)) => store.keys.extend(key(label, body, password)?),
            (_, None) => {}
        }
    }
    store.trusted.clone_from(&store.certificates);
    Ok(store)
}

fn key(label: &str, body: &str, password: &str) -> Result<Option<PrivateKeyDer<'static>>, StoreError> {
    Ok(Some(match label {
        _ if body.contains("Proc-Type:") => return Err(StoreError::KeyEncryption),
        "ENCRYPTED PRIVATE KEY" => pkcs12::decrypt_key(&decode(body)?, password)?,
        "PRIVATE KEY" => PrivateKeyDer::Pkcs8(decode(body)?.into()),
        "RSA PRIVATE KEY" => PrivateKeyDer::Pkcs1(decode(body)?.into()),
        "EC PRIVATE KEY" => PrivateKeyDer::Sec1(decode(body)?.into()),
        _ => return Ok(None),
    }))
}

fn decode(body: &str) -> Result<Vec<u8>, StoreError> {
    BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).map_err(|_| StoreError::Pem)
}
