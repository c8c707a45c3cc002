//! What can be asked of the registry. A request travels to the node that leads `_schemas`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::config::Scope;
use super::{Config, Draft, Error, Mode};
use crate::framing::SchemaId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Subjects(Listing),
    Schemas {
        listing: Listing,
        latest_only: bool,
    },
    /// `subject` is the one to answer with, if it has the schema.
    Schema {
        #[serde(with = "framed")]
        id: SchemaId,
        subject: Option<String>,
        form: Form,
    },
    SubjectsOf {
        id: i32,
        listing: Listing,
    },
    VersionsOf {
        id: i32,
        listing: Listing,
    },
    /// For the broker's own use, and so without a permission. The answer is a [`Resolved`](super::Resolved).
    Resolve(#[serde(with = "framed")] SchemaId),
    Versions {
        subject: String,
        listing: Listing,
    },
    Version {
        subject: String,
        which: Which,
        shown: Shown,
        form: Form,
    },
    /// The latest version whose metadata has all of these properties.
    LatestWith {
        subject: String,
        properties: Vec<(String, String)>,
        shown: Shown,
        form: Form,
    },
    ReferencedBy {
        subject: String,
        which: Which,
        listing: Listing,
    },
    LookUp {
        subject: String,
        draft: Draft,
        normalize: bool,
        shown: Shown,
        form: Form,
    },
    /// Whether a schema is compatible: with one version, or else with those that a registration would meet.
    Check {
        subject: String,
        against: Option<Which>,
        draft: Draft,
        verbose: bool,
    },
    Register {
        subject: String,
        draft: Draft,
        normalize: bool,
    },
    DeleteSubject {
        subject: String,
        permanent: bool,
    },
    DeleteVersion {
        subject: String,
        which: Which,
        permanent: bool,
    },
    Config {
        scope: Scope,
        or_global: bool,
    },
    /// What `update` leaves unset stays as it is.
    SetConfig {
        scope: Scope,
        update: Config,
    },
    DeleteConfig(Scope),
    Mode {
        scope: Scope,
        or_global: bool,
    },
    SetMode {
        scope: Scope,
        mode: Mode,
        force: bool,
    },
    DeleteMode(Scope),
}

impl Request {
    /// A second copy of a deletion would be refused because of the first, or would delete the next version.
    pub fn is_deletion(&self) -> bool {
        matches!(
            self,
            Self::DeleteSubject { .. }
                | Self::DeleteVersion { .. }
                | Self::DeleteConfig(_)
                | Self::DeleteMode(_)
        )
    }

    /// Whether a success only pairs a schema with its id, which no later change makes wrong.
    pub fn pairs_schema_and_id(&self) -> bool {
        matches!(self, Self::Schema { .. } | Self::Resolve(_) | Self::LookUp { .. } | Self::Register { .. })
    }

    /// Whether it may have to parse schemas, which takes far longer than all else.
    pub fn parses(&self) -> bool {
        match self {
            Self::LookUp { .. } | Self::Check { .. } | Self::Register { .. } => true,
            Self::Schema { form, .. } | Self::Version { form, .. } | Self::LatestWith { form, .. } => {
                *form == Form::Serialized
            }
            _ => false,
        }
    }
}

/// Which of a subject's versions is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Which {
    Latest,
    Number(i32),
}

impl FromStr for Which {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().parse() {
            Ok(number @ 1..) => Ok(Self::Number(number)),
            Ok(-1) => Ok(Self::Latest),
            _ if text.trim().eq_ignore_ascii_case("latest") => Ok(Self::Latest),
            _ => Err(Error::InvalidVersion(text.to_owned())),
        }
    }
}

impl fmt::Display for Which {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

/// Whether soft-deleted versions count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shown {
    #[default]
    Live,
    All,
    Deleted,
}

impl Shown {
    pub(super) fn covers(self, is_deleted: bool) -> bool {
        self == Self::All || is_deleted == (self == Self::Deleted)
    }
}

/// How an answer gives a schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Text,
    /// Protobuf as a file descriptor in Base64, for clients that have no parser. Other formats stay text.
    Serialized,
}

/// The part of a list that is wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    /// What subjects begin with, in the lists that span subjects.
    pub prefix: String,
    pub shown: Shown,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Listing {
    pub(super) fn page<T>(&self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.offset).take(self.limit.unwrap_or(usize::MAX))
    }
}

/// An id or a GUID travels as it does in a record.
mod framed {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::framing::{self, SchemaId};

    pub(super) fn serialize<S: Serializer>(id: &SchemaId, serializer: S) -> Result<S::Ok, S::Error> {
        framing::frame(*id, &[]).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SchemaId, D::Error> {
        let bytes = Vec::deserialize(deserializer)?;
        framing::split(&bytes, None).map(|framed| framed.id).map_err(D::Error::custom)
    }
}
