//! Idle partitions beside busy ones. A job's watermark is that of its slowest partition, so they stop its windows.
//!
//! To an ordinary consumer they are harmless, and a topic with few keys always has some. So what counts as idle
//! depends on who reads the topic.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::doctor::observation::{GroupWatch, Log, Observation, RECENTLY, TopicWatch, is_plausible};
use crate::doctor::wording::{count, numbered, partitions_of, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// With fewer recent records a topic is quiet, and it is chance which partitions got them.
const BUSY_RECORDS: i64 = 10;

pub(super) fn judge(seen: &Observation, patience: Duration, report: &mut Report) {
    let mut readers = BTreeMap::<&str, Vec<&GroupWatch>>::new();
    for group in &seen.groups {
        group.topics().into_iter().for_each(|topic| readers.entry(topic).or_default().push(group));
    }
    for topic in seen.topics.values() {
        let readers = readers.get(&*topic.name).map_or(&[][..], Vec::as_slice);
        let job = readers.iter().copied().find(|group| group.never_has_members());
        let recent_records =
            topic.logs().fold(0, |sum: i64, (_, log)| sum.saturating_add(log.recent_records));
        let tolerance = if job.is_some() || seen.named_topics.contains(&topic.name) {
            // When all partitions have gone quiet, it does not matter which did so first.
            if recent_records > 0 { patience } else { Duration::MAX }
        } else if readers.is_empty() && recent_records >= BUSY_RECORDS && !topic.is_compacted {
            patience.max(RECENTLY)
        } else {
            continue;
        };
        if !topic.is_bookkeeping() {
            report.findings.extend(idle(seen, topic, tolerance, job));
        }
    }
}

fn idle(
    seen: &Observation,
    topic: &TopicWatch,
    tolerance: Duration,
    job: Option<&GroupWatch>,
) -> Option<Finding> {
    let front = topic.logs().filter_map(|(_, log)| event_time(seen, log)).max();
    let behind = |log: &Log| Some(Duration::from_millis(front?.abs_diff(event_time(seen, log)?)));
    let is_idle = |log: &Log| match log.end {
        0 => true,
        _ if log.has_grown() => false,
        _ if log.is_empty() => tolerance < Duration::MAX,
        _ => behind(log).is_some_and(|it| it > tolerance),
    };
    let (idle, busy): (Vec<_>, Vec<_>) = topic.logs().partition(|(_, log)| is_idle(log));
    let records =
        busy.iter().fold(0, |sum: i64, (_, log)| sum.saturating_add(log.end.saturating_sub(log.start)));
    let &(first, log) = idle.iter().min_by_key(|(_, log)| log.end > 0).filter(|_| records > 0)?;
    let symptom = match behind(log) {
        _ if log.end == 0 => "has never been written to".to_owned(),
        Some(behind) => format!("has a newest record that is {} older than the topic's", time(behind)),
        None => "has had no record since its last ones expired".to_owned(),
    };
    let indexes = |logs: &[(i32, &Log)]| logs.iter().map(|&(index, _)| index).collect::<Vec<_>>();
    let (idle, busy) = (indexes(&idle), indexes(&busy));
    let reader = job.map_or_else(
        || "A job that reads it in event time closes no window, though it shows no lag.".to_owned(),
        |job| {
            format!(
                "Group {:?} commits offsets here and never has members, like a Beam or Flink job. Such a job \
                 closes no window, though it shows no lag.",
                job.name()
            )
        },
    );
    Some(Finding {
        kind: Kind::IdlePartition,
        severity: Severity::problem_if(job.is_some()),
        subject: Subject { group: job.map(|it| it.name().to_owned()), ..Subject::topic(&topic.name, &idle) },
        summary: format!("Watermarks are held back by idle {}", partitions_of(&topic.name, &idle)),
        evidence: format!(
            "Partition {first} {symptom}, beside {} in {}. {reader}",
            count(records, "record"),
            numbered("partition", &busy)
        ),
        remedy: "Write to every partition, by more keys or by heartbeat records, or use a topic with fewer \
                 partitions. In Flink, add withIdleness to the WatermarkStrategy. In Beam, use a TimestampPolicy \
                 that advances without records: withCreateTime waits for each partition's first record."
            .to_owned(),
    })
}

/// How far a partition's records have come. A time in the future would make all the others look idle.
fn event_time(seen: &Observation, log: &Log) -> Option<i64> {
    Some(log.newest?.timestamp.filter(|&it| is_plausible(it))?.min(seen.began))
}
