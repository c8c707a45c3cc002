//! What DescribeConfigs reports.

use super::{node, overrides, unaltered};
use crate::settings::{Described, Kind, Layers, Source};

fn find(described: Vec<Described>, name: &str) -> Described {
    described.into_iter().find(|setting| setting.name == name).expect(name)
}

fn summary(setting: &Described) -> (Option<&str>, Source) {
    (setting.value.as_deref(), setting.source)
}

#[test]
fn a_new_topic_has_kafkas_33_settings_and_none_is_an_override() {
    let mut described = unaltered(&node("")).describe_topic(&overrides(&[]));
    // Kafka has this one from 4.4 on.
    described.retain(|setting| setting.name != "errors.deadletterqueue.group.enable");
    described.retain(|setting| !setting.name.starts_with("ottla."));

    assert_eq!(described.len(), 33);
    assert!(described.iter().all(|setting| setting.source == Source::Default && !setting.read_only));
    let lines = described.iter().map(|Described { name, value, kind, synonyms, .. }| {
        let synonyms: Vec<_> = synonyms.iter().map(|synonym| synonym.0).collect();
        format!("{name}={} {kind:?} {synonyms:?}\n", value.as_deref().unwrap())
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn synonyms_list_every_layer_with_the_winner_first() {
    let node = node("log.retention.hours=1");
    let (broker, cluster) =
        (overrides(&[("log.retention.ms", "2")]), overrides(&[("log.retention.ms", "3")]));
    let layers = Layers { node: &node, cluster: &cluster, broker: &broker };

    let retention = find(layers.describe_topic(&overrides(&[("retention.ms", "4")])), "retention.ms");

    assert_eq!(summary(&retention), (Some("4"), Source::Topic));
    let expected = [
        ("retention.ms", "4", Source::Topic),
        ("log.retention.ms", "2", Source::Broker),
        ("log.retention.ms", "3", Source::Cluster),
        ("log.retention.hours", "1", Source::Static),
        ("log.retention.hours", "168", Source::Default),
    ];
    assert_eq!(
        retention.synonyms,
        expected.map(|(name, value, source)| (name, Some(value.to_owned()), source))
    );
}

#[test]
fn a_value_given_in_hours_is_shown_in_milliseconds_and_as_a_default() {
    for (hours, millis) in [("2", "7200000"), ("-1", "-1")] {
        let node = node(&format!("log.retention.hours={hours}"));
        let retention = find(unaltered(&node).describe_topic(&overrides(&[])), "retention.ms");
        assert_eq!(summary(&retention), (Some(millis), Source::Default));
    }
}

#[test]
fn a_broker_reports_each_setting_under_its_own_name() {
    let node = node("log.retention.hours=2\ndelete.topic.enable=FALSE");
    let setting = |name| find(unaltered(&node).describe_broker(), name);

    assert_eq!(summary(&setting("log.retention.hours")), (Some("2"), Source::Static));
    assert_eq!(summary(&setting("log.retention.ms")), (None, Source::Default));
    assert_eq!(summary(&setting("delete.topic.enable")), (Some("false"), Source::Static));
    assert_eq!(summary(&setting("default.replication.factor")), (Some("1"), Source::Default));
    assert_eq!(summary(&setting("broker.id")), (Some("1"), Source::Static));
    assert!(setting("node.id").read_only && !setting("log.retention.ms").read_only);
}

#[test]
fn a_setting_without_effect_is_reported_only_once_it_is_set() {
    let described = unaltered(&node("num.io.threads=4")).describe_broker();

    assert!(described.iter().all(|setting| setting.name != "background.threads"));
    assert!(find(described, "num.io.threads").help.starts_with("No effect"));
}

#[test]
fn a_password_is_sensitive_and_has_no_value() {
    let password = find(unaltered(&node("ssl.key.password=x")).describe_broker(), "ssl.key.password");

    assert_eq!((password.kind, password.sensitive), (Kind::Password, true));
    assert_eq!(summary(&password), (None, Source::Static));
    assert_eq!(password.synonyms, [("ssl.key.password", None, Source::Static)]);
}

#[test]
fn the_cluster_reports_only_what_was_altered_for_it() {
    let node = node("message.max.bytes=1");
    let (broker, cluster) = (overrides(&[("num.partitions", "2")]), overrides(&[("num.partitions", "3")]));

    let described = Layers { node: &node, cluster: &cluster, broker: &broker }.describe_cluster();

    assert_eq!(described.iter().map(summary).collect::<Vec<_>>(), [(Some("3"), Source::Cluster)]);
}
