//! Classic, consumer and share groups: listing them, their members and lag, and moving their offsets.

mod assignor;
mod commits;
mod describe;
mod lag;
mod membership;
mod seek;
mod share_offsets;

use std::fmt;

use futures_util::future::join_all;
use kafka_protocol::messages::{DeleteGroupsRequest, ListGroupsRequest};
use serde::Serialize;

pub(crate) use self::commits::Offsets;
pub(crate) use self::membership::{Membership, is_rebalance};
pub use self::seek::{OffsetMove, Seek, SeekPlan};
use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Result, TopicPartition};

/// The protocol type of groups whose members read topics.
const CONSUMER_PROTOCOL: &str = "consumer";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Classic,
    Consumer,
    Share,
    /// Such as Kafka's streams groups. Their offsets are known, and their members are not.
    Other,
}

#[derive(Clone, Debug, Serialize)]
pub struct GroupListing {
    pub name: String,
    pub kind: GroupKind,
    pub protocol_type: String,
    pub state: String,
    pub coordinator: i32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: String,
    pub kind: GroupKind,
    pub protocol_type: String,
    pub state: String,
    pub coordinator: i32,
    pub assignor: Option<String>,
    /// A classic group does not tell its generation.
    pub epoch: Option<i32>,
    pub members: Vec<Member>,
    /// Those with an offset or a member, in order.
    pub partitions: Vec<GroupPartition>,
    /// The sum over the partitions that have an offset. It is unknown while one's leader cannot be asked.
    pub lag: Option<i64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub subscription: Vec<String>,
    /// A subscription that the broker matches.
    pub pattern: Option<String>,
    pub assignment: Vec<TopicPartition>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GroupPartition {
    pub topic: String,
    pub partition: i32,
    /// For a share group, the first offset that is not settled.
    pub committed: Option<i64>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub lag: Option<i64>,
    /// The id of the member that reads it. In a share group, others may too.
    pub member: Option<String>,
}

impl GroupKind {
    fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "" | "classic" => Self::Classic,
            "consumer" => Self::Consumer,
            "share" => Self::Share,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl From<GroupListing> for Group {
    fn from(GroupListing { name, kind, protocol_type, state, coordinator }: GroupListing) -> Self {
        let (members, partitions) = (Vec::new(), Vec::new());
        Self {
            name,
            kind,
            protocol_type,
            state,
            coordinator,
            assignor: None,
            epoch: None,
            members,
            partitions,
            lag: None,
        }
    }
}

impl Client {
    /// All that the caller may describe, by name.
    pub async fn groups(&self) -> Result<Vec<GroupListing>> {
        self.retrying(|| async {
            let (groups, mut failures) = self.reachable_groups().await?;
            failures.pop().map_or(Ok(groups), Err)
        })
        .await
    }

    /// The groups of the brokers that answer at once, and why the others do not.
    pub async fn reachable_groups(&self) -> Result<(Vec<GroupListing>, Vec<Error>)> {
        let brokers = self.cluster().await?.brokers;
        let calls: Vec<_> = brokers.iter().map(|broker| self.groups_of(broker.id)).collect();
        let (mut groups, mut failures) = (Vec::new(), Vec::new());
        for answer in join_all(calls).await {
            match answer {
                Ok(some) => groups.extend(some),
                Err(error) => failures.push(error),
            }
        }
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        groups.dedup_by(|a, b| a.name == b.name);
        Ok((groups, failures))
    }

    /// Deletes a group that has no members, with its offsets.
    pub async fn delete_group(&self, name: &str) -> Result<()> {
        let request = &DeleteGroupsRequest::default().with_groups_names(vec![wire(name)]);
        self.ask_group(name, |node| async move {
            let result = self.send(node, request).await?.results.pop();
            check(result.ok_or_else(|| Error::unanswered(Named("group", name)))?.error_code, name)
        })
        .await
    }

    async fn groups_of(&self, node: i32) -> Result<Vec<GroupListing>> {
        let response = self.send(node, &ListGroupsRequest::default()).await?;
        Error::check(response.error_code, None, format_args!("a group on broker {node}"))?;
        let listed = response.groups.into_iter().map(|group| GroupListing {
            name: group.group_id.to_string(),
            kind: GroupKind::named(&group.group_type),
            protocol_type: group.protocol_type.to_string(),
            state: group.group_state.to_string(),
            coordinator: node,
        });
        Ok(listed.collect())
    }
}

fn check(code: i16, group: &str) -> Result<()> {
    Error::check(code, None, Named("group", group))
}
