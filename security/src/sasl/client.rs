//! The side that logs in.

use super::scram::{self, Hash, Proving};
use super::{Mechanism, bearer, plain};
use crate::{Jaas, Secret, SettingError, jaas};

/// What a login is made with.
#[derive(Clone, Debug)]
pub enum Credentials {
    Plain {
        user: String,
        password: Secret,
    },
    Scram {
        hash: Hash,
        user: String,
        password: Secret,
    },
    /// From a [`TokenSource`](crate::tokens::TokenSource).
    Bearer(Secret),
}

/// One login in progress.
pub struct Attempt(Option<Proving>);

impl Credentials {
    /// The user and password in JAAS text. `None` for OAUTHBEARER, which has neither.
    pub fn read(mechanism: Mechanism, jaas: &Jaas) -> Result<Option<Self>, SettingError> {
        let given = jaas.get("username").map(str::to_owned).zip(jaas.get("password").map(Secret::new));
        match (mechanism, given) {
            (Mechanism::Bearer, _) => Ok(None),
            (Mechanism::Plain, Some((user, password))) => Ok(Some(Self::Plain { user, password })),
            (Mechanism::Scram(hash), Some((user, password))) => {
                Ok(Some(Self::Scram { hash, user, password }))
            }
            (_, None) => Err(jaas.error(format!(
                "there is nothing to log in with. Use {} required username=\"NAME\" \
                 password=\"PASSWORD\";",
                jaas::module_of(mechanism)
            ))),
        }
    }

    pub fn mechanism(&self) -> Mechanism {
        match self {
            Self::Plain { .. } => Mechanism::Plain,
            Self::Scram { hash, .. } => Mechanism::Scram(*hash),
            Self::Bearer(_) => Mechanism::Bearer,
        }
    }

    /// With the first message.
    pub fn begin(&self) -> (Attempt, String) {
        match self {
            Self::Plain { user, password } => (Attempt(None), plain::message(user, password)),
            Self::Bearer(token) => (Attempt(None), bearer::message(token)),
            Self::Scram { hash, user, password } => {
                let (proving, first) = Proving::new(*hash, user, password, &scram::nonce());
                (Attempt(Some(proving)), first)
            }
        }
    }
}

impl Attempt {
    /// The next message, or `None` once the login is done. An error says why it failed, and "it" is the server.
    pub fn step(&mut self, reply: &[u8]) -> Result<Option<String>, &'static str> {
        match &mut self.0 {
            Some(proving) => proving.step(&String::from_utf8_lossy(reply)),
            None if reply.is_empty() => Ok(None),
            None => Err("it does not accept the token"),
        }
    }
}
