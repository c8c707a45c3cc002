//! Offsets that are committed in a transaction.

use insta::assert_snapshot;
use ottla_protocol::batch::Outcome::{Abort, Commit};

use super::stage::{DAY, Stage};
use crate::GroupShard;

#[test]
fn of_two_offsets_the_later_in_the_log_wins_whichever_marker_comes_first() {
    let mut stage = Stage::new();
    stage.commit_in_transaction("alice", 1, 10);
    stage.commit_in_transaction("alice", 2, 20);
    stage.commit_in_transaction("alice", 3, 30);
    stage.fetch("alice", &[]);
    stage.marker(2, Commit);
    stage.restart();
    stage.marker(1, Commit);
    stage.marker(3, Abort);
    stage.marker(3, Commit);
    stage.fetch("alice", &[]);
    stage.commit_in_transaction("alice", 1, 40);
    stage.commit("alice", &[("orders", 0, 5)]);
    stage.marker(1, Commit);
    stage.fetch("alice", &[]);
    stage.restart();
    stage.fetch("alice", &[]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_producer_that_names_its_consumer_is_held_to_the_generation() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.commit_in_transaction("anon", 1, 1);
    stage.join("alice");
    stage.commit_in_transaction("alice", 1, 2);
    stage.client("alice").generation = 1;
    stage.commit_in_transaction("alice", 1, 3);
    stage.leave("alice");
    stage.commit_in_transaction("alice", 1, 4);
    assert_snapshot!(stage.transcript());
}

#[test]
fn neither_an_offset_nor_its_group_expires_while_one_is_pending() {
    let mut stage = Stage::new();
    stage.commit("alice", &[("orders", 0, 1), ("orders", 1, 1)]);
    stage.commit_in_transaction("alice", 1, 2);
    stage.wait(8 * DAY);
    stage.marker(1, Abort);
    stage.wait(DAY);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_deleted_offset_does_not_come_back_with_the_marker() {
    let mut stage = Stage::new();
    stage.commit_in_transaction("alice", 1, 1);
    stage.delete_offsets("alice", &[("orders", 0)]);
    stage.commit_in_transaction("alice", 2, 2);
    stage.delete("alice");
    stage.commit_in_transaction("alice", 3, 3);
    stage.recreate_topic("orders");
    stage.step(GroupShard::on_topics_deleted);
    (1..=3).for_each(|producer| stage.marker(producer, Commit));
    stage.fetch("alice", &[]);
    stage.restart();
    stage.fetch("alice", &[]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_offset_that_is_pending_for_a_new_topic_outlives_the_old_one() {
    let mut stage = Stage::new();
    stage.commit("alice", &[("orders", 0, 100)]);
    stage.recreate_topic("orders");
    stage.commit_in_transaction("alice", 1, 1);
    stage.step(GroupShard::on_topics_deleted);
    stage.marker(1, Commit);
    assert_eq!(stage.fetch("alice", &[]), "[orders-0 at 1]");
}
