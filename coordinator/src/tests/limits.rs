//! Too many groups and members, and records or strings that are too large.

use std::time::Duration;

use insta::assert_snapshot;
use kafka_protocol::ResponseError;

use super::stage::{DAY, Stage};
use crate::GroupShard;
use crate::text::{MAX_STRING_BYTES, to_wire};

fn long(len: usize) -> &'static str {
    "x".repeat(len).leak()
}

/// Sends a JoinGroup, and returns what the transcript says of its answer.
fn join_answer(stage: &mut Stage, name: &'static str) -> String {
    stage.join(name);
    stage.transcript().rsplit_once("< ").unwrap().1.trim_end().to_owned()
}

#[test]
fn a_full_group_refuses_newcomers_but_not_a_static_members_new_client() {
    let mut stage = Stage::new();
    stage.settings.max_size = 2;
    stage.client("bob").instance_id = Some("west");
    stage.settle(&["alice", "bob"]);
    stage.arrive("carol");
    stage.arrive("bob");
    stage.heartbeat("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn ids_are_given_out_only_so_fast_as_they_are_used_or_lapse() {
    let mut stage = Stage::new();
    stage.settings.max_size = 2;
    for _ in 0..1000 {
        stage.client("alice").forget();
        assert!(join_answer(&mut stage, "alice").contains("MemberIdRequired"));
    }
    assert_eq!(join_answer(&mut stage, "bob"), "JoinGroup GroupMaxSizeReached for no id");
    stage.wait(45);
    assert!(join_answer(&mut stage, "bob").contains("MemberIdRequired"));
}

#[test]
fn a_full_shard_refuses_new_groups_until_one_is_deleted() {
    let mut stage = Stage::new();
    stage.settings.max_groups_per_partition = 1;
    stage.client("bob").group = "audit";
    stage.commit("alice", &[("orders", 0, 1)]);
    stage.commit("bob", &[("orders", 0, 1)]);
    stage.join("bob");
    stage.commit("alice", &[("orders", 0, 2)]);
    stage.delete("alice");
    stage.join("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_assignment_too_large_to_store_is_refused_and_the_group_rebalances() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 1000;
    stage.settle(&["alice", "bob"]);
    stage.join("alice");
    stage.join("bob");
    stage.sync("bob");
    stage.assign("alice", &[("bob", long(1000))]);
    stage.heartbeat("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_static_member_stays_if_its_successor_is_too_large_to_store() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 1000;
    stage.client("alice").instance_id = Some("east");
    stage.settle(&["alice"]);
    stage.client("bob").instance_id = Some("east");
    stage.client("bob").subscribe("orders", long(1000));
    stage.join("bob");
    stage.heartbeat("alice");
    stage.describe("admin");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_join_that_its_group_could_not_store_is_refused_and_disturbs_nobody() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 2000;
    stage.client("carol").subscribe("orders", long(2000));
    assert_eq!(join_answer(&mut stage, "carol"), "JoinGroup GroupMaxSizeReached for no id");
    assert!(stage.log.is_empty());

    stage.client("alice").subscribe("orders", long(1000));
    stage.client("bob").subscribe("orders", long(1000));
    stage.settle(&["alice"]);
    assert_eq!(join_answer(&mut stage, "bob"), "JoinGroup GroupMaxSizeReached for no id");
    assert_eq!(stage.heartbeat("alice"), None);
    assert!(join_answer(&mut stage, "alice").contains("generation 2"));
}

#[test]
fn a_member_that_outgrows_its_group_loses_its_place() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 2000;
    stage.settle(&["alice", "bob"]);
    stage.client("bob").subscribe("orders", long(2000));
    assert_eq!(join_answer(&mut stage, "bob"), "JoinGroup GroupMaxSizeReached for no id");
    assert!(join_answer(&mut stage, "alice").ends_with("leads [alice#1: orders]"));
}

#[test]
fn the_ids_given_out_are_limited_by_their_size_too() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 2000;
    let is_refused = |_: &usize| {
        stage.client("alice").forget();
        join_answer(&mut stage, "alice").contains("GroupMaxSizeReached")
    };
    assert_eq!((0..100).find(is_refused), Some(48));
}

#[test]
fn a_commit_too_large_for_one_batch_stores_nothing() {
    let mut stage = Stage::new();
    stage.max_batch_bytes = 150;
    let errors = stage.commit("alice", &[("orders", 0, 1), ("orders", 1, 1)]);
    assert_eq!(errors, [ResponseError::InvalidCommitOffsetSize; 2]);
    assert_eq!(stage.fetch("alice", &[]), "[]");
    assert_eq!(stage.commit("alice", &[("orders", 0, 1)]), []);
}

#[test]
fn long_metadata_fails_only_its_own_partition() {
    let mut stage = Stage::new();
    let mut request = stage.client("alice").commit_request(&[("orders", 0, 1), ("orders", 1, 1)]);
    request.topics[0].partitions[0].committed_metadata = Some(to_wire(long(4097)));
    request.topics[1].partitions[0].committed_metadata = Some(to_wire(&"é".repeat(4096)));
    assert_eq!(stage.send_commit("alice", &request), [ResponseError::OffsetMetadataTooLarge]);
    assert_eq!(stage.fetch("alice", &[]), "[orders-1 at 1 with 8192 bytes]");

    stage.settings.max_offset_metadata_bytes = usize::MAX;
    request.topics[0].partitions[0].committed_metadata = Some(to_wire(long(MAX_STRING_BYTES + 1)));
    assert_eq!(stage.send_commit("alice", &request), [ResponseError::OffsetMetadataTooLarge]);
}

#[test]
fn names_that_no_record_could_hold_are_refused() {
    let mut stage = Stage::new();
    let too_long = long(MAX_STRING_BYTES + 1);
    stage.client("alice").group = too_long;
    stage.client("bob").instance_id = Some(too_long);
    stage.client("carol").protocol_type = too_long;
    stage.client("dave").protocols.push(too_long);

    assert_eq!(stage.commit("alice", &[("orders", 0, 1)]), [ResponseError::InvalidGroupId]);
    assert_eq!(join_answer(&mut stage, "alice"), "JoinGroup InvalidGroupId for no id");
    for name in ["bob", "carol", "dave"] {
        assert_eq!(join_answer(&mut stage, name), "JoinGroup InvalidRequest for no id");
    }
    assert!(stage.log.is_empty());
}

#[test]
fn the_longest_client_id_still_gives_a_member_id_that_can_be_stored() {
    let mut stage = Stage::new();
    let name = "é".repeat(MAX_STRING_BYTES).leak();
    stage.client(name).version = 4;
    stage.settle(&[name]);
    stage.restart();
    assert_eq!(stage.heartbeat(name), None);
}

#[test]
fn bulk_removals_are_split_into_batches_that_fit() {
    let removals: [fn(&mut Stage); 3] = [
        |stage| stage.delete("admin"),
        |stage| stage.wait(8 * DAY),
        |stage| {
            stage.recreate_topic("wide");
            stage.step(GroupShard::on_topics_deleted);
        },
    ];
    for remove in removals {
        let mut stage = Stage::new();
        stage.image = stage.image.clone().with_topic("wide", 500);
        stage.commit("alice", &(0..500).map(|index| ("wide", index, 1)).collect::<Vec<_>>());
        stage.max_batch_bytes = 4000;
        remove(&mut stage);

        let removed = stage.log[1..].iter().map(Vec::len).collect::<Vec<_>>();
        assert!(removed.len() == 4 && removed.iter().sum::<usize>() >= 500, "{removed:?}");
        stage.restart();
        assert_eq!(stage.fetch("alice", &[]), "[]");
    }
}

/// Its 300 tombstones take over 9 MB.
fn stage_with_a_long_group_id() -> Stage {
    let mut stage = Stage::new();
    stage.image = stage.image.clone().with_topic("wide", 300);
    stage.client("alice").group = long(32_000);
    for index in 0..300 {
        stage.commit("alice", &[("wide", index, 1)]);
    }
    stage
}

fn tombstones(stage: &Stage) -> usize {
    stage.log.iter().flatten().filter(|record| record.value.is_none()).count()
}

#[test]
fn a_deleted_topics_offsets_go_a_few_megabytes_a_step() {
    let mut stage = stage_with_a_long_group_id();
    stage.recreate_topic("wide");
    stage.step(GroupShard::on_topics_deleted);
    assert_eq!(tombstones(&stage), 130);
    stage.restart();
    assert_eq!(tombstones(&stage), 260);
    stage.wait(1);
    assert_eq!(tombstones(&stage), 300);
}

#[test]
fn expired_offsets_go_a_few_megabytes_a_step() {
    let mut stage = stage_with_a_long_group_id();
    stage.settings.offsets_retention = Duration::ZERO;
    stage.wait(stage.settings.offsets_retention_check_interval.as_secs());
    assert_eq!(tombstones(&stage), 130);
    stage.wait(1);
    assert_eq!(tombstones(&stage), 301);
}

#[test]
fn a_group_too_large_for_one_step_is_deleted_as_its_client_retries() {
    let mut stage = stage_with_a_long_group_id();
    let id = stage.client("alice").group_id();
    let answers = [(); 3].map(|()| stage.step(|shard, step| shard.delete(step, &id)).err());
    let retry = Some(ResponseError::CoordinatorLoadInProgress);
    assert_eq!((answers, tombstones(&stage)), ([retry, retry, None], 301));
}
