//! Where each rule draws its line between what is ill and what only looks it.

use std::collections::BTreeMap;

use ottla_client::{
    Broker, Group, GroupKind, GroupListing, GroupPartition, LogDir, Member, Partition, TopicPartition,
};

use super::*;
use crate::doctor::Kind::{self, *};
use crate::doctor::observation::{
    Disk, GroupWatch, Log, Membership, OpenTransaction, Owner, PartitionWatch, Stamp, TopicWatch,
};
use crate::doctor::{Severity, Subject};

const NOW: i64 = 1_800_000_000_000;
const SECOND: i64 = 1000;
const HOUR: i64 = 3600 * SECOND;
const GIB: i64 = 1 << 30;
const TOPIC: &str = "orders";

fn report(seen: &Observation) -> Report {
    judge(seen, Duration::from_secs(60))
}

fn kinds(seen: &Observation) -> Vec<Kind> {
    report(seen).findings.iter().map(|it| it.kind).collect()
}

#[track_caller]
fn assert_undecided(seen: &Observation) {
    assert_eq!((kinds(seen), report(seen).undecided.len()), (vec![], 1));
}

/// One that got its last records at this time.
fn log(records: i64, newest: i64) -> Log {
    let recent_records = if NOW - newest < 300 * SECOND { records } else { 0 };
    let newest = Some(Stamp { offset: records - 1, timestamp: Some(newest) }).filter(|_| records > 0);
    Log { end_before: records, end: records, newest, recent_records, ..Log::default() }
}

fn topic(name: &str, logs: impl IntoIterator<Item = Log>) -> (String, TopicWatch) {
    let partitions = (0..).zip(logs).map(|(index, log)| {
        let state = Partition {
            index,
            leader: Some(1),
            leader_epoch: 0,
            replicas: vec![1],
            in_sync: vec![1],
            offline: vec![],
        };
        (index, PartitionWatch { before: state.clone(), after: state, adding: Vec::new(), log: Some(log) })
    });
    (
        name.to_owned(),
        TopicWatch { name: name.to_owned(), partitions: partitions.collect(), ..TopicWatch::default() },
    )
}

/// One broker with one topic, watched for ten seconds.
fn cluster(logs: impl IntoIterator<Item = Log>) -> Observation {
    Observation {
        began: NOW,
        watched: Duration::from_secs(10),
        brokers: vec![broker(1)],
        topics: [topic(TOPIC, logs)].into(),
        ..Observation::default()
    }
}

fn broker(id: i32) -> Broker {
    Broker { id, host: format!("broker-{id}"), port: 9092, rack: None }
}

fn partition(seen: &mut Observation, index: i32) -> &mut PartitionWatch {
    seen.topics.get_mut(TOPIC).unwrap().partitions.get_mut(&index).unwrap()
}

fn at_rest(members: &[u64]) -> Membership {
    Membership { is_settled: true, epoch: None, members: members.iter().copied().collect() }
}

fn rebalancing(members: &[u64]) -> Membership {
    Membership { is_settled: false, ..at_rest(members) }
}

/// A group whose one member has all partitions, with these offsets throughout.
fn consumers(commits: &[Option<i64>]) -> GroupWatch {
    let partitions = (0..).zip(commits).map(|(partition, &committed)| GroupPartition {
        topic: TOPIC.to_owned(),
        partition,
        committed,
        start: None,
        end: None,
        lag: None,
        member: Some("m".to_owned()),
    });
    let partitions: Vec<_> = partitions.collect();
    let assignment = partitions.iter().map(GroupPartition::id).collect();
    let member =
        Member { id: "m".to_owned(), subscription: vec![TOPIC.to_owned()], assignment, ..Member::default() };
    let (name, protocol_type, state) = ("billing".to_owned(), "consumer".to_owned(), "Stable".to_owned());
    let listing = GroupListing { name, kind: GroupKind::Classic, protocol_type, state, coordinator: 1 };
    let group = Group { members: vec![member], partitions, ..listing.into() };
    GroupWatch {
        before: group.clone(),
        after: group,
        memberships: vec![at_rest(&[1]); 20],
        waiting: BTreeMap::new(),
    }
}

fn stopped(mut group: GroupWatch) -> GroupWatch {
    for look in [&mut group.before, &mut group.after] {
        look.members.clear();
        look.partitions.iter_mut().for_each(|it| it.member = None);
    }
    GroupWatch { memberships: vec![at_rest(&[]); 20], ..group }
}

