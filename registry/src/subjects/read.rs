//! The answers that change nothing: lists, and schemas by id or by version.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::records::joined;
use super::state::Version;
use super::{Error, Form, Listing, Shown, Step, Which};
use crate::framing::SchemaId;
use crate::schema::Format;

/// As in Confluent's registry, a longer list of whole schemas takes several pages.
const MAX_LISTED_SCHEMAS: usize = 1000;
/// An answer is held several times over on its way to the caller.
const MAX_LISTED_MIB: usize = 64;

impl Version {
    pub(super) fn document(&self) -> Value {
        let (place, guid) = (&self.place, self.guid.to_string());
        let head = json!({"subject": place.subject, "version": place.version, "id": self.id, "guid": guid});
        joined(
            [head, json!(*self.content)].into_iter().chain(self.is_deleted.then(|| json!({"deleted": true}))),
        )
    }
}

impl<'a> Step<'a> {
    /// A subject counts as deleted once all of its versions are.
    pub(super) fn subjects(&self, listing: &Listing) -> Value {
        let versions: Vec<_> = self.registry.with_prefix(&listing.prefix).collect();
        let subjects = versions
            .chunk_by(|a, b| a.place.subject == b.place.subject)
            .filter(|versions| listing.shown.covers(versions.iter().all(|version| version.is_deleted)))
            .map(|versions| &*versions[0].place.subject);
        listing.page(subjects.filter(|subject| self.may_read(subject))).collect()
    }

    pub(super) fn schemas(&self, listing: &Listing, latest_only: bool) -> Result<Value, Error> {
        let all = self.registry.with_prefix(&listing.prefix);
        let versions: Vec<_> = all.filter(|version| listing.shown.covers(version.is_deleted)).collect();
        let wanted = versions
            .chunk_by(|a, b| a.place.subject == b.place.subject)
            .filter(|versions| self.may_read(&versions[0].place.subject))
            .flat_map(|versions| if latest_only { &versions[versions.len() - 1..] } else { versions });
        let page: Vec<_> = listing.page(wanted).take(MAX_LISTED_SCHEMAS).collect();
        if page.iter().map(|version| self.registry.bytes_of(version)).sum::<usize>() > MAX_LISTED_MIB << 20 {
            return Err(Error::NotPermitted(format!(
                "These schemas have more than {MAX_LISTED_MIB} MiB. Ask for fewer at a time, with limit and offset."
            )));
        }
        Ok(page.into_iter().map(|version| version.document()).collect())
    }

    /// A soft-deleted schema is still found, since records that were written with it may remain.
    pub(super) fn schema(&self, id: SchemaId, subject: Option<&str>, form: Form) -> Result<Value, Error> {
        let rank = |version: &&Version| (Some(&*version.place.subject) != subject, version.is_deleted);
        let best = self.readable_with(id)?.into_iter().min_by_key(rank);
        self.document(best.ok_or_else(|| Error::NoSchema(name_of(id)))?, form)
    }

    pub(super) fn subjects_of(&self, id: i32, listing: &Listing) -> Result<Value, Error> {
        let versions = self.readable_with(SchemaId::Id(id))?.into_iter();
        let shown = versions.filter(|version| listing.shown.covers(version.is_deleted));
        let subjects: BTreeSet<_> = shown.map(|version| &*version.place.subject).collect();
        Ok(listing.page(subjects).collect())
    }

    pub(super) fn versions_of(&self, id: i32, listing: &Listing) -> Result<Value, Error> {
        let versions = self.readable_with(SchemaId::Id(id))?.into_iter();
        let page = listing.page(versions.filter(|version| listing.shown.covers(version.is_deleted)));
        Ok(page.map(|it| json!({"subject": it.place.subject, "version": it.place.version})).collect())
    }

    pub(super) fn versions(&self, subject: &str, listing: &Listing) -> Result<Value, Error> {
        let versions = self.registry.subject(subject, listing.shown)?;
        Ok(listing.page(versions).map(|version| version.place.version).collect())
    }

    pub(super) fn version(
        &self,
        subject: &str,
        which: Which,
        shown: Shown,
        form: Form,
    ) -> Result<Value, Error> {
        self.document(self.registry.find(subject, which, shown)?, form)
    }

    pub(super) fn latest_with(
        &self,
        subject: &str,
        properties: &[(String, String)],
        shown: Shown,
        form: Form,
    ) -> Result<Value, Error> {
        let has_all =
            |it: &&Version| properties.iter().all(|(key, value)| it.content.property(key) == Some(value));
        let latest = self.registry.subject(subject, shown)?.into_iter().rfind(has_all);
        self.document(latest.ok_or_else(|| Error::NoMatch(subject.to_owned()))?, form)
    }

    pub(super) fn referenced_by(
        &self,
        subject: &str,
        which: Which,
        listing: &Listing,
    ) -> Result<Value, Error> {
        let shown = if which == Which::Latest { Shown::Live } else { Shown::All };
        let referrers = self.registry.referrers_of(&self.registry.find(subject, which, shown)?.place);
        let seen =
            referrers.filter(|it| listing.shown.covers(it.is_deleted) && self.may_read(&it.place.subject));
        let ids: BTreeSet<_> = seen.map(|referrer| referrer.id).collect();
        Ok(listing.page(ids).collect())
    }

    pub(super) fn document(&self, version: &Version, form: Form) -> Result<Value, Error> {
        let mut document = version.document();
        if form == Form::Serialized
            && version.content.format == Format::Protobuf
            && let Some(serialized) = self.parse_stored(version)?.serialized()
        {
            document["schema"] = serialized.into();
        }
        Ok(document)
    }

    /// The versions that have this id and that the caller may see. Never empty.
    fn readable_with(&self, id: SchemaId) -> Result<Vec<&'a Version>, Error> {
        let mut versions = self.registry.with_id(id).peekable();
        versions.peek().ok_or_else(|| Error::NoSchema(name_of(id)))?;
        let readable: Vec<_> = versions.filter(|version| self.may_read(&version.place.subject)).collect();
        if readable.is_empty() { Err(Error::SchemaDenied(name_of(id))) } else { Ok(readable) }
    }
}

pub(super) fn name_of(id: SchemaId) -> String {
    match id {
        SchemaId::Id(id) => id.to_string(),
        SchemaId::Guid(guid) => guid.to_string(),
    }
}
