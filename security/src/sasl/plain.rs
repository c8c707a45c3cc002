//! PLAIN (RFC 4616), whose users are in JAAS text.

use std::collections::BTreeMap;

use super::{Login, Mechanism, Refusal};
use crate::secret::are_equal;
use crate::{Jaas, Secret, SettingError, jaas};

#[derive(Debug)]
pub struct Passwords(BTreeMap<String, Secret>);

impl Passwords {
    pub(super) fn read(jaas: &Jaas) -> Result<Self, SettingError> {
        let mut users = BTreeMap::new();
        for (user, password) in jaas.prefixed("user_") {
            users.entry(user.to_owned()).or_insert_with(|| Secret::new(password));
        }
        if users.is_empty() {
            let module = jaas::module_of(Mechanism::Plain);
            return Err(
                jaas.error(format!("PLAIN has no users. Use {module} required user_NAME=\"PASSWORD\";"))
            );
        }
        Ok(Self(users))
    }

    pub fn check(&self, user: &str, password: &str) -> Result<Login, Refusal> {
        let known = self.0.get(user);
        // A stranger takes as long as a user.
        let matches = are_equal(known.map_or("", Secret::expose).as_bytes(), password.as_bytes());
        match known {
            None => Err(Refusal::new(Some(user), "the listener's JAAS text has no such user")),
            Some(_) if !matches || password.is_empty() => {
                Err(Refusal::new(Some(user), "the password is wrong"))
            }
            Some(_) => Ok(Login { user: user.to_owned(), expires: None }),
        }
    }

    pub(super) fn check_message(&self, message: &str) -> Result<Login, Refusal> {
        let parts: Vec<_> = message.splitn(4, '\0').collect();
        let [acts_as, user, password] = parts[..] else { return Err(Refusal::malformed(Mechanism::Plain)) };
        self.check(user, password)?.acting_as(acts_as)
    }
}

pub(super) fn message(user: &str, password: &Secret) -> String {
    format!("\0{user}\0{}", password.expose())
}
