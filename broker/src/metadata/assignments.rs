//! Reads from an image what each of this node's replicas is to do.

use ottla_cluster::image::{self, Image};
use ottla_cluster::replica::{Brokers, Standing, may_copy_again};
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::{NodeId, PartitionId};

use crate::node::Node;
use crate::partition::{Assignment, Following, Leading, Source};

/// What goes into every partition's role. When it changes, all of them are assigned anew.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Assignments {
    /// `None` until this process has registered: what the image says of the node was then said of an earlier one.
    own: Option<NodeId>,
    brokers: Brokers,
    fetchers: u32,
}

impl Assignments {
    pub(super) fn new(node: &Node, image: &Image, fetchers: u32) -> Self {
        let brokers =
            image.brokers().map(|it| (it.id, Standing { epoch: it.epoch, is_live: it.is_available() }));
        Self { own: node.registration(image).map(|own| own.id), brokers: brokers.collect(), fetchers }
    }

    pub(super) fn of<'a>(
        &'a self,
        id: PartitionId,
        state: &'a image::Partition,
        min_in_sync: usize,
        settings: &TopicSettings,
    ) -> Assignment<'a> {
        let (Some(own), Some(leader)) = (self.own, state.leader) else { return Assignment::Idle };
        if leader == own {
            let is_throttled = settings.throttled_as_leader.contains(id.index);
            return Assignment::Lead(Leading {
                leader,
                state,
                min_in_sync,
                brokers: &self.brokers,
                is_throttled,
            });
        }
        Assignment::Follow(Following {
            source: Source { leader, lane: self.lane(id) },
            epoch: state.leader_epoch,
            is_in_sync: state.in_sync.contains(&own),
            is_throttled: settings.throttled_as_follower.contains(id.index),
            may_copy_again: may_copy_again(own, state, min_in_sync),
        })
    }

    /// Mixed, since one leader's partitions of a topic tend to be a fixed step apart.
    fn lane(&self, id: PartitionId) -> u32 {
        fastrand::Rng::with_seed(id.topic.0.as_u64_pair().1 ^ id.index as u64).u32(..self.fetchers.max(1))
    }
}
