//! Versions that Kafka 4 and the codec have dropped, and that sarama and kafka-go still send.
//!
//! Such a request is rewritten as the codec's oldest version, so that handlers see one form. None of
//! these versions is flexible.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::delete_acls_response::DeleteAclsMatchingAcl;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, Request};

use super::error::CodecError;
use super::{Flaw, read, write};

pub(super) trait OldVersions: Request {
    /// Rewrites a body that has passed the guard and has nothing after it.
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        Ok(body)
    }

    fn encode_old(response: &Self::Response, out: &mut BytesMut, _version: i16) -> Result<(), CodecError> {
        Ok(response.encode(out, Self::VERSIONS.min)?)
    }
}

pub(super) fn decode<R: OldVersions>(body: &mut Bytes, version: i16) -> Result<R, CodecError> {
    if version < R::VERSIONS.min {
        *body = R::upgrade(std::mem::take(body), version)?;
    }
    Ok(R::decode(body, version.max(R::VERSIONS.min))?)
}

pub(super) fn encode<R: OldVersions>(
    response: &R::Response,
    out: &mut BytesMut,
    version: i16,
) -> Result<(), CodecError> {
    if version < R::VERSIONS.min {
        R::encode_old(response, out, version)
    } else {
        Ok(response.encode(out, version)?)
    }
}

/// Version 1 changed only how throttling works.
impl OldVersions for DescribeLogDirsRequest {}

impl OldVersions for OffsetCommitRequest {
    /// Version 2 has one retention time in place of a commit time for each partition. The client's
    /// commit times are dropped: offsets expire by the broker's clock.
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        const BROKERS_RETENTION: i64 = -1;
        let mut rewrite = Rewrite { from: &body, to: Vec::with_capacity(body.len() + size_of::<i64>()) };
        let _group_id = rewrite.copy(read::string)?;
        let _generation = rewrite.copy(read::fixed::<4>)?;
        let _member_id = rewrite.copy(read::string)?;
        rewrite.to.put_i64(BROKERS_RETENTION);
        for _topic in 0..rewrite.copy(read::length)?.unwrap_or(0) {
            let _name = rewrite.copy(read::string)?;
            for _partition in 0..rewrite.copy(read::length)?.unwrap_or(0) {
                let _index_and_offset = rewrite.copy(read::fixed::<12>)?;
                let _commit_time = read::fixed::<8>(&mut rewrite.from)?;
                let _metadata = rewrite.copy(read::string)?;
            }
        }
        Ok(rewrite.to.into())
    }
}

impl OldVersions for CreateTopicsRequest {
    /// Version 1 added `validate_only`.
    fn upgrade(body: Bytes, version: i16) -> Result<Bytes, Flaw> {
        Ok(if version == 0 { with_false(&body) } else { body })
    }

    /// Version 1 added the error message, and version 2 the throttle time.
    fn encode_old(
        response: &CreateTopicsResponse,
        out: &mut BytesMut,
        version: i16,
    ) -> Result<(), CodecError> {
        write::array(out, &response.topics, false, |out, topic| {
            write::string(out, Some(&topic.name), false)?;
            out.put_i16(topic.error_code);
            if version == 1 {
                write::string(out, topic.error_message.as_deref(), false)?;
            }
            Ok(())
        })
    }
}

impl OldVersions for DeleteTopicsRequest {
    /// Version 1 added the throttle time.
    fn encode_old(
        response: &DeleteTopicsResponse,
        out: &mut BytesMut,
        _version: i16,
    ) -> Result<(), CodecError> {
        write::array(out, &response.responses, false, |out, topic| Ok(topic.encode(out, 1)?))
    }
}

impl OldVersions for DescribeConfigsRequest {
    /// Version 1 added `include_synonyms`.
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        Ok(with_false(&body))
    }

    /// Version 1 added synonyms, and has a source in place of `is_default`.
    fn encode_old(
        response: &DescribeConfigsResponse,
        out: &mut BytesMut,
        _version: i16,
    ) -> Result<(), CodecError> {
        out.put_i32(response.throttle_time_ms);
        write::array(out, &response.results, false, encode_described_resource)
    }
}

