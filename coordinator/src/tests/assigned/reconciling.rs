//! Partitions move between members, and never have two owners.

use std::time::Duration;

use insta::assert_snapshot;

use crate::tests::stage::Stage;

#[test]
fn a_partition_moves_only_once_its_owner_has_given_it_up() {
    let mut stage = Stage::new();
    stage.beat("anna");
    stage.wait(5);
    stage.beat("ben");
    stage.beat("anna");
    stage.beat("ben");
    stage.describe_consumers("anna");
    stage.release("anna");
    stage.beat("ben");
    stage.describe_consumers("anna");
    stage.wait(5);
    stage.quit("anna", -1);
    stage.beat("ben");
    stage.quit("ben", -1);
    stage.describe_consumers("anna");
    assert_snapshot!(stage.transcript());
}

#[test]
fn changes_within_the_assignment_interval_are_taken_together() {
    let mut stage = Stage::new();
    for name in ["anna", "ben", "cleo"] {
        stage.beat(name);
    }
    stage.describe_consumers("anna");
    stage.wait(1);
    stage.beat("cleo");
    assert_snapshot!(stage.transcript());
}

#[test]
fn heartbeats_come_quickly_after_a_change_and_then_ever_more_slowly() {
    let mut stage = Stage::new();
    let intervals = [0, 2, 6, 30].map(|seconds| {
        stage.wait(seconds);
        let request = stage.client("anna").beat_request(false);
        stage.beat("anna");
        stage.send_beat("anna", &request).heartbeat_interval_ms
    });
    assert_eq!(intervals, [100, 500, 2000, 5000]);
}

#[test]
fn a_member_that_falls_silent_or_clings_to_its_partitions_is_dropped() {
    let mut stage = Stage::new();
    stage.client("anna").rebalance_secs = 10;
    stage.converge(&["anna"]);
    stage.beat("ben");
    stage.beat("anna");
    stage.wait(9);
    stage.beat("anna");
    stage.wait(1);
    stage.beat("anna");
    stage.beat("ben");
    stage.wait(45);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_lost_answer_is_repeated_but_an_older_epoch_is_fenced() {
    let mut stage = Stage::new();
    stage.converge(&["anna", "ben"]);
    stage.quit("ben", -1);
    let request = stage.client("anna").beat_request(false);
    stage.send_beat("anna", &request);
    stage.note("that answer is lost");
    stage.beat("anna");
    stage.beat("cleo");
    stage.wait(1);
    stage.note("a delayed copy of the old heartbeat frees nothing");
    stage.send_beat("anna", &request);
    stage.beat("cleo");
    stage.beat("anna");
    stage.send_beat("anna", &request);
    stage.send_beat("anna", &request.with_member_epoch(99));
    assert_snapshot!(stage.transcript());
}

#[test]
fn topics_that_come_grow_and_go_are_followed() {
    let mut stage = Stage::new();
    stage.settings.consumers.assignment_interval.default = Duration::ZERO;
    stage.client("anna").consuming.topics = vec!["orders", "returns"];
    stage.converge(&["anna"]);
    stage.image = stage.image.clone().with_topic("unrelated", 1);
    stage.beat("anna");
    stage.image = stage.image.clone().with_topic("returns", 1).with_more_partitions("orders", 1);
    stage.beat("anna");
    stage.recreate_topic("orders");
    stage.beat("anna");
    stage.release("anna");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_topic_that_a_member_drops_is_revoked_before_the_next_assignment() {
    let mut stage = Stage::new();
    stage.client("anna").consuming.topics = vec!["orders", "refunds"];
    stage.converge(&["anna"]);
    stage.resubscribe("ben", &[]);
    stage.transcript();
    stage.resubscribe("anna", &["orders"]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn the_assignor_that_most_members_ask_for_is_used() {
    let mut stage = Stage::new();
    for name in ["anna", "ben", "cleo"] {
        stage.client(name).consuming.topics = vec!["orders", "refunds"];
    }
    stage.client("ben").consuming.assignor = Some("range");
    stage.converge(&["anna", "ben", "cleo"]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_new_coordinator_goes_on_in_the_middle_of_a_move() {
    let mut stage = Stage::new();
    stage.client("anna").rebalance_secs = 20;
    stage.converge(&["anna"]);
    stage.beat("ben");
    stage.beat("anna");
    stage.wait(15);
    stage.transcript();
    stage.restart();
    stage.beat("ben");
    stage.wait(20);
    stage.beat("ben");
    assert_snapshot!(stage.transcript());
}
