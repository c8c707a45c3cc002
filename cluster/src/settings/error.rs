//! What can be wrong with a setting, in words that name the place, the key and the remedy.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::properties::SyntaxError;
use super::setting::Range;

/// A mistake that stops the start.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {mistake}")]
pub struct SettingsError {
    pub(super) origin: Origin,
    pub(super) mistake: Mistake,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Mistake {
    #[error(transparent)]
    Syntax(SyntaxError),
    #[error("{key} is missing. Add a line such as {key}={example}")]
    Missing { key: &'static str, example: &'static str },
    #[error("{key}: {error}")]
    Value { key: String, error: ValueError },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum ValueError {
    #[error("{value} is not valid. Use {range}{hint}")]
    Malformed { value: Excerpt, range: Range, hint: &'static str },
    #[error("the value is too long. Use at most {limit} bytes")]
    TooLong { limit: usize },
    #[error("{value} is refused. {reason}")]
    Unsupported { value: Excerpt, reason: &'static str },
    /// Well-formed in itself, but not in its parts or beside another setting.
    #[error("{0}")]
    Unusable(String),
}

impl ValueError {
    pub(super) fn malformed(text: &str, range: Range) -> Self {
        Self::Malformed { value: Excerpt::of(text), range, hint: foreign_syntax(text).unwrap_or_default() }
    }
}

/// A remedy, to follow a sentence, for the habits of other formats that a properties file takes literally.
pub(super) fn foreign_syntax(text: &str) -> Option<&'static str> {
    if text.starts_with(['"', '\'', '“', '‘']) {
        Some(". Leave out the quotes")
    } else if text.contains(" #") || text.contains("\t#") {
        Some(". Put the comment on a line of its own")
    } else if text.starts_with(['~', '$']) || text.contains("${") {
        Some(". Write it out in full: ~ and variables are not expanded")
    } else {
        None
    }
}

/// The start of a user's text, quoted and safe to show.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Excerpt(String);

impl Excerpt {
    const MAX_CHARS: usize = 120;

    pub(super) fn of(text: &str) -> Self {
        // A stray backslash joins the next line to a value, and that line may set a password.
        let head = text.split_inclusive('=').next().unwrap_or_default();
        let mut shown: String = head.chars().take(Self::MAX_CHARS).collect();
        if shown.len() < text.len() {
            shown.push_str("...");
        }
        Self(shown)
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

/// Where a value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    File(Arc<Path>),
    Line(Arc<Path>, usize),
    Variable(Arc<str>),
    Override,
    Dynamic,
    Default,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::File(path) => write!(f, "{}", path.display()),
            Origin::Line(path, line) => write!(f, "{}, line {line}", path.display()),
            Origin::Variable(name) => write!(f, "the variable {}", name.escape_debug()),
            Origin::Override => f.write_str("the command line"),
            Origin::Dynamic => f.write_str("the broker's dynamic settings"),
            Origin::Default => f.write_str("the default settings"),
        }
    }
}
