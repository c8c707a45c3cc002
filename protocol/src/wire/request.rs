//! From a frame to a request: first the header, which names the API, then the guarded body.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::ApiKey;
use kafka_protocol::protocol::StrBytes;

use super::guard::{self, Refusal};
use super::shape::Shape;
use super::{Api, Flaw, WireError, read};

/// The fields that every version of every request starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestHeader {
    pub api_key: i16,
    pub version: i16,
    pub correlation_id: i32,
    /// Empty for null. Bytes that are not UTF-8 are replaced.
    pub client_id: StrBytes,
}

/// Takes the header off a frame that has lost its length. Key and version need not be known ones.
pub fn read_header(frame: &mut Bytes) -> Result<RequestHeader, WireError> {
    let mut rest = &frame[..];
    let header = parse_header(frame, &mut rest).map_err(|_| WireError::BadHeader)?;
    frame.advance(frame.len() - rest.len());
    Ok(header)
}

fn parse_header(frame: &Bytes, rest: &mut &[u8]) -> Result<RequestHeader, Flaw> {
    let api_key = i16::from_be_bytes(read::fixed(rest)?);
    let version = i16::from_be_bytes(read::fixed(rest)?);
    let correlation_id = i32::from_be_bytes(read::fixed(rest)?);
    let client_id = read::string(rest)?.unwrap_or_default();
    let client_id = StrBytes::from_utf8(frame.slice_ref(client_id))
        .unwrap_or_else(|_| String::from_utf8_lossy(client_id).into_owned().into());
    Ok(RequestHeader { api_key, version, correlation_id, client_id })
}

/// Decodes what [`read_header`] left, allocating at most `max_decoded_bytes` for its arrays and tagged
/// fields. Strings and data point into the frame. A version that is older than the codec comes out as its
/// oldest.
pub fn decode<R: Api>(header: &RequestHeader, rest: Bytes, max_decoded_bytes: usize) -> Result<R, WireError> {
    let (api, version) = (R::KEY, header.version);
    if !R::VERSIONS.contains(&version) {
        return Err(WireError::UnsupportedVersion { api, version });
    }
    let mut body = guarded_body(api, &R::CODEC.shape, version, rest, max_decoded_bytes)?;
    (R::CODEC.decode)(&mut body, version).map_err(|error| WireError::Undecodable {
        api,
        version,
        reason: error.to_string().trim_end().into(),
    })
}

fn guarded_body(
    api: ApiKey,
    shape: &Shape,
    version: i16,
    mut rest: Bytes,
    limit: usize,
) -> Result<Bytes, WireError> {
    if shape.is_flexible(version) {
        let body = skip_tagged_fields(&rest).map_err(|_| WireError::BadHeader)?;
        rest.advance(rest.len() - body.len());
    }
    let len = guard::check(shape, version, &rest, limit).map_err(|refusal| match refusal {
        Refusal::Malformed { field, flaw } => WireError::Malformed { api, version, field, flaw },
        Refusal::OverBudget => WireError::TooLarge { api, limit },
    })?;
    rest.truncate(len);
    Ok(rest)
}

/// No tagged field of the header is defined.
fn skip_tagged_fields(mut bytes: &[u8]) -> Result<&[u8], Flaw> {
    for _ in 0..read::unsigned_varint(&mut bytes)? {
        read::tagged_field(&mut bytes)?;
    }
    Ok(bytes)
}
