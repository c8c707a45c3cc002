//! Messages written field by field, in the encoding that came before flexible versions.

use std::ops::Deref;

#[derive(Default)]
pub(crate) struct Body(Vec<u8>);

impl Body {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub(crate) fn bool(self, value: bool) -> Self {
        self.i8(value.into())
    }

    pub(crate) fn i8(self, value: i8) -> Self {
        self.raw(&value.to_be_bytes())
    }

    pub(crate) fn i16(self, value: i16) -> Self {
        self.raw(&value.to_be_bytes())
    }

    pub(crate) fn i32(self, value: i32) -> Self {
        self.raw(&value.to_be_bytes())
    }

    pub(crate) fn i64(self, value: i64) -> Self {
        self.raw(&value.to_be_bytes())
    }

    /// The start of an array.
    pub(crate) fn count(self, count: i32) -> Self {
        self.i32(count)
    }

    pub(crate) fn string(self, value: &str) -> Self {
        self.i16(value.len() as i16).raw(value.as_bytes())
    }

    pub(crate) fn null_string(self) -> Self {
        self.i16(-1)
    }

    pub(crate) fn bytes(self, value: &[u8]) -> Self {
        self.i32(value.len() as i32).raw(value)
    }
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
