//! Holds every replica of the compacted topic to what the committed transactions, and no others, made of its keys.

use std::collections::{BTreeMap, BTreeSet};

use super::Ledger;
use crate::checker::records::Log;
use crate::checker::{Change, Stored, Verdict, compacted};

/// The transactions' outcomes are known from a topic that is not compacted.
pub(super) fn check(ledger: &Ledger, committed: &BTreeSet<usize>, partition: &Stored) -> Verdict {
    let updates = ledger.updates.iter().enumerate().filter(|(_, it)| committed.contains(&it.transaction));
    let written: Log = updates.filter_map(|(serial, update)| Some((update.offset?, serial))).collect();
    compacted::agreed(&partition.replicas, 0)?.iter().try_for_each(|table| {
        check_replica(&written, &table.log())
            .map_err(|breach| partition.named(format!("node {} {breach}", table.node)))
    })
}

fn check_replica(written: &Log, kept: &Log) -> Verdict {
    if let Some((offset, serial)) = kept.iter().find(|(offset, serial)| written.get(offset) != Some(serial)) {
        return Err(format!("shows update {serial} at offset {offset}, which is not committed"));
    }
    let latest =
        |log: &Log| log.iter().map(|(offset, it)| (Change::of(*it).key, *offset)).collect::<BTreeMap<_, _>>();
    let kept = latest(kept);
    for (key, offset) in latest(written) {
        match (kept.get(&key), Change::of(written[&offset]).is_deletion) {
            (Some(found), _) if *found == offset => {}
            (None, true) => {}
            (_, true) => return Err(format!("has the key back that was deleted at offset {offset}")),
            (_, false) => return Err(format!("has lost a key's latest value, at offset {offset}")),
        }
    }
    Ok(())
}

#[test]
fn an_aborted_update_a_revived_key_and_a_lost_value_are_found() {
    let written: Log = (0..100).map(|serial| (serial as i64, serial)).collect();
    let only = |is_deletion| {
        let kept = written.iter().filter(|(_, serial)| Change::of(**serial).is_deletion == is_deletion);
        kept.map(|(offset, serial)| (*offset, *serial)).collect()
    };

    assert_eq!(check_replica(&written, &written), Ok(()));
    assert!(check_replica(&only(false), &written).is_err_and(|it| it.contains("not committed")));
    assert!(check_replica(&written, &only(false)).is_err_and(|it| it.contains("has the key back")));
    assert!(check_replica(&written, &only(true)).is_err_and(|it| it.contains("has lost")));
}
