//! A topic and its partitions, and the rules for a topic's name.

use ottla_protocol::{LeaderEpoch, NodeId, TopicId};

use super::Overrides;
use crate::records::{NewTopic, PartitionState};

/// A partition's folder is `<name>-<index>`, which has to fit the 255 bytes that file systems allow.
const MAX_NAME_LEN: usize = 249;

pub(crate) const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub(crate) const INTERNAL_TOPICS: [&str; 3] = [OFFSETS_TOPIC, "__transaction_state", "__share_group_state"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub id: TopicId,
    pub name: String,
    /// By index.
    pub partitions: Vec<Partition>,
    pub settings: Overrides,
}

impl Topic {
    /// Whether this topic belongs to a coordinator, so that clients may read it but not write it.
    pub fn is_internal(&self) -> bool {
        INTERNAL_TOPICS.contains(&self.name.as_str())
    }

    /// The partition that a request names, if there is one.
    pub fn partition(&self, index: i32) -> Option<&Partition> {
        self.partitions.get(usize::try_from(index).ok()?)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// The preferred leader comes first.
    pub replicas: Vec<NodeId>,
    /// Never empty: the last replica stays, since it alone is known to hold every committed record.
    pub in_sync: Vec<NodeId>,
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    /// Counts every change to this partition.
    pub partition_epoch: i32,
}

impl From<&NewTopic> for Topic {
    fn from(record: &NewTopic) -> Self {
        Self {
            id: TopicId(record.id.into()),
            name: record.name.clone(),
            partitions: record.partitions.iter().map(Partition::from).collect(),
            settings: record.settings.clone(),
        }
    }
}

impl From<&Topic> for NewTopic {
    fn from(topic: &Topic) -> Self {
        Self {
            id: topic.id.0.into(),
            name: topic.name.clone(),
            settings: topic.settings.clone(),
            partitions: topic.partitions.iter().map(PartitionState::from).collect(),
        }
    }
}

impl From<&PartitionState> for Partition {
    fn from(state: &PartitionState) -> Self {
        Self {
            replicas: state.replicas.iter().copied().map(NodeId).collect(),
            in_sync: state.in_sync.iter().copied().map(NodeId).collect(),
            leader: state.leader.map(NodeId),
            leader_epoch: LeaderEpoch(state.leader_epoch),
            partition_epoch: state.partition_epoch,
        }
    }
}

impl From<&Partition> for PartitionState {
    fn from(partition: &Partition) -> Self {
        Self {
            replicas: partition.replicas.iter().map(|node| node.0).collect(),
            in_sync: partition.in_sync.iter().map(|node| node.0).collect(),
            leader: partition.leader.map(|node| node.0),
            leader_epoch: partition.leader_epoch.0,
            partition_epoch: partition.partition_epoch,
        }
    }
}

/// Why a topic cannot have a name. Clients get it as INVALID_TOPIC_EXCEPTION.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TopicNameError {
    #[error("Topic name is invalid: it is empty")]
    Empty,
    #[error("Topic name is invalid: '.' and '..' are reserved")]
    Dots,
    #[error("Topic name is invalid: it has {0} characters, and the limit is {MAX_NAME_LEN}")]
    TooLong(usize),
    #[error("Topic name is invalid: {0:?} is not allowed; use ASCII letters, digits, '.', '_' and '-'")]
    Character(char),
}

pub fn check_topic_name(name: &str) -> Result<(), TopicNameError> {
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    match name {
        "" => Err(TopicNameError::Empty),
        "." | ".." => Err(TopicNameError::Dots),
        _ => match name.chars().find(|c| !is_allowed(c)) {
            Some(stray) => Err(TopicNameError::Character(stray)),
            None if name.len() > MAX_NAME_LEN => Err(TopicNameError::TooLong(name.len())),
            None => Ok(()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_be_usable_as_a_folder() {
        assert_eq!(check_topic_name("Orders.eu_west-1"), Ok(()));
        assert_eq!(check_topic_name("..."), Ok(()));
        assert_eq!(check_topic_name(&"x".repeat(249)), Ok(()));

        assert_eq!(check_topic_name(""), Err(TopicNameError::Empty));
        assert_eq!(check_topic_name(".."), Err(TopicNameError::Dots));
        assert_eq!(check_topic_name(&"x".repeat(250)), Err(TopicNameError::TooLong(250)));
        assert_eq!(check_topic_name("a/b"), Err(TopicNameError::Character('/')));
        assert_eq!(check_topic_name("café"), Err(TopicNameError::Character('é')));
    }
}
