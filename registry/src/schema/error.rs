//! Why a schema is refused, why one cannot read another's data, and why a payload does not fit.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    #[error("the schema has {bytes} bytes with its references, and the limit is {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("the schema is nested more than {limit} levels deep")]
    TooDeep { limit: usize },
    #[error("the schema has {count} references, direct and indirect, and the limit is {limit}")]
    TooManyReferences { count: usize, limit: usize },
    #[error("{0}")]
    Invalid(String),
    #[error("in the reference {name:?}: {cause}")]
    InReference { name: String, cause: Box<SchemaError> },
}

impl SchemaError {
    pub fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid(reason.to_string())
    }

    /// Says where an invalid schema's fault lies, on the way out of a walk.
    pub(super) fn at(self, place: impl fmt::Display) -> Self {
        match self {
            Self::Invalid(reason) => Self::Invalid(format!("{place}: {reason}")),
            other => other,
        }
    }

    pub(super) fn in_reference(self, name: &str) -> Self {
        Self::InReference { name: name.to_owned(), cause: Box::new(self) }
    }
}

/// One reason why a reader's schema cannot read all that a writer's allows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at {path}: {reason}")]
pub struct Incompatibility {
    /// Confluent's name for this kind of change, which tools look for.
    pub kind: &'static str,
    pub path: String,
    pub reason: String,
}

/// Why a payload, or JSON that is to become one, does not fit its schema.
///
/// One pointer wide, so that a walk that succeeds pays little for its results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PayloadError(Box<Misfit>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Misfit {
    path: String,
    reason: String,
}

impl PayloadError {
    /// Paths are cut to about this many bytes, keeping the innermost steps.
    const MAX_PATH: usize = 200;
    /// Reasons quote schemas and payloads, and travel in replies and logs.
    const MAX_REASON: usize = 500;

    #[cold]
    pub(crate) fn new(reason: impl fmt::Display) -> Self {
        let reason = shorten(&reason.to_string(), Self::MAX_REASON);
        Self(Box::new(Misfit { path: String::new(), reason }))
    }

    /// Notes, on the way out of a walk, that the error lies in this field or under this key.
    #[cold]
    pub(super) fn in_field(self, name: &str) -> Self {
        self.under(&shorten(name, Self::MAX_PATH).escape_debug().to_string())
    }

    /// Notes, on the way out of a walk, that the error lies in this item of a list.
    #[cold]
    pub(super) fn at_index(self, index: usize) -> Self {
        self.under(&format!("[{index}]"))
    }

    fn under(mut self, step: &str) -> Self {
        let path = &mut self.0.path;
        if path.len() < Self::MAX_PATH {
            let dot = if path.is_empty() || path.starts_with('[') { "" } else { "." };
            *path = format!("{step}{dot}{path}");
        } else if !path.starts_with("...") {
            path.insert_str(0, "...");
        }
        self
    }
}

impl fmt::Display for PayloadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Misfit { path, reason } if path.is_empty() => f.write_str(reason),
            Misfit { path, reason } => write!(f, "at {path}: {reason}"),
        }
    }
}

impl std::error::Error for PayloadError {}

/// At most `bytes` of the text, and a sign of what was left out.
pub(super) fn shorten(text: &str, bytes: usize) -> String {
    let (kept, cut) = text.split_at(text.floor_char_boundary(bytes));
    if cut.is_empty() { kept.to_owned() } else { format!("{kept}...") }
}
