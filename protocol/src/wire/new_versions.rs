//! Versions that Kafka 4.3 has and the codec lacks.
//!
//! Each adds a field or two to the codec's newest. So that handlers see one form, those fields travel among the
//! struct's unknown tagged fields, and the traits here read and write them. All these versions are flexible.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseGroup, DescribeShareGroupOffsetsResponsePartition,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, Request};

use super::error::CodecError;
use super::{Flaw, read, write};

/// Far from any that Kafka defines.
const TAG: i32 = 10_000;
const NO_TAGGED_FIELDS: u8 = 0;

/// What version 2 adds to ShareFetch and ShareAcknowledge.
pub trait ShareRequest {
    /// Whether its acknowledgements may renew locks.
    fn is_renew_ack(&self) -> bool;

    /// 0 asks for whole batches, and 1 for no more than `max_records`.
    fn share_acquire_mode(&self) -> i8 {
        0
    }
}

impl ShareRequest for ShareFetchRequest {
    fn is_renew_ack(&self) -> bool {
        added(&self.unknown_tagged_fields).is_some_and(|[_, renews]| renews != 0)
    }

    fn share_acquire_mode(&self) -> i8 {
        added(&self.unknown_tagged_fields).map_or(0, |[mode, _]| mode.cast_signed())
    }
}

impl ShareRequest for ShareAcknowledgeRequest {
    fn is_renew_ack(&self) -> bool {
        added(&self.unknown_tagged_fields).is_some_and(|[renews]| renews != 0)
    }
}

/// What version 2 adds to the answer to ShareAcknowledge.
pub trait WithLockTimeout {
    #[must_use]
    fn with_acquisition_lock_timeout_ms(self, millis: i32) -> Self;
}

impl WithLockTimeout for ShareAcknowledgeResponse {
    fn with_acquisition_lock_timeout_ms(self, millis: i32) -> Self {
        self.with_unknown_tagged_field(TAG, Bytes::copy_from_slice(&millis.to_be_bytes()))
    }
}

/// What version 1 adds to the answer to DescribeShareGroupOffsets.
pub trait WithLag {
    #[must_use]
    fn with_lag(self, lag: i64) -> Self;
}

impl WithLag for DescribeShareGroupOffsetsResponsePartition {
    fn with_lag(self, lag: i64) -> Self {
        self.with_unknown_tagged_field(TAG, Bytes::copy_from_slice(&lag.to_be_bytes()))
    }
}

fn added<const N: usize>(tagged: &BTreeMap<i32, Bytes>) -> Option<[u8; N]> {
    tagged.get(&TAG)?[..].try_into().ok()
}

pub(super) trait NewVersions: Request {
    /// How many bytes the new version adds to the request.
    const ADDED_LEN: usize = 0;

    /// Skips to where they are.
    fn skip_to_added(_body: &mut &[u8]) -> Result<(), Flaw> {
        Ok(())
    }

    fn tagged(&mut self) -> &mut BTreeMap<i32, Bytes>;

    fn encode_any(response: &Self::Response, out: &mut BytesMut, _version: i16) -> Result<(), CodecError> {
        Ok(response.encode(out, Self::VERSIONS.max)?)
    }
}

pub(super) fn decode<R: NewVersions>(body: &mut Bytes, version: i16) -> Result<R, CodecError> {
    let mut added = None;
    if version > R::VERSIONS.max && R::ADDED_LEN > 0 {
        let mut rest = &body[..];
        R::skip_to_added(&mut rest)?;
        let before = &body[..body.len() - rest.len()];
        added = Some(Bytes::copy_from_slice(read::take(&mut rest, R::ADDED_LEN)?));
        *body = [before, rest].concat().into();
    }
    let mut request = R::decode(body, version.min(R::VERSIONS.max))?;
    // A client's own field with this tag must not pass for what its version lacks.
    request.tagged().remove(&TAG);
    request.tagged().extend(added.map(|added| (TAG, added)));
    Ok(request)
}

pub(super) fn encode<R: NewVersions>(
    response: &R::Response,
    out: &mut BytesMut,
    version: i16,
) -> Result<(), CodecError> {
    R::encode_any(response, out, version)
}

