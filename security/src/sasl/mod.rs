//! SASL's mechanisms, as messages in and messages out. An [`Authority`] checks logins, and [`Credentials`] make them.

mod authority;
mod bearer;
mod client;
mod plain;
pub mod scram;
#[cfg(test)]
mod tests;

use std::fmt;

pub use self::authority::{Authority, Exchange, Step};
pub use self::client::{Attempt, Credentials};
pub use self::plain::Passwords;
use self::scram::Hash;
use crate::{SettingError, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    Plain,
    Scram(Hash),
    Bearer,
}

impl Mechanism {
    pub(crate) const ALL: [Self; 4] =
        [Self::Plain, Self::Scram(Hash::Sha256), Self::Scram(Hash::Sha512), Self::Bearer];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mechanism| mechanism.name() == name)
    }

    /// The mechanisms that a setting names, of which there is at least one.
    pub fn read(settings: &Settings, setting: &str) -> Result<Vec<Self>, SettingError> {
        let refuse = |problem: &str| {
            settings
                .error(setting, format!("{problem}. Use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"))
        };
        let known = |name: &str| match Self::named(&name.to_ascii_uppercase()) {
            Some(mechanism) => Ok(mechanism),
            None if name == "GSSAPI" => Err(refuse("Ottla has no Kerberos (GSSAPI)")),
            None => Err(refuse(&format!("Ottla has no mechanism {name:?}"))),
        };
        match settings.list(setting).map(known).collect::<Result<Vec<_>, _>>()? {
            none if none.is_empty() => Err(refuse("it is not set, which means Kerberos, and Ottla has none")),
            mechanisms => Ok(mechanisms),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::Scram(Hash::Sha256) => "SCRAM-SHA-256",
            Self::Scram(Hash::Sha512) => "SCRAM-SHA-512",
            Self::Bearer => "OAUTHBEARER",
        }
    }

    /// All that a refused client is told, in the words that Kafka's clients know.
    pub fn refusal_for_client(self) -> String {
        match self {
            Self::Plain => "Authentication failed: Invalid username or password".to_owned(),
            Self::Scram(_) => format!(
                "Authentication failed during authentication due to invalid credentials with SASL mechanism {self}"
            ),
            Self::Bearer => r#"{"status":"invalid_token"}"#.to_owned(),
        }
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Who has proved to be there.
#[derive(Debug, PartialEq, Eq)]
pub struct Login {
    pub user: String,
    /// When the proof runs out, in milliseconds since 1970.
    pub expires: Option<i64>,
}

/// Why a login failed. It is for the operator alone, and holds no secret.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Whom the client claimed to be.
    pub user: Option<String>,
    pub reason: String,
    /// The token may be signed by a key that is newer than those at hand.
    pub lacks_key: bool,
}

impl Refusal {
    pub fn new(user: Option<&str>, reason: impl Into<String>) -> Self {
        Self { user: user.map(str::to_owned), reason: reason.into(), lacks_key: false }
    }

    pub(crate) fn malformed(mechanism: Mechanism) -> Self {
        Self::new(None, format!("its message is not one of {mechanism}"))
    }
}

impl Login {
    /// Every mechanism lets a client ask to act as another user, which Kafka allows to nobody.
    fn acting_as(self, other: &str) -> Result<Self, Refusal> {
        if other.is_empty() || other == self.user {
            Ok(self)
        } else {
            Err(Refusal::new(Some(&self.user), "it asked to act as another user"))
        }
    }
}

/// Splits what SCRAM and OAUTHBEARER begin with: no channel binding, and perhaps a user to act as.
fn split_header(message: &str) -> Option<(String, &str)> {
    let ("n" | "y", rest) = message.split_once(',')? else { return None };
    match rest.split_once(',')? {
        ("", rest) => Some((String::new(), rest)),
        (acts_as, rest) => Some((unescape_name(acts_as.strip_prefix("a=")?)?, rest)),
    }
}

fn escape_name(name: &str) -> String {
    name.replace('=', "=3D").replace(',', "=2C")
}

fn unescape_name(escaped: &str) -> Option<String> {
    let name = escaped.replace("=2C", ",").replace("=3D", "=");
    (escape_name(&name) == escaped).then_some(name)
}
