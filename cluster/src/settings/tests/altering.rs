//! Changes at run time.

use super::{node, overrides};
use crate::settings::Operation::{Append, Delete, Set, Subtract};
use crate::settings::setting::Range;
use crate::settings::{Layers, Operation, Overrides, Scope, alter, table};

const ORDERS: Scope = Scope::Topic;

fn change(scope: Scope, current: &Overrides, key: &str, operation: Operation, value: &str) -> Overrides {
    alter(scope, current, [(key, operation, Some(value))]).unwrap()
}

#[test]
fn values_are_stored_in_one_spelling_and_the_rest_is_kept() {
    let current = overrides(&[("segment.ms", "5"), ("flush.ms", "6")]);
    let changes = [
        ("retention.ms", Set, Some(" +07 ")),
        ("preallocate", Set, Some("TRUE")),
        ("min.cleanable.dirty.ratio", Set, Some("1")),
        ("flush.ms", Delete, None),
        ("never.set", Delete, None),
    ];

    let altered = alter(ORDERS, &current, changes).unwrap();

    let expected = [
        ("segment.ms", "5"),
        ("retention.ms", "7"),
        ("preallocate", "true"),
        ("min.cleanable.dirty.ratio", "1.0"),
    ];
    assert_eq!(altered, overrides(&expected));
}

#[test]
fn a_list_is_appended_to_without_repeats_and_subtracted_from() {
    let key = "leader.replication.throttled.replicas";

    let appended = change(ORDERS, &overrides(&[(key, "0:1")]), key, Append, "1:1, 0:1,2:1");
    let subtracted = change(ORDERS, &appended, key, Subtract, "1:1,9:9");

    assert_eq!((&*appended[key], &*subtracted[key]), ("0:1,1:1,2:1", "0:1,2:1"));
}

#[test]
fn a_list_that_is_not_overridden_starts_from_its_default() {
    let altered = change(ORDERS, &Overrides::new(), "cleanup.policy", Append, "compact");
    assert_eq!(altered["cleanup.policy"], "delete,compact");
}

#[test]
fn a_refusal_has_kafkas_code_and_a_remedy() {
    let too_long = "0:1,".repeat(10_000);
    let cases: &[(Scope, &[_])] = &[
        (ORDERS, &[("retention.mss", Set, Some("1"))]),
        (ORDERS, &[("log.retention.hours", Set, Some("1"))]),
        (ORDERS, &[("colour", Set, Some("red"))]),
        (ORDERS, &[("retention.ms", Set, Some("-2"))]),
        (ORDERS, &[("retention.ms", Set, None)]),
        (ORDERS, &[("retention.ms", Append, Some("1"))]),
        (ORDERS, &[("retention.ms", Set, Some("1")), ("retention.ms", Delete, None)]),
        (ORDERS, &[("segment.bytes", Set, Some("1024"))]),
        (ORDERS, &[("compression.gzip.level", Set, Some("0"))]),
        (ORDERS, &[("remote.storage.enable", Set, Some("true"))]),
        (ORDERS, &[("leader.replication.throttled.replicas", Set, Some("0"))]),
        (ORDERS, &[("leader.replication.throttled.replicas", Append, Some(&too_long))]),
        (ORDERS, &[("min.compaction.lag.ms", Set, Some("9")), ("max.compaction.lag.ms", Set, Some("8"))]),
        (Scope::Broker, &[("log.dirs", Set, Some("/data"))]),
        (Scope::Broker, &[("ssl.key.password", Set, Some("hunter2"))]),
        (Scope::Broker, &[("retention.ms", Set, Some("1"))]),
        (Scope::Cluster, &[("log.retention.ms", Set, Some("soon"))]),
    ];
    let lines = cases.iter().map(|&(scope, changes)| {
        let error = alter(scope, &Overrides::new(), changes.iter().copied()).unwrap_err();
        format!("{} {error}\n", error.code().code())
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn the_ends_of_every_range_can_be_put_to_use() {
    let node = node("");
    let (cluster, topic) = (table::broker_settings().filter(|it| it.is_dynamic), table::topic_settings());
    for (scope, setting) in cluster.map(|it| (Scope::Cluster, it)).chain(topic.map(|it| (ORDERS, it))) {
        let (Range::Whole { min, max } | Range::NonZero { min, max }) = setting.range else { continue };
        for end in [min, max] {
            let altered = change(scope, &Overrides::new(), setting.name, Set, &end.to_string());
            let layers = Layers { node: &node, cluster: &altered, broker: &altered };
            layers.broker_settings();
            layers.topic_settings("orders", &altered);
            layers.describe_topic(&altered);
        }
    }
}
