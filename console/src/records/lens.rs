//! Decodes records, filters them, and cuts them to the size that a page shows.

use std::sync::Arc;

use ottla_client::{Header, Record};
use ottla_registry::framing::Part;
use ottla_registry::lookup::{Decoder, Source};
use serde::Serialize;

use super::content::{Content, Shown};

/// A little more than a table's row has room for.
const ROW_BYTES: usize = 400;
/// As much as a browser lays out without a pause. The rest can be downloaded.
const FULL_BYTES: usize = 256 * 1024;
const HEADER_BYTES: usize = 2048;
const MAX_HEADERS: usize = 200;

pub(crate) struct Lens {
    decoder: Decoder,
    /// In lower case.
    filter: String,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Row {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Shown>,
    pub value: Option<Shown>,
}

#[derive(Serialize)]
pub(crate) struct Full {
    #[serde(flatten)]
    row: Row,
    is_append_time: bool,
    headers: Vec<ShownHeader>,
    header_count: usize,
}

#[derive(Serialize)]
struct ShownHeader {
    name: String,
    value: Option<Shown>,
}

type KeyAndValue<'a> = [Option<Content<'a>>; 2];

impl Lens {
    pub(crate) fn new(schemas: Arc<dyn Source>, filter: &str) -> Self {
        Self { decoder: Decoder::new(schemas), filter: filter.to_lowercase() }
    }

    /// `None` if the record does not pass the filter.
    pub(super) async fn row(&self, record: &Record) -> Option<Row> {
        let contents = self.contents(record).await;
        let passes = self.filter.is_empty()
            || contents.iter().flatten().any(|content| content.contains(&self.filter))
            || record.headers.iter().any(|header| self.is_in(header));
        passes.then(|| Row::of(record, contents, ROW_BYTES))
    }

    pub(crate) async fn full(&self, record: &Record) -> Full {
        let header = |Header { key, value }: &Header| ShownHeader {
            name: key[..key.floor_char_boundary(HEADER_BYTES)].to_owned(),
            value: value.as_ref().map(|bytes| Content::plain(bytes).show(HEADER_BYTES)),
        };
        Full {
            row: Row::of(record, self.contents(record).await, FULL_BYTES),
            is_append_time: record.is_append_time,
            headers: record.headers.iter().take(MAX_HEADERS).map(header).collect(),
            header_count: record.headers.len(),
        }
    }

    fn is_in(&self, header: &Header) -> bool {
        let parts = [Some(header.key.as_bytes()), header.value.as_deref()];
        parts.into_iter().flatten().any(|bytes| Content::plain(bytes).contains(&self.filter))
    }

    async fn contents<'a>(&self, record: &'a Record) -> KeyAndValue<'a> {
        [self.content(record, Part::Key).await, self.content(record, Part::Value).await]
    }

    async fn content<'a>(&self, record: &'a Record, part: Part) -> Option<Content<'a>> {
        let bytes = match part {
            Part::Key => record.key.as_deref()?,
            Part::Value => record.value.as_deref()?,
        };
        Some(Content::decode(bytes, record.last_header(part.header()), &self.decoder).await)
    }
}

impl Row {
    fn of(record: &Record, contents: KeyAndValue<'_>, limit: usize) -> Self {
        let [key, value] = contents.map(|content| content.map(|content| content.show(limit)));
        Self { partition: record.partition, offset: record.offset, timestamp: record.timestamp, key, value }
    }
}
