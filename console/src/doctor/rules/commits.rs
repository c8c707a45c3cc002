//! Groups whose committed offsets are missing, stand still, or point at records that are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ottla_client::{GroupPartition, TopicPartition};

use crate::doctor::observation::{GroupWatch, Observation};
use crate::doctor::wording::{argument, count, member, partitions_of, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// The defaults of `commit.interval.ms` and `offset.flush.interval.ms`.
const STREAMS_COMMITS_EVERY: Duration = Duration::from_secs(30);
const CONNECT_COMMITS_EVERY: Duration = Duration::from_secs(60);

/// A record that a group should have passed.
struct Wait<'a> {
    partition: &'a GroupPartition,
    offset: i64,
    waited: Duration,
}

pub(super) fn judge(seen: &Observation, group: &GroupWatch, patience: Duration, report: &mut Report) {
    if group.should_commit() {
        overtaken(seen, group, report);
    }
    standing_still(seen, group, patience, report);
}

fn standing_still(seen: &Observation, group: &GroupWatch, patience: Duration, report: &mut Report) {
    let standstills = group.standstills(seen);
    let waits = standstills.iter().filter_map(|&(partition, _)| {
        let record = group.waiting.get(&TopicPartition::new(&partition.topic, partition.partition))?;
        Some(Wait {
            partition,
            offset: record.offset,
            waited: seen.age(record.timestamp).unwrap_or(seen.watched),
        })
    });
    let commits_elsewhere = group.progress().any(|(_, has_moved)| has_moved);
    let catching_up = catching_up(seen, group);
    let Some(longest) =
        waits.filter(|it| !catching_up.contains(&it.partition.member)).max_by_key(|it| it.waited)
    else {
        return;
    };
    let is_certain = seen.watched >= patience;
    let had_its_chance = commits_elsewhere || seen.watched > commit_interval(group);
    if !is_certain && (longest.waited < patience + seen.watched || !had_its_chance) {
        report.undecided.push(format!(
            "Group {:?} committed nothing for {}-{} in the {} watched, though records wait there.",
            group.name(),
            longest.partition.topic,
            longest.partition.partition,
            time(seen.watched)
        ));
    } else if group.has_offsets() {
        report.findings.push(stuck(seen, group, &longest, is_certain || commits_elsewhere));
    } else {
        report.findings.push(never_commits(seen, group, &longest, is_certain));
    }
}

/// The members that work off a backlog. They take one partition after another, so the rest stand still meanwhile.
fn catching_up<'a>(seen: &Observation, group: &'a GroupWatch) -> BTreeSet<&'a Option<String>> {
    let is_behind = |it: &GroupPartition| {
        seen.log(&it.topic, it.partition).is_some_and(|log| it.committed < Some(log.end_before))
    };
    group.progress().filter(|&(it, has_moved)| has_moved && is_behind(it)).map(|(it, _)| &it.member).collect()
}

/// Of the frameworks that are known to commit seldom.
fn commit_interval(group: &GroupWatch) -> Duration {
    if group.is_streams() {
        STREAMS_COMMITS_EVERY
    } else if group.name().starts_with("connect-") {
        CONNECT_COMMITS_EVERY
    } else {
        Duration::ZERO
    }
}

fn stuck(seen: &Observation, group: &GroupWatch, wait: &Wait, is_certain: bool) -> Finding {
    let GroupPartition { topic, partition, .. } = wait.partition;
    let doubt = " If it is catching up and commits seldom, a longer --watch will show that.";
    Finding {
        kind: Kind::StuckGroup,
        severity: Severity::problem_if(is_certain),
        subject: Subject::topic(topic, &[*partition]).read_by(group.name()),
        summary: format!(
            "Group {:?} is stuck at offset {} in {}",
            group.name(),
            wait.offset,
            partitions_of(topic, &[*partition])
        ),
        evidence: format!(
            "Its commit there did not move in the {} watched. {}{}",
            time(seen.watched),
            backlog(seen, group, wait),
            if is_certain { "" } else { doubt }
        ),
        remedy: format!(
            "Look in the consumer's log for a record that it fails on, or a call that hangs. `ottla consume {topic} \
             --partition {partition} --offset {} --num 1` shows the first one. To skip it, stop the group and run \
             `ottla group seek {} --topic {topic}:{partition} --to {}`.",
            wait.offset,
            argument(group.name()),
            wait.offset.saturating_add(1)
        ),
    }
}

