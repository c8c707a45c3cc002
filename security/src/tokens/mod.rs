//! OAuth's bearer tokens, which are JWTs: how they are checked, and where a client gets its own.

mod check;
mod endpoint;
mod keys;
mod source;
#[cfg(test)]
mod tests;

use base64::prelude::*;
use serde_json::{Map, Value};

pub use self::check::TokenCheck;
pub use self::endpoint::{Endpoint, Web};
pub use self::keys::Keys;
pub use self::source::{Token, TokenSource};

/// Twice what HTTP servers commonly take in a header. It bounds the memory that a stranger's JSON unfolds to.
const MAX_TOKEN_BYTES: usize = 64 << 10;

type Object = Map<String, Value>;

/// A token taken apart. Nothing in it is checked yet.
struct Jwt<'a> {
    header: Object,
    claims: Object,
    signed: &'a str,
    signature: &'a str,
}

impl<'a> Jwt<'a> {
    fn parse(token: &'a str) -> Option<Self> {
        let object = |part: &str| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
        let (signed, signature) = token.rsplit_once('.').filter(|_| token.len() <= MAX_TOKEN_BYTES)?;
        let (header, claims) = signed.split_once('.')?;
        Some(Self { header: object(header)?, claims: object(claims)?, signed, signature })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.header.get(name)?.as_str()
    }

    fn text(&self, claim: &str) -> Option<&str> {
        self.claims.get(claim)?.as_str()
    }

    /// A claim that is one text or a list of them.
    fn texts(&self, claim: &str) -> Vec<&str> {
        match self.claims.get(claim) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }

    /// In milliseconds since 1970.
    fn time(&self, claim: &str) -> Option<i64> {
        Some((self.claims.get(claim)?.as_f64()? * 1000.0) as i64)
    }
}
