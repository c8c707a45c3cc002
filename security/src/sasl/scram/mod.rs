//! SCRAM (RFC 5802). As in Kafka, names and passwords are taken as they are, without SASLprep.

mod argument;
mod client;
mod password;
mod server;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::ops::RangeInclusive;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::prelude::*;

pub use self::argument::parse_user;
pub(super) use self::client::Proving;
pub use self::password::PasswordCheck;
pub(super) use self::server::Challenged;
use crate::secret::{self, are_equal};

/// Kafka's range. Fewer are too cheap to guess against, and more would hold up a client's thread.
pub const ITERATIONS: RangeInclusive<u32> = 4096..=16_384;
/// In text, as long as the salts of Kafka's tools, so that a made-up one does not stand out.
const SALT_CHARS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    Sha256,
    Sha512,
}

/// What a server keeps of a password. It cannot be printed.
#[derive(Clone)]
pub struct Credential {
    pub hash: Hash,
    pub salt: Vec<u8>,
    pub iterations: u32,
    pub stored_key: Vec<u8>,
    pub server_key: Vec<u8>,
}

impl Credential {
    /// From a password that was salted elsewhere, as the admin API has it.
    pub fn of_salted(hash: Hash, salted_password: &[u8], salt: Vec<u8>, iterations: u32) -> Self {
        let stored_key = hash.digest(&hash.client_key(salted_password));
        Self { hash, salt, iterations, stored_key, server_key: hash.server_key(salted_password) }
    }

    /// It takes milliseconds.
    fn is_of(&self, password: &str) -> bool {
        let salted = self.hash.salted(password, &self.salt, self.iterations);
        are_equal(&self.hash.digest(&self.hash.client_key(&salted)), &self.stored_key)
    }
}

impl Hash {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Sha512];

    /// By its number in Kafka's protocol.
    pub fn numbered(number: i8) -> Option<Self> {
        Self::ALL.into_iter().find(|hash| hash.number() == number)
    }

    pub fn number(self) -> i8 {
        match self {
            Self::Sha256 => 1,
            Self::Sha512 => 2,
        }
    }

    pub fn salted(self, password: &str, salt: &[u8], iterations: u32) -> Vec<u8> {
        let algorithm = match self {
            Self::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            Self::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut salted = vec![0; self.algorithm().digest_algorithm().output_len()];
        let iterations = NonZero::new(iterations).unwrap_or(NonZero::<u32>::MIN);
        pbkdf2::derive(algorithm, iterations, salt, password.as_bytes(), &mut salted);
        salted
    }

    fn algorithm(self) -> hmac::Algorithm {
        match self {
            Self::Sha256 => hmac::HMAC_SHA256,
            Self::Sha512 => hmac::HMAC_SHA512,
        }
    }

    fn sign(self, key: &[u8], text: &str) -> Vec<u8> {
        hmac::sign(&hmac::Key::new(self.algorithm(), key), text.as_bytes()).as_ref().to_vec()
    }

    fn digest(self, bytes: &[u8]) -> Vec<u8> {
        digest::digest(self.algorithm().digest_algorithm(), bytes).as_ref().to_vec()
    }

    fn client_key(self, salted_password: &[u8]) -> Vec<u8> {
        self.sign(salted_password, "Client Key")
    }

    fn server_key(self, salted_password: &[u8]) -> Vec<u8> {
        self.sign(salted_password, "Server Key")
    }
}

pub(super) fn nonce() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(secret::random::<24>())
}

pub fn new_salt() -> Vec<u8> {
    salt_from(&secret::random::<SALT_CHARS>())
}

fn salt_from(random: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| b"0123456789abcdefghijklmnopqrstuvwxyz"[usize::from(byte % 36)];
    random.iter().take(SALT_CHARS).map(digit).collect()
}

fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

/// The values of a message's first attributes, which must have these names.
fn attributes<const N: usize>(message: &str, names: [char; N]) -> Option<[&str; N]> {
    let values = message.split(',').zip(names).map(|(part, name)| part.strip_prefix(name)?.strip_prefix('='));
    values.collect::<Option<Vec<_>>>()?.try_into().ok()
}
