//! Moves a group's offsets: first a plan that can be shown, then the change.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::OffsetCommitRequest;
use serde::Serialize;

use super::commits::Offsets;
use super::{Group, GroupKind};
use crate::error::Named;
use crate::partition::wire;
use crate::{Client, Error, Isolation, Position, Result, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    To(Position),
    /// From the committed offset, and backwards if negative.
    By(i64),
}

#[derive(Clone, Debug, Serialize)]
pub struct SeekPlan {
    pub group: String,
    pub kind: GroupKind,
    pub moves: Vec<OffsetMove>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OffsetMove {
    pub topic: String,
    pub partition: i32,
    pub from: Option<i64>,
    pub to: i64,
}

impl Client {
    /// No partitions mean all that the group has offsets for. With some, the group need not exist yet.
    pub async fn plan_seek(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        seek: Seek,
    ) -> Result<SeekPlan> {
        let (kind, current) = match self.group(group).await {
            Ok(found) => (found.kind, offsets_at_rest(&found)?),
            Err(error) if error.is_missing() && !partitions.is_empty() => {
                (GroupKind::Classic, Offsets::new())
            }
            Err(error) => return Err(error),
        };
        let partitions =
            if partitions.is_empty() { current.keys().cloned().collect() } else { partitions.to_vec() };
        if partitions.is_empty() {
            return Err(Error::Invalid(format!(
                "group {group:?} has no offsets yet. Name the topics to set them for"
            )));
        }
        let targets = match seek {
            Seek::To(position) => self.resolve(&partitions, position, Isolation::Uncommitted).await?,
            Seek::By(distance) => self.shifted(&partitions, &current, distance).await?,
        };
        let moves = targets.into_iter().map(|(id, to)| OffsetMove {
            from: current.get(&id).copied(),
            topic: id.topic,
            partition: id.partition,
            to,
        });
        Ok(SeekPlan { group: group.to_owned(), kind, moves: moves.collect() })
    }

    pub async fn seek(&self, plan: &SeekPlan) -> Result<()> {
        let offsets: &Offsets =
            &plan.moves.iter().map(|it| (TopicPartition::new(&it.topic, it.partition), it.to)).collect();
        let change = |node| async move {
            if plan.kind == GroupKind::Share {
                return self.alter_share_offsets(node, &plan.group, offsets.clone()).await;
            }
            self.commit(
                node,
                OffsetCommitRequest::default().with_group_id(wire(&plan.group)),
                offsets.clone(),
            )
            .await
        };
        self.ask_group(&plan.group, change).await.map_err(|error| match error.code() {
            // A consumer has joined since the plan was made.
            Some(ResponseError::UnknownMemberId | ResponseError::RebalanceInProgress) => busy(&plan.group),
            _ => error,
        })
    }

    async fn shifted(
        &self,
        partitions: &[TopicPartition],
        current: &Offsets,
        distance: i64,
    ) -> Result<Offsets> {
        let mut targets = BTreeMap::new();
        for (id, bounds) in self.bounds(partitions, Isolation::Uncommitted).await? {
            let bounds = bounds?;
            let from = current.get(&id).ok_or_else(|| {
                Error::Invalid(format!(
                    "the group has no offset in {id} to move from. Seek to a position instead"
                ))
            })?;
            targets.insert(id, bounds.clamp(from.saturating_add(distance)));
        }
        Ok(targets)
    }
}

fn offsets_at_rest(group: &Group) -> Result<Offsets> {
    if !group.members.is_empty() {
        return Err(busy(&group.name));
    }
    Ok(group.partitions.iter().filter_map(|it| Some((it.id(), it.committed?))).collect())
}

fn busy(group: &str) -> Error {
    Error::refused(ResponseError::NonEmptyGroup, Named("group", group))
}
