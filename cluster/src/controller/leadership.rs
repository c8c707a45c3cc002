//! Who leads a partition and who is in sync, as brokers come and go.

use std::collections::BTreeMap;

use ottla_protocol::NodeId;

use super::Controller;
use crate::image::Partition;
use crate::records::{Leadership, Record, TopicPartitions};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Election {
    leader: Option<NodeId>,
    in_sync: Vec<NodeId>,
}

impl Controller {
    /// Brings up to date the partitions of a broker that was just fenced or unfenced.
    pub(super) fn elect_leaders_around(&mut self, broker: NodeId) {
        let mut changes = BTreeMap::<Election, Vec<TopicPartitions>>::new();
        for topic in self.image.topics() {
            let id = topic.id.0.into();
            let affected = topic.partitions.iter().zip(0..).filter(|(it, _)| it.in_sync.contains(&broker));
            for (partition, index) in affected {
                let Some(election) = self.elect(partition) else { continue };
                let topics = changes.entry(election).or_default();
                match topics.last_mut() {
                    Some(last) if last.topic == id => last.indexes.push(index),
                    _ => topics.push(TopicPartitions { topic: id, indexes: vec![index] }),
                }
            }
        }
        for (Election { leader, in_sync }, topics) in changes {
            let in_sync = in_sync.iter().map(|id| id.0).collect();
            self.record(Record::Leadership(Leadership { leader: leader.map(|id| id.0), in_sync, topics }));
        }
    }

    /// What must change, if anything. Only a replica that is in sync may lead, since no other is known to
    /// hold every committed record. So the last one stays in the set, and the partition waits for it.
    fn elect(&self, partition: &Partition) -> Option<Election> {
        let running: Vec<_> = partition.in_sync.iter().copied().filter(|&id| self.is_unfenced(id)).collect();
        let leader =
            partition.leader.iter().chain(&partition.replicas).copied().find(|id| running.contains(id));
        let in_sync = if running.is_empty() { partition.in_sync.clone() } else { running };
        (leader != partition.leader || in_sync != partition.in_sync).then_some(Election { leader, in_sync })
    }
}
