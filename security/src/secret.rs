//! Secrets: made at random, compared in constant time, and never shown.

use std::fmt;

use aws_lc_rs::constant_time;
use aws_lc_rs::digest::{SHA256, digest};

/// A password or a token.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}

/// Compares digests, so that the time tells nothing of the lengths either.
pub(crate) fn are_equal(a: &[u8], b: &[u8]) -> bool {
    constant_time::verify_slices_are_equal(digest(&SHA256, a).as_ref(), digest(&SHA256, b).as_ref()).is_ok()
}

#[expect(clippy::disallowed_methods, reason = "a secret must not follow from a seed")]
pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // Not the TLS library's generator, whose first use spends 30 ms on gathering entropy.
    getrandom::fill(&mut bytes).expect("the operating system supplies random numbers");
    bytes
}
