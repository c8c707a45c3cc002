//! From a response to a frame.

use bytes::{BufMut, BytesMut};
use kafka_protocol::messages::ApiKey;

use super::error::CodecError;
use super::{Api, WireError};

const LENGTH_LEN: usize = size_of::<i32>();

/// Appends a frame: length, header and body. On an error `out` is as it was.
pub fn encode<R: Api>(
    out: &mut BytesMut,
    correlation_id: i32,
    version: i16,
    response: &R::Response,
) -> Result<(), WireError> {
    frame::<R>(out, correlation_id, version, 0, |out| (R::CODEC.encode)(response, out, version))
}

/// Frames what `write_body` writes, and `absent_bytes` more that the caller sends in their places.
pub(super) fn frame<R: Api>(
    out: &mut BytesMut,
    correlation_id: i32,
    version: i16,
    absent_bytes: usize,
    write_body: impl FnOnce(&mut BytesMut) -> Result<(), CodecError>,
) -> Result<(), WireError> {
    let api = R::KEY;
    if !R::VERSIONS.contains(&version) {
        return Err(WireError::UnsupportedVersion { api, version });
    }
    let start = out.len();
    out.put_i32(0);
    out.put_i32(correlation_id);
    // A client reads the reply to ApiVersions before it knows which versions the broker has.
    if R::CODEC.shape.is_flexible(version) && api != ApiKey::ApiVersions {
        out.put_u8(0); // No tagged fields.
    }
    write_body(out).and_then(|()| set_length(&mut out[start..], absent_bytes)).map_err(|error| {
        out.truncate(start);
        WireError::Unencodable { api, version, reason: error.to_string() }
    })
}

fn set_length(frame: &mut [u8], absent_bytes: usize) -> Result<(), CodecError> {
    let (length, content) = frame.split_at_mut(LENGTH_LEN);
    let len = i32::try_from(content.len().saturating_add(absent_bytes)).map_err(|_| "it is over 2 GiB")?;
    length.copy_from_slice(&len.to_be_bytes());
    Ok(())
}
