//! The `KEY=VALUE` flags of Kafka's scripts.

use std::collections::BTreeMap;

use crate::error::Error;

pub(super) fn pairs(flag: &str, texts: &[String]) -> Result<Vec<(String, String)>, Error> {
    let pair = |text: &String| text.split_once('=').map(|(key, value)| (key.trim().into(), value.into()));
    let pairs = texts.iter().map(pair).collect::<Option<_>>();
    pairs.ok_or_else(|| Error::Usage(format!("each {flag} is written KEY=VALUE")))
}

/// Those of a formatter or a line reader. Each is taken once, and one that is left is refused.
pub(super) struct Properties(BTreeMap<String, String>);

impl Properties {
    pub(super) fn new(texts: &[String]) -> Result<Self, Error> {
        Ok(Self(pairs("--property", texts)?.into_iter().collect()))
    }

    pub(super) fn flag(&mut self, name: &str, default: bool) -> bool {
        self.0.remove(name).map_or(default, |value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub(super) fn optional(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub(super) fn text(&mut self, name: &str, default: &str) -> String {
        self.optional(name).unwrap_or_else(|| default.to_owned())
    }

    pub(super) fn finish(self, own_command: &str) -> Result<(), Error> {
        self.0.into_keys().next().map_or(Ok(()), |name| {
            Err(Error::Usage(format!("this script does not take the property {name:?}. Use `{own_command}`")))
        })
    }
}
