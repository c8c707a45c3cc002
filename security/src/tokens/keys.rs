//! An identity provider's public keys (JWKS), and the check of a token's signature against them.

use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, crypto};
use serde_json::Value;

use super::{Endpoint, Jwt, Web};
use crate::sasl::Refusal;

pub struct Keys {
    pub endpoint: Endpoint,
    /// How long keys from the web may be used before they are fetched again.
    pub refresh_interval: Duration,
    current: RwLock<Vec<Key>>,
}

struct Key {
    id: Option<String>,
    /// The only one that it may be used with, if it says.
    algorithm: Option<Value>,
    public: DecodingKey,
}

impl Keys {
    pub(super) fn new(endpoint: Endpoint, refresh_interval: Duration) -> Self {
        Self { endpoint, refresh_interval, current: RwLock::default() }
    }

    /// Fetches the keys again, which blocks. After an error the earlier ones stay.
    pub fn refresh(&self, ask: impl FnOnce(&Web) -> Result<Vec<u8>, String>) -> Result<(), String> {
        let set = serde_json::from_slice::<Value>(&self.endpoint.fetch(ask)?).unwrap_or_default();
        let Some(listed) = set.get("keys").and_then(Value::as_array) else {
            return Err(format!("{} is no set of keys (JWKS). Use the provider's jwks_uri", self.endpoint));
        };
        *self.current.write().unwrap_or_else(PoisonError::into_inner) =
            listed.iter().filter_map(key).collect();
        Ok(())
    }

    pub(super) fn verify(&self, token: &Jwt<'_>) -> Result<(), Refusal> {
        let name = token.header("alg").unwrap_or_default();
        // With a shared secret, whoever could check a token could also make one.
        let algorithm = name.parse().ok().filter(|it: &Algorithm| it.family() != AlgorithmFamily::Hmac);
        let algorithm =
            algorithm.ok_or_else(|| Refusal::new(None, "the token is not signed with a public key"))?;
        if token.header.contains_key("crit") {
            return Err(Refusal::new(None, "the token demands an extension that Ottla lacks"));
        }
        let keys = self.current.read().unwrap_or_else(PoisonError::into_inner);
        let is_named = |key: &&Key| token.header("kid").is_none_or(|id| key.id.as_deref() == Some(id));
        let has_signed = |key: &Key| {
            key.public.family() == algorithm.family()
                && key.algorithm.as_ref().is_none_or(|only| only == name)
                && crypto::verify(token.signature, token.signed.as_bytes(), &key.public, algorithm)
                    .unwrap_or(false)
        };
        if keys.iter().filter(is_named).any(has_signed) {
            return Ok(());
        }
        let reason =
            format!("the token is not signed by any of the {} keys from {}", keys.len(), self.endpoint);
        Err(Refusal { lacks_key: true, ..Refusal::new(None, reason) })
    }
}

/// A set may also hold keys for encryption, and kinds that are not known here.
fn key(listed: &Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(listed.clone()).ok()?;
    let public = DecodingKey::from_jwk(&jwk).ok()?;
    let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
    signs.then(|| Key { id: jwk.common.key_id, algorithm: listed.get("alg").cloned(), public })
}
