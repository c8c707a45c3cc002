//! A group as ConsumerGroupDescribe, ShareGroupDescribe and ListGroups show it.

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{
    GroupId, TopicName, consumer_group_describe_response as consumer, share_group_describe_response as share,
};
use ottla_cluster::image::Image;
use ottla_protocol::PartitionId;
use uuid::Uuid;

use super::{AssignedGroup, Member};
use crate::Step;
use crate::records::{Kind, Partitions, by_topic};
use crate::text::to_wire;

/// Kafka's name for its one assignor of share groups.
const SHARE_ASSIGNOR: &str = "simple";

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Consumer => "consumer",
            Self::Share => "share",
        }
    }
}

impl AssignedGroup {
    pub(crate) fn state_name(&self) -> &'static str {
        match self.kind {
            _ if self.is_empty() => "Empty",
            Kind::Consumer if self.is_assignment_due() => "Assigning",
            Kind::Consumer if !self.is_stable() => "Reconciling",
            Kind::Consumer | Kind::Share => "Stable",
        }
    }

    pub(crate) fn listed(&self) -> ListedGroup {
        ListedGroup::default()
            .with_group_id(GroupId(to_wire(&self.id)))
            .with_protocol_type(self.kind.name().into())
            .with_group_state(self.state_name().into())
            .with_group_type(self.kind.name().into())
    }

    pub(crate) fn described_consumers(&self, step: &Step) -> consumer::DescribedGroup {
        consumer::DescribedGroup::default()
            .with_group_id(GroupId(to_wire(&self.id)))
            .with_group_state(self.state_name().into())
            .with_group_epoch(self.current.epoch)
            .with_assignment_epoch(self.target.epoch)
            .with_assignor_name(self.assignor(step).name().into())
            .with_members(
                self.members.iter().map(|(id, member)| member.as_consumer(id, step.image)).collect(),
            )
    }

    pub(crate) fn described_share_consumers(&self, image: &Image) -> share::DescribedGroup {
        share::DescribedGroup::default()
            .with_group_id(GroupId(to_wire(&self.id)))
            .with_group_state(self.state_name().into())
            .with_group_epoch(self.current.epoch)
            .with_assignment_epoch(self.target.epoch)
            .with_assignor_name(SHARE_ASSIGNOR.into())
            .with_members(
                self.members.iter().map(|(id, member)| member.as_share_consumer(id, image)).collect(),
            )
    }
}

impl Member {
    fn as_consumer(&self, id: &str, image: &Image) -> consumer::Member {
        let Self { details, standing, target, .. } = self;
        let assignment = |partitions: &Partitions| {
            let topics = named(image, partitions).map(|(id, name, indexes)| {
                consumer::TopicPartitions::default()
                    .with_topic_id(id)
                    .with_topic_name(name)
                    .with_partitions(indexes)
            });
            consumer::Assignment::default().with_topic_partitions(topics.collect())
        };
        consumer::Member::default()
            .with_member_id(to_wire(id))
            .with_instance_id(details.instance_id.as_deref().map(to_wire))
            .with_rack_id(details.rack.as_deref().map(to_wire))
            .with_member_epoch(standing.epoch)
            .with_client_id(to_wire(&details.client_id))
            .with_client_host(to_wire(&details.client_host))
            .with_subscribed_topic_names(self.topic_names())
            .with_subscribed_topic_regex(Some(to_wire(details.pattern.as_deref().unwrap_or_default())))
            .with_assignment(assignment(
                &standing.assigned.keys().chain(standing.revoking.keys()).copied().collect(),
            ))
            .with_target_assignment(assignment(target))
            .with_member_type(details.classic.is_none().into())
    }

    fn as_share_consumer(&self, id: &str, image: &Image) -> share::Member {
        let topics = named(image, self.standing.assigned.keys()).map(|(id, name, indexes)| {
            share::TopicPartitions::default().with_topic_id(id).with_topic_name(name).with_partitions(indexes)
        });
        share::Member::default()
            .with_member_id(to_wire(id))
            .with_rack_id(self.details.rack.as_deref().map(to_wire))
            .with_member_epoch(self.standing.epoch)
            .with_client_id(to_wire(&self.details.client_id))
            .with_client_host(to_wire(&self.details.client_host))
            .with_subscribed_topic_names(self.topic_names())
            .with_assignment(share::Assignment::default().with_topic_partitions(topics.collect()))
    }

    fn topic_names(&self) -> Vec<TopicName> {
        self.details.topics.iter().map(|name| TopicName(to_wire(name))).collect()
    }
}

/// Leaves out deleted topics.
fn named<'a>(
    image: &Image,
    partitions: impl IntoIterator<Item = &'a PartitionId>,
) -> impl Iterator<Item = (Uuid, TopicName, Vec<i32>)> {
    let topics = by_topic(partitions).into_iter();
    topics.filter_map(|(id, indexes)| Some((id.0, TopicName(to_wire(&image.topic_by_id(id)?.name)), indexes)))
}
