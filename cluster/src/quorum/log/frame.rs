//! The checksummed frames that the metadata log's file consists of.
//!
//! | Bytes | Field, big-endian |
//! |---|---|
//! | 8 | the body's length |
//! | 8 | how much of the file was durable when this frame was written |
//! | 4 | CRC-32C of the body |
//! | 4 | CRC-32C of the frame's position in the file and the three fields above |

use bytes::{Buf, BufMut, Bytes};
use ottla_protocol::checksum;

const FIELDS_LEN: usize = 20;
const HEADER_LEN: usize = FIELDS_LEN + 4;

pub(super) struct Frame {
    pub body: Bytes,
    pub synced_len: u64,
    /// Where the next frame starts.
    pub end: usize,
}

pub(super) fn header(position: u64, synced_len: u64, body: &[u8]) -> Vec<u8> {
    let mut header = Vec::with_capacity(HEADER_LEN);
    header.put_u64(body.len() as u64);
    header.put_u64(synced_len);
    header.put_u32(checksum::crc32c(body));
    header.put_u32(header_crc(position, &header));
    header
}

/// The frame at `position`, if it is whole and intact.
pub(super) fn read(file: &Bytes, position: usize) -> Option<Frame> {
    let (fields, rest) = file.get(position..)?.split_first_chunk::<FIELDS_LEN>()?;
    let (crc, rest) = rest.split_first_chunk()?;
    let mut cursor = &fields[..];
    let (len, synced_len, body_crc) = (cursor.get_u64(), cursor.get_u64(), cursor.get_u32());
    let body = rest.get(..usize::try_from(len).ok()?)?;
    let is_intact =
        u32::from_be_bytes(*crc) == header_crc(position as u64, fields) && body_crc == checksum::crc32c(body);
    is_intact.then(|| Frame {
        body: file.slice_ref(body),
        synced_len,
        end: position + HEADER_LEN + body.len(),
    })
}

/// Whether a later frame shows that the byte at `position` had been made durable. A bad frame there is then
/// damage, and not a write that a crash tore.
pub(super) fn was_synced(file: &Bytes, position: usize) -> bool {
    (position..file.len())
        .filter_map(|later| read(file, later))
        .any(|frame| frame.synced_len > position as u64)
}

/// With the position in it, neither zeroes nor a copy of a frame from elsewhere pass for a frame.
fn header_crc(position: u64, fields: &[u8]) -> u32 {
    checksum::crc32c_append(checksum::crc32c(&position.to_be_bytes()), fields)
}
