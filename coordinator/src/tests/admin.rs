//! Describing, listing and deleting groups.

use insta::assert_snapshot;

use super::stage::Stage;

#[test]
fn a_description_has_subscriptions_and_assignments_only_while_the_group_is_stable() {
    let mut stage = Stage::new();
    stage.client("old").version = 5;
    stage.describe("old");
    stage.describe("admin");
    stage.arrive("alice");
    stage.describe("admin");
    stage.wait(3);
    stage.describe("admin");
    stage.assign("alice", &[("alice", "p0")]);
    stage.describe("admin");
    stage.leave("alice");
    stage.describe("admin");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_list_is_filtered_by_state_and_type_in_any_letter_case() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.client("bob").group = "audit";
    stage.commit("bob", &[("orders", 0, 1)]);

    assert_eq!(stage.list(&[], &[]), "[audit Empty, billing Stable]");
    assert_eq!(stage.list(&[" STABLE", "Dead"], &[]), "[billing Stable]");
    assert_eq!(stage.list(&["empty"], &["consumer", "Classic"]), "[audit Empty]");
    assert_eq!(stage.list(&[], &["consumer"]), "[]");
}

#[test]
fn only_an_empty_group_can_be_deleted_and_its_offsets_go_with_it() {
    let mut stage = Stage::new();
    stage.settle(&["alice"]);
    stage.commit("alice", &[("orders", 0, 1)]);
    stage.delete("admin");
    stage.leave("alice");
    stage.join("bob");
    stage.delete("admin");
    assert_eq!(stage.shard.next_deadline(), None);
    stage.delete("admin");
    stage.join("bob");
    stage.fetch("admin", &[]);
    assert_snapshot!(stage.transcript());
}
