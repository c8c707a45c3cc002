//! Who may commit and fetch a consumer group's offsets, and when they and the group go.

use insta::assert_snapshot;
use kafka_protocol::ResponseError::{StaleMemberEpoch, UnknownMemberId};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;

use crate::tests::stage::{DAY, MINUTE, Stage};

#[test]
fn a_commit_from_an_older_epoch_counts_only_for_partitions_held_since() {
    let mut stage = Stage::new();
    stage.converge(&["anna", "ben"]);
    let before = stage.client("anna").generation;
    stage.quit("ben", -1);
    stage.beat("anna");
    stage.commit("anna", &[("orders", 3, 1)]);
    stage.client("anna").generation = before;
    stage.commit("anna", &[("orders", 0, 2)]);
    stage.commit("anna", &[("orders", 0, 3), ("orders", 3, 3)]);
    stage.client("anna").generation = 99;
    stage.commit("anna", &[("orders", 0, 4)]);
    stage.commit("ben", &[("orders", 3, 5)]);
    stage.commit("admin", &[("orders", 3, 6)]);
    stage.client("anna").version = 8;
    stage.commit("anna", &[("orders", 0, 7)]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_member_fetches_at_its_own_epoch_and_a_tool_at_any_time() {
    let mut stage = Stage::new();
    stage.beat("anna");
    let fetch = |member_id: Option<&'static str>, epoch| {
        let request = OffsetFetchRequestGroup::default()
            .with_group_id(kafka_protocol::messages::GroupId("billing".into()));
        let request = request.with_member_id(member_id.map(Into::into)).with_member_epoch(epoch);
        stage.shard.fetch_offsets(&stage.new_step(), &request).error_code
    };
    assert_eq!([fetch(None, -1), fetch(Some("anna"), 2)], [0, 0]);
    assert_eq!(
        [fetch(Some("anna"), 1), fetch(Some("ben"), 2)],
        [StaleMemberEpoch.code(), UnknownMemberId.code()]
    );
}

#[test]
fn subscribed_offsets_stay_and_the_others_outlast_the_last_member_by_the_retention() {
    let mut stage = Stage::new();
    stage.settings.consumers.session_timeout.default *= 100_000;
    stage.settings.offsets_retention_check_interval *= 6 * 24;
    stage.converge(&["anna"]);
    stage.commit("anna", &[("orders", 0, 1), ("refunds", 0, 2), ("refunds", 1, 3)]);
    stage.delete_offsets("admin", &[("orders", 0), ("refunds", 1)]);
    stage.delete("admin");
    stage.wait(10 * DAY + MINUTE);
    stage.quit("anna", -1);
    stage.wait(10 * DAY);
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_empty_group_is_deleted_with_its_offsets() {
    let mut stage = Stage::new();
    stage.beat("anna");
    stage.commit("anna", &[("orders", 0, 1)]);
    stage.quit("anna", -1);
    stage.transcript();
    stage.commit("admin", &[("orders", 1, 2)]);
    stage.delete("admin");
    stage.describe_consumers("admin");
    assert_snapshot!(stage.transcript());
    assert_eq!(stage.list(&[], &[]), "[]");
}

/// Its only commit is older than the retention, and its only member has just left.
fn quiet_group_just_emptied() -> Stage {
    let mut stage = Stage::new();
    stage.settings.consumers.session_timeout.default *= 100_000;
    stage.converge(&["anna"]);
    stage.commit("anna", &[("orders", 0, 7)]);
    stage.wait(10 * DAY);
    stage.quit("anna", -1);
    stage
}

fn assert_offset_lasts_for_the_retention(stage: &mut Stage) {
    stage.wait(6 * DAY);
    assert_eq!(stage.fetch("admin", &[]), "[orders-0 at 7]");
    stage.wait(2 * DAY);
    assert_eq!(stage.fetch("admin", &[]), "[]");
}

#[test]
fn a_crash_as_the_last_member_leaves_does_not_shorten_the_retention() {
    let mut stage = quiet_group_just_emptied();
    stage.log.pop();
    stage.restart();
    assert_offset_lasts_for_the_retention(&mut stage);
}

#[test]
fn a_classic_client_that_never_completes_its_join_does_not_shorten_the_retention() {
    let mut stage = quiet_group_just_emptied();
    stage.join("ben");
    assert_offset_lasts_for_the_retention(&mut stage);
}
