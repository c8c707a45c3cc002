//! What a new coordinator makes of the log.

use insta::assert_snapshot;

use super::stage::{MINUTE, Stage};

#[test]
fn a_stable_group_goes_on_without_a_rebalance() {
    let mut stage = Stage::new();
    stage.settle(&["bob", "alice"]);
    stage.commit("alice", &[("orders", 1, 10)]);
    stage.wait(40);
    stage.restart();
    stage.note("sessions start afresh");
    stage.wait(40);
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    stage.join("alice");
    stage.sync("alice");
    stage.fetch("alice", &[]);
    stage.describe("admin");
    stage.wait(MINUTE);
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_interrupted_rebalance_begins_again_from_the_last_stable_generation() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.arrive("bob");
    stage.join("alice");
    stage.restart();
    stage.sync("alice");
    stage.sync("bob");
    stage.arrive("bob");
    stage.join("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_replaced_static_member_stays_fenced() {
    let mut stage = Stage::new();
    stage.client("alice").instance_id = Some("east");
    stage.client("bob").instance_id = Some("east");
    stage.settle(&["alice"]);
    stage.join("bob");
    stage.restart();
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_group_over_a_lowered_limit_keeps_the_first_to_rejoin() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob", "carol"]);
    stage.settings.max_size = 2;
    stage.restart();
    stage.heartbeat("carol");
    stage.join("carol");
    stage.join("bob");
    stage.join("alice");
    assert_snapshot!(stage.transcript());
}
