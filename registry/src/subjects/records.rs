//! The records of `_schemas`: JSON keys and values in Confluent's formats, which Karapace shares.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::Scope;
use super::content::{Content, null_as_empty};
use super::state::Place;
use super::{Config, Mode};

/// Marks the one record of our own. Its type is `NOOP`, so other registries pass over it.
const HIGHEST_ID: &str = "highestId";

/// Without a value it is a tombstone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

impl Record {
    pub(super) fn bytes(&self) -> usize {
        self.key.len() + self.value.as_ref().map_or(0, Vec::len)
    }
}

/// Why a record was passed over.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not in a Schema Registry's format ({0})")]
    Malformed(#[from] serde_json::Error),
    #[error("its key lacks a subject or a version")]
    Incomplete,
    #[error("its subject is in a context, and Ottla has only the default one")]
    InContext,
    #[error("it gives the id {0} to a second schema")]
    IdTaken(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Version(Place),
    Config(Scope),
    Mode(Scope),
    DeleteSubject(String),
    ClearSubject(Scope),
    HighestId,
}

/// What one record says.
#[derive(Debug)]
pub(super) enum Change {
    Version {
        place: Place,
        id: i32,
        is_deleted: bool,
        content: Content,
    },
    Config(Scope, Config),
    Mode(Scope, Mode),
    /// Soft-deletes the versions up to this one.
    DeleteSubject(String, i32),
    /// Removes soft-deleted versions. Only Confluent's registry writes it.
    ClearSubject(Scope),
    /// Outlives the schemas that had the highest ids.
    HighestId(i32),
    Remove(Key),
}

/// The fields are in Confluent's order, since compaction compares keys by their bytes.
#[derive(Default, Serialize, Deserialize)]
struct KeyFields {
    keytype: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i32>,
    #[serde(default)]
    magic: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    ottla: Option<String>,
}

#[derive(Deserialize)]
struct VersionFields {
    id: i32,
    #[serde(default, deserialize_with = "null_as_empty")]
    deleted: bool,
    #[serde(flatten)]
    content: Content,
}

impl Key {
    /// `None` for a kind of record that says nothing of subjects.
    pub(super) fn decode(bytes: &[u8]) -> Result<Option<Self>, Unreadable> {
        let KeyFields { keytype, subject, version, ottla, .. } = serde_json::from_slice(bytes)?;
        let scope = subject.filter(|subject| !subject.is_empty());
        if scope.as_ref().is_some_and(|subject| subject.starts_with(":.")) {
            return Err(Unreadable::InContext);
        }
        Ok(Some(match keytype.as_str() {
            "SCHEMA" => {
                let (subject, version) = scope.zip(version).ok_or(Unreadable::Incomplete)?;
                Self::Version(Place::new(&subject, version))
            }
            "CONFIG" => Self::Config(scope),
            "MODE" => Self::Mode(scope),
            "DELETE_SUBJECT" => Self::DeleteSubject(scope.ok_or(Unreadable::Incomplete)?),
            "CLEAR_SUBJECT" => Self::ClearSubject(scope),
            "NOOP" if ottla.as_deref() == Some(HIGHEST_ID) => Self::HighestId,
            _ => return Ok(None),
        }))
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let of = |keytype: &str, subject: Option<&str>| KeyFields {
            keytype: keytype.to_owned(),
            subject: subject.map(str::to_owned),
            ..KeyFields::default()
        };
        let fields = match self {
            Self::Version(Place { subject, version }) => {
                KeyFields { version: Some(*version), magic: 1, ..of("SCHEMA", Some(subject)) }
            }
            Self::Config(scope) => of("CONFIG", scope.as_deref()),
            Self::Mode(scope) => of("MODE", scope.as_deref()),
            Self::DeleteSubject(subject) => of("DELETE_SUBJECT", Some(subject)),
            Self::ClearSubject(scope) => of("CLEAR_SUBJECT", scope.as_deref()),
            Self::HighestId => KeyFields { ottla: Some(HIGHEST_ID.to_owned()), ..of("NOOP", None) },
        };
        json!(fields).to_string().into_bytes()
    }
}

impl Change {
    pub(super) fn decode(key: Key, value: Option<&[u8]>) -> Result<Self, Unreadable> {
        let Some(value) = value else { return Ok(Self::Remove(key)) };
        Ok(match key {
            Key::Version(place) => {
                let VersionFields { id, deleted, content } = serde_json::from_slice(value)?;
                Self::Version { place, id, is_deleted: deleted, content }
            }
            Key::Config(scope) => Self::Config(scope, serde_json::from_slice(value)?),
            Key::Mode(scope) => Self::Mode(scope, field(value, "mode")?),
            Key::DeleteSubject(subject) => Self::DeleteSubject(subject, field(value, "version")?),
            Key::ClearSubject(scope) => Self::ClearSubject(scope),
            Key::HighestId => Self::HighestId(field(value, "id")?),
        })
    }

    pub(super) fn encode(&self) -> Record {
        let (key, value) = match self {
            Self::Version { place, id, is_deleted, content } => {
                let head = json!({"subject": place.subject, "version": place.version, "id": id});
                (Key::Version(place.clone()), joined([head, json!(content), json!({"deleted": is_deleted})]))
            }
            Self::Config(scope, config) => (Key::Config(scope.clone()), scoped(scope, json!(config))),
            Self::Mode(scope, mode) => (Key::Mode(scope.clone()), scoped(scope, json!({"mode": mode}))),
            Self::DeleteSubject(subject, version) => {
                (Key::DeleteSubject(subject.clone()), json!({"subject": subject, "version": version}))
            }
            Self::ClearSubject(scope) => (Key::ClearSubject(scope.clone()), scoped(scope, json!({}))),
            Self::HighestId(id) => (Key::HighestId, json!({"id": id})),
            Self::Remove(key) => return Record { key: key.encode(), value: None },
        };
        Record { key: key.encode(), value: Some(value.to_string().into_bytes()) }
    }
}

pub(super) fn field<T: DeserializeOwned>(value: &[u8], name: &str) -> serde_json::Result<T> {
    T::deserialize(&serde_json::from_slice::<Value>(value)?[name])
}

fn scoped(scope: &Scope, fields: Value) -> Value {
    joined(scope.iter().map(|subject| json!({"subject": subject})).chain([fields]))
}

/// One object with the fields of several.
pub(super) fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().filter_map(|object| match object {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}
