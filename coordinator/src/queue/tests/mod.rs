//! Windows over a log that is a string, and the shard that stores them.

mod properties;
mod shard;
mod window;

use std::time::{Duration, Instant};

use ottla_cluster::settings::DeliveryRules;
use ottla_protocol::Offset;

use super::*;

const RULES: DeliveryRules = DeliveryRules {
    lock_duration: Duration::from_secs(30),
    max_deliveries: 5,
    max_locks: 100,
    may_renew: true,
    reads_committed: false,
    has_dead_letters: false,
};

#[allow(clippy::disallowed_methods, reason = "an `Instant` has no other source; only differences count")]
fn some_instant() -> Instant {
    Instant::now()
}

/// Reads a log with a character for each offset: `.` holds nothing, and equal letters are the records of one batch.
fn scan(log: &str, from: Offset) -> Scan {
    let offsets =
        (0..).map(Offset).zip(log.bytes()).filter(|&(offset, batch)| offset >= from && batch != b'.');
    let present = offsets.map(|(at, batch)| Present { offsets: at..at + 1, batch: batch.into()..usize::MAX });
    let mut present: Vec<_> = present.collect();
    present.dedup_by(|later, earlier| {
        let continues = later.batch == earlier.batch && later.offsets.start == earlier.offsets.end;
        earlier.offsets.end = if continues { later.offsets.end } else { earlier.offsets.end };
        continues
    });
    Scan { offsets: from..from.max(Offset(log.len() as i64)), present }
}

fn claim(member: &str, max_records: i64, finishes_batches: bool) -> Claim {
    Claim { member: member.into(), max_records, finishes_batches, has_others: false }
}