fn self_assigning(commits: &[Option<i64>]) -> GroupWatch {
    let mut group = stopped(consumers(commits));
    group.after.protocol_type.clear();
    group
}

/// In partition 0.
fn waiting_since(mut group: GroupWatch, time: i64) -> GroupWatch {
    let offset = group.after.partitions[0].committed.unwrap_or(0);
    group.waiting.insert(TopicPartition::new(TOPIC, 0), Stamp { offset, timestamp: Some(time) });
    group
}

fn read_by(group: GroupWatch, logs: impl IntoIterator<Item = Log>) -> Observation {
    Observation { groups: vec![group], ..cluster(logs) }
}

#[test]
fn an_idle_partition_counts_beside_busy_ones_and_not_in_a_quiet_topic() {
    assert_eq!(kinds(&cluster([log(50, NOW), log(0, 0)])), [IdlePartition]);
    assert_eq!(kinds(&cluster([log(50, NOW), log(50, NOW - HOUR)])), [IdlePartition]);
    assert_eq!(kinds(&cluster([log(50, NOW), log(50, NOW - 100 * SECOND)])), []);
    assert_eq!(kinds(&cluster([log(3, NOW), log(0, 0)])), []);
    assert_eq!(kinds(&cluster([log(50, NOW - HOUR), log(0, 0)])), []);
    assert_eq!(kinds(&cluster([log(50, NOW), Log { end: 60, ..log(50, NOW - HOUR) }])), []);
}

#[test]
fn few_keys_harm_no_ordinary_group_table_or_changelog() {
    let uneven = || [log(50, NOW), log(0, 0)];
    assert_eq!(kinds(&read_by(consumers(&[Some(50), None]), uneven())), []);
    assert_eq!(kinds(&read_by(stopped(consumers(&[Some(20)])), uneven())), []);
    assert_eq!(
        kinds(&Observation { topics: [topic("app-counts-changelog", uneven())].into(), ..cluster([]) }),
        []
    );
    let mut table = cluster(uneven());
    table.topics.get_mut(TOPIC).unwrap().is_compacted = true;
    assert_eq!(kinds(&table), []);

    table.named_topics.insert(TOPIC.to_owned());
    assert_eq!(kinds(&table), [IdlePartition]);
}

#[test]
fn a_job_without_members_is_stalled_by_an_unwritten_partition_of_a_quiet_topic_too() {
    let found = report(&read_by(self_assigning(&[Some(3)]), [log(3, NOW - HOUR), log(0, 0)])).findings;
    assert_eq!((found.len(), found[0].severity), (1, Severity::Problem));
    assert_eq!(found[0].subject, Subject::topic(TOPIC, &[1]).read_by("billing"));

    assert_eq!(
        kinds(&read_by(self_assigning(&[Some(3), Some(3)]), [log(3, NOW - HOUR), log(3, NOW - 2 * HOUR)])),
        []
    );
    assert_eq!(kinds(&read_by(self_assigning(&[Some(0), Some(0)]), [log(0, 0), log(0, 0)])), []);
}

#[test]
fn wrong_timestamps_are_told_apart_and_make_no_partition_look_idle() {
    let beside_a_good_one = |timestamp| kinds(&cluster([log(50, NOW), log(50, timestamp)]));
    assert_eq!(beside_a_good_one(0), [TimestampsMissing]);
    assert_eq!(beside_a_good_one(NOW / 1000), [TimestampsInSeconds]);
    assert_eq!(beside_a_good_one(NOW + HOUR), [TimestampsInFuture]);
    assert_eq!(beside_a_good_one(i64::MAX), [TimestampsInFuture]);
    assert_eq!(beside_a_good_one(NOW + 60 * SECOND), []);
}

#[test]
fn a_group_is_stuck_only_once_a_record_has_waited_longer_than_a_slow_commit() {
    let behind = |since| read_by(waiting_since(consumers(&[Some(7)]), since), [log(50, NOW)]);
    assert_eq!(kinds(&behind(NOW - HOUR)), [StuckGroup]);
    assert_undecided(&behind(NOW - 55 * SECOND));
    assert_undecided(&behind(NOW / 1000));
    assert_eq!(kinds(&Observation { watched: Duration::from_secs(60), ..behind(NOW) }), [StuckGroup]);

    let mut streams = behind(NOW - HOUR);
    streams.groups[0].after.assignor = Some("stream".to_owned());
    assert_undecided(&streams);
}

