//! Settings from the variables of Apache Kafka's container image, and the defaults of a node in a container.

use super::error::{Mistake, Origin, SettingsError};
use super::given::{Entry, for_one_listener};
use super::setting::{Setting, items};
use super::table::node::{
    ADVERTISED_LISTENERS, BROKER_ID, CONTROLLER_LISTENER_NAMES, CONTROLLER_QUORUM_VOTERS, LISTENERS, LOG_DIR,
    NODE_ID, PROCESS_ROLES,
};
use super::{properties, table};

/// The image's volume.
const DATA_DIR: &str = "/var/lib/kafka/data";

/// After `KAFKA_`, these names and those that go on with an underscore are no settings. They are for the JVM, or
/// Kubernetes makes them for a service called `kafka`.
const NO_SETTINGS: [&str; 11] = [
    "DEBUG",
    "GC_LOG_OPTS",
    "HEAP_OPTS",
    "JMX",
    "JVM_PERFORMANCE_OPTS",
    "LOG4J",
    "OPTS",
    "PORT",
    "SERVICE",
    "TOOLS_LOG4J_LOGLEVEL",
    "VERSION",
];

/// A setting, and the variable that gave it.
pub struct Variable(pub(super) Entry);

impl Variable {
    /// `None` if the variable is no setting. Its value is read as one in a properties file, since that is where
    /// Kafka's image puts it. Unlike there, a line without a final backslash does not end it.
    pub fn read(name: &str, value: &str) -> Result<Option<Self>, SettingsError> {
        let Some(key) = key_of(name) else { return Ok(None) };
        let origin = Origin::Variable(name.into());
        let mut text = "value=".to_owned();
        for line in value.trim().split_inclusive('\n') {
            let ended = line.strip_suffix('\n').map(str::trim_end).filter(|line| !line.ends_with('\\'));
            text.extend(ended.map_or([line, ""], |line| [line, "\\n\\\n"]));
        }
        match properties::parse(text.as_bytes()) {
            Ok(read) => Ok(read.first().map(|property| Self(Entry::new(&key, &property.value, origin)))),
            // Junk is not fatal, whatever it holds.
            Err(_) if table::broker_setting(&key).or(for_one_listener(&key)).is_none() => {
                Ok(Some(Self(Entry::new(&key, value, origin))))
            }
            Err(error) => Err(SettingsError { origin, mistake: Mistake::Syntax(error) }),
        }
    }

    /// For a variable that gives a setting in a roundabout way.
    pub fn standing_for(name: &str, key: &str, value: &str) -> Self {
        Self(Entry::new(key, value, Origin::Variable(name.into())))
    }
}

fn key_of(name: &str) -> Option<String> {
    let rest = name.strip_prefix("KAFKA_")?;
    let is_named = |other| rest.strip_prefix(other).is_some_and(|end| end.is_empty() || end.starts_with('_'));
    let key = rest.to_lowercase().replace('_', ".").replace("...", "-").replace("..", "_");
    (!NO_SETTINGS.into_iter().any(is_named)).then_some(key)
}

/// What a container's node has for all that `entries` leave out. With none, that is one node for a developer.
pub(super) fn defaults(entries: &[Entry]) -> Vec<Entry> {
    let given = |setting: &Setting| {
        let entry = entries.iter().rfind(|entry| entry.key == setting.name);
        entry.map(|entry| entry.value.trim()).filter(|value| !value.is_empty())
    };
    let roles = given(&PROCESS_ROLES).unwrap_or("broker,controller");
    let has_role = |role| items(roles).any(|item| item == role);
    let node_id = given(&NODE_ID).or(given(&BROKER_ID)).unwrap_or("1");
    let controller = given(&CONTROLLER_LISTENER_NAMES).and_then(|names| items(names).next());
    let controller = controller.unwrap_or("CONTROLLER");
    let is_for_localhost = has_role("broker") && given(&LISTENERS).is_none();
    let advertised =
        given(&ADVERTISED_LISTENERS).or(is_for_localhost.then_some("PLAINTEXT://localhost:9092"));
    let own = has_role("controller")
        .then(|| controller_listener(controller, node_id, given(&CONTROLLER_QUORUM_VOTERS)));
    let listeners = listeners(advertised.unwrap_or_default(), own);
    let values = [
        (&PROCESS_ROLES, Some(roles)),
        (&NODE_ID, Some(node_id)),
        (&CONTROLLER_LISTENER_NAMES, Some(controller)),
        (&LISTENERS, Some(&listeners)),
        (&ADVERTISED_LISTENERS, advertised),
        (&LOG_DIR, Some(DATA_DIR)),
    ];
    let unset = values.into_iter().filter(|(setting, _)| given(setting).is_none());
    unset.filter_map(|(setting, value)| Some(Entry::new(setting.name, value?, Origin::Default))).collect()
}

/// The listener's name and address. A controller that is among no voters is alone, and needs no port of its own.
fn controller_listener<'a>(name: &'a str, node_id: &str, voters: Option<&str>) -> (&'a str, String) {
    let own =
        items(voters.unwrap_or_default()).find_map(|voter| voter.strip_prefix(node_id)?.strip_prefix('@'));
    (name, own.map_or("127.0.0.1:0", port_of).to_owned())
}

/// The advertised ones, on every interface.
fn listeners(advertised: &str, controller: Option<(&str, String)>) -> String {
    let mut listeners: Vec<_> = items(advertised)
        .map(|listener| listener.split_once("://").unwrap_or(("", listener)))
        .map(|(name, address)| (name, port_of(address).to_owned()))
        .collect();
    let is_missing =
        |(own, _): &(&str, String)| !listeners.iter().any(|(name, _)| name.eq_ignore_ascii_case(own));
    listeners.extend(controller.filter(is_missing));
    listeners.iter().map(|(name, address)| format!("{name}://{address}")).collect::<Vec<_>>().join(",")
}

/// With its colon, which is how an address on every interface is written.
fn port_of(address: &str) -> &str {
    &address[address.rfind(':').unwrap_or_default()..]
}
