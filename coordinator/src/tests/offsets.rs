//! Committing, fetching and deleting offsets.

use bytes::Bytes;
use insta::assert_snapshot;
use kafka_protocol::ResponseError;

use super::stage::Stage;
use crate::GroupShard;

#[test]
fn a_consumer_without_a_group_commits_and_fetches() {
    let mut stage = Stage::new();
    stage.fetch("alice", &[("orders", 0), ("unknown", 0)]);
    let mut request = stage.client("alice").commit_request(&[("orders", 0, 10), ("refunds", 3, 20)]);
    request.topics[0].partitions[0].committed_metadata = None;
    request.topics[1].partitions[0].committed_metadata = Some("a note".into());
    request.topics[1].partitions[0].committed_leader_epoch = 4;
    stage.send_commit("alice", &request);
    stage.commit("alice", &[("orders", 0, 11), ("orders", 4, 1), ("unknown", 0, 1)]);
    stage.fetch("alice", &[("orders", 0), ("orders", 1)]);
    stage.fetch("alice", &[]);
    stage.describe("admin");
    assert_snapshot!(stage.transcript());
}

#[test]
fn only_members_of_the_current_generation_commit_to_a_group_in_use() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.commit("admin", &[("orders", 0, 1), ("unknown", 0, 1)]);
    stage.join("alice");
    stage.note("not before the assignment");
    stage.commit("alice", &[("orders", 0, 2)]);
    stage.sync("alice");
    stage.commit("alice", &[("orders", 0, 3)]);
    stage.client("alice").generation = 1;
    stage.commit("alice", &[("orders", 0, 4)]);
    stage.leave("alice");
    stage.commit("alice", &[("orders", 0, 5)]);
    stage.commit("admin", &[("orders", 0, 6)]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_commit_that_stores_nothing_creates_no_group() {
    let mut stage = Stage::new();
    assert_eq!(stage.commit("alice", &[("unknown", 0, 1)]), [ResponseError::UnknownTopicOrPartition]);
    stage.client("alice").generation = 1;
    assert_eq!(stage.commit("alice", &[("orders", 0, 1)]), [ResponseError::GroupIdNotFound]);
    stage.client("alice").version = 8;
    assert_eq!(stage.commit("alice", &[("orders", 0, 1)]), [ResponseError::IllegalGeneration]);
    assert_eq!(stage.list(&[], &[]), "[]");
    assert_eq!(stage.shard.next_deadline(), None);
}

#[test]
fn the_empty_group_id_holds_offsets() {
    let mut stage = Stage::new();
    stage.client("alice").group = "";
    stage.commit("alice", &[("orders", 0, 1)]);
    assert_eq!(stage.fetch("alice", &[]), "[orders-0 at 1]");
}

#[test]
fn offsets_of_subscribed_topics_cannot_be_deleted() {
    let mut stage = Stage::new();
    stage.delete_offsets("admin", &[("orders", 0)]);
    let missing_group = stage.transcript();
    stage.settle(&["alice"]);
    stage.commit("alice", &[("orders", 0, 1), ("refunds", 0, 2)]);
    stage.delete_offsets("admin", &[("orders", 0), ("refunds", 0), ("refunds", 1), ("unknown", 0)]);
    stage.leave("alice");
    stage.delete_offsets("admin", &[("orders", 0), ("orders", 0)]);
    stage.fetch("admin", &[]);
    assert_snapshot!(missing_group + &stage.transcript());
}

#[test]
fn no_offset_can_be_deleted_while_the_subscription_is_unknown() {
    let mut stage = Stage::new();
    stage.client("alice").metadata = Bytes::from_static(b"?");
    stage.settle(&["alice"]);
    stage.delete_offsets("admin", &[("refunds", 0)]);
    stage.leave("alice");
    stage.note("members that are not consumers");
    stage.client("bob").protocol_type = "connect";
    stage.arrive("bob");
    stage.delete_offsets("admin", &[("refunds", 0)]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_recreated_topic_inherits_nothing() {
    let mut stage = Stage::new();
    stage.commit("alice", &[("orders", 0, 10), ("orders", 1, 11), ("refunds", 0, 20)]);
    stage.recreate_topic("orders");
    stage.fetch("alice", &[("orders", 0)]);
    stage.fetch("alice", &[]);
    stage.commit("alice", &[("orders", 1, 1)]);
    stage.note("only now is the shard told");
    stage.step(GroupShard::on_topics_deleted);
    stage.fetch("alice", &[]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_topic_recreated_during_a_crash_inherits_nothing() {
    let mut stage = Stage::new();
    stage.commit("alice", &[("orders", 0, 10)]);
    stage.note("with a retention time of the client's own");
    stage.client("bob").version = 2;
    let request = stage.client("bob").commit_request(&[("orders", 1, 11), ("refunds", 0, 20)]);
    stage.send_commit("bob", &request.with_retention_time_ms(60_000));
    stage.recreate_topic("orders");
    stage.restart();
    stage.fetch("alice", &[]);
    assert_snapshot!(stage.transcript());
}