#[test]
fn a_group_is_not_stuck_when_stopped_blocked_or_behind_by_a_marker() {
    let group = || waiting_since(consumers(&[Some(7)]), NOW - HOUR);
    assert_eq!(kinds(&read_by(stopped(group()), [log(50, NOW)])), []);
    assert_eq!(kinds(&read_by(group(), [Log { blocked_at: Some(7), ..log(50, NOW) }])), []);
    assert_eq!(kinds(&read_by(consumers(&[Some(49)]), [log(50, NOW - HOUR)])), []);
}

#[test]
fn a_partition_may_wait_its_turn_while_its_reader_works_off_another() {
    for group in [consumers, self_assigning] {
        let having_reached = |offset| {
            let mut group = waiting_since(group(&[Some(7), Some(7)]), NOW - HOUR);
            group.after.partitions[1].committed = Some(offset);
            kinds(&read_by(group, [log(50, NOW), log(50, NOW)]))
        };
        assert_eq!(having_reached(20), []);
        assert_eq!(having_reached(50), [StuckGroup]);
    }
}

#[test]
fn a_group_never_commits_if_it_has_no_offset_at_all_and_records_to_read() {
    let without_offsets = || waiting_since(consumers(&[None]), NOW - HOUR);
    assert_eq!(kinds(&read_by(without_offsets(), [log(50, NOW)])), [GroupNeverCommits]);
    assert_eq!(kinds(&read_by(without_offsets(), [log(0, 0)])), []);
    assert_eq!(
        kinds(&read_by(
            waiting_since(consumers(&[None, Some(50)]), NOW - HOUR),
            [log(50, NOW), log(50, NOW)]
        )),
        []
    );
    let mut console = without_offsets();
    console.after.name = "console-consumer-123".to_owned();
    assert_eq!(kinds(&read_by(console, [log(50, NOW)])), []);
}

#[test]
fn retention_overtakes_records_and_not_a_last_marker() {
    let from = |start| [Log { start, ..log(50, NOW) }];
    assert_eq!(kinds(&read_by(stopped(consumers(&[Some(7)])), from(8))), [OvertakenByRetention]);
    assert_eq!(kinds(&read_by(stopped(consumers(&[Some(8)])), from(8))), []);
    assert_eq!(kinds(&read_by(consumers(&[Some(49)]), from(50))), []);
}

#[test]
fn rebalances_are_a_loop_when_they_go_on_and_not_when_a_group_grows_or_restarts() {
    let through = |memberships: Vec<Membership>| {
        read_by(GroupWatch { memberships, ..consumers(&[Some(50)]) }, [log(50, NOW)])
    };
    let crashing = (2..8).flat_map(|it| [at_rest(&[1]), rebalancing(&[1, it]), at_rest(&[1, it])]);
    assert_eq!(kinds(&through(crashing.clone().collect())), [RebalanceLoop]);
    assert_eq!(
        kinds(&through((0..6).flat_map(|_| [at_rest(&[1]), rebalancing(&[1])]).collect())),
        [RebalanceLoop]
    );

    assert_eq!(kinds(&through(crashing.clone().take(4).collect())), []);
    assert_eq!(kinds(&through(crashing.chain(vec![at_rest(&[1, 7]); 30]).collect())), []);
    assert_eq!(kinds(&through((1..9).map(|size| at_rest(&Vec::from_iter(0..size))).collect())), []);

    let waiting = through(vec![rebalancing(&[1, 2]); 20]);
    assert_undecided(&waiting);
    assert_eq!(kinds(&Observation { watched: Duration::from_secs(60), ..waiting }), [RebalanceLoop]);
}

#[test]
fn a_member_without_partitions_is_surplus_except_in_streams_and_queues() {
    let with_a_spare = |change: fn(&mut Group)| {
        let mut group = consumers(&[Some(50)]);
        group.after.members.push(Member::default());
        change(&mut group.after);
        kinds(&read_by(group, [log(50, NOW)]))
    };
    assert_eq!(with_a_spare(|_| {}), [SurplusMembers]);
    assert_eq!(with_a_spare(|group| group.assignor = Some("stream".to_owned())), []);
    assert_eq!(with_a_spare(|group| group.kind = GroupKind::Share), []);
}

#[test]
fn a_slip_of_the_hand_is_not_the_next_name_of_a_series() {
    for (one, other) in [
        ("orders", "order"),
        ("page-views", "page_views"),
        ("page-views", "page_view"),
        ("Orders", "orders"),
        ("shop.odrers", "shop.orders"),
    ] {
        assert!(is_slip(one, other), "{one} and {other}");
    }
    for (one, other) in [
        ("orders-v1", "orders-v2"),
        ("orders", "orders2"),
        ("sales-eu", "sales-es"),
        ("a1-2", "a12"),
        ("orders", "offers"),
    ] {
        assert!(!is_slip(one, other), "{one} and {other}");
    }
}

