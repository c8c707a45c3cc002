//! What the registry holds, and how a record changes it.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use imbl::{OrdMap, OrdSet};
use uuid::Uuid;

use super::config::Scope;
use super::content::Content;
use super::records::{Change, Key, field};
use super::register::Digests;
use super::{Config, Error, Mode, Record, Shown, Unreadable, Which};
use crate::framing::SchemaId;

/// About what a record's entries in the maps take, beside its own bytes.
const RECORD_OVERHEAD_BYTES: usize = 512;

#[derive(Clone, Default)]
pub struct Registry {
    versions: OrdMap<Place, Version>,
    by_id: OrdSet<(SchemaId, Place)>,
    /// Each version that is referenced, with a version that references it.
    referrers: OrdSet<(Place, Place)>,
    pub(super) configs: OrdMap<Scope, Config>,
    pub(super) modes: OrdMap<Scope, Mode>,
    /// Of all that were ever given.
    highest_id: i32,
    recorded_highest_id: i32,
    stored: OrdMap<Key, Stored>,
    bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub subject: Arc<str>,
    pub version: i32,
}

#[derive(Clone)]
pub(super) struct Version {
    pub place: Place,
    pub id: i32,
    pub guid: Uuid,
    pub is_deleted: bool,
    pub content: Arc<Content>,
    /// Known once it has been parsed.
    pub digests: Arc<OnceLock<Digests>>,
}

/// A key that has a value in the log.
#[derive(Clone, Default)]
struct Stored {
    bytes: usize,
    /// How other registries wrote this key, where that differs. Compaction removes a record only for a
    /// tombstone with the very same bytes.
    spellings: Vec<Vec<u8>>,
}

impl Place {
    pub(super) fn new(subject: &str, version: i32) -> Self {
        Self { subject: subject.into(), version }
    }

    fn first() -> Self {
        Self::new("", i32::MIN)
    }
}

impl Version {
    pub(super) fn new(place: Place, id: i32, content: Content) -> Self {
        let (guid, content) = (content.guid(), Arc::new(content));
        Self { place, id, guid, is_deleted: false, content, digests: Arc::default() }
    }

    fn index_entries(&self) -> [(SchemaId, Place); 2] {
        [SchemaId::Id(self.id), SchemaId::Guid(self.guid)].map(|id| (id, self.place.clone()))
    }

    fn reference_entries(&self) -> impl Iterator<Item = (Place, Place)> {
        self.content.references.iter().map(|to| (Place::new(&to.subject, to.version), self.place.clone()))
    }
}

impl Registry {
    /// An unreadable record changes nothing, but that its id is not given again.
    pub fn replay(&mut self, key_bytes: &[u8], value: Option<&[u8]>) -> Result<(), Unreadable> {
        let Some(key) = Key::decode(key_bytes)? else { return Ok(()) };
        let change = Change::decode(key.clone(), value).inspect_err(|_| {
            self.highest_id = self.highest_id.max(value.and_then(|it| field(it, "id").ok()).unwrap_or(0));
        })?;
        self.apply(change)?;
        let mut stored = self.stored.remove(&key).unwrap_or_default();
        self.bytes -= stored.bytes;
        if let Some(value) = value {
            if key_bytes != key.encode() && !stored.spellings.iter().any(|known| known == key_bytes) {
                stored.spellings.push(key_bytes.to_vec());
            }
            stored.bytes = key_bytes.len() + value.len() + RECORD_OVERHEAD_BYTES;
            self.bytes += stored.bytes;
            self.stored.insert(key, stored);
        }
        Ok(())
    }

    /// If no record in force tells of the highest id, replays and returns one that does. Without it,
    /// that id would be given again once compaction has removed its schema.
    pub fn keep_highest_id(&mut self) -> Option<Record> {
        let is_held = self.with_id(SchemaId::Id(self.highest_id)).next().is_some();
        if is_held || self.highest_id <= self.recorded_highest_id {
            return None;
        }
        let record = Change::HighestId(self.highest_id).encode();
        self.replay(&record.key, record.value.as_deref()).ok().map(|()| record)
    }

    pub(super) fn records_of(&self, change: &Change) -> Vec<Record> {
        let Change::Remove(key) = change else { return vec![change.encode()] };
        let Some(stored) = self.stored.get(key) else { return Vec::new() };
        let spellings = stored.spellings.iter().map(|key| Record { key: key.clone(), value: None });
        spellings.chain([change.encode()]).collect()
    }

