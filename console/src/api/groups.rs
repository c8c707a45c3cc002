//! Groups and queues with their lag, and resetting their offsets.

use std::collections::{BTreeMap, BTreeSet};

use axum::Extension;
use axum::extract::Query;
use ottla_client::{Group, GroupKind, GroupListing, OffsetMove, Position, Seek, SeekPlan, TopicPartition};
use serde::{Deserialize, Serialize};

use super::exact::Offset;
use super::{Answer, Exact, Failure, Json, Named, now_ms};
use crate::Visitor;

#[derive(Serialize)]
pub(super) struct Sample {
    at: u64,
    groups: Vec<GroupRow>,
}

#[derive(Serialize)]
struct GroupRow {
    name: String,
    kind: GroupKind,
    state: String,
    members: Option<usize>,
    topics: BTreeSet<String>,
    lag: Option<i64>,
}

pub(super) async fn sample(Extension(visitor): Extension<Visitor>) -> Answer<Sample> {
    let client = visitor.impatient();
    // A broker that does not answer is the doctor's to report. The others' groups are still worth showing.
    let (listed, _) = client.reachable_groups().await?;
    let names: Vec<_> = listed.iter().map(|group| group.name.clone()).collect();
    let mut described = client.describe_groups(&names).await?;
    let row = |listing: GroupListing| {
        let group = described.remove(&listing.name).and_then(Result::ok);
        group_row(listing, group)
    };
    Ok(Exact(Sample { at: now_ms(), groups: listed.into_iter().map(row).collect() }))
}

fn group_row(GroupListing { name, kind, state, .. }: GroupListing, group: Option<Group>) -> GroupRow {
    GroupRow {
        name,
        kind,
        state,
        members: group.as_ref().map(|group| group.members.len()),
        lag: group.as_ref().and_then(|group| group.lag),
        topics: group.into_iter().flat_map(|group| group.partitions).map(|each| each.topic).collect(),
    }
}

pub(super) async fn describe(
    Extension(visitor): Extension<Visitor>,
    Query(group): Query<Named>,
) -> Answer<Group> {
    Ok(Exact(visitor.impatient().group(&group.name).await?))
}

#[derive(Deserialize)]
pub(super) struct Wish {
    group: String,
    /// Without one, every partition in which the group has an offset.
    topic: Option<String>,
    to: Target,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    Start,
    End,
    Time(i64),
    Offset(Offset),
}

pub(super) async fn plan_reset(
    Extension(visitor): Extension<Visitor>,
    Json(wish): Json<Wish>,
) -> Answer<SeekPlan> {
    let partitions: Vec<TopicPartition> = match wish.topic {
        Some(name) => visitor.client.topic(&name).await?.topic_partitions().collect(),
        None => Vec::new(),
    };
    let position = match wish.to {
        Target::Start => Position::Start,
        Target::End => Position::End,
        Target::Time(ms) => Position::Time(ms),
        Target::Offset(Offset(offset)) => Position::Offset(offset),
    };
    Ok(Exact(visitor.client.plan_seek(&wish.group, &partitions, Seek::To(position)).await?))
}

/// A plan that the visitor has read. It is applied as it stands, however the logs have grown since.
#[derive(Deserialize)]
pub(super) struct Approved {
    group: String,
    moves: Vec<Move>,
}

#[derive(Deserialize)]
struct Move {
    topic: String,
    partition: i32,
    from: Option<Offset>,
    to: Offset,
}

pub(super) async fn reset(Extension(visitor): Extension<Visitor>, Json(plan): Json<Approved>) -> Answer<()> {
    let group = visitor.client.group(&plan.group).await?;
    let committed: BTreeMap<_, _> = group.partitions.iter().map(|each| (each.id(), each.committed)).collect();
    let mut moves = Vec::new();
    for Move { topic, partition, from, to } in plan.moves {
        let (id, from) = (TopicPartition::new(&topic, partition), from.map(|offset| offset.0));
        // The visitor has agreed to what would be skipped or repeated from there, and to nothing else.
        if committed.get(&id).copied().flatten() != from {
            return Err(Failure::invalid(format!(
                "the offset in {id} has changed since this preview, so nothing was reset. Cancel, and preview again"
            )));
        }
        moves.push(OffsetMove { topic, partition, from, to: to.0 });
    }
    Ok(Exact(visitor.client.seek(&SeekPlan { group: plan.group, kind: group.kind, moves }).await?))
}
