//! Log directories that have failed, or are running out of room.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::doctor::observation::{Disk, Observation};
use crate::doctor::wording::{bytes, list, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// Retention frees space every five minutes, so growth means little unless it fills the disk about that soon.
const SOON: Duration = Duration::from_secs(600);

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    let findings = seen.disks.iter().filter_map(|disk| {
        if disk.dir.is_offline { Some(failed(disk)) } else { filling(disk, seen.watched) }
    });
    report.findings.extend(findings);
}

fn failed(disk: &Disk) -> Finding {
    Finding {
        kind: Kind::FailedDisk,
        severity: Severity::Problem,
        subject: Subject::broker(disk.broker),
        summary: format!("Broker {} has lost its log directory {:?}", disk.broker, disk.dir.path),
        evidence: "The broker reports a storage error for it, and its replicas there are offline.".to_owned(),
        remedy: "The broker's log says what failed. Repair or replace the disk, and restart the broker."
            .to_owned(),
    }
}

fn filling(disk: &Disk, watched: Duration) -> Option<Finding> {
    let (total, free) = (disk.dir.total_bytes?, disk.dir.usable_bytes?);
    let room = free.saturating_sub(disk.reserve_bytes);
    let lasts =
        Duration::try_from_secs_f64(room as f64 / disk.growth_bytes as f64 * watched.as_secs_f64()).ok();
    if room >= total / 10 && lasts.is_none_or(|it| it > SOON) {
        return None;
    }
    let outlook = match lasts {
        _ if room <= 0 && disk.reserve_bytes > 0 => {
            format!(" Below ottla.log.min.free.bytes, {}, records are refused.", bytes(disk.reserve_bytes))
        }
        Some(lasts) => format!(" At the rate just seen, that lasts {}.", time(lasts)),
        None => String::new(),
    };
    let state = if room <= 0 { "is full" } else { "is filling up" };
    Some(Finding {
        kind: Kind::FillingDisk,
        severity: Severity::problem_if(room <= 0),
        subject: Subject::broker(disk.broker),
        summary: format!("The disk of {:?} on broker {} {state}", disk.dir.path, disk.broker),
        evidence: format!("{} of {} are free.{outlook}{}", bytes(free), bytes(total), largest_topics(disk)),
        remedy: "Make room, or keep less with `ottla topic alter TOPIC --set retention.bytes=N`, which counts for \
                 each partition. Or add a broker and run `ottla cluster rebalance`."
            .to_owned(),
    })
}

fn largest_topics(disk: &Disk) -> String {
    let mut sizes = BTreeMap::<&str, i64>::new();
    for replica in disk.dir.replicas.iter().filter(|it| it.bytes > 0) {
        let size = sizes.entry(&replica.topic).or_default();
        *size = size.saturating_add(replica.bytes);
    }
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|&(_, size)| Reverse(size));
    let largest = list(sizes.iter().take(3).map(|(topic, size)| format!("{topic:?} ({})", bytes(*size))));
    if sizes.is_empty() { largest } else { format!(" The most is in {largest}.") }
}
