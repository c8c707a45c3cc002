//! `ottla cluster rebalance` and `drain`, up to the question: what would move, and whether it can.

use std::collections::{BTreeMap, BTreeSet};

use ottla_client::{Client, Partition, Topic, TopicPartition};
use serde::Serialize;

use super::plan::{Goal, Layout, Placement, plan};
use super::{Manner, moves};
use crate::error::Error;
use crate::output::{Format, Table, bytes, count, list, note};

/// Of the partitions in a plan for people.
const LISTED: usize = 20;

#[derive(Serialize)]
struct Proposal {
    changes: Vec<Change>,
    brokers: Vec<Load>,
    replicas_to_copy: usize,
    bytes_to_copy: i64,
    is_done: bool,
}

/// Of a partition's replicas, of their order, or only of its leader to the first of them.
#[derive(Serialize)]
pub(super) struct Change {
    #[serde(flatten)]
    pub(super) partition: TopicPartition,
    pub(super) from: Vec<i32>,
    pub(super) to: Vec<i32>,
    /// Of one replica.
    pub(super) bytes: i64,
}

#[derive(Serialize)]
struct Load {
    broker: i32,
    replicas_before: usize,
    replicas_after: usize,
    leaders_before: usize,
    leaders_after: usize,
}

type Partitions = BTreeMap<TopicPartition, Partition>;

impl Change {
    pub(super) fn added(&self) -> impl Iterator<Item = i32> {
        self.to.iter().copied().filter(|id| !self.from.contains(id))
    }
}

pub(super) async fn run(
    client: &Client,
    goal: &Goal,
    topics: &[String],
    manner: &Manner,
    format: Format,
) -> Result<(), Error> {
    let mut proposal = propose(client, goal, topics).await?;
    if proposal.changes.is_empty() {
        proposal.is_done = true;
        return format.print(&proposal, |_| match goal {
            Goal::Rebalance { .. } => "Nothing to move: replicas and leaders are as even as they can be.",
            Goal::Drain(_) => "Nothing to move: no replica is there.",
        });
    }
    if manner.dry_run {
        return format.print(&proposal, text);
    }
    note(text(&proposal));
    manner.consent.ask("Carry out this plan?")?;
    moves::carry_out(client, &proposal.changes, manner.throttle).await?;
    if let Goal::Drain(drained) = goal {
        check_empty(client, drained).await?;
    }
    proposal.is_done = true;
    format.print(&proposal, |it| format!("Done: {} changed.", count(it.changes.len(), "partition")))
}

async fn propose(client: &Client, goal: &Goal, topics: &[String]) -> Result<Proposal, Error> {
    if let Some((partition, _)) = client.reassignments().await?.first_key_value() {
        return Err(Error::Usage(format!(
            "{partition} is being moved already. Wait until `ottla cluster health` shows no move, or run `ottla \
             cluster rebalance --cancel`"
        )));
    }
    let brokers = client.cluster().await?.brokers.into_iter().map(|it| (it.id, it.rack)).collect();
    let (partitions, sizes) = (partitions(client, topics).await?, sizes(client).await?);
    let layout = Layout {
        brokers,
        partitions: partitions.iter().map(|(name, it)| (name.clone(), it.replicas.clone())).collect(),
    };
    match goal {
        Goal::Rebalance { .. } => check_all_are_up(&layout)?,
        Goal::Drain(drained) => check_drain(client, drained, &layout, &sizes).await?,
    }
    let placement = plan(&layout, goal).map_err(|refusal| Error::Usage(refusal.to_string()))?;
    let changes = changes(goal, &partitions, &placement, &sizes)?;
    let copies = || changes.iter().flat_map(|change| change.added().map(|_| change.bytes));
    Ok(Proposal {
        brokers: loads(&layout, &partitions, &placement, &changes),
        replicas_to_copy: copies().count(),
        bytes_to_copy: copies().fold(0, i64::saturating_add),
        changes,
        is_done: false,
    })
}

/// Of these topics, or with no names of all.
pub(super) async fn partitions(client: &Client, names: &[String]) -> Result<Partitions, Error> {
    let topics: Vec<Topic> = match names {
        [] => client.topics().await?,
        names => client.topics_named(names).await?.into_values().collect::<Result<_, _>>()?,
    };
    Ok(topics
        .iter()
        .flat_map(|topic| topic.topic_partitions().zip(topic.partitions.iter().cloned()))
        .collect())
}

/// Of each replica, by partition and broker.
pub(super) type Sizes = BTreeMap<TopicPartition, BTreeMap<i32, i64>>;

pub(super) async fn sizes(client: &Client) -> ottla_client::Result<Sizes> {
    let mut sizes = Sizes::new();
    for (broker, dirs) in client.log_dirs().await? {
        for replica in dirs.into_iter().flatten().flat_map(|dir| dir.replicas).filter(|it| !it.is_future) {
            sizes
                .entry(TopicPartition::new(&replica.topic, replica.partition))
                .or_default()
                .insert(broker, replica.bytes);
        }
    }
    Ok(sizes)
}

