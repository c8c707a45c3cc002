//! Clients that do anything in any order. The stage checks each response and batch on the way.

use std::time::Duration;

use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{DescribeGroupsRequest, ListGroupsRequest};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::stage::{MINUTE, Name, Stage};
use crate::GroupShard;

const NAMES: &[Name] = &["alice", "bob", "carol", "dave"];
const TOPICS: &[&str] = &["orders", "refunds"];

#[derive(Clone, Debug)]
struct Setup {
    group: &'static str,
    version: i16,
    instance_id: Option<&'static str>,
    protocols: &'static [&'static str],
    topic: &'static str,
    user_data_len: usize,
    rebalance_secs: u64,
}

#[derive(Clone, Debug)]
enum Action {
    /// A new process, which leaves its predecessor's requests parked.
    Start(Name, Setup),
    Join(Name),
    Sync(Name, usize),
    Heartbeat(Name),
    Leave(Name),
    Commit(Name, &'static str, i32, i64),
    DeleteOffset(Name, &'static str, i32),
    DeleteGroup(Name),
    /// Everybody does the right thing for once, so that groups do become stable.
    Cooperate,
    RecreateTopic(&'static str),
    Wait(u64),
    Restart,
}

fn setup() -> impl Strategy<Value = Setup> {
    let protocols: &[&[&str]] = &[&["range"], &["range", "sticky"], &["sticky", "range"], &["sticky"]];
    (
        select(&["billing", "billing", "billing", "audit"][..]),
        0..=9_i16,
        select(&[None, None, Some("east"), Some("west")][..]),
        select(protocols),
        select(TOPICS),
        select(&[0, 0, 0, 1, 700][..]),
        select(&[0, 10, 10, 60, 60, 600][..]),
    )
        .prop_map(|(group, version, instance_id, protocols, topic, user_data_len, rebalance_secs)| {
            Setup {
                group,
                version,
                instance_id: instance_id.filter(|_| version >= 5),
                protocols,
                topic,
                user_data_len,
                rebalance_secs,
            }
        })
}

fn action() -> impl Strategy<Value = Action> {
    let (name, topic) = (|| select(NAMES), || select(TOPICS));
    prop_oneof![
        5 => (name(), setup()).prop_map(|(name, setup)| Action::Start(name, setup)),
        5 => name().prop_map(Action::Join),
        4 => (name(), select(&[1, 1, 1, 400][..])).prop_map(|(name, len)| Action::Sync(name, len)),
        2 => name().prop_map(Action::Heartbeat),
        2 => name().prop_map(Action::Leave),
        4 => (name(), topic(), 0..2, 0..99_i64)
            .prop_map(|(name, topic, index, at)| Action::Commit(name, topic, index, at)),
        1 => (name(), topic(), 0..2)
            .prop_map(|(name, topic, index)| Action::DeleteOffset(name, topic, index)),
        1 => name().prop_map(Action::DeleteGroup),
        3 => Just(Action::Cooperate),
        1 => topic().prop_map(Action::RecreateTopic),
        4 => select(&[1, 3, 3, 10, 44, 6 * MINUTE][..]).prop_map(Action::Wait),
        1 => Just(Action::Restart),
    ]
}

fn start(stage: &mut Stage, name: Name, setup: Setup) {
    let client = stage.client(name);
    client.forget();
    client.group = setup.group;
    client.version = setup.version;
    client.instance_id = setup.instance_id;
    client.protocols = setup.protocols.to_vec();
    client.rebalance_secs = setup.rebalance_secs;
    client.subscribe(setup.topic, &"x".repeat(setup.user_data_len));
    stage.join(name);
}

fn sync(stage: &mut Stage, name: Name, share_len: usize) {
    let share = name[..1].repeat(share_len);
    stage.assign(name, &NAMES.iter().map(|&member| (member, share.as_str())).collect::<Vec<_>>());
}

fn perform(stage: &mut Stage, action: Action) {
    match action {
        Action::Start(name, setup) => start(stage, name, setup),
        Action::Join(name) => stage.join(name),
        Action::Sync(name, share_len) => sync(stage, name, share_len),
        Action::Heartbeat(name) => drop(stage.heartbeat(name)),
        Action::Leave(name) => stage.leave(name),
        Action::Commit(name, topic, index, offset) => drop(stage.commit(name, &[(topic, index, offset)])),
        Action::DeleteOffset(name, topic, index) => stage.delete_offsets(name, &[(topic, index)]),
        Action::DeleteGroup(name) => stage.delete(name),
        Action::Cooperate => {
            NAMES.iter().chain(NAMES).for_each(|name| stage.join(name));
            stage.wait(10);
            NAMES.iter().for_each(|name| sync(stage, name, 1));
        }
        Action::RecreateTopic(topic) => {
            stage.recreate_topic(topic);
            stage.step(GroupShard::on_topics_deleted);
        }
        Action::Wait(seconds) => stage.wait(seconds),
        Action::Restart => stage.restart(),
    }
}

/// A load finds the same groups and offsets, and every group that is not rebalancing just as it is.
fn assert_a_load_agrees(stage: &mut Stage) {
    let mut loaded = stage.replayed();
    let caller = stage.client("admin").caller::<DescribeGroupsRequest>();
    let groups = stage.shard.list(&ListGroupsRequest::default());
    assert_eq!(loaded.list(&ListGroupsRequest::default()).len(), groups.len());
    for group in groups {
        let all = OffsetFetchRequestGroup::default().with_group_id(group.group_id.clone()).with_topics(None);
        let step = stage.new_step();
        assert_eq!(loaded.fetch_offsets(&step, &all), stage.shard.fetch_offsets(&step, &all));
        if !matches!(group.group_state.as_str(), "Stable" | "Empty") {
            continue;
        }
        assert_eq!(loaded.describe(caller, &group.group_id), stage.shard.describe(caller, &group.group_id));
        for name in NAMES {
            let request = stage.client(name).heartbeat_request().with_group_id(group.group_id.clone());
            let live = stage.step(|shard, step| shard.heartbeat(step, &request));
            assert_eq!(loaded.heartbeat(&mut stage.new_step(), &request), live, "the generation differs");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_request_is_answered_once_and_the_log_holds_the_durable_state(
        max_size in select(&[2, 3, usize::MAX][..]),
        initial_delay_secs in select(&[0, 3][..]),
        actions in prop::collection::vec(action(), 0..80),
    ) {
        let mut stage = Stage::new();
        stage.max_batch_bytes = 1500;
        stage.settings.max_size = max_size;
        stage.settings.initial_rebalance_delay = Duration::from_secs(initial_delay_secs);
        stage.settings.offsets_retention = Duration::from_secs(5 * MINUTE);
        stage.settings.offsets_retention_check_interval = Duration::from_secs(MINUTE);
        for action in actions {
            perform(&mut stage, action);
            stage.wait(0);
            assert_a_load_agrees(&mut stage);
        }

        // Left alone, everything times out, expires and leaves nothing behind.
        stage.wait(30 * MINUTE);
        prop_assert!(!stage.has_parked_requests());
        prop_assert_eq!(stage.list(&[], &[]), "[]");
        prop_assert_eq!(stage.shard.next_deadline(), None);
        assert_a_load_agrees(&mut stage);
    }
}
