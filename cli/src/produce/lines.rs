//! Makes a record of one line and the command's flags.

use bytes::Bytes;
use ottla_client::{Header, NewRecord};
use ottla_registry::framing::Part;

use super::json;
use super::schemas::Encoders;

pub(super) struct Parser {
    pub is_json: bool,
    pub key: Option<Bytes>,
    /// Never empty.
    pub key_separator: Option<String>,
    pub headers: Vec<Header>,
    pub empty_is_null: bool,
    pub partition: Option<i32>,
    pub encoders: Encoders,
}

impl Parser {
    /// `None` for a line that stands for no record. An error says what is wrong with the line.
    pub(super) fn parse(&self, line: Bytes) -> Result<Option<NewRecord>, String> {
        let takes_json = self.is_json || self.encoders.covers(Part::Value) && !self.empty_is_null;
        let mut record = match &self.key_separator {
            _ if takes_json && line.trim_ascii().is_empty() => return Ok(None),
            _ if self.is_json => json::parse(&line, &self.encoders)?,
            Some(separator) => split(line, separator)?,
            None => NewRecord { value: Some(line), ..NewRecord::default() },
        };
        record.key = self.key.clone().or(record.key);
        record.value = record.value.filter(|value| !(self.empty_is_null && value.is_empty()));
        record.partition = self.partition.or(record.partition);
        record.headers.extend_from_slice(&self.headers);
        self.encoders.encode(&mut record)?;
        Ok(Some(record))
    }
}

fn split(line: Bytes, separator: &str) -> Result<NewRecord, String> {
    let key_len = line.windows(separator.len()).position(|window| window == separator.as_bytes());
    let key_len =
        key_len.ok_or_else(|| format!("it has no {separator:?} after a key. Add one, or leave out -K"))?;
    let (key, value) = (line.slice(..key_len), line.slice(key_len + separator.len()..));
    Ok(NewRecord { key: Some(key), value: Some(value), ..NewRecord::default() })
}