fn never_commits(seen: &Observation, group: &GroupWatch, wait: &Wait, is_certain: bool) -> Finding {
    let GroupPartition { topic, partition, .. } = wait.partition;
    let doubt = " If it has just started and commits seldom, a longer --watch will show that.";
    Finding {
        kind: Kind::GroupNeverCommits,
        severity: Severity::Warning,
        subject: Subject::topic(topic, &[*partition]).read_by(group.name()),
        summary: format!("Group {:?} reads topic {topic:?} but never commits", group.name()),
        evidence: format!(
            "It has no committed offset at all, after {} watched at rest. {} After a restart it will repeat or \
             skip records.{}",
            time(seen.watched),
            backlog(seen, group, wait),
            if is_certain { "" } else { doubt }
        ),
        remedy: "Set enable.auto.commit=true, or commit after processing. If it has received nothing, it began at \
                 the end: auto.offset.reset=earliest gives it the records that were there before it."
            .to_owned(),
    }
}

fn backlog(seen: &Observation, group: &GroupWatch, wait: &Wait) -> String {
    let GroupPartition { topic, partition, .. } = wait.partition;
    let end = seen.log(topic, *partition).map_or(wait.offset, |log| log.end);
    let owner = group.owner(wait.partition).map(|it| format!(", and belongs to {}", member(it)));
    format!(
        "Partition {partition} has {} from offset {} on, the first at least {} old{}.",
        count(end.saturating_sub(wait.offset), "record"),
        wait.offset,
        time(wait.waited),
        owner.unwrap_or_default()
    )
}

fn overtaken(seen: &Observation, group: &GroupWatch, report: &mut Report) {
    let is_running = !group.after.members.is_empty();
    let mut losses = BTreeMap::<&str, Vec<(i32, i64, i64)>>::new();
    // A running group may have old offsets for topics that it no longer reads.
    for it in group.after.partitions.iter().filter(|it| it.member.is_some() || !is_running) {
        let (Some(committed), Some(log)) = (it.committed, seen.log(&it.topic, it.partition)) else {
            continue;
        };
        // Some clients never commit past the marker that ends a transaction.
        let may_be_a_marker = log.start.saturating_sub(committed) == 1 && log.is_empty();
        if committed < log.start && !may_be_a_marker {
            losses.entry(&it.topic).or_default().push((it.partition, committed, log.start));
        }
    }
    for (topic, losses) in losses {
        let (first, committed, start) = losses[0];
        let lost = losses.iter().fold(0, |sum: i64, it| sum.saturating_add(it.2.saturating_sub(it.1)));
        let indexes: Vec<_> = losses.iter().map(|it| it.0).collect();
        report.findings.push(Finding {
            kind: Kind::OvertakenByRetention,
            severity: Severity::problem_if(is_running),
            subject: Subject::topic(topic, &indexes).read_by(group.name()),
            summary: format!("Retention has overtaken group {:?} in {}", group.name(), partitions_of(topic, &indexes)),
            evidence: format!(
                "It has committed offset {committed} in partition {first}, which now starts at {start}. In all, {} \
                 went before it committed them. With auto.offset.reset=latest it skips the rest too.",
                count(lost, "record")
            ),
            remedy: format!(
                "Raise the topic's retention.ms or retention.bytes, or read faster. While the group is stopped, \
                 `ottla group seek {group} --topic {topic} --to start` has it read all that is left, and `ottla \
                 group delete {group}` removes it for good.",
                group = argument(group.name())
            ),
        });
    }
}
