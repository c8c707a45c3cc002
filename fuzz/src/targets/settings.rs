//! Settings text. The input is a properties file, whose lines are also tried as changes at run time.
//!
//! Whatever passes the checks can be typed and described, and what is said of a mistake is safe to print.

use std::path::Path;
use std::sync::LazyLock;

use ottla_cluster::settings::properties::{self, Property};
use ottla_cluster::settings::{Described, Layers, NodeSettings, Operation, Overrides, Scope, alter};

use super::properties::SYNTAX;
use crate::Target;

pub(crate) const TARGET: Target = Target { name: "settings", seeds, check };

static DEFAULTS: LazyLock<NodeSettings> = LazyLock::new(|| NodeSettings::load(None, &[]).unwrap());
static NONE: Overrides = Overrides::new();

fn check(input: &[u8]) {
    match NodeSettings::load(Some((Path::new("server.properties"), input)), &[]) {
        Ok(node) => {
            node.notices.iter().for_each(|notice| assert_printable(notice));
            use_all(Layers { node: &node, cluster: &NONE, broker: &NONE }, &NONE, &NONE);
        }
        Err(error) => assert_printable(&error.to_string()),
    }
    let Ok(read) = properties::parse(input) else { return };
    let scopes = [Scope::Cluster, Scope::Broker, Scope::Topic, Scope::Group];
    let [cluster, broker, topic, group] = scopes.map(|scope| accepted(scope, &read));
    use_all(Layers { node: &DEFAULTS, cluster: &cluster, broker: &broker }, &topic, &group);
}

#[track_caller]
fn assert_printable(message: &str) {
    assert!(!message.contains(char::is_control), "{message:?}");
}

/// A key that comes again is appended to.
fn accepted(scope: Scope, properties: &[Property]) -> Overrides {
    properties.iter().fold(Overrides::new(), |current, Property { key, value, .. }| {
        let operation = if current.contains_key(key) { Operation::Append } else { Operation::Set };
        let altered = alter(scope, &current, [(key.as_str(), operation, Some(value.as_str()))]);
        altered.inspect_err(|error| assert_printable(&error.to_string())).unwrap_or(current)
    })
}

fn use_all(layers: Layers<'_>, topic: &Overrides, group: &Overrides) {
    layers.broker_settings();
    layers.topic_settings("orders", topic);
    layers.delivery_rules(group);
    layers.offset_reset(group);
    layers.dead_letter_settings(group);
    for described in describe(layers, topic, group) {
        assert!(!described.sensitive || described.value.is_none(), "{described:?}");
    }
}

fn describe(layers: Layers<'_>, topic: &Overrides, group: &Overrides) -> Vec<Described> {
    [layers.describe_broker(), layers.describe_topic(topic), layers.describe_group(group)].concat()
}

/// A file for each setting that there is, and one with the rest of the syntax.
fn seeds() -> Vec<Vec<u8>> {
    const FILE: &str = "process.roles=broker,controller\nnode.id=1\ncontroller.listener.names=CONTROLLER\n\
        listeners=PLAINTEXT://:9092,CONTROLLER://[::1]:9093\n";
    let all = describe(Layers { node: &DEFAULTS, cluster: &NONE, broker: &NONE }, &NONE, &NONE);
    let files = all.into_iter().map(|it| format!("{FILE}{}={}\n", it.name, it.value.unwrap_or_default()));
    files.chain([format!("{FILE}{SYNTAX}")]).map(String::into_bytes).collect()
}
