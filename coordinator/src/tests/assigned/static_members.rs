//! Members with an instance id.

use insta::assert_snapshot;

use crate::tests::stage::Stage;

fn two_static_members() -> Stage {
    let mut stage = Stage::new();
    stage.client("anna").instance_id = Some("east");
    stage.client("ben").instance_id = Some("west");
    stage.client("cleo").instance_id = Some("east");
    stage.converge(&["anna", "ben"]);
    stage
}

#[test]
fn a_new_client_takes_over_once_the_old_one_is_away_and_the_others_notice_nothing() {
    let mut stage = two_static_members();
    let stale = stage.client("anna").beat_request(false);
    stage.beat("cleo");
    stage.quit("anna", -2);
    stage.beat("cleo");
    stage.beat("ben");
    stage.send_beat("anna", &stale);
    assert_snapshot!(stage.transcript());
}

#[test]
fn one_that_stays_away_or_is_removed_loses_its_place() {
    let mut stage = two_static_members();
    stage.quit("anna", -2);
    stage.wait(30);
    stage.beat("ben");
    stage.wait(15);
    stage.beat("ben");
    stage.remove("admin", &[("", Some("west")), ("", Some("north"))]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_repeated_first_heartbeat_gets_the_assignment_again() {
    let mut stage = Stage::new();
    stage.client("anna").instance_id = Some("east");
    let first = stage.client("anna").beat_request(false);

    let (lost, repeated) = (stage.send_beat("anna", &first), stage.send_beat("anna", &first));

    assert_eq!(lost.assignment.as_ref().unwrap().topic_partitions[0].partitions, [0, 1, 2, 3]);
    assert_eq!(repeated, lost);
}

#[test]
fn a_full_group_lets_a_static_members_new_client_in() {
    let mut stage = two_static_members();
    stage.settings.consumers.max_size = 2;
    stage.quit("anna", -2);
    assert_eq!(stage.beat("cleo"), None);
}
