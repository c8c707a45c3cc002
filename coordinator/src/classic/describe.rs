//! A classic group as DescribeGroups and ListGroups show it.

use kafka_protocol::messages::GroupId;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::list_groups_response::ListedGroup;

use super::member::Member;
use super::{ClassicGroup, State};
use crate::text::to_wire;

impl ClassicGroup {
    pub(crate) const TYPE: &str = "classic";

    pub(crate) fn state_name(&self) -> &'static str {
        match self.state {
            State::Empty { .. } => "Empty",
            State::PreparingRebalance(_) => "PreparingRebalance",
            State::CompletingRebalance { .. } => "CompletingRebalance",
            State::Stable => "Stable",
        }
    }

    pub(crate) fn listed(&self) -> ListedGroup {
        ListedGroup::default()
            .with_group_id(GroupId(to_wire(&self.id)))
            .with_protocol_type(to_wire(&self.protocol_type))
            .with_group_state(self.state_name().into())
            .with_group_type(Self::TYPE.into())
    }

    /// The protocol, subscriptions and assignments show only while they are in force.
    pub(crate) fn described(&self) -> DescribedGroup {
        let protocol = self.protocol.as_deref().filter(|_| matches!(self.state, State::Stable));
        DescribedGroup::default()
            .with_group_id(GroupId(to_wire(&self.id)))
            .with_group_state(self.state_name().into())
            .with_protocol_type(to_wire(&self.protocol_type))
            .with_protocol_data(to_wire(protocol.unwrap_or_default()))
            .with_members(self.members.iter().map(|member| described_member(member, protocol)).collect())
    }
}

fn described_member(member: &Member, protocol: Option<&str>) -> DescribedGroupMember {
    let described = DescribedGroupMember::default()
        .with_member_id(to_wire(&member.id))
        .with_group_instance_id(member.instance_id.as_deref().map(to_wire))
        .with_client_id(to_wire(&member.client_id))
        .with_client_host(to_wire(&member.client_host));
    match member.metadata(protocol) {
        Some(metadata) => {
            described.with_member_metadata(metadata.clone()).with_member_assignment(member.assignment.clone())
        }
        None => described,
    }
}
