//! JAAS text, in which Kafka keeps the users of PLAIN and a client's own credentials.

mod syntax;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::Path;

use self::syntax::Module;
use crate::sasl::Mechanism;
use crate::{SettingError, Settings, files};

const SETTING: &str = "sasl.jaas.config";
const FILE_OPTION: &str = "-Djava.security.auth.login.config=";

const PLAIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const SCRAM: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
const BEARER: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";

/// The options of the login modules that count for one mechanism. They hold passwords, and cannot be printed.
pub struct Jaas {
    options: Vec<(String, String)>,
    place: String,
}

impl Jaas {
    /// From `sasl.jaas.config`, or else from the first of `sections` that the file has. Neither means no options.
    pub fn read(
        mechanism: Mechanism,
        settings: &Settings,
        file: Option<&Path>,
        sections: &[&str],
    ) -> Result<Self, SettingError> {
        if let Some(text) = settings.get(SETTING) {
            let modules = syntax::modules(text).map_err(|problem| settings.error(SETTING, problem))?;
            return Self::of(mechanism, modules, settings.place(SETTING).to_owned());
        }
        let found = file.map(|path| read_section(path, sections)).transpose()?.flatten();
        let (modules, place) = found.unwrap_or_else(|| (Vec::new(), settings.place(SETTING).to_owned()));
        Self::of(mechanism, modules, place)
    }

    /// The file that the options of a Java command line name, as `KAFKA_OPTS` holds them.
    pub fn file_in(java_options: &str) -> Option<&Path> {
        let mut options = java_options.split_whitespace().map(|option| option.trim_matches(['"', '\'']));
        let path = options.rfind(|option| option.starts_with(FILE_OPTION))?.strip_prefix(FILE_OPTION)?;
        let path = path.trim_start_matches(['=', '"', '\'']);
        Some(Path::new(path.strip_prefix("file:").unwrap_or(path)))
    }

    /// As in Kafka, any of its three modules may hold the options of SCRAM and OAUTHBEARER. Their own comes first.
    fn of(mechanism: Mechanism, mut modules: Vec<Module>, place: String) -> Result<Self, SettingError> {
        if let Some(Module { class, .. }) =
            modules.iter().find(|it| ![PLAIN, SCRAM, BEARER].contains(&&*it.class))
        {
            let problem =
                format!("Ottla cannot run the login module {class:?}. Use {}", module_of(mechanism));
            return Err(SettingError::new(place, problem));
        }
        if mechanism == Mechanism::Plain {
            // A `user_` option of another module is no user.
            modules.retain(|module| module.class == PLAIN);
        }
        modules.sort_by_key(|module| module.class != module_of(mechanism));
        Ok(Self { options: modules.into_iter().flat_map(|module| module.options).collect(), place })
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The options that begin with a prefix, without it.
    pub(crate) fn prefixed(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        self.options.iter().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value.as_str())))
    }

    /// The options as settings, for those that say how to reach an identity provider.
    pub(crate) fn to_settings(&self) -> Settings {
        let mut settings = Settings::default();
        for (name, value) in self.options.iter().rev() {
            settings.insert(name, value, format!("{}: {}", self.place, name.escape_debug()));
        }
        settings
    }

    pub(crate) fn error(&self, problem: impl Display) -> SettingError {
        SettingError::new(&self.place, problem)
    }
}

pub(crate) fn module_of(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::Plain => PLAIN,
        Mechanism::Scram(_) => SCRAM,
        Mechanism::Bearer => BEARER,
    }
}

fn read_section(path: &Path, wanted: &[&str]) -> Result<Option<(Vec<Module>, String)>, SettingError> {
    let bytes = files::read(path).map_err(|problem| SettingError::new("KAFKA_OPTS", problem))?;
    let sections = syntax::sections(&String::from_utf8_lossy(&bytes));
    let mut sections = sections.map_err(|problem| SettingError::new(path.display(), problem))?;
    let Some((name, modules)) = wanted.iter().find_map(|&name| sections.remove_entry(name)) else {
        return Ok(None);
    };
    let place = format!("{}, section {name}", path.display());
    // Java would put a system property there. Taken as it stands, it would be a password that anyone can guess.
    let is_variable = |value: &str| value.split_once("${").is_some_and(|(_, rest)| rest.contains('}'));
    match modules.iter().flat_map(|module| &module.options).find(|(_, value)| is_variable(value)) {
        None => Ok(Some((modules, place))),
        Some((key, _)) => Err(SettingError::new(
            place,
            format!(
                "{key:?} names a Java property. Write its value, or use {SETTING} with a config provider"
            ),
        )),
    }
}
