//! A client on the stage: how it is set up, what it has been told, and the requests that it makes.

use std::net::Ipv4Addr;

use bytes::{BufMut, Bytes};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::{
    GroupId, HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, OffsetCommitRequest, SyncGroupRequest,
    TopicName,
};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::wire::Api;

use super::consumers::Consuming;
use crate::Caller;
use crate::text::to_wire;

/// Also the client's id.
pub(crate) type Name = &'static str;

#[derive(Clone)]
pub(crate) struct Client {
    pub name: Name,
    pub group: &'static str,
    /// Each API is spoken in the version nearest to this.
    pub version: i16,
    pub instance_id: Option<&'static str>,
    pub session_secs: u64,
    pub rebalance_secs: u64,
    pub protocol_type: &'static str,
    pub protocols: Vec<&'static str>,
    pub metadata: Bytes,
    pub member_id: StrBytes,
    pub generation: i32,
    pub consuming: Consuming,
}

impl Client {
    pub(super) fn new(name: Name) -> Self {
        Self {
            name,
            group: "billing",
            version: i16::MAX,
            instance_id: None,
            session_secs: 45,
            rebalance_secs: 300,
            protocol_type: "consumer",
            protocols: vec!["range"],
            metadata: subscription("orders", ""),
            member_id: StrBytes::new(),
            generation: -1,
            consuming: Consuming { topics: vec!["orders"], ..Consuming::default() },
        }
    }

    pub(crate) fn subscribe(&mut self, topic: &str, user_data: &str) {
        self.metadata = subscription(topic, user_data);
    }

    /// As a new process would.
    pub(crate) fn forget(&mut self) {
        (self.member_id, self.generation) = (StrBytes::new(), -1);
    }

    pub(super) fn learn(&mut self, response: &JoinGroupResponse) {
        if response.error_code == 0 {
            self.generation = response.generation_id;
        }
        self.member_id = response.member_id.clone();
    }

    pub(crate) fn caller<R: Api>(&self) -> Caller<'static> {
        let version = self.version.clamp(*R::VERSIONS.start(), *R::VERSIONS.end());
        Caller { client_id: self.name, host: Ipv4Addr::new(192, 0, 2, 7).into(), version }
    }

    pub(crate) fn group_id(&self) -> GroupId {
        GroupId(self.group.into())
    }

    pub(crate) fn join_request(&self) -> JoinGroupRequest {
        let millis = |secs: u64| i32::try_from(secs * 1000).unwrap();
        let offer = |&name| {
            JoinGroupRequestProtocol::default().with_name(to_wire(name)).with_metadata(self.metadata.clone())
        };
        JoinGroupRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(self.member_id.clone())
            .with_group_instance_id(self.instance_id.map(to_wire))
            .with_session_timeout_ms(millis(self.session_secs))
            .with_rebalance_timeout_ms(if self.version == 0 { -1 } else { millis(self.rebalance_secs) })
            .with_protocol_type(self.protocol_type.into())
            .with_protocols(self.protocols.iter().map(offer).collect())
    }

    pub(crate) fn sync_request(&self) -> SyncGroupRequest {
        SyncGroupRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(self.member_id.clone())
            .with_group_instance_id(self.instance_id.map(to_wire))
            .with_generation_id(self.generation)
    }

    pub(crate) fn heartbeat_request(&self) -> HeartbeatRequest {
        HeartbeatRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(self.member_id.clone())
            .with_group_instance_id(self.instance_id.map(to_wire))
            .with_generation_id(self.generation)
    }

    /// Of topic, partition and offset.
    pub(crate) fn commit_request(&self, offsets: &[(&str, i32, i64)]) -> OffsetCommitRequest {
        let topics = offsets.iter().map(|&(topic, index, offset)| {
            let partition = OffsetCommitRequestPartition::default()
                .with_partition_index(index)
                .with_committed_offset(offset);
            OffsetCommitRequestTopic::default()
                .with_name(TopicName(to_wire(topic)))
                .with_partitions(vec![partition])
        });
        OffsetCommitRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(self.member_id.clone())
            .with_group_instance_id(self.instance_id.map(to_wire))
            .with_generation_id_or_member_epoch(self.generation)
            .with_topics(topics.collect())
    }
}

/// Version 0 of a consumer's metadata, with one topic.
fn subscription(topic: &str, user_data: &str) -> Bytes {
    let mut bytes = vec![0, 0, 0, 0, 0, 1];
    bytes.put_u16(topic.len().try_into().unwrap());
    bytes.put(topic.as_bytes());
    bytes.put_u32(user_data.len().try_into().unwrap());
    bytes.put(user_data.as_bytes());
    bytes.into()
}
