//! The arrays, optional strings and tagged fields of Kafka's flexible formats.

use std::collections::BTreeSet;

use super::RecordError;
use super::fields::{Reader, Writer};

impl<'a> Reader<'a> {
    /// Null reads as empty.
    pub(crate) fn list<T, C: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, RecordError>,
    ) -> Result<C, RecordError> {
        (0..self.varint()?.saturating_sub(1)).map(|_| item(self)).collect()
    }

    pub(super) fn names(&mut self) -> Result<BTreeSet<String>, RecordError> {
        self.list(|name| name.compact_string().map(str::to_owned))
    }

    pub(super) fn optional_text(&mut self) -> Result<Option<String>, RecordError> {
        self.varint()?.checked_sub(1).map(|len| self.text(len).map(str::to_owned)).transpose()
    }

    pub(super) fn compact_bytes(&mut self) -> Result<&'a [u8], RecordError> {
        let len = self.varint()?.saturating_sub(1);
        self.take(len)
    }

    /// Reads all tagged fields, and returns the one with tag 0.
    pub(crate) fn first_tag(&mut self) -> Result<Option<Self>, RecordError> {
        let mut first = None;
        for _ in 0..self.varint()? {
            if let (0, field) = self.tagged_field()? {
                first = Some(field);
            }
        }
        Ok(first)
    }
}

impl Writer {
    pub(crate) fn list<T>(
        self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        item: impl FnMut(Self, T) -> Self,
    ) -> Self {
        let items = items.into_iter();
        let out = self.varint(items.len() + 1);
        items.fold(out, item)
    }

    pub(super) fn names(self, names: &BTreeSet<String>) -> Self {
        self.list(names, |out, name| out.compact_string(name))
    }

    pub(super) fn optional_text(self, text: Option<&str>) -> Self {
        match text {
            Some(text) => self.compact_string(text),
            None => self.varint(0),
        }
    }

    pub(super) fn compact_bytes(self, bytes: &[u8]) -> Self {
        self.varint(bytes.len() + 1).raw(bytes)
    }

    pub(crate) fn no_tags(self) -> Self {
        self.varint(0)
    }

    /// Ends a structure with one tagged field, whose tag is 0.
    pub(super) fn first_tag(self, field: Self) -> Self {
        self.varint(1).tagged_field(0, &field.finish())
    }
}
