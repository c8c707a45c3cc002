//! Members that fall silent, at each point of a group's life.

use insta::assert_snapshot;

use super::stage::{MINUTE, Stage};

#[test]
fn a_member_without_heartbeats_is_dropped_when_its_session_ends() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob"]);
    stage.wait(44);
    stage.heartbeat("alice");
    stage.wait(1);
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    stage.join("alice");
    stage.assign("alice", &[("alice", "p0 p1")]);
    stage.wait(MINUTE);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_commit_counts_as_a_heartbeat() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.wait(40);
    stage.commit("alice", &[("orders", 0, 1)]);
    stage.wait(40);
    assert_eq!(stage.heartbeat("alice"), None);
}

#[test]
fn a_member_that_lives_but_does_not_rejoin_is_dropped_at_the_rebalance_timeout() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob"]);
    stage.note("bob waits for longer than a session, which does not count against him");
    stage.client("bob").subscribe("refunds", "");
    stage.join("bob");
    stage.wait_alive(5 * MINUTE, &["alice"]);
    stage.heartbeat("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn in_version_0_the_session_timeout_is_also_the_rebalance_timeout() {
    let mut stage = Stage::new();
    stage.client("alice").version = 0;
    stage.client("bob").version = 0;
    stage.settle(&["alice"]);
    stage.arrive("bob");
    stage.wait_alive(45, &["alice"]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_leader_that_never_syncs_is_dropped() {
    let mut stage = Stage::new();
    stage.arrive("alice");
    stage.arrive("bob");
    stage.wait(6);
    stage.sync("bob");
    stage.wait_alive(5 * MINUTE, &["alice"]);
    stage.join("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_follower_that_never_syncs_is_dropped_from_the_stable_group() {
    let mut stage = Stage::new();
    stage.arrive("alice");
    stage.arrive("bob");
    stage.wait(6);
    stage.assign("alice", &[("alice", "p0"), ("bob", "p1")]);
    stage.wait_alive(5 * MINUTE - 1, &["alice", "bob"]);
    stage.heartbeat("alice");
    stage.wait(1);
    stage.heartbeat("alice");
    stage.heartbeat("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_pending_id_holds_up_a_rebalance_until_it_lapses_or_leaves() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.join("bob");
    stage.join("alice");
    stage.wait(45);
    stage.join("bob");
    stage.sync("alice");
    stage.join("carol");
    stage.join("alice");
    stage.leave("carol");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_newcomer_waits_for_five_minutes_at_most() {
    let mut stage = Stage::new();
    stage.client("alice").rebalance_secs = 30 * MINUTE;
    stage.settle(&["alice"]);
    stage.arrive("bob");
    stage.wait_alive(6 * MINUTE, &["alice"]);
    stage.join("alice");
    assert_snapshot!(stage.transcript());
}
