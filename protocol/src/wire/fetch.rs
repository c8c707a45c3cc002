//! Fetch responses with holes where the records belong, so that those can go from file to socket.
//!
//! The codec can only copy records into its buffer, so the structs that enclose them are written here. A
//! test holds the result to the codec's bytes in every version.

use bytes::{BufMut, BytesMut};
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, NodeEndpoint, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use kafka_protocol::protocol::Encodable;

use super::error::CodecError;
use super::shape::Shaped;
use super::{WireError, response, write};
use crate::varint;

/// As [`encode`](super::encode), but the `records` of the nth partition are ignored and stand as a hole of
/// `record_lens[n]` bytes, which the frame's length counts. Returns for each partition the position in
/// `out` where its bytes belong.
///
/// Fields that `version` lacks are left out, and so are unknown tagged fields.
pub fn encode_fetch(
    out: &mut BytesMut,
    correlation_id: i32,
    version: i16,
    response: &FetchResponse,
    record_lens: &[usize],
) -> Result<Vec<usize>, WireError> {
    let is_flexible = FetchRequest::SHAPE.is_flexible(version);
    let mut writer =
        Writer { version, is_flexible, record_lens, holes: Vec::with_capacity(record_lens.len()) };
    let absent_bytes = record_lens.iter().copied().fold(0, usize::saturating_add);
    response::frame::<FetchRequest>(out, correlation_id, version, absent_bytes, |out| {
        writer.response(out, response)
    })?;
    Ok(writer.holes)
}

struct Writer<'a> {
    version: i16,
    is_flexible: bool,
    record_lens: &'a [usize],
    holes: Vec<usize>,
}

impl Writer<'_> {
    fn response(&mut self, out: &mut BytesMut, response: &FetchResponse) -> Result<(), CodecError> {
        if response.responses.iter().map(|topic| topic.partitions.len()).sum::<usize>()
            != self.record_lens.len()
        {
            return Err("it needs one length of records for each partition".into());
        }
        out.put_i32(response.throttle_time_ms);
        if self.version >= 7 {
            out.put_i16(response.error_code);
            out.put_i32(response.session_id);
        }
        write::array(out, &response.responses, self.is_flexible, |out, topic| self.topic(out, topic))?;
        if self.is_flexible {
            self.response_tags(out, if self.version >= 16 { &response.node_endpoints } else { &[] })?;
        }
        Ok(())
    }

    fn topic(&mut self, out: &mut BytesMut, topic: &FetchableTopicResponse) -> Result<(), CodecError> {
        if self.version >= 13 {
            out.put_slice(topic.topic_id.as_bytes());
        } else {
            write::string(out, Some(&topic.topic), self.is_flexible)?;
        }
        write::array(out, &topic.partitions, self.is_flexible, |out, partition| {
            self.partition(out, partition)
        })?;
        if self.is_flexible {
            out.put_u8(0); // No tagged fields.
        }
        Ok(())
    }

    fn partition(&mut self, out: &mut BytesMut, partition: &PartitionData) -> Result<(), CodecError> {
        out.put_i32(partition.partition_index);
        out.put_i16(partition.error_code);
        out.put_i64(partition.high_watermark);
        out.put_i64(partition.last_stable_offset);
        if self.version >= 5 {
            out.put_i64(partition.log_start_offset);
        }
        match &partition.aborted_transactions {
            Some(aborted) => self.structs(out, aborted)?,
            None => write::length(out, None, self.is_flexible),
        }
        if self.version >= 11 {
            out.put_i32(partition.preferred_read_replica.0);
        }
        write::length(out, Some(self.record_lens[self.holes.len()]), self.is_flexible);
        self.holes.push(out.len());
        if self.is_flexible {
            self.partition_tags(out, partition)?;
        }
        Ok(())
    }

    fn partition_tags(&self, out: &mut BytesMut, partition: &PartitionData) -> Result<(), CodecError> {
        let count_position = out.len();
        out.put_u8(0);
        let count = self.tagged_struct(out, 0, &partition.diverging_epoch)?
            + self.tagged_struct(out, 1, &partition.current_leader)?
            + self.tagged_struct(out, 2, &partition.snapshot_id)?;
        for (&tag, value) in &partition.unknown_tagged_fields {
            varint::put_unsigned(out, tag.cast_unsigned().into());
            varint::put_unsigned(out, value.len() as u64);
            out.put_slice(value);
        }
        // They are the broker's own, and so few that the count is one byte.
        out[count_position] = count + partition.unknown_tagged_fields.len() as u8;
        Ok(())
    }

    /// Returns how many fields it wrote: none for the default value.
    fn tagged_struct<T>(&self, out: &mut BytesMut, tag: u8, value: &T) -> Result<u8, CodecError>
    where
        T: Encodable + Default + PartialEq,
    {
        if *value == T::default() {
            return Ok(0);
        }
        out.put_u8(tag);
        varint::put_unsigned(out, value.compute_size(self.version)? as u64);
        value.encode(out, self.version)?;
        Ok(1)
    }

    fn response_tags(&self, out: &mut BytesMut, endpoints: &[NodeEndpoint]) -> Result<(), CodecError> {
        out.put_u8(u8::from(!endpoints.is_empty()));
        if !endpoints.is_empty() {
            let mut value = BytesMut::new();
            self.structs(&mut value, endpoints)?;
            out.put_u8(0); // Their tag.
            varint::put_unsigned(out, value.len() as u64);
            out.put_slice(&value);
        }
        Ok(())
    }

    fn structs(&self, out: &mut BytesMut, structs: &[impl Encodable]) -> Result<(), CodecError> {
        write::array(out, structs, self.is_flexible, |out, element| Ok(element.encode(out, self.version)?))
    }
}
