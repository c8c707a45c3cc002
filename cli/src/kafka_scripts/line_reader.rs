//! Makes a record of a line, as Kafka's console producer does: headers, a key and a value, of which only the
//! value is there by default.

use bytes::Bytes;
use ottla_client::{Header, NewRecord};

use super::properties::Properties;
use crate::error::Error;

pub(super) struct LineReader {
    has_headers: bool,
    has_key: bool,
    after_headers: Separator,
    between_headers: Separator,
    after_header_key: Separator,
    after_key: Separator,
    null_marker: Option<String>,
    /// Whether a part whose separator is missing is left out.
    ignores_errors: bool,
}

struct Separator {
    property: &'static str,
    /// Never empty.
    text: String,
}

impl LineReader {
    pub(super) fn new(texts: &[String]) -> Result<Self, Error> {
        let mut properties = Properties::new(texts)?;
        let reader = Self {
            has_headers: properties.flag("parse.headers", false),
            has_key: properties.flag("parse.key", false),
            after_headers: Separator::take(&mut properties, "headers.delimiter", "\t")?,
            between_headers: Separator::take(&mut properties, "headers.separator", ",")?,
            after_header_key: Separator::take(&mut properties, "headers.key.separator", ":")?,
            after_key: Separator::take(&mut properties, "key.separator", "\t")?,
            null_marker: properties.optional("null.marker"),
            ignores_errors: properties.flag("ignore.error", false),
        };
        properties.finish("ottla produce").map(|()| reader)
    }

    /// An error says what is wrong with the line.
    pub(super) fn read(&self, mut line: Bytes) -> Result<NewRecord, String> {
        let mut record = NewRecord::default();
        if self.has_headers {
            let headers = self.cut(&mut line, &self.after_headers)?.and_then(|it| self.unless_null(it));
            record.headers = self.headers(headers.unwrap_or_default())?;
        }
        if self.has_key {
            record.key = self.cut(&mut line, &self.after_key)?.and_then(|key| self.unless_null(key));
        }
        record.value = self.unless_null(line);
        Ok(record)
    }

    fn headers(&self, mut rest: Bytes) -> Result<Vec<Header>, String> {
        let mut headers = Vec::new();
        while !rest.is_empty() {
            let mut pair = self.between_headers.cut(&mut rest).unwrap_or_else(|| std::mem::take(&mut rest));
            let (key, value) = match self.cut(&mut pair, &self.after_header_key)? {
                Some(key) => (key, self.unless_null(pair)),
                None => (pair, None),
            };
            let key = self.unless_null(key).and_then(|key| String::from_utf8(key.into()).ok());
            let key = key.ok_or("a header's key is the null.marker or is not UTF-8. Give it a name")?;
            headers.push(Header { key, value });
        }
        Ok(headers)
    }

    fn cut(&self, rest: &mut Bytes, separator: &Separator) -> Result<Option<Bytes>, String> {
        let Separator { property, text } = separator;
        match separator.cut(rest) {
            None if !self.ignores_errors => Err(format!(
                "it lacks the {property} {text:?}. Add it, or set the property ignore.error=true"
            )),
            part => Ok(part),
        }
    }

    fn unless_null(&self, part: Bytes) -> Option<Bytes> {
        self.null_marker.as_ref().is_none_or(|marker| part != marker.as_bytes()).then_some(part)
    }
}

impl Separator {
    fn take(properties: &mut Properties, property: &'static str, default: &str) -> Result<Self, Error> {
        let text = properties.text(property, default);
        if text.is_empty() {
            return Err(Error::Usage(format!("{property} is empty. Give it at least one character")));
        }
        Ok(Self { property, text })
    }

    /// Returns what comes before this separator, and leaves what comes after it.
    fn cut(&self, rest: &mut Bytes) -> Option<Bytes> {
        let len = rest.windows(self.text.len()).position(|window| window == self.text.as_bytes())?;
        Some(rest.split_to(len + self.text.len()).slice(..len))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reader(properties: &str) -> Result<LineReader, Error> {
        LineReader::new(&properties.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    }

    fn read(properties: &str, line: &'static [u8]) -> Result<NewRecord, String> {
        reader(properties).unwrap().read(Bytes::from_static(line))
    }

    #[test]
    fn a_line_keeps_its_bytes() {
        assert_eq!(read("", b" a\t\xff").unwrap().value.unwrap(), b" a\t\xff"[..]);
    }

    #[test]
    fn a_missing_separator_is_named_unless_errors_are_ignored() {
        let both = "parse.key=true parse.headers=true";
        assert!(read(both, b"v").unwrap_err().contains("headers.delimiter"));
        assert!(read(both, b"h\tk\tv").unwrap_err().contains("headers.key.separator"));
        assert!(read(both, b"h:1\tv").unwrap_err().contains("the key.separator"));

        let record = read(&format!("{both} ignore.error=true"), b"h\tv").unwrap();
        assert_eq!(record.headers, [Header { key: "h".to_owned(), value: None }]);
        assert_eq!((record.key, record.value), (None, Some("v".into())));
    }

    #[test]
    fn an_empty_separator_and_a_header_without_a_name_are_refused() {
        assert!(reader("key.separator=").is_err());
        for line in [b"-:1\tv", b"\xff:1\tv"] {
            assert!(read("parse.headers=true null.marker=-", line).unwrap_err().contains("header's key"));
        }
    }
}
