//! The lag of the groups that this node coordinates. Each partition's leader is asked for its end, and for the time of
//! the first unread record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ottla_coordinator::queue::{Entry, QueueShard};
use ottla_coordinator::{GroupShard, Progress};
use ottla_protocol::{NodeId, Offset, PartitionId};
use prost::Message;
use tokio::task::JoinSet;

use super::first_unread::{self, Unread};
use crate::calls::{self, BrokerCall};
use crate::coordinators::{Coordinator, Shards};
use crate::metadata::View;
use crate::node::Node;
use crate::world::{clock, tasks};

/// Half of Prometheus's default time-out.
const PATIENCE: Duration = Duration::from_secs(5);
/// A network thread decodes a call, and this many take it about a millisecond.
const MAX_ASKED_AT_ONCE: usize = 5_000;
/// How long a leader may read from its disk for one call. After that it tells only the ends.
const MAX_READING: Duration = Duration::from_millis(500);

pub struct GroupFigures {
    pub name: Arc<str>,
    /// `None` if the node that keeps the group's members is another.
    pub members: Option<usize>,
    /// Those of one topic are together.
    pub places: Vec<Place>,
}

/// Where a group stands in one partition.
pub struct Place {
    pub partition: PartitionId,
    pub offset: Offset,
    /// `None` if the partition has no leader that answers.
    pub lag: Option<Lag>,
}

pub struct Lag {
    pub records: i64,
    /// The age of the first unread record, if that could be found and has a timestamp.
    pub time: Option<Duration>,
}

type Position = (PartitionId, Offset);

/// The consumer groups, and the share groups.
pub(super) async fn survey(node: &Arc<Node>) -> (Vec<GroupFigures>, Vec<GroupFigures>) {
    let view = node.view_owned();
    let (all, positions) = tasks::blocking(move || gather(&view)).await;
    let backlogs = find_backlogs(node, positions).await;
    tasks::blocking(move || {
        let (queues, groups): (Vec<_>, Vec<_>) = all.into_iter().partition(|group| group.is_share);
        let measured = |all: Vec<Progress>| all.into_iter().map(|group| measure(group, &backlogs)).collect();
        (measured(groups), measured(queues))
    })
    .await
}

/// Also tells what each leader is to be asked.
fn gather(view: &View) -> (Vec<Progress>, BTreeMap<NodeId, BTreeSet<Position>>) {
    let mut all =
        each_group(&view.groups, |shard: &GroupShard, after| shard.progress_after(after, &view.image));
    all.extend(each_group(&view.queues, QueueShard::progress_after));
    let mut by_leader = BTreeMap::<_, BTreeSet<_>>::new();
    for &(id, offset, _) in all.iter().flat_map(|group| &group.offsets) {
        if let Some(leader) = view.image.partition(id).and_then(|partition| partition.leader) {
            by_leader.entry(leader).or_default().insert((id, offset));
        }
    }
    (all, by_leader)
}

/// It holds a shard's lock for one group at a time.
fn each_group<C: Coordinator>(
    shards: &Shards<C>,
    next: impl Fn(&C, Option<&str>) -> Option<Progress>,
) -> Vec<Progress> {
    let mut all = Vec::new();
    for shard in shards.iter() {
        let after = |name: Option<&str>| shard.peek(|machine| next(machine, name)).flatten();
        all.extend(std::iter::successors(after(None), |last| after(Some(&last.name))));
    }
    all
}

fn measure(group: Progress, backlogs: &BTreeMap<Position, Backlog>) -> GroupFigures {
    let place = |&(partition, offset, settled): &(PartitionId, Offset, i64)| {
        let lag = backlogs.get(&(partition, offset)).and_then(|backlog| {
            let records = backlog.end? - offset.0 - settled;
            let records = if group.is_share { records.max(0) } else { records };
            Some(Lag { records, time: backlog.age_ms.map(Duration::from_millis) })
        });
        Place { partition, offset, lag }
    };
    GroupFigures {
        places: group.offsets.iter().map(place).collect(),
        name: group.name,
        members: group.members,
    }
}

async fn find_backlogs(
    node: &Arc<Node>,
    by_leader: BTreeMap<NodeId, BTreeSet<Position>>,
) -> BTreeMap<Position, Backlog> {
    let deadline = clock::instant() + PATIENCE;
    let asking = by_leader
        .into_iter()
        .map(|(leader, all)| ask(node.clone(), leader, all.into_iter().collect(), deadline));
    asking.collect::<JoinSet<_>>().join_all().await.into_iter().flatten().collect()
}

async fn ask(
    node: Arc<Node>,
    leader: NodeId,
    positions: Vec<Position>,
    deadline: Instant,
) -> Vec<(Position, Backlog)> {
    let mut found = Vec::new();
    for positions in positions.chunks(MAX_ASKED_AT_ONCE) {
        let (partitions, offsets) = positions.iter().map(|&(id, offset)| (Entry::of(id), offset.0)).unzip();
        let call = calls::send(&node, leader, FindBacklogs { partitions, offsets });
        let Some(Some(answer)) = clock::before(deadline, call).await else { break };
        found.extend(positions.iter().copied().zip(answer.backlogs));
    }
    found
}

#[derive(Message)]
pub(crate) struct FindBacklogs {
    #[prost(message, repeated, tag = 1)]
    partitions: Vec<Entry>,
    /// One for each partition.
    #[prost(int64, repeated, tag = 2)]
    offsets: Vec<i64>,
}

#[derive(Message)]
pub(crate) struct Backlogs {
    /// In the order asked.
    #[prost(message, repeated, tag = 1)]
    backlogs: Vec<Backlog>,
}

#[derive(Message)]
struct Backlog {
    /// The high watermark, if this broker leads.
    #[prost(int64, optional, tag = 1)]
    end: Option<i64>,
    #[prost(uint64, optional, tag = 2)]
    age_ms: Option<u64>,
}

impl BrokerCall for FindBacklogs {
    const KIND: u32 = 40;
    type Response = Backlogs;

    async fn answer(self, node: &Arc<Node>) -> Backlogs {
        let view = node.view_owned();
        let search = move || {
            let deadline = clock::instant() + MAX_READING;
            let asked = self.partitions.iter().zip(self.offsets);
            let found = asked.map(|(entry, offset)| backlog(&view, entry.id(), Offset(offset), deadline));
            Backlogs { backlogs: found.map(Option::unwrap_or_default).collect() }
        };
        node.searching.run(search).await
    }
}

fn backlog(view: &View, id: PartitionId, from: Offset, deadline: Instant) -> Option<Backlog> {
    let partition = view.hosted(id).ok()?;
    let marks = partition.leaders_watermarks().ok()?;
    // The log may start within a batch, whose earlier records nobody will read.
    let (from, end) = (from.max(marks.start), marks.high);
    let unread = if from >= end {
        Some(Unread::Nothing)
    } else if clock::instant() < deadline {
        first_unread::find(partition, from, view.settings.max_inflated_bytes)
    } else {
        None
    };
    let age = unread.map(|unread| match unread {
        Unread::Since(time) => clock::wall().since(time),
        Unread::Nothing => Duration::ZERO,
    });
    Some(Backlog { end: Some(end.0), age_ms: age.map(|age| age.as_millis() as u64) })
}