    fn apply(&mut self, change: Change) -> Result<(), Unreadable> {
        match change {
            Change::Version { place, id, is_deleted, content } => {
                let holder = self.with_id(SchemaId::Id(id)).find(|other| other.place != place);
                if holder.is_some_and(|holder| holder.content.text != content.text) {
                    return Err(Unreadable::IdTaken(id));
                }
                self.insert(Version { is_deleted, ..Version::new(place, id, content) });
            }
            Change::Config(scope, config) => _ = self.configs.insert(scope, config),
            Change::Mode(scope, mode) => _ = self.modes.insert(scope, mode),
            Change::DeleteSubject(subject, last) => {
                let covered: Vec<_> = self.range(&subject, i32::MIN..=last).cloned().collect();
                covered.into_iter().for_each(|version| self.insert(Version { is_deleted: true, ..version }));
            }
            Change::ClearSubject(scope) => {
                let cleared = self.in_scope(&scope).filter(|version| version.is_deleted);
                let places: Vec<_> = cleared.map(|version| version.place.clone()).collect();
                places.iter().for_each(|place| self.remove(place));
            }
            Change::HighestId(id) => {
                self.recorded_highest_id = id;
                self.highest_id = self.highest_id.max(id);
            }
            Change::Remove(Key::Version(place)) => self.remove(&place),
            Change::Remove(Key::Config(scope)) => _ = self.configs.remove(&scope),
            Change::Remove(Key::Mode(scope)) => _ = self.modes.remove(&scope),
            Change::Remove(Key::HighestId) => self.recorded_highest_id = 0,
            Change::Remove(Key::DeleteSubject(_) | Key::ClearSubject(_)) => {}
        }
        Ok(())
    }

    fn insert(&mut self, version: Version) {
        self.remove(&version.place);
        self.highest_id = self.highest_id.max(version.id);
        self.by_id.extend(version.index_entries());
        self.referrers.extend(version.reference_entries());
        self.versions.insert(version.place.clone(), version);
    }

    fn remove(&mut self, place: &Place) {
        let Some(version) = self.versions.remove(place) else { return };
        version.index_entries().iter().for_each(|entry| _ = self.by_id.remove(entry));
        version.reference_entries().for_each(|entry| _ = self.referrers.remove(&entry));
    }

    pub(super) fn next_id(&self) -> Option<i32> {
        self.highest_id.checked_add(1)
    }

    pub(super) fn version_count(&self) -> usize {
        self.versions.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn bytes_of(&self, version: &Version) -> usize {
        self.stored.get(&Key::Version(version.place.clone())).map_or(0, |stored| stored.bytes)
    }

    pub(super) fn at(&self, subject: &str, version: i32) -> Option<&Version> {
        self.versions.get(&Place::new(subject, version))
    }

    /// Oldest first.
    pub(super) fn versions_of(&self, subject: &str, shown: Shown) -> Vec<&Version> {
        self.range(subject, i32::MIN..=i32::MAX).filter(|version| shown.covers(version.is_deleted)).collect()
    }

    /// Like [`versions_of`](Self::versions_of), but never empty.
    pub(super) fn subject(&self, subject: &str, shown: Shown) -> Result<Vec<&Version>, Error> {
        let versions = self.versions_of(subject, shown);
        if versions.is_empty() { Err(Error::NoSubject(subject.to_owned())) } else { Ok(versions) }
    }

    pub(super) fn find(&self, subject: &str, which: Which, shown: Shown) -> Result<&Version, Error> {
        let mut versions = self.subject(subject, shown)?.into_iter();
        match which {
            Which::Latest => versions.next_back().ok_or(Error::NoVersion(-1)),
            Which::Number(number) => {
                versions.find(|it| it.place.version == number).ok_or(Error::NoVersion(number))
            }
        }
    }

    /// By subject and version.
    pub(super) fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Version> {
        let from_prefix = self.versions.range(Place::new(prefix, i32::MIN)..).map(|(_, version)| version);
        from_prefix.take_while(move |version| version.place.subject.starts_with(prefix))
    }

    pub(super) fn in_scope<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Version> {
        let subject = scope.as_deref();
        self.with_prefix(subject.unwrap_or_default())
            .take_while(move |version| subject.is_none_or(|subject| *version.place.subject == *subject))
    }

    /// By subject and version, soft-deleted ones included.
    pub(super) fn with_id(&self, id: SchemaId) -> impl Iterator<Item = &Version> {
        let entries = self.by_id.range((id, Place::first())..).take_while(move |(other, _)| *other == id);
        entries.filter_map(|(_, place)| self.versions.get(place))
    }

    /// Soft-deleted ones included.
    pub(super) fn referrers_of<'a>(&'a self, place: &'a Place) -> impl Iterator<Item = &'a Version> {
        let entries = self.referrers.range((place.clone(), Place::first())..);
        entries.take_while(move |(to, _)| to == place).filter_map(|(_, from)| self.versions.get(from))
    }

    fn range(&self, subject: &str, numbers: RangeInclusive<i32>) -> impl Iterator<Item = &Version> + use<'_> {
        let (first, last) = (Place::new(subject, *numbers.start()), Place::new(subject, *numbers.end()));
        self.versions.range(first..=last).map(|(_, version)| version)
    }
}
