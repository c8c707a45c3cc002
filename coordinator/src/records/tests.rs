//! The records that are written below, byte for byte, were read by Kafka 4.3.0's `OffsetsMessageFormatter`
//! and `GroupMetadataMessageFormatter`.

use std::time::Duration;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp, TopicId};
use uuid::Uuid;

use super::*;
use crate::GroupShard;

const OFFSET_KEY: &[u8] = b"\0\x01\0\x07billing\0\x06orders\0\0\0\x03";
const GROUP_KEY: &[u8] = b"\0\x02\0\x07billing";
const TIME: Timestamp = Timestamp(0x0190_0000_0000);

fn offset(expires_at: Option<Timestamp>) -> Record<'static> {
    let offset = StoredOffset {
        topic_id: TopicId(Uuid::from_bytes(*b"sixteen byte id.")),
        offset: Offset(42),
        leader_epoch: LeaderEpoch(5),
        metadata: "note",
        committed_at: TIME,
        expires_at,
    };
    Record::Offset(OffsetKey { group: "billing", topic: "orders", partition: 3 }, Some(offset))
}

fn group() -> Record<'static> {
    let member = StoredMember {
        id: "east-1",
        instance_id: Some("east"),
        client_id: "alice",
        client_host: "/192.0.2.7",
        rebalance_timeout: Duration::from_secs(300),
        session_timeout: Duration::from_secs(45),
        subscription: b"in",
        assignment: b"out",
    };
    let group = StoredGroup {
        protocol_type: "consumer",
        generation: 7,
        protocol: Some("range"),
        leader: Some("east-1"),
        stored_at: TIME,
        members: vec![member],
    };
    Record::Group("billing", Some(group))
}

#[track_caller]
fn assert_bytes(record: Record, key: &[u8], value: Option<&[u8]>) {
    assert_eq!(record.encode(), StateRecord { key: key.to_vec(), value: value.map(<[u8]>::to_vec) });
    assert_eq!(Record::decode(key, value), Ok(record));
}

#[test]
fn an_offset_is_version_4_with_the_topic_id() {
    let value = b"\0\x04\0\0\0\0\0\0\0\x2a\0\0\0\x05\x05note\0\0\x01\x90\0\0\0\0\
        \x01\0\x10sixteen byte id.";
    assert_bytes(offset(None), OFFSET_KEY, Some(value));
}

#[test]
fn an_expiry_time_is_one_more_tagged_field() {
    let value = b"\0\x04\0\0\0\0\0\0\0\x2a\0\0\0\x05\x05note\0\0\x01\x90\0\0\0\0\
        \x02\0\x10sixteen byte id.\x90\x4e\x08\0\0\0\0\0\0\0\x09";
    assert_bytes(offset(Some(Timestamp(9))), OFFSET_KEY, Some(value));
}

#[test]
fn a_group_is_version_3() {
    let value = b"\0\x03\0\x08consumer\0\0\0\x07\0\x05range\0\x06east-1\0\0\x01\x90\0\0\0\0\0\0\0\x01\
        \0\x06east-1\0\x04east\0\x05alice\0\x0a/192.0.2.7\0\x04\x93\xe0\0\0\xaf\xc8\0\0\0\x02in\0\0\0\x03out";
    assert_bytes(group(), GROUP_KEY, Some(value));
}

#[test]
fn an_empty_group_has_a_null_protocol_and_leader() {
    let empty = StoredGroup { stored_at: TIME, ..Default::default() };
    let value = b"\0\x03\0\0\0\0\0\0\xff\xff\xff\xff\0\0\x01\x90\0\0\0\0\0\0\0\0";
    assert_bytes(Record::Group("billing", Some(empty)), GROUP_KEY, Some(value));
}

#[test]
fn a_tombstone_is_a_key_alone() {
    let key = OffsetKey { group: "billing", topic: "orders", partition: 3 };
    assert_bytes(Record::Offset(key, None), OFFSET_KEY, None);
    assert_bytes(Record::Group("billing", None), GROUP_KEY, None);
}

#[test]
fn a_later_release_may_add_tagged_fields_but_no_types_or_versions() {
    let value = b"\0\x04\0\0\0\0\0\0\0\x2a\0\0\0\x05\x05note\0\0\x01\x90\0\0\0\0\
        \x02\0\x10sixteen byte id.\x01\x03new";
    assert_eq!(Record::decode(OFFSET_KEY, Some(value)), Ok(offset(None)));
    assert_eq!(Record::decode(b"\0\x11", None), Err(RecordError::UnknownType(17)));
    assert_eq!(Record::decode(OFFSET_KEY, Some(b"\0\x05")), Err(RecordError::UnknownVersion(5)));
}

#[test]
fn a_record_cut_short_is_an_error_and_no_damage_is_a_panic() {
    for record in [offset(Some(TIME)), group()] {
        let StateRecord { key, value } = record.encode();
        let value = value.unwrap();
        for len in 0..key.len() {
            assert!(Record::decode(&key[..len], Some(&value)).is_err());
        }
        for at in 0..value.len() {
            assert!(Record::decode(&key, Some(&value[..at])).is_err());
            for byte in [0, 1, 0x7f, 0x80, 0xff] {
                let mut damaged = value.clone();
                damaged[at] = byte;
                let _either = GroupShard::new(0).replay(&key, Some(&damaged));
            }
        }
    }
}
