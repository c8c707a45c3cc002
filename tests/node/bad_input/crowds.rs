//! More of something than its limit allows. The refusal names the setting.

use kafka_protocol::ResponseError::*;
use serde_json::json;

use super::{Bystander, CLOSING, capped};
use crate::client::*;
use crate::fixture::{REGISTRY, skip_on_kafka};

#[test]
fn connections_past_the_limit_are_closed() {
    skip_on_kafka!("Kafka lets them wait");
    let node = capped(&[("max.connections", "1")]);
    let mut bystander = Bystander::on(&node);

    assert!((0..50).all(|_| node.client().gets_closed()));

    assert!(node.wait_for_log(CLOSING)[0].contains("as max.connections allows"));
    bystander.assert_is_served();
}

#[test]
fn consumers_past_the_limit_on_fetch_sessions_get_none() {
    skip_on_kafka!("the log line is Ottla's");
    let limit = "max.incremental.fetch.session.cache.slots";
    let node = capped(&[(limit, "10")]);
    let mut bystander = Bystander::on(&node);
    let opening = fetch_request(&[(&bystander.partition, 0)]).with_session_epoch(0);

    let sessions = (0..50).filter(|_| bystander.client.call(&opening).session_id != 0).count();

    assert_eq!(sessions, 10);
    assert!(node.wait_for_log("gets no fetch session")[0].contains(limit));
    bystander.assert_is_served();
}

#[test]
fn groups_past_the_limit_are_refused() {
    skip_on_kafka!("Kafka has no limit");
    let node = capped(&[("ottla.max.groups.per.partition", "2"), ("offsets.topic.num.partitions", "1")]);
    let Bystander { mut client, partition } = Bystander::on(&node);
    let groups = [(); 3].map(|()| client.new_group());

    let outcomes = groups.each_ref().map(|group| client.commit(group, &partition, 0));

    assert_eq!(outcomes, [Ok(()), Ok(()), Err(PolicyViolation)]);
    node.wait_for_log("raise ottla.max.groups.per.partition");
    assert_eq!(client.commit(&groups[0], &partition, 1), Ok(()));
}

#[test]
fn members_past_the_limit_are_refused_in_either_protocol() {
    skip_on_kafka!("the words are Ottla's");
    let node = capped(&[("group.max.size", "1"), ("group.consumer.max.size", "1")]);
    let Bystander { mut client, partition } = Bystander::on(&node);
    let (classic, assigned) = (client.new_group(), client.new_group());
    let mut member = Member::new(&node, &classic).alone();
    let [mut consumer, newcomer] = [(); 2].map(|()| Consumer::new(&node, &assigned, &partition.topic));
    consumer.wait_to_own(1);

    assert_eq!(Member::new(&node, &classic).join().err(), Some(GroupMaxSizeReached));
    node.wait_for_log("raise group.max.size");
    let refused = client.call(&newcomer.heartbeat);
    assert_eq!(outcome(refused.error_code), Err(GroupMaxSizeReached));
    assert!(refused.error_message.unwrap().contains("group.consumer.max.size"));

    assert_eq!((member.heartbeat(), consumer.beat().err()), (Ok(()), None));
}

#[test]
fn producers_past_the_limit_are_refused() {
    skip_on_kafka!("Kafka has no limit");
    let limit = "ottla.max.producers.per.partition";
    let node = capped(&[(limit, "1")]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let [first, second] = [(); 2].map(|()| Batch::of(&["a"]).sent_by(client.new_producer(), 0));
    client.produce(&bystander.partition, &first).unwrap();

    let refused = client.call(&produce_request(&bystander.partition, &second)).partition();

    assert_eq!(outcome(refused.error_code), Err(PolicyViolation));
    assert!(refused.error_message.unwrap().contains(limit));
    bystander.assert_is_served();
}

#[test]
fn a_pattern_that_would_compile_to_gigabytes_is_refused() {
    skip_on_kafka!("this measures Ottla's memory");
    let node = capped(&[]);
    let mut bystander = Bystander::on(&node);
    let group = bystander.client.new_group();

    for pattern in ["((a{1000}){1000}){1000}", ".*a.{40}"] {
        let mut consumer = Consumer::new(&node, &group, &bystander.partition.topic).with_pattern(pattern);
        assert_eq!(consumer.beat().err(), Some(InvalidRegularExpression), "{pattern}");
    }

    bystander.assert_is_served();
}

#[test]
fn a_schema_that_nests_past_the_limit_is_refused() {
    skip_on_kafka!("Kafka has no registry");
    let node = capped(&[REGISTRY]);
    let schema = format!(r#"{}"int"{}"#, r#"{"type":"array","items":"#.repeat(10_000), "}".repeat(10_000));

    let refused = node.registry().post("/subjects/deep/versions", &json!({"schema": schema}));

    assert!(refused.status == 422 && refused.body.contains("ottla.schema.max.depth"), "{}", refused.body);
    Bystander::on(&node).assert_is_served();
}
