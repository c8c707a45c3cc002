//! `tests/clients` has Kafka's own decoder read these records.

use std::time::Duration;

use ottla_protocol::{PartitionId, TopicId};
use uuid::Uuid;

use super::*;
use crate::GroupShard;
use crate::records::Record;

/// One record of each type, with every field that its kind of group stores.
fn records(kind: Kind) -> Vec<Record<'static>> {
    let partition = |topic, index| PartitionId { topic: TopicId(Uuid::from_u128(topic)), index };
    let mut details = MemberDetails {
        rack: Some("north".into()),
        client_id: "anna".into(),
        client_host: "/192.0.2.7".into(),
        topics: BTreeSet::from(["orders".into(), "refunds".into()]).into(),
        ..Default::default()
    };
    let assigned = Held::from([(partition(1, 0), 0), (partition(1, 5), 0), (partition(2, 0), 0)]);
    let mut standing = Standing { epoch: 9, previous_epoch: 7, assigned, ..Default::default() };
    let mut entries = vec![
        Entry::Group(Some(GroupEpoch { epoch: 9, topics_hash: -42 })),
        Entry::TargetEpoch(Some(TargetEpoch { epoch: 8, assigned_at: Timestamp(1 << 40) })),
        Entry::Target("m", Some(standing.assigned.keys().copied().collect())),
    ];
    if kind == Kind::Consumer {
        let protocols = vec![("range".into(), "metadata".into())];
        details.classic = Some(ClassicDetails { session_timeout: Duration::from_secs(45), protocols });
        (details.instance_id, details.pattern) = (Some("east".into()), Some("o.*".into()));
        (details.assignor, details.rebalance_timeout) = (Some("range".into()), Duration::from_secs(300));
        standing.assigned.values_mut().zip(3..).for_each(|(epoch, since)| *epoch = since);
        (standing.state, standing.revoking) = (MemberState::Revoking, Held::from([(partition(2, 1), 6)]));
        let matched = Matched { topics: ["orders".into()].into(), image_index: 3, matched_at: Timestamp(4) };
        entries.push(Entry::Pattern("o.*", Some(matched)));
    }
    entries.extend([Entry::Member("m", Some(details)), Entry::Standing("m", Some(standing))]);
    entries
        .into_iter()
        .map(|entry| Record::Assigned(AssignedRecord { kind, group: "billing", entry }))
        .collect()
}

#[test]
fn every_record_reads_back_and_no_damage_to_it_is_a_panic() {
    for record in [Kind::Consumer, Kind::Share].into_iter().flat_map(records) {
        let StateRecord { key, value } = record.encode();
        let value = value.unwrap();
        assert_eq!(Record::decode(&key, Some(&value)), Ok(record));
        for (at, byte) in (0..value.len()).flat_map(|at| [0, 1, 0x7f, 0x80, 0xff].map(|byte| (at, byte))) {
            let mut damaged = value.clone();
            damaged[at] = byte;
            let _either = GroupShard::new(0).replay(&key, Some(&damaged));
            let _either = GroupShard::new(0).replay(&key, Some(&value[..at]));
        }
    }
}
