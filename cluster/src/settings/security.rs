//! Finds the security settings that count for one listener.
//!
//! They are kept as they were written, so that a provider's file can change while the node runs.

use std::collections::BTreeMap;
use std::fmt;

use super::error::{Mistake, Origin, SettingsError, ValueError};
use super::layers::Layers;
use super::providers::Providers;
use super::setting::{Kind, Setting};
use super::table;
use super::table::security::{self, SASL_JAAS_CONFIG, SSL_CLIENT_AUTH};

pub(super) const LISTENER_PREFIX: &str = "listener.name.";

/// A listener's security protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Protocol {
    pub has_tls: bool,
    pub has_sasl: bool,
}

impl Protocol {
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [(false, false), (true, false), (false, true), (true, true)];
        let mut all = all.into_iter().map(|(has_tls, has_sasl)| Self { has_tls, has_sasl });
        all.find(|protocol| protocol.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match (self.has_tls, self.has_sasl) {
            (false, false) => "PLAINTEXT",
            (true, false) => "SSL",
            (false, true) => "SASL_PLAINTEXT",
            (true, true) => "SASL_SSL",
        }
    }
}

/// One setting's value for a listener. It may be a secret, and cannot be printed.
pub struct Placed {
    pub name: &'static str,
    /// Empty if it has none.
    pub value: String,
    /// Where it was set and under which key, to begin a message with.
    pub place: String,
}

/// The security settings of the file and the command line, by their whole keys.
#[derive(Clone, Default)]
pub(super) struct Written {
    pub(super) providers: Providers,
    entries: BTreeMap<String, (String, Origin)>,
}

impl fmt::Debug for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.entries.keys()).finish()
    }
}

impl Written {
    /// Tells whether it is a security setting.
    pub(super) fn keep(&mut self, setting: &Setting, key: &str, value: &str, origin: &Origin) -> bool {
        let is_wanted = security::for_listeners().any(|wanted| wanted.name == setting.name);
        if is_wanted {
            self.entries.insert(key.to_ascii_lowercase(), (value.to_owned(), origin.clone()));
        }
        is_wanted
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, (value, _))| (key.as_str(), value.as_str()))
    }

    /// Warnings about settings that seem to protect something, and do not.
    pub(super) fn notices(&self, protocols: &BTreeMap<String, Protocol>) -> Vec<String> {
        let lacks_own = |listener: &str| !self.entries.contains_key(&key_for(listener, SSL_CLIENT_AUTH.name));
        let unheeding = protocols.iter().find(|(name, it)| it.has_tls && it.has_sasl && lacks_own(name));
        let notice = |(key, (value, origin)): (&String, &(String, Origin))| {
            let is_astray = !protocols.keys().any(|listener| key.starts_with(&key_for(listener, "")));
            let fault = match unheeding {
                _ if key.starts_with(LISTENER_PREFIX) && is_astray => {
                    "names no listener of this node".to_owned()
                }
                _ if key == SASL_JAAS_CONFIG.name => {
                    format!("is ignored. Put {LISTENER_PREFIX}<listener>.<mechanism>. before it")
                }
                Some((name, _))
                    if key == SSL_CLIENT_AUTH.name && !value.trim().eq_ignore_ascii_case("none") =>
                {
                    format!("does not count for {name}, which has SASL. Set {}", key_for(name, key))
                }
                _ => return None,
            };
            Some(format!("{origin}: {} {fault}", key.escape_debug()))
        };
        self.entries.iter().filter_map(notice).collect()
    }
}

impl Layers<'_> {
    /// Every security setting as it counts for a listener, or for one of its mechanisms. It reads providers' files.
    pub fn security(&self, listener: &str, mechanism: Option<&str>) -> Result<Vec<Placed>, SettingsError> {
        let has_sasl = self.node.protocols.get(listener).is_some_and(|protocol| protocol.has_sasl);
        let find = |setting: &'static Setting| {
            let narrowest = mechanism.map(|it| key_for(listener, &format!("{it}.{}", setting.name)));
            let keys: Vec<_> = match narrowest {
                Some(key) if setting.name == SASL_JAAS_CONFIG.name => vec![key],
                _ if setting.name == SSL_CLIENT_AUTH.name && has_sasl => {
                    vec![key_for(listener, setting.name)]
                }
                _ => narrowest
                    .into_iter()
                    .chain([key_for(listener, setting.name), setting.name.into()])
                    .collect(),
            };
            self.first_of(setting, &keys)
        };
        security::for_listeners().map(find).collect()
    }

    fn first_of(&self, setting: &'static Setting, keys: &[String]) -> Result<Placed, SettingsError> {
        let (written, name) = (&self.node.given.security, setting.name);
        let found = keys.iter().find_map(|key| match self.broker.get(key) {
            Some(text) => Some((key, text, Origin::Dynamic)),
            None => written.entries.get(key).map(|(text, origin)| (key, text, origin.clone())),
        });
        let Some((key, text, origin)) = found else {
            let place = keys.last().cloned().unwrap_or_default();
            return Ok(Placed { name, value: setting.default.unwrap_or_default().to_owned(), place });
        };
        let is_secret = setting.kind == Kind::Password;
        // A client must not have a provider's file read into a value that messages show.
        let expands = is_secret || origin != Origin::Dynamic;
        match if expands { written.providers.expand(text, is_secret) } else { Ok(text.clone()) } {
            Ok(value) => Ok(Placed { name, value, place: format!("{origin}: {key}") }),
            Err(problem) => {
                let mistake = Mistake::Value { key: key.clone(), error: ValueError::Unusable(problem) };
                Err(SettingsError { origin, mistake })
            }
        }
    }
}

/// The setting in `listener.name.<listener>.<setting>`, if it can change while the node runs.
pub(super) fn store_of_one_listener(key: &str) -> Option<&'static Setting> {
    let (listener, name) = key.strip_prefix(LISTENER_PREFIX)?.split_once('.')?;
    table::broker_setting(name)
        .filter(|setting| security::is_of_a_store(setting) && key == key_for(listener, name))
}

fn key_for(listener: &str, rest: &str) -> String {
    format!("{LISTENER_PREFIX}{listener}.{rest}").to_ascii_lowercase()
}
