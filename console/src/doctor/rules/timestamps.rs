//! Timestamps that mislead windows and retention.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::doctor::observation::{Observation, Stamp, TopicWatch, is_plausible};
use crate::doctor::wording::{argument, partitions_of, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// More than clocks differ by when nobody has noticed, the caller's included.
const CLOCK_SKEW: Duration = Duration::from_secs(300);
/// September 2001, in seconds. Smaller numbers are more likely a count than a time.
const EARLIEST_SECONDS: i64 = 1_000_000_000;

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    for topic in seen.topics.values().filter(|topic| !topic.is_internal) {
        let mut faults = BTreeMap::<Kind, (Stamp, Vec<i32>)>::new();
        for (index, log) in topic.logs() {
            for stamp in log.last.into_iter().chain(log.newest) {
                let Some(kind) = fault(seen, stamp) else { continue };
                let (_, indexes) = faults.entry(kind).or_insert((stamp, Vec::new()));
                if indexes.last() != Some(&index) {
                    indexes.push(index);
                }
            }
        }
        let findings =
            faults.iter().map(|(&kind, (stamp, indexes))| finding(seen, topic, kind, *stamp, indexes));
        report.findings.extend(findings);
    }
}

fn fault(seen: &Observation, stamp: Stamp) -> Option<Kind> {
    match stamp.timestamp {
        None | Some(..=0) => Some(Kind::TimestampsMissing),
        Some(timestamp @ EARLIEST_SECONDS..) if !is_plausible(timestamp) => Some(Kind::TimestampsInSeconds),
        Some(timestamp) => (lead(seen, timestamp) > CLOCK_SKEW).then_some(Kind::TimestampsInFuture),
    }
}

/// How far a time lies after the end of the watch.
fn lead(seen: &Observation, timestamp: i64) -> Duration {
    Duration::from_millis(timestamp.saturating_sub(seen.began).try_into().unwrap_or(0))
        .saturating_sub(seen.watched)
}

fn finding(seen: &Observation, topic: &TopicWatch, kind: Kind, stamp: Stamp, indexes: &[i32]) -> Finding {
    let timestamp = stamp.timestamp.unwrap_or(-1);
    let (fault, meaning, cure) = match kind {
        Kind::TimestampsMissing => (
            "have no timestamps",
            "Event time cannot advance, and Kafka Streams stops at a negative one.".to_owned(),
            "Have the producer set timestamps",
        ),
        Kind::TimestampsInSeconds => (
            "have timestamps in seconds",
            "As milliseconds that is in 1970, so windows drop it as late and retention deletes it early."
                .to_owned(),
            "Have the producer multiply by 1000",
        ),
        _ => (
            "have timestamps in the future",
            format!(
                "That is {} ahead of the clock here. It can push a watermark past the records that follow, and \
                 retention waits for it.",
                time(lead(seen, timestamp))
            ),
            "Check the producer's clock and time zone, and that it counts milliseconds",
        ),
    };
    Finding {
        kind,
        severity: Severity::Warning,
        subject: Subject::topic(&topic.name, indexes),
        summary: format!("Records in {} {fault}", partitions_of(&topic.name, indexes)),
        evidence: format!(
            "The one at offset {} of partition {} has the timestamp {timestamp}. {meaning}",
            stamp.offset, indexes[0]
        ),
        remedy: format!(
            "{cure}. Or have the broker stamp records: `ottla topic alter {} --set \
             message.timestamp.type=LogAppendTime`.",
            argument(&topic.name)
        ),
    }
}
