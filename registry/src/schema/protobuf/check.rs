//! Walks a message's bytes once, without allocating, to see that they decode.
//!
//! As in every Protobuf parser, a well-formed field that the schema lacks is passed over. Unlike in
//! some, a known field in another wire type is an error: its consumers would silently see no value.

use super::bounds::MAX_LISTED;
use super::layout::{Encoding, Field, Layout, Layouts};
use crate::schema::{MAX_PAYLOAD_DEPTH, PayloadError};

const VARINT: u8 = 0;
const FIXED64: u8 = 1;
const DELIMITED: u8 = 2;
const GROUP_START: u8 = 3;
const GROUP_END: u8 = 4;
const FIXED32: u8 = 5;

type Checked<T = ()> = Result<T, PayloadError>;

pub(super) fn message(layouts: &Layouts, layout: &Layout, mut body: &[u8]) -> Checked {
    Walk { layouts, depth: 0 }.fields(layout, &mut body, None)
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    layouts: &'a Layouts,
    depth: usize,
}

impl Walk<'_> {
    /// Up to the end of the bytes, or of the `group` of this number.
    fn fields(self, layout: &Layout, bytes: &mut &[u8], group: Option<u32>) -> Checked {
        let mut seen = [0_u64; MAX_LISTED / 64];
        while let Some((number, wire_type)) = take_tag(bytes, group)? {
            let checked = match layout.field(number) {
                Some(field) => {
                    if let Some(place) = field.required {
                        seen[usize::from(place / 64)] |= 1 << (place % 64);
                    }
                    self.value(field, wire_type, bytes)
                }
                None => self.skip(number, wire_type, bytes),
            };
            checked.map_err(|error| error.in_field(&layout.name_of(number)))?;
        }
        if layout.required == 0 { Ok(()) } else { check_required(layout, &seen) }
    }

    fn value(self, field: &Field, wire_type: u8, bytes: &mut &[u8]) -> Checked {
        match (field.encoding, wire_type) {
            (Encoding::Varint, VARINT) => take_varint(bytes).map(drop),
            (Encoding::Fixed32, FIXED32) => take(bytes, 4).map(drop),
            (Encoding::Fixed64, FIXED64) => take(bytes, 8).map(drop),
            (Encoding::Bytes, DELIMITED) => take_delimited(bytes).map(drop),
            (Encoding::String, DELIMITED) => check_text(take_delimited(bytes)?),
            (Encoding::Message(place), DELIMITED) => {
                self.deeper()?.fields(self.layouts.get(place), &mut take_delimited(bytes)?, None)
            }
            (Encoding::Group(place), GROUP_START) => {
                self.deeper()?.fields(self.layouts.get(place), bytes, Some(field.number))
            }
            (Encoding::Varint | Encoding::Fixed32 | Encoding::Fixed64, DELIMITED) if field.is_repeated => {
                check_packed(field.encoding, take_delimited(bytes)?)
            }
            _ => Err(PayloadError::new(format_args!(
                "the wire type {wire_type} is not that of the field's type"
            ))),
        }
    }

    fn skip(self, number: u32, wire_type: u8, bytes: &mut &[u8]) -> Checked {
        match wire_type {
            VARINT => take_varint(bytes).map(drop),
            FIXED32 => take(bytes, 4).map(drop),
            FIXED64 => take(bytes, 8).map(drop),
            DELIMITED => take_delimited(bytes).map(drop),
            GROUP_START => {
                let inner = self.deeper()?;
                while let Some((member, wire_type)) = take_tag(bytes, Some(number))? {
                    inner.skip(member, wire_type, bytes)?;
                }
                Ok(())
            }
            _ => Err(PayloadError::new(format_args!("there is no wire type {wire_type}"))),
        }
    }

    fn deeper(self) -> Checked<Self> {
        if self.depth + 1 == MAX_PAYLOAD_DEPTH {
            return Err(too_deep());
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

pub(super) fn too_deep() -> PayloadError {
    PayloadError::new(format_args!("messages are nested more than {MAX_PAYLOAD_DEPTH} deep"))
}

fn check_required(layout: &Layout, seen: &[u64]) -> Checked {
    if seen.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() == layout.required {
        return Ok(());
    }
    let is_missing = |place: u16| seen[usize::from(place / 64)] & (1 << (place % 64)) == 0;
    let missing = layout.fields.iter().find(|field| field.required.is_some_and(is_missing));
    let name = missing.map(|field| layout.name_of(field.number)).unwrap_or_default();
    Err(PayloadError::new("the required field is missing").in_field(&name))
}

fn check_text(bytes: &[u8]) -> Checked {
    if bytes.is_ascii() || str::from_utf8(bytes).is_ok() {
        return Ok(());
    }
    Err(PayloadError::new("the string is not UTF-8"))
}

fn check_packed(encoding: Encoding, mut bytes: &[u8]) -> Checked {
    let width = match encoding {
        Encoding::Fixed32 => 4,
        Encoding::Fixed64 => 8,
        _ => {
            while !bytes.is_empty() {
                take_varint(&mut bytes)?;
            }
            return Ok(());
        }
    };
    if bytes.len().is_multiple_of(width) { Ok(()) } else { Err(cut_short()) }
}

/// The next field's number, which is never zero, and its wire type. `None` at the end.
fn take_tag(bytes: &mut &[u8], group: Option<u32>) -> Checked<Option<(u32, u8)>> {
    if bytes.is_empty() {
        return if group.is_none() { Ok(None) } else { Err(cut_short()) };
    }
    let tag = u32::try_from(take_varint(bytes)?).unwrap_or(0);
    match (tag >> 3, (tag & 7) as u8) {
        (0, _) => Err(PayloadError::new("there are bytes that belong to no field")),
        (number, GROUP_END) if group == Some(number) => Ok(None),
        (number, GROUP_END) => {
            Err(PayloadError::new(format_args!("the group {number} ends without a start")))
        }
        field => Ok(Some(field)),
    }
}

pub(super) fn take_varint(bytes: &mut &[u8]) -> Checked<u64> {
    const MAX_BYTES: usize = 10;
    let mut value = 0;
    for (at, &byte) in bytes.iter().enumerate().take(MAX_BYTES) {
        value |= u64::from(byte & 0x7f) << (7 * at);
        if byte < 0x80 && (at + 1 < MAX_BYTES || byte < 2) {
            *bytes = &bytes[at + 1..];
            return Ok(value);
        }
    }
    Err(if bytes.len() < MAX_BYTES {
        cut_short()
    } else {
        PayloadError::new("a number has more than 64 bits")
    })
}

fn take_delimited<'a>(bytes: &mut &'a [u8]) -> Checked<&'a [u8]> {
    let length = take_varint(bytes)?;
    take(bytes, usize::try_from(length).unwrap_or(usize::MAX))
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Checked<&'a [u8]> {
    bytes.split_off(..length).ok_or_else(cut_short)
}

#[cold]
fn cut_short() -> PayloadError {
    PayloadError::new("the bytes end in the middle of a value")
}
