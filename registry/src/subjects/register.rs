//! Finds a schema among a subject's versions, or adds it as a new one.

use serde_json::Value;

use super::content::Content;
use super::records::Change;
use super::state::{Place, Version};
use super::{Draft, Error, Form, Mode, Shown, Step};
use crate::framing::SchemaId;
use crate::schema::{Format, Schema};

/// A topic's name and a record's full name fit many times over.
const MAX_SUBJECT_BYTES: usize = 1024;

/// A draft that has been parsed.
pub(super) struct Candidate {
    /// With its text in the form to store.
    pub content: Content,
    pub schema: Schema,
    is_normalized: bool,
}

/// Of a schema's two normal forms. A stored text need be neither: another registry may have written it.
#[derive(Clone, Copy)]
pub(super) struct Digests {
    canonical: md5::Digest,
    normalized: md5::Digest,
}

impl Candidate {
    /// As in Confluent's registry, defaults are checked only in a new version, and only if it is normalized.
    pub(super) fn checked_as_new(self) -> Result<Self, Error> {
        if self.is_normalized {
            self.schema.check_defaults()?;
        }
        Ok(self)
    }
}

impl<'a> Step<'a> {
    pub(super) fn look_up(
        &self,
        subject: &str,
        draft: &Draft,
        normalize: bool,
        shown: Shown,
        form: Form,
    ) -> Result<Value, Error> {
        let versions = self.registry.subject(subject, shown)?;
        let candidate = self.candidate(subject, draft, normalize, Shown::All)?;
        let found = self.matching(&candidate, draft, versions);
        self.document(found.ok_or_else(|| Error::NoMatch(subject.to_owned()))?, form)
    }

    /// A schema that the subject has already is answered in every mode, so that serializers go on working.
    pub(super) fn register(&mut self, subject: &str, draft: &Draft, normalize: bool) -> Result<Value, Error> {
        check_subject(subject)?;
        let is_import = self.mode_in_force(Some(subject)) == Mode::Import;
        let referable = if is_import { Shown::All } else { Shown::Live };
        let candidate = self.candidate(subject, draft, normalize, referable)?;
        if let Some(known) = self.matching(&candidate, draft, self.registry.versions_of(subject, Shown::Live))
        {
            return Ok(known.document());
        }
        self.check_writable(Some(subject))?;
        let version = match (is_import, draft.id()) {
            (false, None) => self.successor(subject, draft, candidate.checked_as_new()?)?,
            (true, Some(id)) => self.imported(subject, draft, candidate, id)?,
            (false, Some(_)) => return Err(not_permitted(subject, "takes an id only in IMPORT mode")),
            (true, None) => {
                return Err(not_permitted(subject, "is in IMPORT mode, so a schema must bring its id"));
            }
        };
        let (document, content) = (version.document(), Content::clone(&version.content));
        self.changes.push(Change::Version {
            place: version.place,
            id: version.id,
            is_deleted: false,
            content,
        });
        Ok(document)
    }

    pub(super) fn candidate(
        &self,
        subject: &str,
        draft: &Draft,
        normalize: bool,
        referable: Shown,
    ) -> Result<Candidate, Error> {
        let mut content = draft.content.clone();
        self.pin(&mut content.references, referable)?;
        if content.text.trim().is_empty() {
            content = self.with_latest_text(subject, content)?;
        }
        // The commonest mistake is to leave the type out, which makes it Avro.
        let schema = self.parse(&content, &self.context.limits).map_err(|error| match error {
            Error::InvalidSchema(fault) => {
                Error::InvalidSchema(format!("with schemaType {}, {fault}", content.format))
            }
            other => other,
        })?;
        if schema.canonical().is_empty() {
            return Err(Error::InvalidSchema("it declares nothing".to_owned()));
        }
        let is_normalized = normalize || self.config_in_force(Some(subject)).normalize == Some(true);
        if is_normalized {
            content.references.sort();
            content.references.dedup();
        }
        content.text = if is_normalized { schema.normalized() } else { schema.canonical().to_owned() };
        Ok(Candidate { content, schema, is_normalized })
    }

    /// A draft may bring only metadata or rules, for the schema of the latest version.
    fn with_latest_text(&self, subject: &str, content: Content) -> Result<Content, Error> {
        let Content { metadata, rule_set, .. } = content;
        match self.registry.versions_of(subject, Shown::Live).pop() {
            Some(latest) if metadata.is_some() || rule_set.is_some() => {
                Ok(Content { metadata, rule_set, ..Content::clone(&latest.content) })
            }
            _ => Err(Error::InvalidSchema("it is empty; send its text as the string \"schema\"".to_owned())),
        }
    }

    /// Metadata and rules carry over from the latest version, unless the new one has its own.
    pub(super) fn inheriting(&self, subject: &str, mut content: Content) -> Content {
        if let Some(latest) = self.registry.versions_of(subject, Shown::Live).pop() {
            content.metadata = content.metadata.or_else(|| latest.content.metadata.clone());
            content.rule_set = content.rule_set.or_else(|| latest.content.rule_set.clone());
        }
        content
    }

