//! The server's two steps.

use std::sync::LazyLock;

use base64::prelude::*;

use super::{Credential, Hash, ITERATIONS, attributes, salt_from, xor};
use crate::sasl::{Login, Mechanism, Refusal, split_header, unescape_name};
use crate::secret::{self, are_equal};

/// A server that has sent its challenge.
pub(in crate::sasl) struct Challenged {
    pub challenge: String,
    user: String,
    acts_as: String,
    /// Made up if there is no such user, so that a client cannot ask who exists.
    credential: Credential,
    is_known: bool,
    header: String,
    first: String,
    client_nonce: String,
    nonce: String,
}

impl Challenged {
    pub(in crate::sasl) fn new(
        hash: Hash,
        message: &str,
        look_up: impl FnOnce(&str, Hash) -> Option<Credential>,
        own_nonce: &str,
    ) -> Result<Self, Refusal> {
        let malformed = || Refusal::malformed(Mechanism::Scram(hash));
        let (acts_as, first) = split_header(message).ok_or_else(malformed)?;
        let [user, client_nonce] = attributes(first, ['n', 'r']).ok_or_else(malformed)?;
        let user = unescape_name(user).ok_or_else(malformed)?;
        if first.split(',').any(|extension| extension == "tokenauth=true") {
            return Err(Refusal::new(Some(&user), "it has a delegation token, and Ottla has none"));
        }
        let (made_up, known) = (made_up(hash, &user), look_up(&user, hash));
        let (is_known, credential) = (known.is_some(), known.unwrap_or(made_up));
        let (nonce, salt) = (format!("{client_nonce}{own_nonce}"), BASE64_STANDARD.encode(&credential.salt));
        Ok(Self {
            challenge: format!("r={nonce},s={salt},i={}", credential.iterations),
            user,
            acts_as,
            credential,
            is_known,
            header: BASE64_STANDARD.encode(&message[..message.len() - first.len()]),
            first: first.to_owned(),
            client_nonce: client_nonce.to_owned(),
            nonce,
        })
    }

    /// Checks the client's proof, and gives the server's.
    pub(in crate::sasl) fn check(self, message: &str) -> Result<(String, Login), Refusal> {
        let Credential { hash, stored_key, server_key, .. } = &self.credential;
        let refuse = |reason: &str| Refusal::new(Some(&self.user), reason);
        let (signed, proof) =
            self.split_proof(message).ok_or_else(|| refuse("it did not answer the challenge"))?;
        let transcript = format!("{},{},{signed}", self.first, self.challenge);
        let client_key = xor(&proof, &hash.sign(stored_key, &transcript));
        let is_proved = are_equal(&hash.digest(&client_key), stored_key) && proof.len() == stored_key.len();
        if !self.is_known {
            return Err(refuse("no such user has a password for this mechanism"));
        }
        if !is_proved {
            return Err(refuse("the password is wrong"));
        }
        let signature = format!("v={}", BASE64_STANDARD.encode(hash.sign(server_key, &transcript)));
        Ok((signature, Login { user: self.user, expires: None }.acting_as(&self.acts_as)?))
    }

    fn split_proof<'m>(&self, message: &'m str) -> Option<(&'m str, Vec<u8>)> {
        let (signed, proof) = message.rsplit_once(",p=")?;
        let [header, nonce] = attributes(signed, ['c', 'r'])?;
        // librdkafka before 2.6.1 puts its own nonce in front once more.
        let is_fresh = nonce == self.nonce || nonce.strip_prefix(&self.client_nonce) == Some(&self.nonce);
        (is_fresh && header == self.header).then_some((signed, BASE64_STANDARD.decode(proof).ok()?))
    }
}

/// The same name gets the same salt for as long as the process runs.
fn made_up(hash: Hash, user: &str) -> Credential {
    static KEY: LazyLock<[u8; 32]> = LazyLock::new(secret::random);
    Credential::of_salted(hash, &*KEY, salt_from(&hash.sign(&*KEY, user)), *ITERATIONS.start())
}
