//! Why a request is refused, each reason with the code that Confluent's clients know it by.

use serde::{Deserialize, Serialize};

use super::{Permission, Unreadable};
use crate::schema::SchemaError;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    #[error("Not authorized: this needs {0}.")]
    Denied(Permission),
    /// It names no topic, since the caller may not know where the schema is used.
    #[error("Not authorized: schema {0} needs Describe on the topic of a subject that has it.")]
    SchemaDenied(String),
    #[error("Subject '{0}' not found.")]
    NoSubject(String),
    #[error("Version {0} not found.")]
    NoVersion(i32),
    #[error("Schema {0} not found.")]
    NoSchema(String),
    #[error("Schema not found under subject '{0}'.")]
    NoMatch(String),
    #[error("Subject '{0}' is soft-deleted already. Add permanent=true to delete it for good.")]
    SubjectDeleted(String),
    #[error("Subject '{0}' must be soft-deleted first. Delete it without permanent=true, and then with it.")]
    SubjectNotDeleted(String),
    #[error(
        "Version {1} of subject '{0}' is soft-deleted already. Add permanent=true to delete it for good."
    )]
    VersionDeleted(String, i32),
    #[error(
        "Version {1} of subject '{0}' must be soft-deleted first. Delete it without permanent=true, and then with it."
    )]
    VersionNotDeleted(String, i32),
    #[error("Subject '{0}' has no config of its own. Add defaultToGlobal=true to read the one in force.")]
    NoConfig(String),
    #[error("Subject '{0}' has no mode of its own. Add defaultToGlobal=true to read the one in force.")]
    NoMode(String),
    #[error("The schema is incompatible with an earlier schema of subject '{subject}': {}", reasons.join("; "))]
    Incompatible { subject: String, reasons: Vec<String> },
    #[error("Invalid schema: {0}")]
    InvalidSchema(String),
    #[error("{0:?} is no version. Give a number from 1 to 2147483647, or \"latest\".")]
    InvalidVersion(String),
    #[error(
        "{0:?} is no compatibility level. Use NONE, BACKWARD, FORWARD or FULL, or one of the last three with _TRANSITIVE."
    )]
    InvalidLevel(String),
    #[error("{0:?} is no mode. Use READWRITE, READONLY, READONLY_OVERRIDE or IMPORT.")]
    InvalidMode(String),
    #[error("Invalid subject: {0}.")]
    InvalidSubject(String),
    #[error("{0}")]
    NotPermitted(String),
    #[error(
        "This registry is read-only, because Ottla did not create the topic _schemas and another registry may write \
         to it. To take it over, stop the other registry, and then set ottla.schema.registry.store=true on that topic."
    )]
    Foreign,
    #[error(
        "Version {1} of subject '{0}' is referenced by other schemas. Delete those first; /referencedby lists them."
    )]
    Referenced(String, i32),
    #[error(
        "The schema takes {bytes} bytes to store, and the topic _schemas takes {limit}. Raise its max.message.bytes."
    )]
    RecordTooLarge { bytes: usize, limit: usize },
    #[error(
        "The registry holds {0} versions. Delete some permanently, or raise ottla.schema.registry.max.versions."
    )]
    TooManyVersions(usize),
    #[error(
        "The registry would pass {0} bytes. Delete schemas permanently, or raise ottla.schema.registry.max.bytes."
    )]
    Full(usize),
    #[error("{0}")]
    Store(String),
    /// Nothing was changed.
    #[error("The registry is unavailable, since {0}. Try again.")]
    Unavailable(String),
    #[error("The registry did not answer, since {0}. A change may have been made all the same.")]
    Unanswered(String),
}

impl Error {
    /// The `error_code` of the REST API. It begins with the HTTP status.
    pub fn code(&self) -> u32 {
        match self {
            Self::Denied(_) | Self::SchemaDenied(_) => 40301,
            Self::NoSubject(_) => 40401,
            Self::NoVersion(_) => 40402,
            Self::NoSchema(_) | Self::NoMatch(_) => 40403,
            Self::SubjectDeleted(_) => 40404,
            Self::SubjectNotDeleted(_) => 40405,
            Self::VersionDeleted(..) => 40406,
            Self::VersionNotDeleted(..) => 40407,
            Self::NoConfig(_) => 40408,
            Self::NoMode(_) => 40409,
            Self::Incompatible { .. } => 409,
            Self::InvalidSchema(_) => 42201,
            Self::InvalidVersion(_) => 42202,
            Self::InvalidLevel(_) => 42203,
            Self::InvalidMode(_) => 42204,
            Self::NotPermitted(_) | Self::Foreign | Self::TooManyVersions(_) | Self::Full(_) => 42205,
            Self::Referenced(..) => 42206,
            Self::InvalidSubject(_) => 42208,
            Self::RecordTooLarge { .. } => 42209,
            Self::Store(_) => 50001,
            Self::Unanswered(_) => 50002,
            Self::Unavailable(_) => 50004,
        }
    }
}

impl From<SchemaError> for Error {
    fn from(error: SchemaError) -> Self {
        let mut cause = &error;
        while let SchemaError::InReference { cause: inner, .. } = cause {
            cause = inner;
        }
        let setting = match cause {
            SchemaError::TooLarge { .. } => " (see ottla.schema.max.bytes)",
            SchemaError::TooDeep { .. } => " (see ottla.schema.max.depth)",
            SchemaError::TooManyReferences { .. } => " (see ottla.schema.max.references)",
            _ => "",
        };
        Self::InvalidSchema(format!("{error}{setting}"))
    }
}

impl From<Unreadable> for Error {
    fn from(error: Unreadable) -> Self {
        Self::Store(format!("The change cannot be stored: {error}."))
    }
}
