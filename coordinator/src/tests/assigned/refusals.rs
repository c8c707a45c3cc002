//! Heartbeats that no group takes, and the limits.

use insta::assert_snapshot;

use crate::tests::stage::Stage;

#[test]
fn a_malformed_heartbeat_creates_no_group() {
    let mut stage = Stage::new();
    let join = stage.client("anna").beat_request(true);
    let malformed = [
        join.clone().with_group_id(Default::default()),
        join.clone().with_member_id("".into()),
        join.clone().with_instance_id(Some("i".repeat(40_000).into())),
        join.clone().with_member_epoch(-3),
        join.clone().with_rebalance_timeout_ms(-1),
        join.clone().with_topic_partitions(None),
        join.clone().with_subscribed_topic_names(None).with_subscribed_topic_regex(None),
        join.clone().with_server_assignor(Some("sticky".into())),
        join.with_member_epoch(1),
    ];
    for request in &malformed {
        stage.send_beat("anna", request);
    }
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_client_of_the_first_version_is_given_its_id() {
    let mut stage = Stage::new();
    stage.client("anna").version = 0;
    let request = stage.client("anna").beat_request(true).with_member_id("".into());

    assert_eq!(stage.beat_with("anna", &request), None);

    assert!(stage.client("anna").member_id.starts_with("anna-"));
    assert_eq!(stage.beat("anna"), None);
}

#[test]
fn each_limit_names_its_setting() {
    let mut stage = Stage::new();
    stage.converge(&["anna"]);
    stage.max_batch_bytes = 300;
    stage.client("ben").consuming.topics = vec!["t".repeat(300).leak()];
    stage.beat("ben");
    stage.settings.consumers.max_size = 1;
    stage.beat("cleo");
    stage.settings.max_groups_per_partition = 1;
    stage.client("dora").group = "shipping";
    stage.beat("dora");
    stage.note("orders gains more partitions than a record holds");
    stage.image = stage.image.clone().with_more_partitions("orders", 100);
    stage.beat("anna");
    assert_snapshot!(stage.transcript());
}
