//! Subscriptions to topics that do not exist, or that exist only because a misspelling created them.

use std::collections::BTreeSet;

use crate::doctor::observation::{GroupWatch, Observation, TopicWatch};
use crate::doctor::wording::{argument, count, list, member};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// Shorter words, such as "eu" and "es", differ by one letter on purpose.
const MIN_MISSPELT_LETTERS: usize = 4;
/// Any client may subscribe to any number of names, and each suspect is compared with every topic's. In the
/// console, that happens on the thread of the node's health checks.
const MAX_SUSPECTS: usize = 1000;
const MAX_COMPARISONS: usize = 1_000_000;

/// A subscription to a topic that is missing, or was never written.
struct Suspect<'a> {
    topic: &'a str,
    group: &'a GroupWatch,
    subscription: &'a BTreeSet<&'a str>,
    is_missing: bool,
}

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    let subscriptions: Vec<_> = seen.groups.iter().map(GroupWatch::subscription).collect();
    let mut suspects = suspects(seen, &subscriptions);
    let most = (MAX_COMPARISONS / seen.topic_names.len().max(1)).clamp(1, MAX_SUSPECTS);
    if suspects.len() > most {
        let rest = count(suspects.drain(most..).count(), "more subscription");
        report
            .not_examined
            .push(format!("{rest} to missing or never-written topics. Use --group or --topic."));
    }
    let written = seen.topics.values().filter(|it| it.logs().any(|(_, log)| log.end > 0));
    let written: Vec<_> = written.map(|it| &*it.name).collect();
    let mut unclaimed: BTreeSet<_> =
        seen.named_topics.intersection(&seen.missing_topics).map(|it| &**it).collect();
    for Suspect { topic, group, subscription, is_missing } in suspects {
        if is_missing {
            unclaimed.remove(topic);
            report.findings.push(missing(seen, topic, Some(group)));
        } else {
            let meant = written.iter().find(|other| is_slip(topic, other) && !subscription.contains(*other));
            report.findings.extend(meant.map(|meant| misspelt(group, topic, meant)));
        }
    }
    report.findings.extend(seen.groups.iter().filter_map(matchless_pattern));
    report.findings.extend(unclaimed.iter().map(|topic| missing(seen, topic, None)));
}

/// Missing topics come first, and the groups take turns, so that one with many names hides no other's.
fn suspects<'a>(seen: &'a Observation, subscriptions: &'a [BTreeSet<&'a str>]) -> Vec<Suspect<'a>> {
    let unwritten: BTreeSet<_> =
        seen.topics.values().filter(|it| is_unwritten(it)).map(|it| &*it.name).collect();
    let mut suspects = Vec::new();
    for (group, subscription) in seen.groups.iter().zip(subscriptions) {
        let all = subscription.iter().map(|&topic| Suspect {
            topic,
            group,
            subscription,
            is_missing: seen.missing_topics.contains(topic),
        });
        suspects.extend(all.filter(|it| it.is_missing || unwritten.contains(it.topic)).enumerate());
    }
    suspects.sort_by_key(|(turn, it)| (!it.is_missing, *turn));
    suspects.into_iter().map(|(_, suspect)| suspect).collect()
}

fn is_unwritten(topic: &TopicWatch) -> bool {
    !topic.is_bookkeeping()
        && topic.partitions.values().all(|it| it.log.as_ref().is_some_and(|log| log.end == 0))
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
    let wanted = letters(topic);
    let allowed = (wanted.len() / 3).min(2);
    let distances = seen.topic_names.iter().filter_map(|name| {
        let other = letters(name);
        Some(((0..=allowed).find(|&edits| is_within(edits, wanted.as_bytes(), other.as_bytes()))?, name))
    });
    distances.min().map(|(_, name)| name)
}

/// An edit adds, drops or changes a letter, or swaps two. With so few allowed, this takes linear time.
fn is_within(edits: usize, one: &[u8], other: &[u8]) -> bool {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let (one, other) = (&one[same..], &other[same..]);
    if one.is_empty() || other.is_empty() {
        return one.len() + other.len() <= edits;
    }
    let swap = matches!((one, other), ([a, b, ..], [c, d, ..]) if (a, b) == (d, c)).then_some((2, 2));
    let mut skips = [(1, 0), (0, 1), (1, 1)].into_iter().chain(swap);
    edits > 0 && skips.any(|(ours, theirs)| is_within(edits - 1, &one[ours..], &other[theirs..]))
}

/// Whether two names differ as by a slip of the hand, and not as those of a series do.
pub(in crate::doctor) fn is_slip(one: &str, other: &str) -> bool {
    if one.len().abs_diff(other.len()) > 2 || digits(one).ne(digits(other)) {
        return false;
    }
    let (one, other) = (one.to_ascii_lowercase(), other.to_ascii_lowercase());
    let bare = [&one, &other].map(|name| letters(name));
    if bare[0] == bare[1] {
        return true;
    }
    let (ours, theirs) = (one.split(is_separator), other.split(is_separator));
    let is_long = |word: &str| word.len() >= MIN_MISSPELT_LETTERS;
    ours.zip(theirs).find(|(ours, theirs)| ours != theirs).is_some_and(|(a, b)| is_long(a) && is_long(b))
        && is_within(1, bare[0].as_bytes(), bare[1].as_bytes())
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
