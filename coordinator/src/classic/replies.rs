//! The right to answer a JoinGroup or a SyncGroup. Answering uses it up, so nobody is answered twice.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupResponse, SyncGroupResponse};

use super::ClassicGroup;
use super::member::Member;
use crate::text::to_wire;
use crate::{Parked, Step, Token};

/// The JoinGroup version from which the protocol's name may be null.
const NULLABLE_PROTOCOL_VERSION: i16 = 7;

#[derive(Debug)]
pub(super) struct JoinWaiter {
    pub token: Token,
    pub version: i16,
}

impl JoinWaiter {
    pub(super) fn answer(self, step: &mut Step, response: JoinGroupResponse) {
        step.replies.push((self.token, Parked::Join(response)));
    }

    pub(super) fn refuse(self, step: &mut Step, member_id: &str, error: ResponseError) {
        let response = JoinGroupResponse::default()
            .with_error_code(error.code())
            .with_member_id(to_wire(member_id))
            .with_protocol_name((self.version < NULLABLE_PROTOCOL_VERSION).then(Default::default));
        self.answer(step, response);
    }
}

#[derive(Debug)]
pub(crate) struct SyncWaiter(pub Token);

impl SyncWaiter {
    pub(crate) fn answer(self, step: &mut Step, response: SyncGroupResponse) {
        step.replies.push((self.0, Parked::Sync(response)));
    }

    pub(crate) fn refuse(self, step: &mut Step, error: ResponseError) {
        self.answer(step, SyncGroupResponse::default().with_error_code(error.code()));
    }
}

impl ClassicGroup {
    /// The current generation, as one member is to see it: only the leader learns of the others.
    pub(super) fn join_response(&self, id: &str) -> JoinGroupResponse {
        let mut response = JoinGroupResponse::default()
            .with_generation_id(self.generation)
            .with_protocol_type(Some(to_wire(&self.protocol_type)))
            .with_protocol_name(Some(to_wire(self.protocol.as_deref().unwrap_or_default())))
            .with_leader(to_wire(self.members.leader().unwrap_or_default()))
            .with_member_id(to_wire(id));
        if self.members.is_leader(id) {
            response.members = self.members.iter().map(|member| self.introduce(member)).collect();
        }
        response
    }

    fn introduce(&self, member: &Member) -> JoinGroupResponseMember {
        JoinGroupResponseMember::default()
            .with_member_id(to_wire(&member.id))
            .with_group_instance_id(member.instance_id.as_deref().map(to_wire))
            .with_metadata(member.metadata(self.protocol.as_deref()).cloned().unwrap_or_default())
    }

    pub(super) fn sync_response(&self, id: &str) -> SyncGroupResponse {
        SyncGroupResponse::default()
            .with_protocol_type(Some(to_wire(&self.protocol_type)))
            .with_protocol_name(self.protocol.as_deref().map(to_wire))
            .with_assignment(self.members.get(id).map(|member| member.assignment.clone()).unwrap_or_default())
    }
}
