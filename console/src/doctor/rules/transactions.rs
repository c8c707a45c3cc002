//! Transactions that have been open for long enough to hold up `read_committed` readers.

use std::time::Duration;

use crate::doctor::observation::{Observation, OpenTransaction, Owner};
use crate::doctor::wording::{count, list, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

pub(super) fn judge(seen: &Observation, patience: Duration, report: &mut Report) {
    for transaction in &seen.transactions {
        let (since, allowed) = match transaction.owner {
            // One that is left alone is aborted at its timeout, so it would never be seen to outlast that.
            Owner::Known { began, timeout, .. } => (Some(began), patience.min(timeout / 2)),
            Owner::Unknown { last_written } => (Some(last_written), patience),
            Owner::Unseen => (None, patience),
        };
        let open_for = seen.age(since).unwrap_or(seen.watched);
        if open_for >= allowed {
            report.findings.extend(blocking(seen, transaction, open_for));
        } else {
            report.undecided.push(format!(
                "A transaction of {} has been open in {} for {}.",
                owner(transaction),
                list(&transaction.partitions),
                time(open_for)
            ));
        }
    }
}

fn blocking(seen: &Observation, transaction: &OpenTransaction, open_for: Duration) -> Option<Finding> {
    let first = transaction.partitions.first()?;
    let log = seen.log(&first.topic, first.partition)?;
    let offset = log.blocked_at?;
    let in_topic = transaction.partitions.iter().filter(|it| it.topic == first.topic);
    let remedy = match transaction.owner {
        Owner::Known { timeout, .. } => format!(
            "Have the producer commit or abort. If it is gone, start one with the same transactional.id, which \
             aborts the transaction, or wait {} for its timeout. A Flink sink commits when a checkpoint completes.",
            time(timeout.saturating_sub(open_for))
        ),
        _ => format!(
            "Have the producer commit or abort. If no coordinator knows the transaction, abort it with Kafka's \
             `kafka-transactions.sh abort --topic {} --partition {} --start-offset {offset}`.",
            first.topic, first.partition
        ),
    };
    Some(Finding {
        kind: Kind::OpenTransaction,
        severity: Severity::Problem,
        subject: Subject::topic(&first.topic, &in_topic.map(|it| it.partition).collect::<Vec<_>>()),
        summary: format!(
            "An open transaction of {} blocks read_committed readers of {}",
            owner(transaction),
            list(&transaction.partitions)
        ),
        evidence: format!(
            "It has been open for at least {}. In {first} such readers stop at offset {offset}, {} before the end, \
             whoever wrote those.",
            time(open_for),
            count(log.end.saturating_sub(offset), "record")
        ),
        remedy,
    })
}

fn owner(transaction: &OpenTransaction) -> String {
    match (&transaction.owner, transaction.producer_id) {
        (Owner::Known { transactional_id, .. }, Some(id)) => format!("{transactional_id:?} (producer {id})"),
        (_, Some(id)) => format!("producer {id}"),
        (_, None) => "an unknown producer".to_owned(),
    }
}
