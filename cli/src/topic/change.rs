//! Creates, alters and deletes one topic, and says what came of it.

use std::fmt;

use ottla_client::{Client, Error, NewTopic, Resource, ResponseError, Result};
use serde::Serialize;

use crate::output::count;

#[derive(Serialize)]
pub(crate) struct Changed {
    pub name: String,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Status {
    Created { partitions: i32, replication_factor: i16 },
    Exists,
    Altered,
    Deleted,
    Absent,
}

pub(super) struct Alteration {
    /// `None` returns a setting to its default.
    pub settings: Vec<(String, Option<String>)>,
    pub partitions: Option<i32>,
}

pub(crate) async fn create(client: &Client, topic: &NewTopic, may_exist: bool) -> Result<Changed> {
    let status = match client.create_topic(topic).await {
        Ok(it) => Status::Created { partitions: it.partitions, replication_factor: it.replication_factor },
        Err(error) if may_exist && error.code() == Some(ResponseError::TopicAlreadyExists) => Status::Exists,
        Err(error) => return Err(error),
    };
    Ok(Changed { name: topic.name.clone(), status })
}

/// The partitions come last, since they cannot be taken back.
pub(super) async fn alter(client: &Client, name: &str, alteration: &Alteration) -> Result<Changed> {
    let present = client.topic(name).await?.partitions.len() as i32;
    let total = alteration.partitions.unwrap_or(present);
    if total < present {
        return Err(Error::Invalid(format!(
            "topic {name:?} has {present} partitions, and a topic never loses any. Create a new one with {total}"
        )));
    }
    if !alteration.settings.is_empty() {
        client.alter_settings(&Resource::Topic(name.to_owned()), &alteration.settings).await?;
    }
    if total > present {
        client.grow_topic(name, total).await?;
    }
    Ok(Changed { name: name.to_owned(), status: Status::Altered })
}

pub(crate) async fn delete(client: &Client, name: &str, may_be_absent: bool) -> Result<Changed> {
    match client.delete_topic(name).await {
        Ok(()) => Ok(Changed { name: name.to_owned(), status: Status::Deleted }),
        Err(error) if may_be_absent && error.is_missing() => Ok(Changed::absent(name)),
        Err(error) => Err(error),
    }
}

impl Changed {
    pub(super) fn absent(name: &str) -> Self {
        Self { name: name.to_owned(), status: Status::Absent }
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match self.status {
            Status::Created { partitions, replication_factor } => {
                let (partitions, replicas) =
                    (count(partitions, "partition"), count(replication_factor, "replica"));
                write!(f, "Created topic {name:?} with {partitions} and {replicas}.")
            }
            Status::Exists => write!(f, "Topic {name:?} exists already."),
            Status::Altered => write!(f, "Altered topic {name:?}."),
            Status::Deleted => write!(f, "Deleted topic {name:?}."),
            Status::Absent => write!(f, "There is no topic {name:?}."),
        }
    }
}
