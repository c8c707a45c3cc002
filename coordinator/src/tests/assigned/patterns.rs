//! Subscriptions by regular expression.

use insta::assert_snapshot;

use crate::tests::stage::Stage;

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
