//! The compatibility level and the mode. A subject has its own, or else follows the global one.

use clap::Args;
use ottla_registry::lookup::{SourceError, escape};
use serde::Serialize;
use serde_json::{Value, json};

use super::subject;
use crate::error::Error;
use crate::output::{Format, Table};
use crate::registry::{Registry, if_found};

const LEVELS: [&str; 7] =
    ["BACKWARD", "FORWARD", "FULL", "BACKWARD_TRANSITIVE", "FORWARD_TRANSITIVE", "FULL_TRANSITIVE", "NONE"];
const MODES: [&str; 4] = ["READWRITE", "READONLY", "READONLY_OVERRIDE", "IMPORT"];

#[derive(Args)]
pub(super) struct Compatibility {
    #[command(flatten)]
    scope: Scope,
    /// How a new version must agree with the earlier ones
    #[arg(short, long, value_name = "LEVEL", value_parser = LEVELS, ignore_case = true)]
    set: Option<String>,
}

#[derive(Args)]
pub(super) struct Mode {
    #[command(flatten)]
    scope: Scope,
    /// Which changes are taken
    #[arg(short, long, value_name = "MODE", value_parser = MODES, ignore_case = true)]
    set: Option<String>,
    /// Begin an IMPORT even where there are schemas
    #[arg(long, requires = "set")]
    force: bool,
}

#[derive(Args)]
struct Scope {
    /// Without one, the global setting is meant
    #[arg(value_parser = subject())]
    subject: Option<String>,
    /// Have the subject follow the global setting again
    #[arg(long, requires = "subject", conflicts_with = "set")]
    reset: bool,
}

/// Where the API keeps a setting, and what it calls it.
struct Policy {
    path: &'static str,
    set_as: &'static str,
    read_as: &'static str,
    heading: &'static str,
}

#[derive(Serialize)]
struct InForce<'a> {
    subject: Option<&'a str>,
    value: String,
    source: &'static str,
}

impl Compatibility {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let policy = Policy {
            path: "/config",
            set_as: "compatibility",
            read_as: "compatibilityLevel",
            heading: "LEVEL",
        };
        policy.run(registry, &self.scope, self.set, "", format)
    }
}

impl Mode {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let policy = Policy { path: "/mode", set_as: "mode", read_as: "mode", heading: "MODE" };
        policy.run(registry, &self.scope, self.set, if self.force { "?force=true" } else { "" }, format)
    }
}

impl Policy {
    fn run(
        &self,
        registry: &Registry,
        scope: &Scope,
        value: Option<String>,
        query: &str,
        format: Format,
    ) -> Result<(), Error> {
        let subject = scope.subject.as_deref();
        let path =
            subject.map_or(self.path.to_owned(), |subject| format!("{}/{}", self.path, escape(subject)));
        if let Some(value) = value {
            registry.put(&format!("{path}{query}"), &json!({self.set_as: value.to_ascii_uppercase()}))?;
        } else if scope.reset {
            if_found(registry.delete(&path))?;
        }
        let (value, source) = match self.read(registry, &path)? {
            Some(own) if subject.is_some() => (own, "subject"),
            _ => (self.read(registry, self.path)?.unwrap_or_default(), "global"),
        };
        format.print(&InForce { subject, value, source }, |it| {
            let row = [it.subject.unwrap_or_default(), &it.value, it.source].map(str::to_owned);
            Table::new(["SUBJECT", self.heading, "SOURCE"]).with_rows([row])
        })
    }

    fn read(&self, registry: &Registry, path: &str) -> Result<Option<String>, SourceError> {
        let answer = if_found(registry.read::<Value>(path))?;
        Ok(answer.and_then(|answer| answer[self.read_as].as_str().map(str::to_owned)))
    }
}
