//! Offsets and groups that nobody uses go after `offsets.retention.minutes`, a week by default.

use insta::assert_snapshot;

use super::stage::{DAY, MINUTE, Stage};

#[test]
fn without_members_each_offset_ages_from_its_commit_and_the_group_goes_with_the_last() {
    let mut stage = Stage::new();
    stage.commit("alice", &[("orders", 0, 1), ("orders", 1, 1)]);
    stage.wait(2 * DAY);
    stage.commit("alice", &[("orders", 1, 2)]);
    stage.wait(8 * DAY);
    assert_snapshot!(stage.transcript());
    assert_eq!(stage.shard.next_deadline(), None);
}

#[test]
fn subscribed_offsets_age_only_from_when_the_group_is_empty() {
    let mut stage = Stage::new();
    stage.client("alice").session_secs = 30 * MINUTE;
    stage.settle(&["alice"]);
    stage.commit("alice", &[("orders", 0, 1), ("refunds", 0, 1)]);
    stage.wait_alive(10 * DAY, &["alice"]);
    stage.leave("alice");
    stage.wait(3 * DAY);
    stage.restart();
    stage.wait(5 * DAY);
    assert_snapshot!(stage.transcript());
}

#[test]
fn offsets_stay_while_members_that_are_not_consumers_do() {
    let mut stage = Stage::new();
    stage.client("alice").session_secs = 30 * MINUTE;
    stage.client("alice").protocol_type = "connect";
    stage.settle(&["alice"]);
    stage.commit("alice", &[("refunds", 0, 1)]);
    stage.wait_alive(8 * DAY, &["alice"]);
    assert_eq!(stage.fetch("alice", &[]), "[refunds-0 at 1]");
}

#[test]
fn an_old_client_chooses_its_own_retention() {
    let mut stage = Stage::new();
    stage.client("alice").version = 4;
    for (partition, days) in [(0, 1), (1, 9)] {
        let request = stage.client("alice").commit_request(&[("orders", partition, 1)]);
        stage.send_commit("alice", &request.with_retention_time_ms(days * 86_400_000));
    }
    stage.restart();
    stage.wait(10 * DAY);
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_empty_group_without_offsets_goes_at_the_next_check_unless_someone_is_joining() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.leave("alice");
    stage.wait(9 * MINUTE + 30);
    stage.join("bob");
    stage.wait(20 * MINUTE);
    assert_snapshot!(stage.transcript());
}
