//! The parts of a request's address. A parameter that the API does not know is ignored.

use std::borrow::Cow;

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use ottla_registry::subjects::{Form, Listing, Shown};
use percent_encoding::percent_decode_str;

use super::Refusal;

/// A slash at either end, or two in a row as from a base URL that ends in one, separates nothing.
pub(super) fn segments(path: &str) -> Result<Vec<Cow<'_, str>>, Refusal> {
    let decoded = path.split('/').filter(|it| !it.is_empty()).map(|it| percent_decode_str(it).decode_utf8());
    decoded
        .collect::<Result<_, _>>()
        .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The path is not UTF-8."))
}

/// A subject without the prefix for the default context, or for every context, which here is the same.
pub(super) fn unqualified(subject: &str) -> String {
    [":.:", ":*:"].into_iter().find_map(|prefix| subject.strip_prefix(prefix)).unwrap_or(subject).to_owned()
}

pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub(super) fn of(uri: &Uri) -> Result<Self, Refusal> {
        let pairs =
            Query::try_from_uri(uri).map_err(|error| Refusal::new(error.status(), error.body_text()))?;
        Ok(Self(pairs.0))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Python's clients write `True`.
    pub(super) fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn shown(&self) -> Shown {
        match (self.flag("deletedOnly"), self.flag("deleted")) {
            (true, _) => Shown::Deleted,
            (false, true) => Shown::All,
            (false, false) => Shown::Live,
        }
    }

    pub(super) fn form(&self) -> Form {
        if self.text("format") == Some("serialized") { Form::Serialized } else { Form::Text }
    }

    pub(super) fn listing(&self) -> Result<Listing, Refusal> {
        Ok(Listing {
            prefix: self.text("subjectPrefix").map(unqualified).unwrap_or_default(),
            shown: self.shown(),
            offset: self.count("offset")?.unwrap_or(0),
            limit: self.count("limit")?.filter(|&limit| limit > 0),
        })
    }

    /// Each `key` with its `value`.
    pub(super) fn properties(&self) -> Vec<(String, String)> {
        self.all("key").map(str::to_owned).zip(self.all("value").map(str::to_owned)).collect()
    }

    /// A negative one stands for none.
    fn count(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let number = self.text(name).map(str::parse::<i64>).transpose();
        let number =
            number.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, format!("{name} must be a number.")))?;
        Ok(number.and_then(|number| number.try_into().ok()))
    }

    fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}
