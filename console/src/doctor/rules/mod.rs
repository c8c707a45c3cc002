//! From what was seen to what is wrong. Each file has the rules of one subject, and knows no clock or socket.

mod addresses;
mod commits;
mod disks;
mod idleness;
mod members;
mod replicas;
mod subscriptions;
#[cfg(test)]
mod tests;
mod timestamps;
mod transactions;

use std::time::Duration;

pub(super) use self::subscriptions::is_slip;
use super::observation::{Observation, TopicWatch};
use super::{Examined, Report};

pub(super) fn judge(seen: &Observation, patience: Duration) -> Report {
    let mut report = Report { examined: examined(seen), ..Report::default() };
    addresses::judge(seen, &mut report);
    disks::judge(seen, &mut report);
    replicas::judge(seen, &mut report);
    transactions::judge(seen, patience, &mut report);
    subscriptions::judge(seen, &mut report);
    idleness::judge(seen, patience, &mut report);
    timestamps::judge(seen, &mut report);
    for group in &seen.groups {
        members::judge(seen, group, patience, &mut report);
        commits::judge(seen, group, patience, &mut report);
    }
    // Only the first few of a kind are shown, and those should be about topics that users know.
    report.findings.sort_by_key(|finding| {
        let topic = finding.subject.topic.as_ref().and_then(|name| seen.topics.get(name));
        (finding.severity, finding.kind, topic.is_some_and(TopicWatch::is_bookkeeping))
    });
    report
}

fn examined(seen: &Observation) -> Examined {
    Examined {
        brokers: seen.brokers.len(),
        topics: seen.topics.len(),
        partitions: seen.topics.values().map(|topic| topic.partitions.len()).sum(),
        groups: seen.groups.len(),
        watched_ms: seen.watched.as_millis().try_into().unwrap_or(u64::MAX),
    }
}
