//! Puts a group's members, its offsets and its partitions' ends together.

use std::collections::{BTreeMap, BTreeSet};

use super::describe::Described;
use super::{Group, GroupKind, GroupPartition};
use crate::error::Named;
use crate::routing::only;
use crate::{Client, Error, Result, TopicPartition, Watermarks};

/// Where a group stands in a partition.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub offset: i64,
    /// Only a share group's coordinator tells it, since records after the offset may be settled.
    pub lag: Option<i64>,
}

pub(super) type Standings = BTreeMap<TopicPartition, Standing>;

impl Client {
    pub async fn group(&self, name: &str) -> Result<Group> {
        only(self.describe_groups(&[name.to_owned()]).await?, name)
    }

    /// With members, offsets and lag, in a few requests to each broker however many groups there are.
    pub async fn describe_groups(&self, names: &[String]) -> Result<BTreeMap<String, Result<Group>>> {
        let describe = |node, names| self.describe_with_offsets(node, names);
        let mut groups = self.ask_coordinators(names, describe).await?;
        let partitions = groups.values().flatten().flat_map(|group| &group.partitions);
        let partitions: BTreeSet<_> = partitions.map(GroupPartition::id).collect();
        let watermarks = self.watermarks(&Vec::from_iter(partitions)).await?;
        groups.values_mut().flatten().for_each(|group| group.measure(&watermarks));
        Ok(groups)
    }

    /// As [`Self::describe_groups`], but without partitions and lag, and so cheaper.
    pub async fn memberships(&self, names: &[String]) -> Result<BTreeMap<String, Result<Group>>> {
        self.ask_coordinators(names, |node, names| self.describe_members(node, names)).await
    }

    async fn describe_with_offsets(&self, node: i32, names: Vec<String>) -> Result<Described> {
        let described = self.describe_members(node, names).await?;
        let (queues, others) = (names_of(&described, true), names_of(&described, false));
        let mut standings = self.fetch_share_offsets(node, &queues).await?;
        for (name, offsets) in self.fetch_commits(node, &others).await? {
            let standing = |(id, offset)| (id, Standing { offset, lag: None });
            standings.insert(name, offsets.map(|offsets| offsets.into_iter().map(standing).collect()));
        }
        let complete = |(name, group): (String, Result<Group>)| {
            let standings =
                standings.remove(&name).unwrap_or_else(|| Err(Error::unanswered(Named("group", &name))));
            (name, group.and_then(|group| Ok(group.with_partitions(&standings?))))
        };
        Ok(described.into_iter().map(complete).collect())
    }
}

fn names_of(described: &Described, are_queues: bool) -> Vec<String> {
    let groups = described.iter().flat_map(|(_, group)| group);
    groups.filter(|it| (it.kind == GroupKind::Share) == are_queues).map(|it| it.name.clone()).collect()
}

impl Group {
    fn with_partitions(mut self, standings: &Standings) -> Self {
        let mut readers: BTreeMap<_, _> = standings.keys().map(|id| (id, None)).collect();
        for member in self.members.iter().rev() {
            readers.extend(member.assignment.iter().map(|id| (id, Some(&member.id))));
        }
        let partitions = readers.into_iter().map(|(id, member)| GroupPartition {
            topic: id.topic.clone(),
            partition: id.partition,
            committed: standings.get(id).map(|standing| standing.offset),
            start: None,
            end: None,
            lag: standings.get(id).and_then(|standing| standing.lag),
            member: member.cloned(),
        });
        self.partitions = partitions.collect();
        self
    }

    fn measure(&mut self, watermarks: &BTreeMap<TopicPartition, Watermarks>) {
        for partition in &mut self.partitions {
            let Some(&Watermarks { start, end }) = watermarks.get(&partition.id()) else { continue };
            (partition.start, partition.end) = (Some(start), Some(end));
            partition.lag = partition.lag.or(partition.committed.map(|offset| (end - offset).max(0)));
        }
        let is_whole = self.partitions.iter().all(|it| it.committed.is_none() || it.lag.is_some());
        let lags = self.partitions.iter().filter_map(|partition| partition.lag);
        self.lag = lags.reduce(i64::saturating_add).filter(|_| is_whole);
    }
}

impl GroupPartition {
    pub fn id(&self) -> TopicPartition {
        TopicPartition::new(&self.topic, self.partition)
    }
}