/// The group's id, the member's id and the session's epoch.
fn skip_session(body: &mut &[u8]) -> Result<(), Flaw> {
    for _id in 0..2 {
        let len = read::compact_length(body)?;
        read::take(body, len.unwrap_or(0))?;
    }
    read::fixed::<4>(body).map(drop)
}

impl NewVersions for ShareFetchRequest {
    const ADDED_LEN: usize = 2;

    fn skip_to_added(body: &mut &[u8]) -> Result<(), Flaw> {
        skip_session(body)?;
        let _five_limits = read::fixed::<20>(body)?;
        Ok(())
    }

    fn tagged(&mut self) -> &mut BTreeMap<i32, Bytes> {
        &mut self.unknown_tagged_fields
    }
}

impl NewVersions for ShareAcknowledgeRequest {
    const ADDED_LEN: usize = 1;

    fn skip_to_added(body: &mut &[u8]) -> Result<(), Flaw> {
        skip_session(body)
    }

    fn tagged(&mut self) -> &mut BTreeMap<i32, Bytes> {
        &mut self.unknown_tagged_fields
    }

    fn encode_any(
        response: &ShareAcknowledgeResponse,
        out: &mut BytesMut,
        version: i16,
    ) -> Result<(), CodecError> {
        out.put_i32(response.throttle_time_ms);
        put_error(out, response.error_code, response.error_message.as_deref())?;
        if version >= 2 {
            out.put_slice(&added(&response.unknown_tagged_fields).unwrap_or(0_i32.to_be_bytes()));
        }
        write::array(out, &response.responses, true, |out, topic| Ok(topic.encode(out, 1)?))?;
        write::array(out, &response.node_endpoints, true, |out, node| Ok(node.encode(out, 1)?))?;
        out.put_u8(NO_TAGGED_FIELDS);
        Ok(())
    }
}

impl NewVersions for DescribeShareGroupOffsetsRequest {
    fn tagged(&mut self) -> &mut BTreeMap<i32, Bytes> {
        &mut self.unknown_tagged_fields
    }

    fn encode_any(
        response: &DescribeShareGroupOffsetsResponse,
        out: &mut BytesMut,
        version: i16,
    ) -> Result<(), CodecError> {
        out.put_i32(response.throttle_time_ms);
        write::array(out, &response.groups, true, |out, group| put_described_group(out, group, version))?;
        out.put_u8(NO_TAGGED_FIELDS);
        Ok(())
    }
}

fn put_described_group(
    out: &mut BytesMut,
    group: &DescribeShareGroupOffsetsResponseGroup,
    version: i16,
) -> Result<(), CodecError> {
    write::string(out, Some(&group.group_id), true)?;
    write::array(out, &group.topics, true, |out, topic| {
        write::string(out, Some(&topic.topic_name), true)?;
        out.put_slice(topic.topic_id.as_bytes());
        write::array(out, &topic.partitions, true, |out, it| put_described_partition(out, it, version))?;
        out.put_u8(NO_TAGGED_FIELDS);
        Ok(())
    })?;
    put_error(out, group.error_code, group.error_message.as_deref())?;
    out.put_u8(NO_TAGGED_FIELDS);
    Ok(())
}

fn put_described_partition(
    out: &mut BytesMut,
    partition: &DescribeShareGroupOffsetsResponsePartition,
    version: i16,
) -> Result<(), CodecError> {
    const UNKNOWN_LAG: i64 = -1;
    out.put_i32(partition.partition_index);
    out.put_i64(partition.start_offset);
    out.put_i32(partition.leader_epoch);
    if version >= 1 {
        out.put_slice(&added(&partition.unknown_tagged_fields).unwrap_or(UNKNOWN_LAG.to_be_bytes()));
    }
    put_error(out, partition.error_code, partition.error_message.as_deref())?;
    out.put_u8(NO_TAGGED_FIELDS);
    Ok(())
}

fn put_error(out: &mut BytesMut, code: i16, message: Option<&str>) -> Result<(), CodecError> {
    out.put_i16(code);
    write::string(out, message, true)
}
