//! A group changes between the classic and the consumer protocol while it is in use.

use insta::assert_snapshot;

use crate::tests::stage::{Name, Stage};

/// Classic members in generation 1, the first of which has committed.
fn classic_group(shares: &[(Name, &[i32])]) -> Stage {
    let mut stage = Stage::new();
    stage.client(shares[0].0).rebalance_secs = 10;
    shares.iter().for_each(|(name, _)| stage.arrive(name));
    stage.wait(6);
    stage.assign_orders(shares[0].0, shares);
    shares[1..].iter().for_each(|(name, _)| stage.sync(name));
    stage.commit(shares[0].0, &[("orders", 0, 7)]);
    stage.transcript();
    stage
}

fn rejoin(stage: &mut Stage, name: Name) {
    stage.heartbeat(name);
    stage.join(name);
    stage.sync(name);
}

#[test]
fn a_group_is_upgraded_by_its_first_new_member_and_downgraded_after_its_last() {
    let mut stage = classic_group(&[("anna", &[0, 1, 2, 3])]);
    stage.beat("ben");
    stage.commit("anna", &[("orders", 3, 8)]);
    rejoin(&mut stage, "anna");
    stage.beat("ben");
    stage.restart();
    stage.heartbeat("anna");
    stage.wait(1);
    stage.quit("ben", -1);
    rejoin(&mut stage, "anna");
    stage.heartbeat("anna");
    stage.commit("anna", &[("orders", 3, 9)]);
    stage.join("anna");
    stage.fetch("admin", &[]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_cooperative_classic_member_keeps_a_partition_until_it_joins_without_it() {
    let mut stage = classic_group(&[("anna", &[0, 1, 2, 3])]);
    stage.beat("ben");
    stage.transcript();
    stage.client("anna").hold(&[0, 1, 2, 3]);
    rejoin(&mut stage, "anna");
    stage.beat("ben");
    stage.client("anna").hold(&[0, 1]);
    rejoin(&mut stage, "anna");
    stage.beat("ben");
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_upgrade_between_two_cooperative_rounds_hands_out_nothing_that_is_still_read() {
    let mut stage = classic_group(&[("anna", &[0, 1, 2, 3])]);
    stage.client("anna").hold(&[0, 1, 2, 3]);
    stage.join("anna");
    stage.assign_orders("anna", &[("anna", &[0, 1])]);
    stage.transcript();
    stage.beat("ben");
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_upgrade_in_a_rebalance_sends_the_waiting_members_round_again() {
    let mut stage = classic_group(&[("anna", &[0, 1, 2, 3])]);
    stage.arrive("cleo");
    stage.beat("ben");
    stage.join("cleo");
    stage.sync("cleo");
    stage.heartbeat("cleo");
    stage.note("anna sends heartbeats, but does not join");
    stage.heartbeat("anna");
    stage.wait_alive(10, &["anna", "cleo"]);
    stage.describe_consumers("ben");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_static_member_changes_its_protocol_by_restarting() {
    let mut stage = Stage::new();
    for name in ["anna", "ben", "cleo"] {
        stage.client(name).instance_id = Some("east");
    }
    stage.arrive("anna");
    stage.wait(3);
    stage.assign_orders("anna", &[("anna", &[0, 1, 2, 3])]);
    stage.transcript();
    stage.beat("ben");
    stage.quit("ben", -2);
    stage.arrive("cleo");
    stage.sync("cleo");
    stage.heartbeat("cleo");
    assert_snapshot!(stage.transcript());
}

#[test]
fn an_empty_group_takes_the_protocol_of_whoever_joins_and_keeps_its_offsets() {
    let mut stage = Stage::new();
    stage.settings.consumer_protocol.may_upgrade = false;
    stage.settings.consumer_protocol.may_downgrade = false;
    stage.commit("admin", &[("orders", 0, 7)]);
    assert_eq!(stage.beat("anna"), None);
    assert_eq!(stage.list(&[], &["consumer"]), "[billing Stable]");
    stage.quit("anna", -1);
    stage.arrive("ben");
    assert_eq!(stage.list(&[], &["classic"]), "[billing PreparingRebalance]");
    stage.compact();
    stage.restart();
    assert_eq!(stage.fetch("admin", &[]), "[orders-0 at 7]");
}

#[test]
fn a_group_that_cannot_be_upgraded_goes_on_as_it_was() {
    let mut stage = Stage::new();
    stage.client("anna").protocols = vec!["stream"];
    stage.arrive("anna");
    stage.wait(3);
    stage.assign("anna", &[("anna", "\0\0\0\0\0\0\0\0\0\x05tasks")]);
    stage.transcript();
    stage.beat("ben");
    stage.settings.consumer_protocol.may_upgrade = false;
    stage.beat("ben");
    stage.heartbeat("anna");
    assert_snapshot!(stage.transcript());
}

#[test]
fn classic_members_must_be_consumers_with_a_protocol_in_common() {
    let mut stage = classic_group(&[("anna", &[0, 1, 2, 3])]);
    stage.beat("ben");
    stage.transcript();
    stage.client("cleo").protocols = vec!["sticky"];
    stage.join("cleo");
    stage.client("dora").protocol_type = "connect";
    stage.join("dora");
    stage.note("and a member of the consumer protocol cannot speak the classic one");
    stage.heartbeat("ben");
    stage.join("ben");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_partition_that_two_classic_members_claim_at_an_upgrade_waits_for_both() {
    let mut stage = classic_group(&[("anna", &[0, 1]), ("cleo", &[2, 3])]);
    for name in ["anna", "cleo"] {
        stage.client(name).hold(&[0, 1, 2, 3]);
        stage.join(name);
    }
    stage.assign_orders("anna", &[]);
    stage.beat("ben");

    stage.client("anna").hold(&[]);
    stage.join("anna");

    let anna = stage.client("anna").member_id.clone();
    let group = stage.describe_consumers("ben");
    let anna = group.members.iter().find(|member| member.member_id == anna).unwrap();
    assert!(!anna.target_assignment.topic_partitions.is_empty());
    assert_eq!(anna.assignment.topic_partitions, []);
}
