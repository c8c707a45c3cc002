//! Members with a `group.instance.id`.

use insta::assert_snapshot;

use super::stage::{MINUTE, Name, Stage};

/// Alice, who leads, on the instance `east` and Bob on `west`.
fn two_instances() -> Stage {
    let mut stage = Stage::new();
    stage.client("alice").instance_id = Some("east");
    stage.client("bob").instance_id = Some("west");
    stage.settle(&["alice", "bob"]);
    stage
}

fn start_on(stage: &mut Stage, name: Name, instance_id: &'static str) {
    stage.client(name).instance_id = Some(instance_id);
    stage.join(name);
}

#[test]
fn a_new_client_takes_over_without_a_rebalance_and_fences_the_old_one() {
    let mut stage = two_instances();
    start_on(&mut stage, "carol", "west");
    stage.sync("carol");
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    stage.commit("bob", &[("orders", 1, 5)]);
    stage.sync("bob");
    stage.leave("bob");
    stage.join("bob");
    stage.note("the old session's end goes unnoticed");
    stage.wait_alive(10 * MINUTE, &["alice", "carol"]);
    stage.heartbeat("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_leader_that_takes_over_is_kept_from_assigning() {
    let mut stage = two_instances();
    start_on(&mut stage, "carol", "east");
    stage.sync("carol");
    stage.note("before version 9, by not being told that it leads");
    stage.client("dave").version = 8;
    start_on(&mut stage, "dave", "east");
    stage.sync("dave");
    assert_snapshot!(stage.transcript());
}

#[test]
fn taking_over_during_a_rebalance_fences_the_parked_request() {
    let mut stage = two_instances();
    stage.join("alice");
    start_on(&mut stage, "carol", "east");
    stage.join("bob");
    stage.sync("bob");
    stage.note("the leader is assigning to the old id, so the rebalance starts over");
    start_on(&mut stage, "dave", "west");
    stage.assign("carol", &[("bob", "p0")]);
    stage.join("carol");
    assert_snapshot!(stage.transcript());
}

#[test]
fn taking_over_with_another_protocol_takes_a_rebalance() {
    let mut stage = Stage::new();
    stage.client("alice").instance_id = Some("east");
    stage.settle(&["alice"]);
    stage.client("bob").protocols = vec!["sticky", "range"];
    start_on(&mut stage, "bob", "east");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_static_member_that_misses_a_rebalance_keeps_its_place_but_not_the_lead() {
    let mut stage = two_instances();
    stage.client("bob").subscribe("refunds", "");
    stage.join("bob");
    stage.wait_alive(5 * MINUTE, &["alice"]);
    stage.assign("bob", &[("alice", "p0"), ("bob", "p1")]);
    stage.arrive("alice");
    stage.sync("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_rebalance_that_no_static_member_joins_waits_for_their_sessions_to_end() {
    let mut stage = Stage::new();
    stage.client("alice").instance_id = Some("east");
    stage.client("alice").rebalance_secs = 10;
    stage.settle(&["alice", "bob"]);
    stage.leave("bob");
    stage.wait(30);
    stage.describe("admin");
    stage.wait(30);
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_operator_removes_members_by_instance_id() {
    let mut stage = two_instances();
    stage.remove("admin", &[("", Some("east")), ("", Some("north")), ("made-up", Some("west")), ("", None)]);
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    stage.remove("admin", &[("", Some("west"))]);
    assert_snapshot!(stage.transcript());
}
