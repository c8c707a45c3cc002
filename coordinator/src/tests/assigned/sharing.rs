//! Share groups.

use insta::assert_snapshot;
use kafka_protocol::ResponseError::GroupIdNotFound;

use crate::tests::stage::{DAY, Stage};

#[test]
fn members_that_outnumber_the_partitions_share_them_at_once() {
    let mut stage = Stage::new();
    stage.image = stage.image.clone().without_topic("orders").with_topic("orders", 2);
    for name in ["anna", "ben", "cleo"] {
        stage.share_beat(name, None);
        stage.wait(1);
    }
    stage.restart();
    stage.share_beat("anna", None);
    stage.share_beat("anna", Some(2));
    stage.share_beat("anna", Some(3));
    stage.share_beat("cleo", Some(-1));
    stage.wait(44);
    stage.share_beat("anna", None);
    stage.wait(2);
    stage.share_beat("anna", None);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_share_group_is_no_consumer_group_and_stays_until_it_is_deleted() {
    let mut stage = Stage::new();
    stage.share_beat("anna", None);
    assert_eq!(stage.shard.share_group_is_empty("billing"), Ok(false));
    assert_eq!(
        [stage.list(&["stable"], &["Share"]), stage.list(&[], &["consumer"])],
        ["[billing Stable]", "[]"]
    );
    stage.transcript();
    stage.beat("ben");
    stage.join("cleo");
    stage.commit("admin", &[("orders", 0, 1)]);
    stage.describe("admin");
    stage.delete("admin");
    stage.wait(30 * DAY);
    stage.delete("admin");
    stage.beat("ben");
    stage.share_beat("anna", Some(0));
    assert_snapshot!(stage.transcript());
    assert_eq!(stage.shard.share_group_is_empty("billing"), Err(GroupIdNotFound));
}
