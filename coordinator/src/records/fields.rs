//! The field types of Kafka's message definitions, read with every length checked.

use std::time::Duration;

use super::RecordError;

const CUT_SHORT: RecordError = RecordError::Damaged("it ends within a field");
const NULL: RecordError = RecordError::Damaged("a required field is null or negative");

pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn version(&mut self, known: i16) -> Result<(), RecordError> {
        match self.i16()? {
            version if version == known => Ok(()),
            version => Err(RecordError::UnknownVersion(version)),
        }
    }

    pub(super) fn take(&mut self, len: usize) -> Result<&'a [u8], RecordError> {
        self.0.split_off(..len).ok_or(CUT_SHORT)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], RecordError> {
        self.take(N)?.try_into().map_err(|_| CUT_SHORT)
    }

    pub(crate) fn i16(&mut self) -> Result<i16, RecordError> {
        self.array().map(i16::from_be_bytes)
    }

    pub(crate) fn i32(&mut self) -> Result<i32, RecordError> {
        self.array().map(i32::from_be_bytes)
    }

    pub(crate) fn i64(&mut self) -> Result<i64, RecordError> {
        self.array().map(i64::from_be_bytes)
    }

    pub(crate) fn count(&mut self) -> Result<usize, RecordError> {
        self.i32()?.try_into().map_err(|_| NULL)
    }

    pub(crate) fn millis(&mut self) -> Result<Duration, RecordError> {
        self.i32()?.try_into().map(Duration::from_millis).map_err(|_| NULL)
    }

    pub(crate) fn varint(&mut self) -> Result<usize, RecordError> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.array()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(RecordError::Damaged("a number has too many bytes"))
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], RecordError> {
        let len = self.count()?;
        self.take(len)
    }

    pub(super) fn text(&mut self, len: usize) -> Result<&'a str, RecordError> {
        str::from_utf8(self.take(len)?).map_err(|_| RecordError::Damaged("a string is not UTF-8"))
    }

    pub(crate) fn nullable_string(&mut self) -> Result<Option<&'a str>, RecordError> {
        usize::try_from(self.i16()?).ok().map(|len| self.text(len)).transpose()
    }

    pub(crate) fn string(&mut self) -> Result<&'a str, RecordError> {
        self.nullable_string()?.ok_or(NULL)
    }

    pub(crate) fn compact_string(&mut self) -> Result<&'a str, RecordError> {
        let len = self.varint()?.checked_sub(1).ok_or(NULL)?;
        self.text(len)
    }

    pub(crate) fn tagged_field(&mut self) -> Result<(usize, Reader<'a>), RecordError> {
        let (tag, len) = (self.varint()?, self.varint()?);
        Ok((tag, Self(self.take(len)?)))
    }
}

#[derive(Default)]
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    /// Most keys and offsets then take a single allocation.
    const USUAL_BYTES: usize = 64;

    pub(crate) fn starting_with(type_or_version: i16) -> Self {
        Self(Vec::with_capacity(Self::USUAL_BYTES)).i16(type_or_version)
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.0
    }

    pub(crate) fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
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

    pub(crate) fn count(self, count: usize) -> Self {
        self.i32(count.try_into().expect("neither a request nor a group outgrows 31 bits"))
    }

    pub(crate) fn millis(self, span: Duration) -> Self {
        self.i32(span.as_millis().try_into().expect("time-outs arrive in 31 bits"))
    }

    pub(crate) fn varint(mut self, mut value: usize) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }

    pub(crate) fn bytes(self, bytes: &[u8]) -> Self {
        self.count(bytes.len()).raw(bytes)
    }

    pub(crate) fn string(self, text: &str) -> Self {
        self.i16(text.len().try_into().expect("only storable strings are let in")).raw(text.as_bytes())
    }

    pub(crate) fn nullable_string(self, text: Option<&str>) -> Self {
        match text {
            Some(text) => self.string(text),
            None => self.i16(-1),
        }
    }

    pub(crate) fn compact_string(self, text: &str) -> Self {
        self.varint(text.len() + 1).raw(text.as_bytes())
    }

    pub(crate) fn tagged_field(self, tag: usize, bytes: &[u8]) -> Self {
        self.varint(tag).varint(bytes.len()).raw(bytes)
    }
}
