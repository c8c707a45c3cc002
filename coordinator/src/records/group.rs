//! Kafka's `GroupMetadataValue`: a classic group as it last stood, either stable or empty.

use std::time::Duration;

use ottla_protocol::Timestamp;

use super::RecordError;
use super::fields::{Reader, Writer};

/// The version that Kafka 4.3 writes.
const VERSION: i16 = 3;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct StoredGroup<'a> {
    /// Empty for a group that has never had a member.
    pub protocol_type: &'a str,
    pub generation: i32,
    pub protocol: Option<&'a str>,
    pub leader: Option<&'a str>,
    pub stored_at: Timestamp,
    pub members: Vec<StoredMember<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct StoredMember<'a> {
    pub id: &'a str,
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub client_host: &'a str,
    pub rebalance_timeout: Duration,
    pub session_timeout: Duration,
    /// The member's metadata for the group's protocol.
    pub subscription: &'a [u8],
    pub assignment: &'a [u8],
}

impl<'a> StoredGroup<'a> {
    pub(super) fn read(mut value: Reader<'a>) -> Result<Self, RecordError> {
        value.version(VERSION)?;
        Ok(Self {
            protocol_type: value.string()?,
            generation: value.i32()?,
            protocol: value.nullable_string()?,
            leader: value.nullable_string()?,
            stored_at: Timestamp(value.i64()?),
            members: (0..value.count()?).map(|_| StoredMember::read(&mut value)).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let value = Writer::starting_with(VERSION)
            .string(self.protocol_type)
            .i32(self.generation)
            .nullable_string(self.protocol)
            .nullable_string(self.leader)
            .i64(self.stored_at.0)
            .count(self.members.len());
        self.members.iter().fold(value, |value, member| member.write(value)).finish()
    }
}

impl<'a> StoredMember<'a> {
    fn read(value: &mut Reader<'a>) -> Result<Self, RecordError> {
        Ok(Self {
            id: value.string()?,
            instance_id: value.nullable_string()?,
            client_id: value.string()?,
            client_host: value.string()?,
            rebalance_timeout: value.millis()?,
            session_timeout: value.millis()?,
            subscription: value.bytes()?,
            assignment: value.bytes()?,
        })
    }

    fn write(&self, value: Writer) -> Writer {
        value
            .string(self.id)
            .nullable_string(self.instance_id)
            .string(self.client_id)
            .string(self.client_host)
            .millis(self.rebalance_timeout)
            .millis(self.session_timeout)
            .bytes(self.subscription)
            .bytes(self.assignment)
    }
}
