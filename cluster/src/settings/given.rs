//! The values that a node is started with, each checked by itself and with the place that it came from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::environment::{self, Variable};
use super::error::{Excerpt, Mistake, Origin, SettingsError, ValueError, foreign_syntax};
use super::properties::{self, SyntaxError};
use super::providers::Providers;
use super::security::{LISTENER_PREFIX, Written};
use super::setting::{Kind, Setting};
use super::{spelling, table};

/// More warnings than this mean the wrong file, and would bury the error that says so.
const MAX_WARNINGS: usize = 50;

/// What stands in for a file: a node for one developer, whom nobody else can reach.
const WITHOUT_A_FILE: [(&str, &str); 4] = [
    ("process.roles", "broker,controller"),
    ("node.id", "1"),
    ("listeners", "PLAINTEXT://127.0.0.1:9092"),
    ("controller.listener.names", "CONTROLLER"),
];

pub(super) struct Entry {
    pub key: String,
    pub value: String,
    origin: Origin,
}

#[derive(Clone, Debug)]
pub(super) struct Given {
    file: Option<Arc<Path>>,
    values: BTreeMap<&'static str, (String, Origin)>,
    pub(super) security: Written,
}

impl Given {
    /// The values, and the warnings about them. Only a container's node has variables.
    pub(super) fn read(
        file: Option<(&Path, &[u8])>,
        variables: Option<Vec<Variable>>,
        overrides: &[(String, String)],
    ) -> Result<(Self, Vec<String>), SettingsError> {
        let is_container = variables.is_some();
        let mut entries = match file {
            Some((path, bytes)) => read_file(path.into(), bytes)?,
            None if is_container => Vec::new(),
            None => WITHOUT_A_FILE.map(|(key, value)| Entry::new(key, value, Origin::Default)).into(),
        };
        entries.extend(variables.into_iter().flatten().map(|variable| variable.0));
        entries.extend(overrides.iter().map(|(key, value)| Entry::new(key, value, Origin::Override)));
        if is_container {
            entries.extend(environment::defaults(&entries));
        }

        let file = file.map(|(path, _)| path.into());
        let mut given = Self { file, values: BTreeMap::new(), security: Written::default() };
        let mut notices = Notices::default();
        let last: BTreeMap<&str, &Entry> = entries.iter().map(|entry| (&*entry.key, entry)).collect();
        given.security.providers = providers(&last)?;
        for entry in &entries {
            let winner = last[&*entry.key];
            if std::ptr::eq(entry, winner) {
                given.admit(entry, &mut notices)?;
            } else {
                notices.note_repeat(entry, winner);
            }
        }
        Ok((given, notices.into_lines()))
    }

    fn admit(&mut self, entry: &Entry, notices: &mut Notices) -> Result<(), SettingsError> {
        if let Some(setting) = table::broker_setting(&entry.key) {
            self.values.insert(
                setting.name,
                (entry.value_for(setting, &self.security.providers)?, entry.origin.clone()),
            );
            self.security.keep(setting, &entry.key, &entry.value, &entry.origin);
            if !setting.has_effect {
                notices.without_effect.push(entry.key.clone());
            }
        } else if let Some(setting) = for_one_listener(&entry.key) {
            entry.value_for(setting, &self.security.providers)?;
            if !self.security.keep(setting, &entry.key, &entry.value, &entry.origin) {
                notices.without_effect.push(entry.key.escape_debug().to_string());
            }
        } else if !Providers::owns(&entry.key) {
            notices.note_unknown(entry);
        }
        Ok(())
    }

    /// Gives `to` the value and the origin of `from`, if that is set.
    pub(super) fn copy(&mut self, from: &Setting, to: &Setting) {
        if let Some(given) = self.values.get(from.name) {
            self.values.insert(to.name, given.clone());
        }
    }

    pub(super) fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// The value under exactly this setting's name.
    pub(super) fn get(&self, setting: &Setting) -> Option<&str> {
        self.values.get(setting.name).map(|(value, _)| value.as_str())
    }

    /// The value that counts: this setting's, a synonym's or the default.
    pub(super) fn effective(&self, setting: &'static Setting) -> Option<&str> {
        setting.synonyms().find_map(|synonym| self.get(synonym).or(synonym.default))
    }

    /// The name under which the value that counts was given, and where.
    pub(super) fn origin(&self, setting: &'static Setting) -> (&'static str, Origin) {
        let given = setting.synonyms().find_map(|synonym| self.values.get_key_value(synonym.name));
        given.map_or((setting.name, Origin::Default), |(&name, (_, origin))| (name, origin.clone()))
    }

    pub(super) fn required(
        &self,
        setting: &'static Setting,
        example: &'static str,
    ) -> Result<&str, SettingsError> {
        self.effective(setting).ok_or_else(|| self.missing(setting, example))
    }

