//! Members come, change and go.

use bytes::Bytes;
use insta::assert_snapshot;

use super::stage::Stage;

#[test]
fn the_first_member_gets_an_id_waits_out_the_delay_and_leads() {
    let mut stage = Stage::new();
    stage.arrive("alice");
    stage.wait(3);
    stage.assign("alice", &[("alice", "p0 p1")]);
    stage.heartbeat("alice");
    stage.leave("alice");
    stage.heartbeat("alice");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_second_member_starts_a_rebalance_and_its_sync_waits_for_the_leader() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.arrive("bob");
    stage.heartbeat("alice");
    stage.commit("alice", &[("orders", 0, 10)]);
    stage.join("alice");
    stage.sync("bob");
    stage.wait(1);
    stage.assign("alice", &[("alice", "p0"), ("bob", "p1")]);
    stage.note("a repeated sync gets the same bytes, and the leader's cannot change them");
    stage.sync("bob");
    stage.assign("alice", &[("alice", "p0 p1")]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_cooperative_rebalance_takes_two_generations() {
    let mut stage = Stage::new();
    stage.client("alice").protocols = vec!["cooperative-sticky"];
    stage.client("bob").protocols = vec!["cooperative-sticky"];
    stage.settle(&["alice"]);
    stage.client("alice").subscribe("orders", "owns p0");
    stage.arrive("bob");
    stage.join("alice");
    stage.note("p0 is to move, so for now it is nobody's");
    stage.assign("alice", &[("alice", "")]);
    stage.sync("bob");
    stage.commit("alice", &[("orders", 0, 10)]);
    stage.client("alice").subscribe("orders", "");
    stage.join("alice");
    stage.heartbeat("bob");
    stage.join("bob");
    stage.assign("alice", &[("bob", "p0")]);
    stage.sync("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn newcomers_extend_the_initial_delay_up_to_the_rebalance_timeout() {
    let mut stage = Stage::new();
    stage.client("alice").rebalance_secs = 8;
    for (name, pause) in [("alice", 2), ("bob", 3), ("carol", 2), ("dave", 10)] {
        stage.client(name).version = 3;
        stage.join(name);
        stage.wait(pause);
    }
    assert_snapshot!(stage.transcript());
}

#[test]
fn the_initial_delay_ends_with_a_round_that_brings_nobody() {
    let mut stage = Stage::new();
    stage.arrive("alice");
    stage.arrive("bob");
    stage.wait(10);
    assert_snapshot!(stage.transcript());
}

#[test]
fn without_an_initial_delay_the_first_member_is_answered_at_once() {
    let mut stage = Stage::new();
    stage.settings.initial_rebalance_delay = Default::default();
    stage.arrive("alice");
    assert_eq!(stage.client("alice").generation, 1);
}

#[test]
fn only_the_leader_or_a_change_makes_a_rejoin_a_rebalance() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob"]);
    stage.join("bob");
    stage.note("the leader");
    stage.join("alice");
    stage.join("bob");
    stage.note("even the leader may have missed the answer while the generation is new");
    stage.join("alice");
    stage.sync("bob");
    stage.note("a change");
    stage.client("alice").subscribe("refunds", "");
    stage.join("alice");
    stage.sync("bob");
    stage.join("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_repeated_request_takes_the_place_of_the_parked_one() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob"]);
    stage.join("alice");
    stage.join("alice");
    stage.join("bob");
    stage.sync("bob");
    stage.sync("bob");
    stage.assign("alice", &[("bob", "p0")]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn when_the_leader_leaves_another_member_leads() {
    let mut stage = Stage::new();
    stage.client("alice").version = 0;
    stage.settle(&["alice", "bob"]);
    stage.leave("alice");
    stage.leave("alice");
    stage.heartbeat("bob");
    stage.join("bob");
    assert_snapshot!(stage.transcript());
}

#[test]
fn members_vote_among_the_protocols_that_all_support() {
    let mut stage = Stage::new();
    stage.client("alice").protocols = vec!["range", "sticky", "roundrobin"];
    stage.client("bob").protocols = vec!["sticky", "range", "sticky"];
    stage.client("carol").protocols = vec!["roundrobin", "sticky", "range"];
    stage.settle(&["alice"]);
    stage.note("a tie goes to the leader's preference");
    stage.arrive("bob");
    stage.join("alice");
    stage.arrive("carol");
    stage.join("alice");
    stage.join("bob");
    stage.note("nothing in common");
    stage.client("dave").protocols = vec!["roundrobin"];
    stage.arrive("dave");
    stage.client("erin").protocol_type = "connect";
    stage.arrive("erin");
    assert_snapshot!(stage.transcript());
}

#[test]
fn metadata_and_assignments_pass_through_unread() {
    let mut stage = Stage::new();
    stage.client("alice").metadata = Bytes::from_static(b"\xff\x00?");
    stage.arrive("alice");
    stage.wait(3);
    stage.assign("alice", &[("alice", "\0\x01")]);
    stage.describe("admin");
    assert_snapshot!(stage.transcript());
}

#[test]
fn requests_that_do_not_fit_the_group_are_refused() {
    let mut stage = Stage::new();
    stage.settle(&["alice", "bob"]);
    stage.note("another generation");
    stage.client("bob").generation = 7;
    stage.heartbeat("bob");
    stage.sync("bob");
    stage.note("another protocol");
    let request = stage.client("alice").sync_request().with_protocol_name(Some("sticky".into()));
    stage.send_sync("alice", &request);
    for (group, note) in
        [("billing", "an unknown member"), ("shipping", "an unknown group"), ("", "no group")]
    {
        stage.note(note);
        stage.client("carol").group = group;
        stage.client("carol").member_id = "made-up".into();
        stage.heartbeat("carol");
        stage.sync("carol");
        stage.leave("carol");
        stage.join("carol");
    }
    stage.note("session time-outs out of range, and no protocol");
    for session_secs in [5, 1801] {
        stage.client("dave").session_secs = session_secs;
        stage.join("dave");
    }
    stage.client("erin").protocols.clear();
    stage.join("erin");
    assert_snapshot!(stage.transcript());
}
