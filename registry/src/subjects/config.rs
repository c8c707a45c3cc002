//! Configs and modes: of one subject, or of all that have none of their own.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::records::{Change, Key};
use super::register::check_subject;
use super::{Error, Step};

/// A subject, or with `None` the whole registry.
pub(super) type Scope = Option<String>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Level {
    None,
    #[default]
    Backward,
    BackwardTransitive,
    Forward,
    ForwardTransitive,
    Full,
    FullTransitive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
    /// As the global mode, it beats those of the subjects.
    #[serde(rename = "READONLY_OVERRIDE")]
    ReadOnlyOverride,
    /// Schemas bring their ids and versions, and are not checked for compatibility.
    Import,
}

/// What a subject leaves unset comes from the global config.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub normalize: Option<bool>,
    #[serde(rename = "compatibilityLevel", skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// A property of the metadata. Only versions that agree in it must be compatible.
    #[serde(rename = "compatibilityGroup", skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Config {
    fn over(&self, base: Option<&Self>) -> Self {
        let base = base.cloned().unwrap_or_default();
        Self {
            normalize: self.normalize.or(base.normalize),
            level: self.level.or(base.level),
            group: self.group.clone().or(base.group),
        }
    }
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        named(name).ok_or_else(|| Error::InvalidLevel(name.to_owned()))
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        named(name).ok_or_else(|| Error::InvalidMode(name.to_owned()))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

fn named<T: for<'de> Deserialize<'de>>(name: &str) -> Option<T> {
    T::deserialize(IntoDeserializer::<NameError>::into_deserializer(name.to_ascii_uppercase())).ok()
}

impl Step<'_> {
    pub(super) fn config_in_force(&self, subject: Option<&str>) -> Config {
        let configs = &self.registry.configs;
        let own = configs.get(&subject.map(str::to_owned)).cloned().unwrap_or_default();
        let config = own.over(configs.get(&None));
        Config { level: Some(config.level.unwrap_or_default()), ..config }
    }

    pub(super) fn mode_in_force(&self, subject: Option<&str>) -> Mode {
        let modes = &self.registry.modes;
        match modes.get(&None).copied().unwrap_or_default() {
            _ if self.context.is_foreign => Mode::ReadOnly,
            Mode::ReadOnlyOverride => Mode::ReadOnlyOverride,
            global => modes.get(&subject.map(str::to_owned)).copied().unwrap_or(global),
        }
    }

    pub(super) fn check_writable(&self, subject: Option<&str>) -> Result<(), Error> {
        self.check_ours()?;
        if !matches!(self.mode_in_force(subject), Mode::ReadOnly | Mode::ReadOnlyOverride) {
            return Ok(());
        }
        let what =
            subject.map_or_else(|| "The registry".to_owned(), |subject| format!("Subject '{subject}'"));
        Err(Error::NotPermitted(format!(
            "{what} is in read-only mode. Set the mode to READWRITE to change it."
        )))
    }

    fn check_ours(&self) -> Result<(), Error> {
        if self.context.is_foreign { Err(Error::Foreign) } else { Ok(()) }
    }

    pub(super) fn config(&self, scope: &Scope, or_global: bool) -> Result<Value, Error> {
        match scope {
            Some(subject) if !or_global && !self.registry.configs.contains_key(scope) => {
                Err(Error::NoConfig(subject.clone()))
            }
            _ => Ok(json!(self.config_in_force(scope.as_deref()))),
        }
    }

    pub(super) fn set_config(&mut self, scope: &Scope, update: &Config) -> Result<Value, Error> {
        scope.as_deref().map_or(Ok(()), check_subject)?;
        self.check_writable(scope.as_deref())?;
        let current = self.registry.configs.get(scope);
        let config = update.over(current);
        if current != Some(&config) {
            self.changes.push(Change::Config(scope.clone(), config));
        }
        Ok(Value::Null)
    }

    /// Answers with the config that was in force.
    pub(super) fn delete_config(&mut self, scope: &Scope) -> Result<Value, Error> {
        self.check_writable(scope.as_deref())?;
        if let Some(subject) = scope.as_ref().filter(|_| !self.registry.configs.contains_key(scope)) {
            return Err(Error::NoSubject(subject.clone()));
        }
        self.changes.push(Change::Remove(Key::Config(scope.clone())));
        self.config(scope, true)
    }

    pub(super) fn mode(&self, scope: &Scope, or_global: bool) -> Result<Value, Error> {
        match scope {
            Some(subject) if !or_global && !self.registry.modes.contains_key(scope) => {
                Err(Error::NoMode(subject.clone()))
            }
            _ => Ok(json!({"mode": self.mode_in_force(scope.as_deref())})),
        }
    }

    pub(super) fn set_mode(&mut self, scope: &Scope, mode: Mode, force: bool) -> Result<Value, Error> {
        scope.as_deref().map_or(Ok(()), check_subject)?;
        self.check_ours()?;
        let begins_import = mode == Mode::Import && self.mode_in_force(scope.as_deref()) != Mode::Import;
        if begins_import && !force && self.registry.in_scope(scope).any(|version| !version.is_deleted) {
            let message =
                "Cannot import, since there are schemas already. Add force=true to import beside them.";
            return Err(Error::NotPermitted(message.to_owned()));
        }
        if self.registry.modes.get(scope) != Some(&mode) {
            self.changes.push(Change::Mode(scope.clone(), mode));
        }
        Ok(json!({"mode": mode}))
    }

    /// Answers with the mode that was in force.
    pub(super) fn delete_mode(&mut self, scope: &Scope) -> Result<Value, Error> {
        self.check_ours()?;
        if let Some(subject) = scope.as_ref().filter(|_| !self.registry.modes.contains_key(scope)) {
            return Err(Error::NoSubject(subject.clone()));
        }
        self.changes.push(Change::Remove(Key::Mode(scope.clone())));
        self.mode(scope, true)
    }
}
