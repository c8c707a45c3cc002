//! Partitions without a leader, with replicas out of sync, or with no second replica.

use std::collections::BTreeSet;

use crate::doctor::observation::{Observation, PartitionWatch, TopicWatch};
use crate::doctor::wording::{argument, count, numbered, partitions_of, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    for topic in seen.topics.values() {
        report.findings.extend(offline(seen, topic));
        report.findings.extend(under_replicated(seen, topic));
        report.findings.extend(single_copy(seen, topic));
    }
}

fn offline(seen: &Observation, topic: &TopicWatch) -> Option<Finding> {
    let (indexes, partitions) = select(topic, |it| it.before.leader.is_none() && it.after.leader.is_none())?;
    let holders: BTreeSet<_> = partitions.iter().flat_map(|it| &it.after.replicas).copied().collect();
    Some(Finding {
        kind: Kind::OfflinePartition,
        severity: Severity::Problem,
        subject: Subject::topic(&topic.name, &indexes),
        summary: format!("Nobody can read or write {}", partitions_of(&topic.name, &indexes)),
        evidence: format!(
            "There was no leader before or after the {} watched. The replicas are on {}.",
            time(seen.watched),
            brokers(seen, holders)
        ),
        remedy: "Start the brokers that are down, or mend their disks. If they are gone for good, \
                 unclean.leader.election.enable=true on the topic lets a replica that is behind lead, and loses \
                 what it lacks."
            .to_owned(),
    })
}

fn under_replicated(seen: &Observation, topic: &TopicWatch) -> Option<Finding> {
    let (indexes, partitions) =
        select(topic, |it| it.after.leader.is_some() && laggards(it).next().is_some())?;
    let fewest = partitions.iter().min_by_key(|it| it.after.in_sync.len())?;
    let (in_sync, replicas) =
        (fewest.after.in_sync.len(), fewest.after.replicas.len().saturating_sub(fewest.adding.len()));
    let unmet_minimum = topic.min_in_sync.filter(|&minimum| in_sync < minimum.min(replicas));
    let refusal =
        unmet_minimum.map(|it| format!(" That is below min.insync.replicas, {it}, so writes are held up."));
    Some(Finding {
        kind: Kind::UnderReplicatedPartition,
        severity: Severity::problem_if(unmet_minimum.is_some()),
        subject: Subject::topic(&topic.name, &indexes),
        summary: format!("Replicas are out of sync in {}", partitions_of(&topic.name, &indexes)),
        evidence: format!(
            "Those on {} did not catch up in the {} watched. Partition {} has {in_sync} of {replicas} in sync.{}",
            brokers(seen, partitions.iter().flat_map(|it| laggards(it)).collect()),
            time(seen.watched),
            fewest.after.index,
            refusal.unwrap_or_default()
        ),
        remedy: "Start a broker that is down, or move its replicas with `ottla cluster drain BROKER`. If it runs, \
                 its log says why it cannot keep up."
            .to_owned(),
    })
}

/// The replicas that were out of sync at both ends of the watch, and have no excuse.
fn laggards(partition: &PartitionWatch) -> impl Iterator<Item = i32> {
    let PartitionWatch { before, after, adding, .. } = partition;
    let replicas = after.replicas.iter().filter(|id| before.replicas.contains(id) && !adding.contains(id));
    replicas.filter(|id| !before.in_sync.contains(id) && !after.in_sync.contains(id)).copied()
}

fn single_copy(seen: &Observation, topic: &TopicWatch) -> Option<Finding> {
    let brokers = Some(seen.brokers.len()).filter(|&it| it > 1)?;
    let (indexes, _) = select(topic, |it| it.after.replicas.len() == 1)?;
    let stake = if topic.is_internal { "The state of groups or transactions" } else { "The records" };
    Some(Finding {
        kind: Kind::SingleCopy,
        severity: Severity::Warning,
        subject: Subject::topic(&topic.name, &indexes),
        summary: format!("Topic {:?} has a single copy of its data", topic.name),
        evidence: format!(
            "The cluster has {brokers} brokers, yet there is one replica of {}. {stake} cannot be reached \
             while one broker is down, and a failed disk means a loss.",
            count(indexes.len(), "partition")
        ),
        remedy: format!(
            "Run `ottla cluster rebalance --topic {} --replicas {}`. For new topics, set \
             default.replication.factor.",
            argument(&topic.name),
            brokers.min(3)
        ),
    })
}

/// The partitions of which something holds, and their indexes, if there are any.
fn select(
    topic: &TopicWatch,
    holds: impl Fn(&PartitionWatch) -> bool,
) -> Option<(Vec<i32>, Vec<&PartitionWatch>)> {
    let (indexes, partitions): (Vec<i32>, _) = topic.partitions.iter().filter(|(_, it)| holds(it)).unzip();
    (!indexes.is_empty()).then_some((indexes, partitions))
}

/// "broker 2 (down) and broker 3 (running)".
fn brokers(seen: &Observation, ids: BTreeSet<i32>) -> String {
    let (running, down): (Vec<_>, Vec<_>) =
        ids.iter().partition(|&&id| seen.brokers.iter().any(|it| it.id == id));
    let kinds = [(down, "down"), (running, "running")].into_iter().filter(|(ids, _)| !ids.is_empty());
    kinds
        .map(|(ids, state)| format!("{} ({state})", numbered("broker", &ids)))
        .collect::<Vec<_>>()
        .join(" and ")
}