    /// The latest version with this schema, and with whatever else the draft names.
    fn matching(
        &self,
        candidate: &Candidate,
        draft: &Draft,
        mut versions: Vec<&'a Version>,
    ) -> Option<&'a Version> {
        let wanted = &candidate.content;
        versions.retain(|it| {
            draft.id().is_none_or(|id| id == it.id)
                && draft.version().is_none_or(|version| version == it.place.version)
                && (wanted.metadata.is_none() || wanted.metadata == it.content.metadata)
                && (wanted.rule_set.is_none() || wanted.rule_set == it.content.rule_set)
                && wanted.format == it.content.format
                && wanted.references.iter().all(|reference| it.content.references.contains(reference))
                && it.content.references.iter().all(|reference| wanted.references.contains(reference))
        });
        let digest = md5::compute(&wanted.text);
        let form = |it: Digests| if candidate.is_normalized { it.normalized } else { it.canonical };
        versions
            .into_iter()
            .rfind(|it| it.content.text == wanted.text || self.digests(it).map(form) == Some(digest))
    }

    fn digests(&self, version: &Version) -> Option<Digests> {
        version.digests.get().copied().or_else(|| {
            let schema = self.parse_stored(version).ok()?;
            let (canonical, normalized) =
                (md5::compute(schema.canonical()), md5::compute(schema.normalized()));
            Some(*version.digests.get_or_init(|| Digests { canonical, normalized }))
        })
    }

    fn successor(&self, subject: &str, draft: &Draft, candidate: Candidate) -> Result<Version, Error> {
        let number = self.next_version(subject)?;
        if let Some(asked) = draft.version().filter(|&asked| asked != number) {
            return Err(Error::InvalidSchema(format!(
                "it asks for version {asked}, but the next is {number}"
            )));
        }
        let content = self.inheriting(subject, candidate.content);
        let earlier = self.registry.versions_of(subject, Shown::Live);
        let reasons = self.incompatibilities(subject, &content, &candidate.schema, &earlier);
        if !reasons.is_empty() {
            return Err(Error::Incompatible { subject: subject.to_owned(), reasons });
        }
        let same = self.registry.with_id(SchemaId::Guid(content.guid())).filter(|it| *it.content == content);
        let id = same.map(|version| version.id).min().or_else(|| self.registry.next_id());
        let id =
            id.ok_or_else(|| not_permitted(subject, "can get no new id, since the highest has been given"))?;
        Ok(Version::new(Place::new(subject, number), id, content))
    }

    /// The text stays as it came, so that the GUID does too.
    fn imported(
        &self,
        subject: &str,
        draft: &Draft,
        candidate: Candidate,
        id: i32,
    ) -> Result<Version, Error> {
        let mut content = candidate.content;
        if !draft.content.text.trim().is_empty() && !is_serialized(&draft.content) {
            content.text.clone_from(&draft.content.text);
        }
        if self.registry.with_id(SchemaId::Id(id)).any(|holder| *holder.content != content) {
            return Err(not_permitted(
                subject,
                &format!("cannot take the id {id}, which another schema has"),
            ));
        }
        let number = draft.version().map_or_else(|| self.next_version(subject), Ok)?;
        // A soft-deleted version counts too: records that were written with its id may remain.
        if self.registry.at(subject, number).is_some_and(|holder| holder.id != id) {
            let reason = format!("has another schema as version {number}; delete that permanently first");
            return Err(not_permitted(subject, &reason));
        }
        Ok(Version::new(Place::new(subject, number), id, content))
    }

    fn next_version(&self, subject: &str) -> Result<i32, Error> {
        let last = self.registry.versions_of(subject, Shown::All).pop().map_or(0, |last| last.place.version);
        last.checked_add(1).ok_or_else(|| not_permitted(subject, "has reached the highest version"))
    }
}

/// Every `.proto` text with a definition has a brace or a semicolon, and Base64 has neither.
fn is_serialized(content: &Content) -> bool {
    content.format == Format::Protobuf && !content.text.contains(['{', ';'])
}

/// For a subject that is about to be stored.
pub(super) fn check_subject(subject: &str) -> Result<(), Error> {
    let fault = match subject {
        "" | "*" | "__GLOBAL" | "__EMPTY" => format!("the name {subject:?} is reserved"),
        _ if subject.len() > MAX_SUBJECT_BYTES => format!("it is longer than {MAX_SUBJECT_BYTES} bytes"),
        _ if subject.contains(char::is_control) => "it has a control character".to_owned(),
        _ if subject.starts_with(":.") => "it names a context, and Ottla has only the default one".to_owned(),
        _ => return Ok(()),
    };
    Err(Error::InvalidSubject(fault))
}

fn not_permitted(subject: &str, reason: &str) -> Error {
    Error::NotPermitted(format!("Subject '{subject}' {reason}."))
}