#[test]
fn a_group_with_countless_missing_topics_is_examined_in_part_and_hides_no_other() {
    let subscriber = |topics: Vec<String>| {
        let mut group = consumers(&[]);
        group.after.members[0].subscription = topics;
        group
    };
    let countless = (0..5000).map(|number| format!("absent-{number}")).collect();
    let groups = vec![subscriber(countless), subscriber(vec!["odrrers".to_owned()])];
    let missing_topics = groups.iter().flat_map(GroupWatch::subscription).map(str::to_owned).collect();
    let topic_names = [TOPIC.to_owned()].into();

    let report = report(&Observation { groups, missing_topics, topic_names, ..cluster([log(5, NOW)]) });

    assert_eq!(report.findings.len(), 1000);
    assert!(report.findings[1].remedy.starts_with(r#"Did you mean "orders"?"#));
    assert!(report.not_examined[0].starts_with("4001 more subscriptions"));
}

#[test]
fn of_findings_that_are_alike_those_about_users_topics_come_first() {
    let mut seen = Observation { brokers: vec![broker(1), broker(2)], ..cluster([log(5, NOW)]) };
    seen.topics.extend([topic("_schemas", [log(5, NOW)])]);

    let topics: Vec<_> = report(&seen).findings.into_iter().filter_map(|it| it.subject.topic).collect();

    assert_eq!(topics, [TOPIC, "_schemas"]);
}

#[test]
fn a_transaction_blocks_once_it_outlasts_the_patience_or_half_its_timeout() {
    let open = |for_seconds: i64, timeout_seconds| {
        let (began, timeout) = (NOW - (for_seconds - 10) * SECOND, Duration::from_secs(timeout_seconds));
        let owner = Owner::Known { transactional_id: "payments".to_owned(), began, timeout };
        let transaction =
            OpenTransaction { partitions: vec![TopicPartition::new(TOPIC, 0)], producer_id: Some(5), owner };
        Observation {
            transactions: vec![transaction],
            ..cluster([Log { blocked_at: Some(7), ..log(50, NOW) }])
        }
    };
    assert_undecided(&open(20, 60));
    assert_undecided(&open(50, 900));
    assert_eq!(kinds(&open(30, 60)), [Kind::OpenTransaction]);
    assert_eq!(kinds(&open(60, 900)), [Kind::OpenTransaction]);
}

#[test]
fn a_replica_may_be_out_of_sync_for_a_moment_or_while_it_is_being_added() {
    let with = |in_sync_before: &[i32], adding: &[i32]| {
        let mut seen = Observation { brokers: vec![broker(1), broker(2)], ..cluster([log(50, NOW)]) };
        let it = partition(&mut seen, 0);
        (it.before.replicas, it.after.replicas) = (vec![1, 2], vec![1, 2]);
        (it.before.in_sync, it.adding) = (in_sync_before.to_vec(), adding.to_vec());
        kinds(&seen)
    };
    assert_eq!(with(&[1], &[]), [UnderReplicatedPartition]);
    assert_eq!(with(&[1, 2], &[]), []);
    assert_eq!(with(&[1], &[2]), []);
}

#[test]
fn two_brokers_cannot_both_be_at_one_address() {
    let seen =
        Observation { brokers: vec![broker(1), Broker { id: 2, ..broker(1) }], ..Observation::default() };
    assert_eq!(kinds(&seen), [UnreachableBroker]);
}

#[test]
fn a_disk_fills_by_its_last_tenth_or_by_its_rate() {
    let severity = |usable_bytes, growth_bytes| {
        let (total_bytes, usable_bytes) = (Some(100 * GIB), Some(usable_bytes));
        let dir = LogDir {
            path: "/data".to_owned(),
            is_offline: false,
            total_bytes,
            usable_bytes,
            replicas: Vec::new(),
        };
        let disks = vec![Disk { broker: 1, dir, growth_bytes, reserve_bytes: GIB }];
        report(&Observation { disks, ..cluster([]) }).findings.first().map(|it| it.severity)
    };
    assert_eq!([severity(50 * GIB, 0), severity(50 * GIB, -GIB), severity(50 * GIB, GIB / 10)], [None; 3]);
    assert_eq!([severity(9 * GIB, 0), severity(50 * GIB, GIB)], [Some(Severity::Warning); 2]);
    assert_eq!(severity(GIB / 2, 0), Some(Severity::Problem));
}
