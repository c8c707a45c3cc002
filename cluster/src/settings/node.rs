//! What is fixed when a node starts, checked as a whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use ottla_protocol::NodeId;

use super::access;
use super::environment::Variable;
use super::error::{Excerpt, Origin, SettingsError, foreign_syntax};
use super::given::Given;
use super::http::HttpSettings;
use super::listeners::{Listener, Listeners};
use super::quorum::{self, Address, Roles};
use super::replication::inter_broker_listener;
use super::security::Protocol;
use super::setting::Setting;
use super::table::{self, membership, node::*};
use crate::acl::Authorizer;

#[derive(Clone, Debug)]
pub struct NodeSettings {
    pub node_id: NodeId,
    pub rack: Option<String>,
    /// Never empty.
    pub log_dirs: Vec<PathBuf>,
    pub metadata_dir: PathBuf,
    /// Empty exactly if the node is no broker.
    pub client_listeners: Vec<Listener>,
    /// Empty exactly if the node is no controller.
    pub controller_listeners: Vec<Listener>,
    /// That of the listener which nodes use to reach controllers.
    pub controller_listener_name: String,
    /// One for each client listener. An empty host stands for this machine's name, and port 0 for the
    /// port that was bound.
    pub advertised: Vec<Listener>,
    /// Likewise, where other nodes reach this controller.
    pub controller_advertised: Option<Listener>,
    /// The name of the client listener on which followers fetch.
    pub inter_broker_listener: String,
    /// By the name of each listener, that of the controllers included.
    pub protocols: BTreeMap<String, Protocol>,
    pub http: HttpSettings,
    pub static_voters: BTreeMap<NodeId, Address>,
    pub bootstrap_servers: Vec<Address>,
    pub election_timeout: Duration,
    /// `None` if every client may do everything.
    pub authorizer: Option<Authorizer>,
    pub log_level: tracing::Level,
    pub logs_json: bool,
    /// Warnings to log at the start.
    pub notices: Vec<String>,
    pub(super) given: Given,
}

impl NodeSettings {
    /// Reads a properties file, given with its path, and lays `overrides` over it. Without a file, the
    /// settings are those of node 1, alone on loopback.
    pub fn load(file: Option<(&Path, &[u8])>, overrides: &[(String, String)]) -> Result<Self, SettingsError> {
        Self::check(Given::read(file, None, overrides)?)
    }

    /// The same, with `variables` between the two, over the defaults of a container.
    pub fn load_in_container(
        file: Option<(&Path, &[u8])>,
        variables: Vec<Variable>,
        overrides: &[(String, String)],
    ) -> Result<Self, SettingsError> {
        Self::check(Given::read(file, Some(variables), overrides)?)
    }

    fn check((mut given, mut notices): (Given, Vec<String>)) -> Result<Self, SettingsError> {
        let roles = Roles::read(&given)?;
        check_heartbeats(&given)?;
        let node_id = node_id(&given)?;
        // Tools look for a broker's id under either name.
        given.copy(&NODE_ID, &BROKER_ID);
        given.copy(&BROKER_ID, &NODE_ID);
        let listeners = Listeners::read(&given, roles)?;
        notices.extend(given.security.notices(&listeners.protocols));
        let (static_voters, bootstrap_servers) = quorum::controllers(&given, node_id, roles)?;
        let log_dirs = log_dirs(&given)?;
        let metadata_dir = match given.get(&METADATA_LOG_DIR) {
            Some(path) => folder(&given, &METADATA_LOG_DIR, path)?,
            None => log_dirs[0].clone(),
        };
        Ok(Self {
            node_id,
            rack: given.get(&BROKER_RACK).filter(|rack| !rack.is_empty()).map(str::to_owned),
            log_dirs,
            metadata_dir,
            inter_broker_listener: inter_broker_listener(&given, &listeners.clients)?,
            http: HttpSettings::read(&given, &listeners)?,
            client_listeners: listeners.clients,
            controller_listeners: listeners.controllers,
            advertised: listeners.advertised,
            controller_listener_name: listeners.controller_name,
            controller_advertised: listeners.controller_advertised,
            protocols: listeners.protocols,
            static_voters,
            bootstrap_servers,
            election_timeout: Duration::from_millis(checked(&given, &CONTROLLER_QUORUM_ELECTION_TIMEOUT_MS)),
            authorizer: access::authorizer(&given)?,
            log_level: checked(&given, &OTTLA_LOG_LEVEL),
            logs_json: given.effective(&OTTLA_LOG_FORMAT) == Some("json"),
            notices,
            given,
        })
    }

