//! Subjects, their versions and ids: the Schema Registry as a state machine over the records of `_schemas`.
//!
//! [`Registry::decide`] turns a [`Request`] into an answer, in the JSON of Confluent's API, and the records
//! that it rests on. Only replaying records changes a registry. A clone shares all of its structure, so a
//! request is decided on a snapshot, however long its schemas take to parse.

mod access;
mod compatibility;
mod config;
mod content;
mod delete;
mod error;
mod read;
mod records;
mod references;
mod register;
mod request;
mod state;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::access::{Action, Permission};
pub use self::config::{Config, Level, Mode};
pub use self::content::{Draft, Reference};
pub use self::error::Error;
use self::records::Change;
pub use self::records::{Record, Unreadable};
pub use self::references::Resolved;
pub use self::request::{Form, Listing, Request, Shown, Which};
pub use self::state::Registry;
use crate::schema::Limits;

/// Who asks, and within which bounds.
pub struct Context<'a> {
    pub may: &'a dyn Fn(&Permission) -> bool,
    /// The records are another registry's, so none may be added.
    pub is_foreign: bool,
    pub limits: Limits,
    pub capacity: Capacity,
}

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Of all subjects together, soft-deleted ones included.
    pub max_versions: usize,
    /// Of all records that are in force.
    pub max_bytes: usize,
    pub max_record_bytes: usize,
}

pub struct Decision {
    pub answer: Value,
    /// To be stored in this order before the answer is given. A crash may keep any prefix.
    pub records: Vec<Record>,
    /// The registry with those records replayed.
    pub next: Registry,
}

/// One request on its way through the rules.
struct Step<'a> {
    registry: &'a Registry,
    context: &'a Context<'a>,
    changes: Vec<Change>,
}

impl Registry {
    pub fn decide(&self, request: &Request, context: &Context<'_>) -> Result<Decision, Error> {
        let mut step = Step { registry: self, context, changes: Vec::new() };
        step.authorize(request)?;
        let answer = step.answer(request)?;
        if step.changes.is_empty() {
            return Ok(Decision { answer, records: Vec::new(), next: self.clone() });
        }
        let mut records: Vec<_> = step.changes.iter().flat_map(|change| self.records_of(change)).collect();
        let mut next = self.clone();
        for record in &records {
            next.replay(&record.key, record.value.as_deref())?;
        }
        if !request.is_deletion() {
            context.capacity.admit(self, &next, &records)?;
        }
        records.splice(..0, next.keep_highest_id());
        Ok(Decision { answer, records, next })
    }
}

impl Step<'_> {
    fn answer(&mut self, request: &Request) -> Result<Value, Error> {
        match request {
            Request::Subjects(listing) => Ok(self.subjects(listing)),
            Request::Schemas { listing, latest_only } => self.schemas(listing, *latest_only),
            Request::Schema { id, subject, form } => self.schema(*id, subject.as_deref(), *form),
            Request::SubjectsOf { id, listing } => self.subjects_of(*id, listing),
            Request::VersionsOf { id, listing } => self.versions_of(*id, listing),
            Request::Resolve(id) => self.resolve(*id),
            Request::Versions { subject, listing } => self.versions(subject, listing),
            Request::Version { subject, which, shown, form } => self.version(subject, *which, *shown, *form),
            Request::LatestWith { subject, properties, shown, form } => {
                self.latest_with(subject, properties, *shown, *form)
            }
            Request::ReferencedBy { subject, which, listing } => self.referenced_by(subject, *which, listing),
            Request::LookUp { subject, draft, normalize, shown, form } => {
                self.look_up(subject, draft, *normalize, *shown, *form)
            }
            Request::Check { subject, against, draft, verbose } => {
                self.check(subject, *against, draft, *verbose)
            }
            Request::Register { subject, draft, normalize } => self.register(subject, draft, *normalize),
            Request::DeleteSubject { subject, permanent } => self.delete_subject(subject, *permanent),
            Request::DeleteVersion { subject, which, permanent } => {
                self.delete_version(subject, *which, *permanent)
            }
            Request::Config { scope, or_global } => self.config(scope, *or_global),
            Request::SetConfig { scope, update } => self.set_config(scope, update),
            Request::DeleteConfig(scope) => self.delete_config(scope),
            Request::Mode { scope, or_global } => self.mode(scope, *or_global),
            Request::SetMode { scope, mode, force } => self.set_mode(scope, *mode, *force),
            Request::DeleteMode(scope) => self.delete_mode(scope),
        }
    }
}

impl Capacity {
    /// A registry that is over a lowered limit may still shrink.
    fn admit(&self, before: &Registry, after: &Registry, records: &[Record]) -> Result<(), Error> {
        if let Some(bytes) = records.iter().map(Record::bytes).find(|&bytes| bytes > self.max_record_bytes) {
            return Err(Error::RecordTooLarge { bytes, limit: self.max_record_bytes });
        }
        if after.version_count() > before.version_count().max(self.max_versions) {
            return Err(Error::TooManyVersions(self.max_versions));
        }
        if after.bytes() > before.bytes().max(self.max_bytes) {
            return Err(Error::Full(self.max_bytes));
        }
        Ok(())
    }
}
