//! The side that checks a login.

use super::scram::{self, Challenged, Credential, Hash};
use super::{Login, Mechanism, Passwords, Refusal, bearer};
use crate::tokens::TokenCheck;
use crate::{Jaas, SettingError, Settings};

/// What one mechanism's logins are checked against.
pub enum Authority {
    Plain(Passwords),
    /// Its users are in the cluster's metadata.
    Scram(Hash),
    Bearer(Box<TokenCheck>),
}

/// One login in progress.
pub struct Exchange<'a> {
    authority: &'a Authority,
    challenged: Option<Challenged>,
}

pub struct Step {
    /// For the client. It may be empty.
    pub reply: String,
    /// `None` while the client has more to send.
    pub login: Option<Login>,
}

impl Authority {
    pub fn read(mechanism: Mechanism, settings: &Settings, jaas: &Jaas) -> Result<Self, SettingError> {
        Ok(match mechanism {
            Mechanism::Plain => Self::Plain(Passwords::read(jaas)?),
            Mechanism::Scram(hash) => Self::Scram(hash),
            Mechanism::Bearer => Self::Bearer(Box::new(TokenCheck::read(settings, jaas)?)),
        })
    }

    pub fn mechanism(&self) -> Mechanism {
        match self {
            Self::Plain(_) => Mechanism::Plain,
            Self::Scram(hash) => Mechanism::Scram(*hash),
            Self::Bearer(_) => Mechanism::Bearer,
        }
    }

    pub fn begin(&self) -> Exchange<'_> {
        Exchange { authority: self, challenged: None }
    }
}

impl Exchange<'_> {
    /// `now` is in milliseconds since 1970.
    pub fn step(
        &mut self,
        message: &[u8],
        scram_user: impl FnOnce(&str, Hash) -> Option<Credential>,
        now: i64,
    ) -> Result<Step, Refusal> {
        let message = str::from_utf8(message).map_err(|_| Refusal::malformed(self.authority.mechanism()))?;
        let (reply, login) = match (self.authority, self.challenged.take()) {
            (Authority::Plain(passwords), _) => (String::new(), passwords.check_message(message)?),
            (Authority::Bearer(tokens), _) => (String::new(), bearer::check_message(tokens, message, now)?),
            (Authority::Scram(_), Some(challenged)) => challenged.check(message)?,
            (Authority::Scram(hash), None) => {
                let challenged = Challenged::new(*hash, message, scram_user, &scram::nonce())?;
                return Ok(Step { reply: self.challenged.insert(challenged).challenge.clone(), login: None });
            }
        };
        Ok(Step { reply, login: Some(login) })
    }
}