    pub(super) fn missing(&self, setting: &Setting, example: &'static str) -> SettingsError {
        let origin = self.file.clone().map_or(Origin::Override, Origin::File);
        SettingsError { origin, mistake: Mistake::Missing { key: setting.name, example } }
    }

    /// Blames a setting for text that is not what is `expected`, such as "an address".
    pub(super) fn malformed(
        &self,
        setting: &'static Setting,
        text: &str,
        expected: &str,
        remedy: &str,
    ) -> SettingsError {
        let (value, hint) = (Excerpt::of(text), foreign_syntax(text).unwrap_or_default());
        self.unusable(setting, format!("{value} is not {expected}. {remedy}{hint}"))
    }

    /// Blames a setting for a problem, which is given with its remedy.
    pub(super) fn unusable(&self, setting: &'static Setting, problem: impl Into<String>) -> SettingsError {
        let (key, origin) = self.origin(setting);
        let error = ValueError::Unusable(problem.into());
        SettingsError { origin, mistake: Mistake::Value { key: key.to_owned(), error } }
    }
}

fn read_file(path: Arc<Path>, bytes: &[u8]) -> Result<Vec<Entry>, SettingsError> {
    let properties = properties::parse(bytes).map_err(|error| {
        let origin = match error {
            SyntaxError::Escape { line } => Origin::Line(path.clone(), line),
            SyntaxError::TooLarge | SyntaxError::NotText => Origin::File(path.clone()),
        };
        SettingsError { origin, mistake: Mistake::Syntax(error) }
    })?;
    Ok(properties.iter().map(|p| Entry::new(&p.key, &p.value, Origin::Line(path.clone(), p.line))).collect())
}

fn providers(entries: &BTreeMap<&str, &Entry>) -> Result<Providers, SettingsError> {
    Providers::read(|key| entries.get(key).map(|entry| entry.value.as_str())).map_err(|(key, problem)| {
        let blamed = entries.get(key.as_str()).or(entries.get(table::security::CONFIG_PROVIDERS.name));
        let mistake =
            Mistake::Value { key: key.escape_debug().to_string(), error: ValueError::Unusable(problem) };
        SettingsError { origin: blamed.map_or(Origin::Default, |entry| entry.origin.clone()), mistake }
    })
}

/// The setting in `listener.name.<listener>.<setting>`, where a SASL mechanism may follow the listener.
pub(super) fn for_one_listener(key: &str) -> Option<&'static Setting> {
    let (_listener, rest) = key.strip_prefix(LISTENER_PREFIX)?.split_once('.')?;
    table::broker_setting(rest).or_else(|| table::broker_setting(rest.split_once('.')?.1))
}

impl Entry {
    pub(super) fn new(key: &str, value: &str, origin: Origin) -> Self {
        Self { key: key.trim().to_owned(), value: value.to_owned(), origin }
    }

    fn value_for(&self, setting: &Setting, providers: &Providers) -> Result<String, SettingsError> {
        let text =
            providers.expand(&self.value, setting.kind == Kind::Password).map_err(ValueError::Unusable);
        text.and_then(|text| setting.accept(&text)).map_err(|error| SettingsError {
            origin: self.origin.clone(),
            mistake: Mistake::Value { key: self.key.escape_debug().to_string(), error },
        })
    }
}

#[derive(Default)]
struct Notices {
    warnings: Vec<String>,
    unshown: usize,
    without_effect: Vec<String>,
}

impl Notices {
    fn warn(&mut self, warning: impl FnOnce() -> String) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(warning());
        } else {
            self.unshown += 1;
        }
    }

    fn note_repeat(&mut self, earlier: &Entry, Entry { key, value, origin }: &Entry) {
        if let Origin::Line(_, line) = origin
            && *value != earlier.value
            && table::broker_setting(key).is_some()
        {
            self.warn(|| format!("{}: {key} is set again on line {line}, which wins", earlier.origin));
        }
    }

    fn note_unknown(&mut self, Entry { key, value, origin }: &Entry) {
        self.warn(|| {
            let nearest = spelling::nearest_broker_setting(key);
            // A password or a private key that has slipped onto a line of its own reads as a key.
            let is_line = !matches!(origin, Origin::Variable(_));
            if is_line && nearest.is_none() && (value.is_empty() || !key.contains('.')) {
                return format!("{origin}: this is not a setting, and is ignored. A comment starts with #");
            }
            let (key, suggestion) = (Excerpt::of(key), spelling::suggestion(nearest));
            format!("{origin}: the unknown setting {key} is ignored. {suggestion}")
        });
    }

    fn into_lines(self) -> Vec<String> {
        let mut lines = self.warnings;
        if self.unshown > 0 {
            lines.push(format!("{} more lines are ignored", self.unshown));
        }
        if !self.without_effect.is_empty() {
            lines.push(format!("These settings have no effect in Ottla: {}", self.without_effect.join(", ")));
        }
        lines
    }
}
