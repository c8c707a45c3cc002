//! The protocol's primitive values, for the few responses that the codec cannot write.

use bytes::{BufMut, BytesMut};

use super::error::CodecError;
use crate::varint;

/// The length of data or of an array; `None` is null. One too long for its field is also too long for the
/// frame, which is refused as a whole.
pub(super) fn length(out: &mut BytesMut, len: Option<usize>, is_flexible: bool) {
    if is_flexible {
        varint::put_unsigned(out, len.map_or(0, |len| len as u64 + 1));
    } else {
        out.put_i32(len.map_or(-1, |len| len as i32));
    }
}

pub(super) fn string(out: &mut BytesMut, text: Option<&str>, is_flexible: bool) -> Result<(), CodecError> {
    if is_flexible {
        length(out, text.map(str::len), true);
    } else {
        let len = text.map_or(Ok(-1), |text| text.len().try_into());
        out.put_i16(len.map_err(|_| "a string has more than 32767 bytes")?);
    }
    out.put_slice(text.unwrap_or_default().as_bytes());
    Ok(())
}

pub(super) fn array<T>(
    out: &mut BytesMut,
    elements: &[T],
    is_flexible: bool,
    mut write: impl FnMut(&mut BytesMut, &T) -> Result<(), CodecError>,
) -> Result<(), CodecError> {
    length(out, Some(elements.len()), is_flexible);
    elements.iter().try_for_each(|element| write(out, element))
}
