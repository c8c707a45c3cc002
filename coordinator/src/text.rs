//! Clients' strings, on their way into the state and out again.

use kafka_protocol::protocol::StrBytes;

/// Stored records and older responses give a string's length in 16 bits, so nothing longer is kept.
pub(crate) const MAX_STRING_BYTES: usize = i16::MAX as usize;

pub(crate) fn is_storable(text: &str) -> bool {
    text.len() <= MAX_STRING_BYTES
}

/// As many whole characters as fit.
pub(crate) fn clip(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

pub(crate) fn to_wire(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}
