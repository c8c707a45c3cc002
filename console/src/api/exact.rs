//! JSON whose 64-bit integers survive JavaScript: those that a double would round travel as strings.

use std::io::{self, Write};

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};

const LARGEST_SAFE: u64 = (1 << 53) - 1;

pub(super) struct Exact<T>(pub T);

impl<T: Serialize> Exact<T> {
    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let mut serializer = Serializer::with_formatter(Vec::new(), QuotingLargeIntegers);
        self.0.serialize(&mut serializer)?;
        Ok(serializer.into_inner())
    }
}

impl<T: Serialize> IntoResponse for Exact<T> {
    fn into_response(self) -> Response {
        match self.encode() {
            Ok(body) => ([(header::CONTENT_TYPE, "application/json")], body).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

struct QuotingLargeIntegers;

impl Formatter for QuotingLargeIntegers {
    fn write_i64<W: Write + ?Sized>(&mut self, writer: &mut W, value: i64) -> io::Result<()> {
        if value.unsigned_abs() > LARGEST_SAFE {
            write!(writer, "\"{value}\"")
        } else {
            write!(writer, "{value}")
        }
    }
}

/// An offset from a page, as a number or as a string.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub(super) struct Offset(pub i64);

impl TryFrom<serde_json::Value> for Offset {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let offset = number.filter(|number| *number >= 0).map(Self);
        offset.ok_or_else(|| format!("an offset is a whole number from 0 to {}", i64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_integers_that_a_double_would_round_are_quoted() {
        let body = Exact([-1, (1 << 53) - 1, 1 << 53, i64::MIN]).encode().unwrap();
        assert_eq!(body, br#"[-1,9007199254740991,"9007199254740992","-9223372036854775808"]"#);
    }

    #[test]
    fn an_offset_comes_back_in_either_form() {
        let read = |text| serde_json::from_str::<Offset>(text).ok();
        assert_eq!(read("7"), Some(Offset(7)));
        assert_eq!(read(r#""9223372036854775807""#), Some(Offset(i64::MAX)));
        for bad in ["-1", "1.5", r#""9223372036854775808""#, "null"] {
            assert_eq!(read(bad), None, "{bad}");
        }
    }
}
