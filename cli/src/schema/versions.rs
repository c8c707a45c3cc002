//! What a registry holds: a line for each version, or one schema's text.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};

use clap::Args;
use ottla_registry::lookup::SourceError;
use ottla_registry::schema::Format as SchemaType;
use ottla_registry::subjects::{Reference, Which};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{path_of, subject};
use crate::error::Error;
use crate::output::{self, Format, Table};
use crate::registry::{Registry, if_found};

/// The list of subjects comes with their schemas, each of which may have a megabyte.
const PAGE: usize = 200;

#[derive(Deserialize, Serialize)]
pub(super) struct Version {
    pub subject: String,
    pub version: i32,
    pub id: i32,
    #[serde(default, rename(deserialize = "schemaType", serialize = "type"))]
    pub schema_type: SchemaType,
}

#[derive(Serialize)]
pub(super) struct Listed {
    #[serde(flatten)]
    version: Version,
    is_deleted: bool,
}

#[derive(Args)]
pub(super) struct Get {
    #[arg(required_unless_present = "id", value_parser = subject())]
    subject: Option<String>,
    /// A number, or latest
    #[arg(short, long, alias = "schema-version", default_value = "latest")]
    version: Which,
    /// The schema with this id, in whichever subject
    #[arg(long, conflicts_with_all = ["subject", "version"])]
    id: Option<i32>,
    /// Find a soft-deleted version too
    #[arg(long)]
    deleted: bool,
}

/// Asked by id, not every registry names the rest.
#[derive(Deserialize, Serialize)]
struct Document {
    subject: Option<String>,
    version: Option<i32>,
    id: Option<i32>,
    #[serde(default, rename(deserialize = "schemaType", serialize = "type"))]
    schema_type: SchemaType,
    #[serde(default)]
    references: Vec<Reference>,
    schema: String,
}

impl Get {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let path = match &self.subject {
            Some(subject) => {
                format!("{}/versions/{}?deleted={}", path_of(subject), self.version, self.deleted)
            }
            None => format!("/schemas/ids/{}", self.id.unwrap_or_default()),
        };
        let document: Document = registry.read(&path)?;
        if format.json || io::stdout().is_terminal() {
            return format.print(&Document { id: document.id.or(self.id), ..document }, Document::laid_out);
        }
        output::write(format!("{}\n", document.schema.trim_end()).as_bytes())
    }
}

impl Document {
    /// A registry keeps JSON on one line.
    fn laid_out(&self) -> String {
        serde_json::from_str::<Value>(&self.schema)
            .map_or_else(|_| self.schema.clone(), |json| format!("{json:#}"))
    }
}

/// The numbers of a subject's versions, in order.
pub(super) fn numbers(
    registry: &Registry,
    subject: &str,
    with_deleted: bool,
) -> Result<Vec<i32>, SourceError> {
    registry.read(&format!("{}/versions?deleted={with_deleted}", path_of(subject)))
}

pub(super) fn list(
    registry: &Registry,
    subjects: &[String],
    with_deleted: bool,
) -> Result<Vec<Listed>, Error> {
    if subjects.is_empty() {
        return Ok(latest_of_all(registry, with_deleted)?);
    }
    let mut listed = Vec::new();
    for subject in subjects {
        let all = numbers(registry, subject, with_deleted)?;
        let live =
            if with_deleted { if_found(numbers(registry, subject, false))? } else { Some(all.clone()) };
        for number in all {
            let version = registry.read(&format!("{}/versions/{number}?deleted=true", path_of(subject)))?;
            listed
                .push(Listed { version, is_deleted: !live.as_ref().is_some_and(|it| it.contains(&number)) });
        }
    }
    Ok(listed)
}

/// A subject counts as deleted once all of its versions are.
fn latest_of_all(registry: &Registry, with_deleted: bool) -> Result<Vec<Listed>, SourceError> {
    let mut latest = latest_by_subject(registry, false)?;
    let live: BTreeSet<_> = latest.keys().cloned().collect();
    if with_deleted {
        latest
            .extend(latest_by_subject(registry, true)?.into_iter().filter(|(name, _)| !live.contains(name)));
    }
    Ok(latest
        .into_values()
        .map(|version| Listed { is_deleted: !live.contains(&version.subject), version })
        .collect())
}

/// It ends at a page with nothing new, and so also where a registry ignores the paging.
fn latest_by_subject(
    registry: &Registry,
    with_deleted: bool,
) -> Result<BTreeMap<String, Version>, SourceError> {
    let mut latest = BTreeMap::new();
    loop {
        let offset = latest.len();
        let page: Vec<Version> = registry
            .read(&format!("/schemas?latestOnly=true&deleted={with_deleted}&offset={offset}&limit={PAGE}"))?;
        latest.extend(page.into_iter().map(|version| (version.subject.clone(), version)));
        if latest.len() == offset {
            return Ok(latest);
        }
    }
}

pub(super) fn table(listed: &[Listed], with_state: bool) -> Table {
    let rows = listed.iter().map(|Listed { version: it, is_deleted }| {
        let state = with_state.then(|| if *is_deleted { "deleted" } else { "live" }.to_owned());
        [it.subject.clone(), it.version.to_string(), it.id.to_string(), it.schema_type.to_string()]
            .into_iter()
            .chain(state)
    });
    Table::new(["SUBJECT", "VERSION", "ID", "TYPE"].into_iter().chain(with_state.then_some("STATE")))
        .with_rows(rows)
}
