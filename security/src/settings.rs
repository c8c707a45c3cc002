//! The settings of one listener or one client, under Kafka's names and without prefixes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

/// A setting that cannot be honoured: where it was set, what is wrong, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct SettingError {
    place: String,
    problem: String,
}

impl SettingError {
    pub fn new(place: impl Display, problem: impl Display) -> Self {
        Self { place: place.to_string(), problem: problem.to_string() }
    }
}

/// Holds passwords, and so cannot be printed.
#[derive(Clone, Default)]
pub struct Settings {
    entries: BTreeMap<String, Entry>,
}

#[derive(Clone)]
struct Entry {
    value: String,
    place: String,
}

impl Settings {
    /// `place` begins each message about the setting, as in "server.properties, line 4: ssl.key.password".
    pub fn insert(&mut self, name: &str, value: impl Into<String>, place: impl Into<String>) {
        self.entries.insert(name.to_owned(), Entry { value: value.into(), place: place.into() });
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.entries.get(name).map(|entry| entry.value.trim()).filter(|value| !value.is_empty())
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> + Clone {
        self.get(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, SettingError> {
        let parse = |text: &str| text.parse().map_err(|_| self.error(name, "use a whole number from 0 up"));
        self.get(name).map(parse).transpose()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Those to which `rename` gives a name. Messages still say where, and as what, each was set.
    pub fn renamed(&self, rename: impl Fn(&str) -> Option<&str>) -> Self {
        let entries =
            self.entries.iter().filter_map(|(name, it)| Some((rename(name)?.to_owned(), it.clone())));
        Self { entries: entries.collect() }
    }

    pub fn error(&self, name: &str, problem: impl Display) -> SettingError {
        SettingError::new(self.place(name), problem)
    }

    pub(crate) fn place<'a>(&'a self, name: &'a str) -> &'a str {
        self.entries.get(name).map_or(name, |entry| &entry.place)
    }

    /// Whether the setting is there, and turned off by an empty value.
    pub(crate) fn is_blank(&self, name: &str) -> bool {
        self.entries.contains_key(name) && self.get(name).is_none()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), entry.value.as_str()))
    }
}

#[cfg(test)]
impl Settings {
    pub(crate) fn of(entries: &[(&str, &str)]) -> Self {
        let mut settings = Self::default();
        entries.iter().for_each(|&(name, value)| settings.insert(name, value, name));
        settings
    }
}
