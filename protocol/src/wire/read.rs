//! The protocol's primitive values, taken off the front of a slice.

use super::Flaw;
use crate::varint;

#[inline]
pub(super) fn take<'a>(bytes: &mut &'a [u8], len: usize) -> Result<&'a [u8], Flaw> {
    bytes.split_off(..len).ok_or(Flaw::CutShort)
}

#[inline]
pub(super) fn fixed<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Flaw> {
    let (value, rest) = bytes.split_first_chunk().ok_or(Flaw::CutShort)?;
    *bytes = rest;
    Ok(*value)
}

#[inline]
pub(super) fn unsigned_varint(bytes: &mut &[u8]) -> Result<u32, Flaw> {
    let value = varint::read_u32(|| bytes.split_off_first().copied());
    value.ok_or(if bytes.is_empty() { Flaw::CutShort } else { Flaw::BadLength })
}

/// Any length in a flexible version. Here and below, `None` is null.
#[inline]
pub(super) fn compact_length(bytes: &mut &[u8]) -> Result<Option<usize>, Flaw> {
    Ok((unsigned_varint(bytes)? as usize).checked_sub(1))
}

/// The length of data or of an array, before flexible versions.
#[inline]
pub(super) fn length(bytes: &mut &[u8]) -> Result<Option<usize>, Flaw> {
    nullable(i32::from_be_bytes(fixed(bytes)?))
}

/// A string before flexible versions. It may not be UTF-8.
#[inline]
pub(super) fn string<'a>(bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Flaw> {
    nullable(i16::from_be_bytes(fixed(bytes)?).into())?.map(|len| take(bytes, len)).transpose()
}

/// One tagged field: its tag and its bytes.
pub(super) fn tagged_field<'a>(bytes: &mut &'a [u8]) -> Result<(u32, &'a [u8]), Flaw> {
    let tag = unsigned_varint(bytes)?;
    let size = unsigned_varint(bytes)?;
    Ok((tag, take(bytes, size as usize)?))
}

#[inline]
fn nullable(length: i32) -> Result<Option<usize>, Flaw> {
    match length {
        -1 => Ok(None),
        _ => length.try_into().map(Some).map_err(|_| Flaw::BadLength),
    }
}
