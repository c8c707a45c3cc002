//! The client's two steps.

use base64::prelude::*;

use super::{Hash, ITERATIONS, attributes, xor};
use crate::Secret;
use crate::sasl::escape_name;
use crate::secret::are_equal;

const HEADER: &str = "n,,";

pub(in crate::sasl) enum Proving {
    Introduced { hash: Hash, password: Secret, nonce: String, first: String },
    Proved { server_signature: Vec<u8> },
}

impl Proving {
    /// With the first message.
    pub(in crate::sasl) fn new(hash: Hash, user: &str, password: &Secret, nonce: &str) -> (Self, String) {
        let first = format!("n={},r={nonce}", escape_name(user));
        let message = format!("{HEADER}{first}");
        (Self::Introduced { hash, password: password.clone(), nonce: nonce.to_owned(), first }, message)
    }

    pub(in crate::sasl) fn step(&mut self, reply: &str) -> Result<Option<String>, &'static str> {
        match self {
            Self::Introduced { hash, password, nonce, first } => {
                let (nonce, salt, iterations) =
                    parse_challenge(reply, nonce).ok_or("its challenge is malformed")?;
                let salted = hash.salted(password.expose(), &salt, iterations);
                let signed = format!("c={},r={nonce}", BASE64_STANDARD.encode(HEADER));
                let transcript = format!("{first},{reply},{signed}");
                let client_key = hash.client_key(&salted);
                let proof = xor(&client_key, &hash.sign(&hash.digest(&client_key), &transcript));
                *self = Self::Proved { server_signature: hash.sign(&hash.server_key(&salted), &transcript) };
                Ok(Some(format!("{signed},p={}", BASE64_STANDARD.encode(proof))))
            }
            Self::Proved { server_signature } => {
                let shown = attributes(reply, ['v']).and_then(|[shown]| BASE64_STANDARD.decode(shown).ok());
                let is_genuine = shown.is_some_and(|shown| are_equal(&shown, server_signature));
                if is_genuine { Ok(None) } else { Err("it cannot prove that it knows the user") }
            }
        }
    }
}

fn parse_challenge<'r>(reply: &'r str, own_nonce: &str) -> Option<(&'r str, Vec<u8>, u32)> {
    let [nonce, salt, iterations] = attributes(reply, ['r', 's', 'i'])?;
    let iterations = iterations.parse().ok().filter(|count| ITERATIONS.contains(count))?;
    nonce.starts_with(own_nonce).then_some((nonce, BASE64_STANDARD.decode(salt).ok()?, iterations))
}
