//! Subscriptions by regular expression.

use insta::assert_snapshot;
use kafka_protocol::messages::ConsumerGroupHeartbeatRequest;

use crate::tests::stage::Stage;
use crate::{Search, SearchDue};

#[test]
fn a_pattern_gains_and_loses_topics_and_goes_with_its_last_member() {
    let mut stage = Stage::new();
    stage.client("anna").consuming.pattern = Some("ord.*");
    stage.beat("anna");
    stage.image = stage.image.clone().with_topic("ordeals", 1).with_topic("words", 1);
    stage.beat("anna");
    stage.restart();
    stage.beat("anna");
    stage.image = stage.image.clone().without_topic("orders");
    stage.beat("anna");
    stage.client("anna").consuming.pattern = None;
    stage.client("anna").release();
    stage.resubscribe("anna", &["refunds"]);
    assert_snapshot!(stage.transcript());
}

#[test]
fn each_member_gets_only_topics_that_it_may_describe() {
    let mut stage = Stage::new();
    for (name, hidden) in [("anna", vec!["secrets"]), ("ben", vec!["secrets", "refunds", "audits"])] {
        stage.client(name).consuming.pattern = Some(".*");
        stage.client(name).consuming.may_not_describe = hidden;
    }
    stage.image = stage.image.clone().with_topic("secrets", 1);
    stage.converge(&["anna", "ben"]);
    stage.note("a new topic is assigned before ben's permission for it is known");
    stage.image = stage.image.clone().with_topic("audits", 4);
    stage.beat("anna");
    stage.beat("ben");
    stage.wait(1);
    stage.beat("anna");
    assert_snapshot!(stage.transcript());
}

#[test]
fn a_bad_pattern_changes_nothing() {
    let mut stage = Stage::new();
    for pattern in ["orders(", ".*a.{40}"] {
        stage.client("anna").consuming.pattern = Some(pattern);
        stage.beat("anna");
    }
    assert_snapshot!(stage.transcript());
}

/// How many topics the answer assigns.
fn try_beat(stage: &mut Stage, search: Option<Search>) -> Result<usize, SearchDue> {
    let client = stage.client("anna").clone();
    let (caller, request) = (client.caller::<ConsumerGroupHeartbeatRequest>(), client.beat_request(true));
    let response =
        stage.step(|shard, step| shard.consumer_heartbeat(step, caller, &request, &|_| true, search))?;
    Ok(response.assignment.unwrap().topic_partitions.len())
}

#[test]
fn a_pattern_is_searched_outside_the_step_and_a_late_result_takes_no_topic_away() {
    let mut stage = Stage::new();
    stage.client("anna").consuming.pattern = Some("ord.*");
    let search = |stage: &mut Stage| Some(try_beat(stage, None).unwrap_err().run(&stage.image));
    let (first, late) = (search(&mut stage), search(&mut stage));
    assert!(stage.log.is_empty());

    stage.image = stage.image.clone().with_topic("ordeals", 1);
    assert_eq!(try_beat(&mut stage, first).unwrap(), 1);
    let second = search(&mut stage);
    assert_eq!(try_beat(&mut stage, second).unwrap(), 2);
    assert_eq!(try_beat(&mut stage, None).unwrap(), 2);

    stage.image = stage.image.clone().with_topic("words", 1);
    assert_eq!(try_beat(&mut stage, late).unwrap(), 2);
}
