//! Java's own store format. The `jks` crate would allocate whatever a damaged count asks for.

use aws_lc_rs::digest::{Digest, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN, digest};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Passwords, Store, StoreError};
use crate::der::{self, OCTETS, SEQUENCE};
use crate::secret::are_equal;

/// With the version, which has been 2 since Java 1.2.
pub(super) const MAGIC: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
/// The format puts these words between the password and the content.
const CHECKSUM_SALT: &[u8] = b"Mighty Aphrodite";
const KEY_ENTRY: usize = 1;
const TRUSTED_ENTRY: usize = 2;
const DATE_BYTES: usize = 8;

/// As in Java, a store is read unchecked if no password is given.
pub(super) fn parse(bytes: &[u8], passwords: Passwords<'_>) -> Result<Store, StoreError> {
    let damaged = || StoreError::Format("it begins as JKS, and is damaged".to_owned());
    let (content, checksum) = bytes.split_last_chunk::<SHA1_OUTPUT_LEN>().ok_or_else(damaged)?;
    let (mut store, protected_keys) = entries(Reader(content)).ok_or_else(damaged)?;
    if let Some(password) = passwords.store
        && !are_equal(sha1(&[&utf16(password), CHECKSUM_SALT, content]).as_ref(), checksum)
    {
        return Err(StoreError::Password(passwords.setting));
    }
    if let Some(password) = passwords.key {
        let keys = protected_keys.into_iter().map(|key| recover(key, &utf16(password)));
        store.keys = keys.collect::<Option<_>>().ok_or(StoreError::KeyPassword)?;
    }
    Ok(store)
}

fn entries(mut reader: Reader<'_>) -> Option<(Store, Vec<&[u8]>)> {
    let (mut store, mut protected_keys) = (Store::default(), Vec::new());
    reader.take(MAGIC.len())?;
    for _ in 0..reader.number(4)? {
        let (kind, _alias, _date) = (reader.number(4)?, reader.sized(2)?, reader.take(DATE_BYTES)?);
        match kind {
            KEY_ENTRY => {
                protected_keys.push(reader.sized(4)?);
                let chain =
                    (0..reader.number(4)?).map(|_| reader.certificate()).collect::<Option<Vec<_>>>()?;
                store.trusted.extend(chain.first().cloned());
                store.certificates.extend(chain);
            }
            TRUSTED_ENTRY => store.trusted.push(reader.certificate()?),
            _ => return None,
        }
    }
    Some((store, protected_keys))
}

/// A protected key is a salt, the key under a stream of chained digests, and a digest of the key.
fn recover(protected: &[u8], password: &[u8]) -> Option<PrivateKeyDer<'static>> {
    let (fields, _) = der::split(SEQUENCE, protected)?;
    let (_algorithm, fields) = der::split(SEQUENCE, fields)?;
    let (salt, rest) = der::split(OCTETS, fields)?.0.split_first_chunk::<SHA1_OUTPUT_LEN>()?;
    let (hidden, check) = rest.split_last_chunk::<SHA1_OUTPUT_LEN>()?;
    let (mut key, mut pad) = (hidden.to_vec(), sha1(&[password, salt]));
    for block in key.chunks_mut(SHA1_OUTPUT_LEN) {
        block.iter_mut().zip(pad.as_ref()).for_each(|(byte, pad)| *byte ^= pad);
        pad = sha1(&[password, pad.as_ref()]);
    }
    are_equal(sha1(&[password, &key]).as_ref(), check).then(|| PrivateKeyDer::Pkcs8(key.into()))
}

fn sha1(parts: &[&[u8]]) -> Digest {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &parts.concat())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes that follow their length.
    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|len| self.take(len))
    }

    fn certificate(&mut self) -> Option<CertificateDer<'static>> {
        let (_type, bytes) = (self.sized(2)?, self.sized(4)?);
        Some(bytes.to_vec().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_beyond_the_file_is_damage() {
        let key_with_endless_chain = [&[0, 0, 0, 1][..], &[0, 0, 0, 1], &[0; 2 + 8 + 4], &[0xff; 4]].concat();
        let bytes = [&MAGIC[..], &key_with_endless_chain, &[0; SHA1_OUTPUT_LEN]].concat();

        for len in 0..=bytes.len() {
            let parsed = parse(&bytes[..len], Passwords { store: None, setting: "", key: None });
            assert!(matches!(parsed, Err(StoreError::Format(_))), "{len}");
        }
    }
}