    pub fn is_broker(&self) -> bool {
        !self.client_listeners.is_empty()
    }

    pub fn is_controller(&self) -> bool {
        !self.controller_listeners.is_empty()
    }

    /// Where a key, or the synonym that stands in for it, was set: "server.properties, line 12",
    /// "the command line" or "the default settings".
    pub fn origin(&self, key: &str) -> String {
        table::broker_setting(key).map_or(Origin::Default, |setting| self.given.origin(setting).1).to_string()
    }
}

pub(super) fn checked<T: FromStr>(given: &Given, setting: &'static Setting) -> T {
    let value = given.effective(setting).and_then(|value| value.parse().ok());
    value.expect("the setting has a default, and its range fits the type")
}

fn check_heartbeats(given: &Given) -> Result<(), SettingsError> {
    check_heartbeat(given, &BROKER_HEARTBEAT_INTERVAL_MS, &BROKER_SESSION_TIMEOUT_MS)?;
    check_heartbeat(
        given,
        &membership::CONSUMER_HEARTBEAT_INTERVAL_MS,
        &membership::CONSUMER_SESSION_TIMEOUT_MS,
    )?;
    check_heartbeat(given, &membership::SHARE_HEARTBEAT_INTERVAL_MS, &membership::SHARE_SESSION_TIMEOUT_MS)
}

fn check_heartbeat(
    given: &Given,
    heartbeat: &'static Setting,
    session: &'static Setting,
) -> Result<(), SettingsError> {
    let (heartbeat_ms, session_ms): (i32, i32) = (checked(given, heartbeat), checked(given, session));
    if heartbeat_ms < session_ms {
        return Ok(());
    }
    let problem = format!(
        "a session of {session_ms} ms would end between heartbeats {heartbeat_ms} ms apart. Make {} several \
         times {}",
        session.name, heartbeat.name
    );
    Err(given.unusable(if given.get(session).is_some() { session } else { heartbeat }, problem))
}

fn node_id(given: &Given) -> Result<NodeId, SettingsError> {
    // Kafka's default for `broker.id` is -1, which stands for "not set".
    let id = |setting| given.get(setting).and_then(|id| id.parse().ok()).filter(|&id| id >= 0);
    match (id(&NODE_ID), id(&BROKER_ID)) {
        (Some(node), Some(broker)) if node != broker => {
            Err(given
                .unusable(&BROKER_ID, format!("{broker} differs from node.id, {node}. Remove broker.id")))
        }
        (node, broker) => node.or(broker).map(NodeId).ok_or_else(|| given.missing(&NODE_ID, "1")),
    }
}

fn log_dirs(given: &Given) -> Result<Vec<PathBuf>, SettingsError> {
    let mut dirs = Vec::new();
    for path in given.effective(&LOG_DIRS).unwrap_or_default().split(',') {
        let dir = folder(given, &LOG_DIRS, path)?;
        if !dirs.contains(&dir) {
            dirs.push(dir);
        }
    }
    Ok(dirs)
}

/// Refuses a path that is legal but surely not meant, before data goes into a folder called `~`.
fn folder(given: &Given, setting: &'static Setting, path: &str) -> Result<PathBuf, SettingsError> {
    let remedy = match foreign_syntax(path) {
        Some(hint) => hint,
        None if path.is_empty() || path.contains(char::is_control) => ". Use one such as /var/lib/ottla",
        None => return Ok(path.into()),
    };
    Err(given.unusable(setting, format!("{} is not a folder's path{remedy}", Excerpt::of(path))))
}
