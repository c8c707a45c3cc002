//! Checks the password of a SCRAM user whose client sends it with every request, as over HTTP.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Credential, Hash, ITERATIONS};
use crate::secret::{self, Secret, are_equal};

/// With more users than this, all are hashed anew.
const MAX_REMEMBERED: usize = 10_000;

/// Remembers which password matched a credential, as a keyed digest. A changed password is another credential.
pub struct PasswordCheck {
    key: [u8; 32],
    by_stored_key: Mutex<BTreeMap<Vec<u8>, Vec<u8>>>,
}

impl Default for PasswordCheck {
    fn default() -> Self {
        Self { key: secret::random(), by_stored_key: Mutex::default() }
    }
}

impl PasswordCheck {
    /// Whether [`check`](Self::check) has passed the password before. It takes microseconds.
    pub fn recalls(&self, password: &Secret, credentials: &[(Hash, Option<Credential>)]) -> bool {
        let (digest, remembered) = (self.digest(password), self.remembered());
        let mut known = credentials.iter().filter_map(|(_, it)| remembered.get(&it.as_ref()?.stored_key));
        known.any(|known| are_equal(known, &digest))
    }

    /// Takes the user's credential, if any, for each hash that counts. It takes milliseconds, for a stranger too.
    pub fn check(&self, password: &Secret, credentials: &[(Hash, Option<Credential>)]) -> bool {
        self.recalls(password, credentials)
            || credentials.iter().any(|(hash, credential)| match credential {
                Some(credential) => self.check_one(password, credential),
                None => {
                    std::hint::black_box(hash.salted(password.expose(), &self.key, *ITERATIONS.start()));
                    false
                }
            })
    }

    fn check_one(&self, password: &Secret, credential: &Credential) -> bool {
        let matches = credential.is_of(password.expose());
        if matches {
            let mut remembered = self.remembered();
            if remembered.len() >= MAX_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(credential.stored_key.clone(), self.digest(password));
        }
        matches
    }

    fn digest(&self, password: &Secret) -> Vec<u8> {
        Hash::Sha256.sign(&self.key, password.expose())
    }

    fn remembered(&self) -> MutexGuard<'_, BTreeMap<Vec<u8>, Vec<u8>>> {
        self.by_stored_key.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(password: &str) -> [(Hash, Option<Credential>); 2] {
        let salted = Hash::Sha512.salted(password, b"salt", 4096);
        let credential = Credential::of_salted(Hash::Sha512, &salted, b"salt".into(), 4096);
        [(Hash::Sha256, None), (Hash::Sha512, Some(credential))]
    }

    #[test]
    fn only_a_password_that_has_matched_is_recalled_and_only_until_it_is_changed() {
        let (check, right, wrong) = (PasswordCheck::default(), Secret::new("right"), Secret::new("wrong"));
        let (first, changed) = (stored("right"), stored("other"));
        assert!(!check.recalls(&right, &first));

        assert!(check.check(&right, &first) && !check.check(&wrong, &first));

        assert!(check.recalls(&right, &first) && !check.recalls(&wrong, &first));
        assert!(!check.check(&right, &changed));
    }
}
