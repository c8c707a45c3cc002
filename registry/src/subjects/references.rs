//! Gathers the texts that a schema references, directly or not, and parses it with them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::{Content, Reference};
use super::read::name_of;
use super::state::Version;
use super::{Error, Shown, Step, Which};
use crate::framing::SchemaId;
use crate::schema::{Format, Limits, Referenced, Schema, SchemaError};

/// All that it takes to check records against a schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    /// Those with a version of it that is not deleted, in order.
    pub subjects: Vec<String>,
    pub format: Format,
    pub text: String,
    /// Names with their texts, dependencies first.
    pub references: Vec<(String, String)>,
}

impl Resolved {
    pub fn parse(&self, limits: &Limits) -> Result<Schema, SchemaError> {
        let references: Vec<_> =
            self.references.iter().map(|(name, text)| Referenced { name, text }).collect();
        Schema::parse(self.format, &self.text, &references, &relaxed(limits))
    }
}

impl<'a> Step<'a> {
    pub(super) fn resolve(&self, id: SchemaId) -> Result<Value, Error> {
        let content = &self.registry.with_id(id).next().ok_or_else(|| Error::NoSchema(name_of(id)))?.content;
        let live = self.registry.with_id(id).filter(|it| !it.is_deleted && it.content.text == content.text);
        let mut subjects: Vec<_> = live.map(|version| version.place.subject.to_string()).collect();
        subjects.dedup();
        let references = self
            .gather(content, &relaxed(&self.context.limits))?
            .iter()
            .map(|it| (it.name.into(), it.text.into()))
            .collect();
        Ok(json!(Resolved { subjects, format: content.format, text: content.text.clone(), references }))
    }

    pub(super) fn parse_stored(&self, version: &Version) -> Result<Schema, Error> {
        self.parse(&version.content, &relaxed(&self.context.limits))
    }

    pub(super) fn parse(&self, content: &Content, limits: &Limits) -> Result<Schema, Error> {
        Ok(Schema::parse(content.format, &content.text, &self.gather(content, limits)?, limits)?)
    }

    /// Checks the references that a client has sent, and turns -1 into the latest version's number.
    pub(super) fn pin(&self, references: &mut [Reference], shown: Shown) -> Result<(), Error> {
        self.context.limits.admit(0, references.len())?;
        for reference in references {
            self.authorize_reading(&reference.subject)?;
            let found = match reference.version {
                -1 => self.registry.find(&reference.subject, Which::Latest, Shown::Live),
                number => self.registry.find(&reference.subject, Which::Number(number), shown),
            };
            reference.version = found.map_err(|_| missing(reference))?.place.version;
        }
        Ok(())
    }

    /// Each name once, which also ends a cycle. Where two versions go by one name, the first that is met counts.
    fn gather<'b>(&self, content: &'b Content, limits: &Limits) -> Result<Vec<Referenced<'b>>, Error>
    where
        'a: 'b,
    {
        let (mut gathered, mut names) = (Vec::new(), BTreeSet::new());
        let mut path = vec![(None, content.references.iter())];
        while let Some((owner, references)) = path.last_mut() {
            match references.next() {
                Some(reference) if names.insert(&reference.name) => {
                    limits.admit(0, names.len())?;
                    let version = self.registry.at(&reference.subject, reference.version);
                    let target = &version.ok_or_else(|| missing(reference))?.content;
                    let referenced = Referenced { name: &reference.name, text: &target.text };
                    path.push((Some(referenced), target.references.iter()));
                }
                Some(_) => {}
                None => {
                    gathered.extend(*owner);
                    path.pop();
                }
            }
        }
        Ok(gathered)
    }
}

/// For a schema that was accepted once. Its stored text may be longer than what was sent, the limits may have
/// been lowered since, or another registry's applied.
fn relaxed(limits: &Limits) -> Limits {
    Limits {
        max_bytes: limits.max_bytes.max(16 << 20),
        max_depth: limits.max_depth.max(256),
        max_references: limits.max_references.max(1000),
    }
}

fn missing(Reference { name, subject, version }: &Reference) -> Error {
    Error::InvalidSchema(format!(
        "the reference {name:?} names version {version} of subject '{subject}', which does not exist; register that first"
    ))
}
