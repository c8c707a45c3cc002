//! Subscriptions to topics that do not exist, or that exist only because a misspelling created them.

use std::collections::BTreeSet;

use strsim::osa_distance;

use crate::doctor::observation::{GroupWatch, Observation, TopicWatch};
use crate::doctor::wording::{argument, list, member};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// Kafka's limit. A subscription may name anything, and comparing names takes the product of their lengths.
const MAX_TOPIC_NAME_BYTES: usize = 249;
/// Shorter words, such as "eu" and "es", differ by one letter on purpose.
const MIN_MISSPELT_LETTERS: usize = 4;

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    let mut unclaimed: BTreeSet<_> =
        seen.named_topics.intersection(&seen.missing_topics).map(|it| &**it).collect();
    for group in &seen.groups {
        let subscription = group.subscription();
        for &topic in &subscription {
            if seen.missing_topics.contains(topic) {
                unclaimed.remove(topic);
                report.findings.push(missing(seen, topic, Some(group)));
            } else if let Some(meant) = seen.topics.get(topic).and_then(|it| meant(seen, it, &subscription)) {
                report.findings.push(misspelt(group, topic, meant));
            }
        }
        report.findings.extend(matchless_pattern(group));
    }
    report.findings.extend(unclaimed.iter().map(|topic| missing(seen, topic, None)));
}

fn missing(seen: &Observation, topic: &str, group: Option<&GroupWatch>) -> Finding {
    let create = format!("`ottla topic create {}`", argument(topic));
    let mut finding = Finding {
        kind: Kind::MissingTopic,
        severity: Severity::Problem,
        subject: Subject::topic(topic, &[]),
        summary: format!("There is no topic {topic:?}"),
        evidence: "The cluster knows no topic of that name.".to_owned(),
        remedy: match nearest(seen, topic) {
            Some(nearest) => format!("Did you mean {nearest:?}? Correct the name, or run {create}."),
            None => format!("Check the name and the cluster's address, or run {create}."),
        },
    };
    if let Some(group) = group {
        finding.subject.group = Some(group.name().to_owned());
        finding.summary =
            format!("Group {:?} subscribes to topic {topic:?}, which does not exist", group.name());
        finding.evidence += &format!(" Waiting for it: {}.", subscribers(group, topic));
    }
    finding
}

fn nearest<'a>(seen: &'a Observation, topic: &str) -> Option<&'a String> {
    let wanted = Some(topic).filter(|it| it.len() <= MAX_TOPIC_NAME_BYTES).map(letters)?;
    let allowed = (wanted.len() / 3).min(2);
    let candidates = seen.topic_names.iter().map(|name| (letters(name), name));
    let candidates = candidates.filter(|(it, _)| it.len().abs_diff(wanted.len()) <= allowed);
    let distances = candidates.map(|(it, name)| (osa_distance(&it, &wanted), name));
    distances.filter(|&(distance, _)| distance <= allowed).min().map(|(_, name)| name)
}

/// The topic that has the records which a never-written one lacks.
fn meant<'a>(seen: &'a Observation, topic: &TopicWatch, subscription: &BTreeSet<&str>) -> Option<&'a str> {
    let is_unwritten = topic.partitions.values().all(|it| it.log.as_ref().is_some_and(|log| log.end == 0));
    if !is_unwritten || topic.is_bookkeeping() {
        return None;
    }
    let mut written =
        seen.topics.values().filter(|it| it.logs().any(|(_, log)| log.end > 0)).map(|it| &*it.name);
    written.find(|other| is_slip(&topic.name, other) && !subscription.contains(other))
}

/// Whether two names differ as by a slip of the hand, and not as those of a series do.
pub(in crate::doctor) fn is_slip(one: &str, other: &str) -> bool {
    if one.len().abs_diff(other.len()) > 2 || digits(one).ne(digits(other)) {
        return false;
    }
    let (one, other) = (one.to_ascii_lowercase(), other.to_ascii_lowercase());
    if letters(&one) == letters(&other) {
        return true;
    }
    let (ours, theirs) = (one.split(is_separator), other.split(is_separator));
    let is_long = |word: &str| word.len() >= MIN_MISSPELT_LETTERS;
    ours.zip(theirs).find(|(ours, theirs)| ours != theirs).is_some_and(|(a, b)| is_long(a) && is_long(b))
        && osa_distance(&one, &other) == 1
}

fn is_separator(letter: char) -> bool {
    matches!(letter, '.' | '_' | '-')
}

fn letters(name: &str) -> String {
    name.replace(is_separator, "").to_ascii_lowercase()
}

fn digits(name: &str) -> impl Iterator<Item = &str> {
    name.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty())
}

fn misspelt(group: &GroupWatch, topic: &str, meant: &str) -> Finding {
    Finding {
        kind: Kind::MisspeltTopic,
        severity: Severity::Warning,
        subject: Subject::topic(topic, &[]).read_by(group.name()),
        summary: format!(
            "Group {:?} subscribes to topic {topic:?}, which may be a misspelling",
            group.name()
        ),
        evidence: format!(
            "Nothing was ever written to it, unlike {meant:?}. A subscription can create its topic. Waiting for \
             it: {}.",
            subscribers(group, topic)
        ),
        remedy: "Give the producers and the consumers the same name, and delete the other topic. With \
                 auto.create.topics.enable=false on the brokers, a misspelling creates nothing."
            .to_owned(),
    }
}

fn matchless_pattern(group: &GroupWatch) -> Option<Finding> {
    let members = &group.after.members;
    let pattern = members.iter().find_map(|it| it.pattern.as_ref().filter(|it| !it.is_empty()))?;
    let has_nothing = members.iter().all(|it| it.assignment.is_empty() && it.subscription.is_empty());
    (has_nothing && group.was_steady()).then(|| Finding {
        kind: Kind::MissingTopic,
        severity: Severity::Warning,
        subject: Subject::group(group.name()),
        summary: format!(
            "Group {:?} subscribes to the pattern {pattern:?}, which matches no topic",
            group.name()
        ),
        evidence: format!(
            "The group is at rest, and gives no partition to {}.",
            list(members.iter().map(member))
        ),
        remedy: "Correct the pattern, which must match a whole name, or let the members describe the topics."
            .to_owned(),
    })
}

fn subscribers(group: &GroupWatch, topic: &str) -> String {
    list(group.after.members.iter().filter(|it| it.subscription.iter().any(|name| name == topic)).map(member))
}