fn encode_described_resource(out: &mut BytesMut, resource: &DescribeConfigsResult) -> Result<(), CodecError> {
    out.put_i16(resource.error_code);
    write::string(out, resource.error_message.as_deref(), false)?;
    out.put_i8(resource.resource_type);
    write::string(out, Some(&resource.resource_name), false)?;
    write::array(out, &resource.configs, false, |out, config| {
        write::string(out, Some(&config.name), false)?;
        write::string(out, config.value.as_deref(), false)?;
        out.put_u8(config.read_only.into());
        out.put_u8(is_default(resource.resource_type, config.config_source).into());
        out.put_u8(config.is_sensitive.into());
        Ok(())
    })
}

/// Clients take any other value of a topic for its own override, so one that it inherits is a default.
fn is_default(resource_type: i8, source: i8) -> bool {
    const TOPIC_RESOURCE: i8 = 2;
    const TOPIC_SOURCE: i8 = 1;
    const DEFAULT_SOURCE: i8 = 5;
    if resource_type == TOPIC_RESOURCE { source != TOPIC_SOURCE } else { source == DEFAULT_SOURCE }
}

impl OldVersions for DescribeAclsRequest {
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        let mut rewrite = Rewrite { from: &body, to: Vec::with_capacity(body.len() + 1) };
        rewrite.acl()?;
        Ok(rewrite.to.into())
    }

    fn encode_old(
        response: &DescribeAclsResponse,
        out: &mut BytesMut,
        _version: i16,
    ) -> Result<(), CodecError> {
        out.put_i32(response.throttle_time_ms);
        out.put_i16(response.error_code);
        write::string(out, response.error_message.as_deref(), false)?;
        write::array(out, &response.resources, false, |out, resource| {
            out.put_i8(resource.resource_type);
            write::string(out, Some(&resource.resource_name), false)?;
            write::array(out, &resource.acls, false, |out, acl| Ok(acl.encode(out, 1)?))
        })
    }
}

impl OldVersions for CreateAclsRequest {
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        with_literal_acls(&body)
    }
}

impl OldVersions for DeleteAclsRequest {
    fn upgrade(body: Bytes, _version: i16) -> Result<Bytes, Flaw> {
        with_literal_acls(&body)
    }

    fn encode_old(
        response: &DeleteAclsResponse,
        out: &mut BytesMut,
        _version: i16,
    ) -> Result<(), CodecError> {
        out.put_i32(response.throttle_time_ms);
        write::array(out, &response.filter_results, false, |out, result| {
            out.put_i16(result.error_code);
            write::string(out, result.error_message.as_deref(), false)?;
            write::array(out, &result.matching_acls, false, encode_deleted_acl)
        })
    }
}

fn encode_deleted_acl(out: &mut BytesMut, acl: &DeleteAclsMatchingAcl) -> Result<(), CodecError> {
    out.put_i16(acl.error_code);
    write::string(out, acl.error_message.as_deref(), false)?;
    out.put_i8(acl.resource_type);
    for text in [&acl.resource_name, &acl.principal, &acl.host] {
        write::string(out, Some(text), false)?;
    }
    out.put_i8(acl.operation);
    out.put_i8(acl.permission_type);
    Ok(())
}

fn with_literal_acls(body: &[u8]) -> Result<Bytes, Flaw> {
    // An ACL has at least nine bytes, and gains one.
    let mut rewrite = Rewrite { from: body, to: Vec::with_capacity(body.len() + body.len() / 9) };
    for _acl in 0..rewrite.copy(read::length)?.unwrap_or(0) {
        rewrite.acl()?;
    }
    Ok(rewrite.to.into())
}

fn with_false(body: &[u8]) -> Bytes {
    [body, &[0]].concat().into()
}

struct Rewrite<'a> {
    from: &'a [u8],
    to: Vec<u8>,
}

impl<'a> Rewrite<'a> {
    /// Copies the bytes that `read` takes.
    fn copy<T>(&mut self, read: impl FnOnce(&mut &'a [u8]) -> Result<T, Flaw>) -> Result<T, Flaw> {
        let before = self.from;
        let value = read(&mut self.from)?;
        self.to.extend_from_slice(&before[..before.len() - self.from.len()]);
        Ok(value)
    }

    /// Version 1 gave ACLs and their filters a pattern type. Before that, all were literal.
    fn acl(&mut self) -> Result<(), Flaw> {
        const LITERAL: i8 = 3;
        let _resource_type = self.copy(read::fixed::<1>)?;
        let _name = self.copy(read::string)?;
        self.to.put_i8(LITERAL);
        let _principal = self.copy(read::string)?;
        let _host = self.copy(read::string)?;
        let _operation_and_permission = self.copy(read::fixed::<2>)?;
        Ok(())
    }
}
