//! A topic, and the rules for its name.

use ottla_protocol::TopicId;

use super::{Overrides, Partition};
use crate::records::{NewTopic, PartitionState};
use crate::settings::SchemaSettings;

/// A partition's folder is `<name>-<index>`, which has to fit the 255 bytes that file systems allow.
const MAX_NAME_LEN: usize = 249;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub const TRANSACTIONS_TOPIC: &str = "__transaction_state";
pub const SHARE_STATE_TOPIC: &str = "__share_group_state";
pub(crate) const INTERNAL_TOPICS: [&str; 3] = [OFFSETS_TOPIC, TRANSACTIONS_TOPIC, SHARE_STATE_TOPIC];
/// Other registries use this name too, so the topic is an ordinary one unless its settings give it to ours.
pub const SCHEMAS_TOPIC: &str = "_schemas";
/// No such topic exists, but the metadata log's folder and DescribeQuorum name the log as its one partition.
pub(crate) const METADATA_TOPIC: &str = "__cluster_metadata";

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
        is_internal(&self.name, &self.settings)
    }

    /// The partition that a request names, if there is one.
    pub fn partition(&self, index: i32) -> Option<&Partition> {
        self.partitions.get(usize::try_from(index).ok()?)
    }
}

pub(crate) fn is_internal(name: &str, settings: &Overrides) -> bool {
    INTERNAL_TOPICS.contains(&name) || name == SCHEMAS_TOPIC && SchemaSettings::is_store(settings)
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