/// A broker that is only restarting would otherwise lose all that it has.
fn check_all_are_up(layout: &Layout) -> Result<(), Error> {
    let Some(down) = layout.partitions.values().flatten().find(|id| !layout.brokers.contains_key(id)) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "broker {down} has replicas and is down. Start it, or run `ottla cluster drain {down}`"
    )))
}

async fn check_drain(
    client: &Client,
    drained: &BTreeSet<i32>,
    layout: &Layout,
    sizes: &Sizes,
) -> Result<(), Error> {
    let mut known = layout.known_brokers();
    known.extend(client.fenced_brokers().await?.iter().map(|it| it.id));
    if let Some(unknown) = drained.difference(&known).next() {
        return Err(Error::Usage(format!("there is no broker {unknown}. `ottla cluster info` lists them")));
    }
    // A broker that is down does not say what it has, so it may have any partition that the others have.
    let is_one_down = drained.iter().any(|id| !layout.brokers.contains_key(id));
    let mut hidden = sizes.iter().filter(|(partition, _)| !layout.partitions.contains_key(partition));
    match hidden.find(|(_, on)| is_one_down || on.keys().any(|id| drained.contains(id))) {
        Some((partition, _)) => Err(Error::Usage(format!(
            "{partition} could stay behind, since it is new or this user may not describe it. Try again, with \
             Describe on all topics"
        ))),
        None => Ok(()),
    }
}

/// A broker is given replicas of new topics while it is drained. Whoever is told "done" may throw its disk away.
async fn check_empty(client: &Client, drained: &BTreeSet<i32>) -> Result<(), Error> {
    for (name, partition) in partitions(client, &[]).await? {
        if let Some(broker) = partition.replicas.iter().find(|id| drained.contains(id)) {
            return Err(Error::Usage(format!(
                "broker {broker} is not empty yet: it was given a replica of {name} meanwhile. Run this again"
            )));
        }
    }
    Ok(())
}

fn changes(
    goal: &Goal,
    partitions: &Partitions,
    placement: &Placement,
    sizes: &Sizes,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for ((name, now), to) in partitions.iter().zip(placement.values()) {
        let may_lead = to.first().is_some_and(|id| now.leader != Some(*id) && now.in_sync.contains(id));
        if now.replicas == *to && !(may_lead && matches!(goal, Goal::Rebalance { .. })) {
            continue;
        }
        if now.leader.is_none() {
            return Err(Error::Usage(format!(
                "{name} has no leader to be copied from. `ottla doctor` says what to do"
            )));
        }
        let bytes = sizes.get(name).and_then(|on| on.values().copied().max()).unwrap_or(0);
        changes.push(Change { partition: name.clone(), from: now.replicas.clone(), to: to.clone(), bytes });
    }
    Ok(changes)
}

fn loads(layout: &Layout, partitions: &Partitions, placement: &Placement, changes: &[Change]) -> Vec<Load> {
    let mut leaders: BTreeMap<_, _> = partitions.iter().map(|(name, it)| (name, it.leader)).collect();
    leaders.extend(changes.iter().map(|it| (&it.partition, it.to.first().copied())));
    let load = |broker| Load {
        broker,
        replicas_before: layout.partitions.values().filter(|it| it.contains(&broker)).count(),
        replicas_after: placement.values().filter(|it| it.contains(&broker)).count(),
        leaders_before: partitions.values().filter(|it| it.leader == Some(broker)).count(),
        leaders_after: leaders.values().filter(|&&it| it == Some(broker)).count(),
    };
    layout.known_brokers().into_iter().map(load).collect()
}

fn text(proposal: &Proposal) -> String {
    let mut changes = Table::new(["PARTITION", "FROM", "TO", "COPIES"]);
    for it in proposal.changes.iter().take(LISTED) {
        let copied = match it.added().count() as i64 {
            0 => "nothing".to_owned(),
            copies => bytes(it.bytes.saturating_mul(copies)),
        };
        changes.row([it.partition.to_string(), list(&it.from), list(&it.to), copied]);
    }
    let more = match proposal.changes.len().saturating_sub(LISTED) {
        0 => String::new(),
        more => format!("\nAnd {more} more, which --dry-run --json lists."),
    };
    let mut loads = Table::new(["BROKER", "REPLICAS", "LEADERS"]);
    for it in &proposal.brokers {
        let (replicas, leaders) =
            ((it.replicas_before, it.replicas_after), (it.leaders_before, it.leaders_after));
        let [replicas, leaders] = [replicas, leaders].map(|(before, after)| format!("{before} -> {after}"));
        loads.row([it.broker.to_string(), replicas, leaders]);
    }
    format!(
        "{changes}{more}\n\n{loads}\n\nThis changes {}, and copies {} of {} in all.",
        count(proposal.changes.len(), "partition"),
        count(proposal.replicas_to_copy, "replica"),
        bytes(proposal.bytes_to_copy)
    )
}
