//! Deletes a subject or a version. A registry removes for good only what is soft-deleted, so that takes two steps.

use clap::Args;
use ottla_registry::subjects::Which;
use serde::Serialize;

use super::{path_of, subject, versions};
use crate::confirm::Consent;
use crate::error::Error;
use crate::output::{self, Format};
use crate::registry::{Registry, if_found};

#[derive(Args)]
pub(super) struct Delete {
    #[arg(value_parser = subject())]
    subject: String,
    /// Only this version, or latest
    #[arg(short, long, alias = "schema-version")]
    version: Option<Which>,
    /// Remove it for good. Without this it is only hidden, and its records can still be decoded
    #[arg(long)]
    permanent: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct Deleted<'a> {
    subject: &'a str,
    versions: Vec<i32>,
    is_permanent: bool,
}

impl Delete {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let (subject, versions) = (&self.subject, self.doomed(registry)?);
        let (what, path) = match (self.version, &versions[..]) {
            (Some(_), [number]) => (
                format!("version {number} of {subject:?}"),
                format!("{}/versions/{number}", path_of(subject)),
            ),
            _ => (
                format!("subject {subject:?} with {}", output::count(versions.len(), "version")),
                path_of(subject),
            ),
        };
        if self.permanent {
            self.consent
                .ask(format_args!("Delete {what} for good? Records that need it cannot be decoded then."))?;
            if_found(registry.delete(&path))?;
            registry.delete(&format!("{path}?permanent=true")).inspect_err(|_| {
                output::note(format_args!("For now, {what} is only soft-deleted."));
            })?;
        } else {
            self.consent.ask(format_args!("Delete {what}?"))?;
            registry.delete(&path)?;
        }
        let deleted = Deleted { subject, versions, is_permanent: self.permanent };
        format.print(&deleted, |it| {
            format!("Deleted {what}{}.", if it.is_permanent { " for good" } else { "" })
        })
    }

    /// By number, so that what is deleted is what was asked about, whichever has become the latest since.
    fn doomed(&self, registry: &Registry) -> Result<Vec<i32>, Error> {
        // The latest is the one that `get` shows, also where a later one is soft-deleted.
        let with_deleted = self.permanent && self.version != Some(Which::Latest);
        let all = versions::numbers(registry, &self.subject, with_deleted)?;
        let chosen = match self.version {
            None => return Ok(all),
            Some(Which::Latest) => all.last(),
            Some(Which::Number(number)) => all.iter().find(|&&it| it == number),
        };
        chosen.map(|&number| vec![number]).ok_or_else(|| {
            Error::Usage(format!("{:?} has no such version. It has {}", self.subject, output::list(&all)))
        })
    }
}
