//! A record's line, as Kafka's console consumer lays it out.

use std::io::{self, IsTerminal};

use ottla_client::{Header, Record};

use super::properties::Properties;
use crate::error::Error;
use crate::output::safe_bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Timestamp,
    Partition,
    Offset,
    Headers,
    Key,
    Value,
}

/// In the order of a line.
const FIELDS: [(Field, &str); 6] = [
    (Field::Timestamp, "print.timestamp"),
    (Field::Partition, "print.partition"),
    (Field::Offset, "print.offset"),
    (Field::Headers, "print.headers"),
    (Field::Key, "print.key"),
    (Field::Value, "print.value"),
];

pub(super) struct Formatter {
    fields: Vec<Field>,
    field_separator: String,
    line_separator: String,
    headers_separator: String,
    null: String,
    is_for_terminal: bool,
}

impl Formatter {
    pub(super) fn new(texts: &[String]) -> Result<Self, Error> {
        let mut properties = Properties::new(texts)?;
        let printed =
            FIELDS.into_iter().filter(|&(field, name)| properties.flag(name, field == Field::Value));
        let formatter = Self {
            fields: printed.map(|(field, _)| field).collect(),
            field_separator: properties.text("key.separator", "\t"),
            line_separator: properties.text("line.separator", "\n"),
            headers_separator: properties.text("headers.separator", ","),
            null: properties.text("null.literal", "null"),
            is_for_terminal: io::stdout().is_terminal(),
        };
        properties.finish("ottla consume").map(|()| formatter)
    }

    pub(super) fn render(&self, record: &Record, out: &mut Vec<u8>) {
        for (place, field) in (1..).zip(&self.fields) {
            match field {
                Field::Timestamp => out.extend(timestamp(record).bytes()),
                Field::Partition => out.extend(format!("Partition:{}", record.partition).bytes()),
                Field::Offset => out.extend(format!("Offset:{}", record.offset).bytes()),
                Field::Headers => self.headers(&record.headers, out),
                Field::Key => self.content(record.key.as_deref(), out),
                Field::Value => self.content(record.value.as_deref(), out),
            }
            let is_last = place == self.fields.len();
            out.extend(if is_last { &self.line_separator } else { &self.field_separator }.bytes());
        }
    }

    fn headers(&self, headers: &[Header], out: &mut Vec<u8>) {
        if headers.is_empty() {
            out.extend(b"NO_HEADERS");
        }
        for (place, header) in headers.iter().enumerate() {
            if place > 0 {
                out.extend(self.headers_separator.bytes());
            }
            self.content(Some(header.key.as_bytes()), out);
            out.push(b':');
            self.content(header.value.as_deref(), out);
        }
    }

    fn content(&self, bytes: Option<&[u8]>, out: &mut Vec<u8>) {
        match bytes {
            None => out.extend(self.null.bytes()),
            Some(bytes) if self.is_for_terminal => out.extend(safe_bytes(bytes).bytes()),
            Some(bytes) => out.extend(bytes),
        }
    }
}

fn timestamp(record: &Record) -> String {
    let kind = if record.is_append_time { "LogAppendTime" } else { "CreateTime" };
    format!("{kind}:{}", record.timestamp.unwrap_or(-1))
}
