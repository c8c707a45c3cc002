//! Altering the settings of topics, groups, brokers and the cluster.

use insta::assert_snapshot;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    AlterConfigsRequest, IncrementalAlterConfigsRequest, alter_configs_request as whole,
    incremental_alter_configs_request as incremental,
};

use super::story::Story;
use crate::fixture::{create, text, topic, topic_with};

pub(super) const TOPIC: i8 = 2;
pub(super) const BROKER: i8 = 4;
const GROUP: i8 = 32;

pub(super) const SET: i8 = 0;
const DELETE: i8 = 1;
const SUBTRACT: i8 = 3;

fn replace(kind: i8, name: &str, settings: &[(&str, Option<&str>)]) -> AlterConfigsRequest {
    let configs = settings.iter().map(|&(key, value)| {
        whole::AlterableConfig::default().with_name(text(key)).with_value(value.map(text))
    });
    let resource =
        whole::AlterConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
    AlterConfigsRequest::default().with_resources(vec![resource.with_configs(configs.collect())])
}

pub(super) fn change(
    kind: i8,
    name: &str,
    changes: &[(i8, &str, Option<&str>)],
) -> IncrementalAlterConfigsRequest {
    let configs = changes.iter().map(|&(operation, key, value)| {
        incremental::AlterableConfig::default()
            .with_config_operation(operation)
            .with_name(text(key))
            .with_value(value.map(text))
    });
    let resource =
        incremental::AlterConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
    IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(configs.collect())])
}

fn set(kind: i8, name: &str, key: &str, value: &str) -> IncrementalAlterConfigsRequest {
    change(kind, name, &[(SET, key, Some(value))])
}

#[test]
fn one_request_edits_the_settings_and_the_other_replaces_them() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic_with("t", &[("retention.ms", Some("1"))])]));
    story.ask("only validate", set(TOPIC, "t", "segment.ms", "5").with_validate_only(true));
    story.ask("set one", set(TOPIC, "t", "segment.ms", "5"));
    story.ask("delete one", change(TOPIC, "t", &[(DELETE, "retention.ms", None)]));
    story.ask("subtract from a list", change(TOPIC, "t", &[(SUBTRACT, "cleanup.policy", Some("delete"))]));
    story.ask("only validate", replace(TOPIC, "t", &[]).with_validate_only(true));
    story.ask("replace all", replace(TOPIC, "t", &[("flush.messages", Some("1"))]));
    story.ask("set one for broker 1", set(BROKER, "1", "message.max.bytes", "2000"));
    story.ask("set one for all brokers", set(BROKER, "", "message.max.bytes", "3000"));
    story.ask("clear broker 1", replace(BROKER, "1", &[]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_malformed_alteration_changes_nothing() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic("t", 1, 1)]));
    story.ask("an unknown topic", set(TOPIC, "missing", "segment.ms", "5"));
    story.ask("no topic", set(TOPIC, "", "segment.ms", "5"));
    story.ask("an unknown broker", set(BROKER, "2", "message.max.bytes", "5"));
    story.ask("no broker id", set(BROKER, "one", "message.max.bytes", "5"));
    story.ask("a logger", set(8, "1", "root", "DEBUG"));
    story.ask("a null", replace(TOPIC, "t", &[("segment.ms", Some("5")), ("retention.ms", None)]));
    story.ask("an unknown operation", change(TOPIC, "t", &[(9, "segment.ms", Some("5"))]));
    let mut twice = set(TOPIC, "t", "segment.ms", "5");
    twice.resources.extend(set(TOPIC, "t", "retention.ms", "5").resources);
    story.ask("one resource twice", twice);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_groups_settings_stay_within_the_brokers_bounds() {
    const SESSION: &str = "consumer.session.timeout.ms";
    let mut story = Story::new(&[
        ("group.consumer.min.session.timeout.ms", "1000"),
        ("ottla.max.groups.with.settings", "1"),
    ])
    .with_brokers(1);
    story.ask("set one", set(GROUP, "g", SESSION, "50000"));
    story.ask("too long", set(GROUP, "g", SESSION, "60001"));
    story.ask("too short", set(GROUP, "g", SESSION, "999"));
    story.ask("shorter than a heartbeat", set(GROUP, "g", SESSION, "5000"));
    story.ask("a broker's name for it", set(GROUP, "g", "group.consumer.session.timeout.ms", "50000"));
    story.ask("no group", set(GROUP, "", SESSION, "50000"));
    story.ask("one group too many", set(GROUP, "h", SESSION, "50000"));
    story.ask("delete it", change(GROUP, "g", &[(DELETE, SESSION, None)]));
    story.ask("now there is room", set(GROUP, "h", SESSION, "50000"));
    assert_snapshot!(story.transcript);
}

#[test]
fn one_bad_value_refuses_its_whole_resource() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic("t", 1, 1)]));
    let request = change(TOPIC, "t", &[(SET, "segment.ms", Some("5")), (SET, "retention.ms", Some("soon"))]);
    assert_eq!(story.quietly(request).responses[0].error_code, ResponseError::InvalidConfig.code());
    assert!(story.image.topic("t").unwrap().settings.is_empty());
}

#[test]
fn setting_what_is_set_already_writes_nothing() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic_with("t", &[("retention.ms", Some("1"))])]));
    let index = story.image.index();
    story.quietly(set(TOPIC, "t", "retention.ms", "1"));
    story.quietly(replace(BROKER, "", &[]));
    assert_eq!(story.image.index(), index);
}

#[test]
fn the_controller_follows_its_own_dynamic_settings() {
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(set(BROKER, "", "ottla.max.partitions", "1").with_validate_only(true));
    assert_eq!(story.quietly(create([topic("a", 2, 1)])).topics[0].error_code, 0);
    story.quietly(set(BROKER, "", "ottla.max.partitions", "1"));
    let refused = story.quietly(create([topic("b", 1, 1)])).topics[0].error_code;
    assert_eq!(refused, ResponseError::PolicyViolation.code());
}

#[test]
fn the_offsets_topic_stays_compacted() {
    const OFFSETS: &str = "__consumer_offsets";
    let mut story = Story::new(&[]).with_brokers(1);
    story.quietly(create([topic(OFFSETS, -1, -1)]));
    story.ask("set the policy", set(TOPIC, OFFSETS, "cleanup.policy", "compact,delete"));
    story.ask("delete the policy", change(TOPIC, OFFSETS, &[(DELETE, "cleanup.policy", None)]));
    story.ask("replace all", replace(TOPIC, OFFSETS, &[("flush.messages", Some("1"))]));
    assert_snapshot!(story.transcript);
}
