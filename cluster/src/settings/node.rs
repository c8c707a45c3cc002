//! What is fixed when a node starts, checked as a whole.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use ottla_protocol::NodeId;

use super::error::{Excerpt, Origin, SettingsError, foreign_syntax};
use super::given::Given;
use super::listeners::{Listener, Listeners, parse_address};
use super::replication::inter_broker_listener;
use super::setting::{Setting, items};
use super::table::{self, node::*};

#[derive(Clone, Debug)]
pub struct NodeSettings {
    pub node_id: NodeId,
    pub rack: Option<String>,
    /// Never empty.
    pub log_dirs: Vec<PathBuf>,
    pub metadata_dir: PathBuf,
    /// Never empty.
    pub client_listeners: Vec<Listener>,
    /// Never empty.
    pub controller_listeners: Vec<Listener>,
    /// One for each client listener. An empty host stands for this machine's name, and port 0 for the
    /// port that was bound.
    pub advertised: Vec<Listener>,
    pub static_voters: Vec<(NodeId, String, u16)>,
    /// The name of the client listener on which followers fetch.
    pub inter_broker_listener: String,
    pub log_level: tracing::Level,
    /// Warnings to log at the start.
    pub notices: Vec<String>,
    pub(super) given: Given,
}

impl NodeSettings {
    /// Reads a properties file, given with its path, and lays `overrides` over it. Without a file, the
    /// settings are those of node 1, alone on loopback.
    pub fn load(file: Option<(&Path, &[u8])>, overrides: &[(String, String)]) -> Result<Self, SettingsError> {
        let (mut given, notices) = Given::read(file, overrides)?;
        check_roles(&given)?;
        check_heartbeat(&given)?;
        let node_id = node_id(&given)?;
        // Tools look for a broker's id under either name.
        given.copy(&NODE_ID, &BROKER_ID);
        given.copy(&BROKER_ID, &NODE_ID);
        let listeners = Listeners::read(&given)?;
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
            client_listeners: listeners.clients,
            controller_listeners: listeners.controllers,
            advertised: listeners.advertised,
            static_voters: static_voters(&given, node_id)?,
            log_level: checked(&given, &OTTLA_LOG_LEVEL),
            notices,
            given,
        })
    }

    /// Where a key, or the synonym that stands in for it, was set: "server.properties, line 12",
    /// "the command line" or "the default settings".
    pub fn origin(&self, key: &str) -> String {
        table::broker_setting(key).map_or(Origin::Default, |setting| self.given.origin(setting).1).to_string()
    }
}

fn checked<T: FromStr>(given: &Given, setting: &'static Setting) -> T {
    let value = given.effective(setting).and_then(|value| value.parse().ok());
    value.expect("the setting has a default, and its range fits the type")
}

fn check_roles(given: &Given) -> Result<(), SettingsError> {
    if items(given.required(&PROCESS_ROLES, "broker,controller")?).count() == 2 {
        return Ok(());
    }
    Err(given
        .unusable(&PROCESS_ROLES, "a cluster has one node for now, with both roles. Use broker,controller"))
}

fn check_heartbeat(given: &Given) -> Result<(), SettingsError> {
    let (heartbeat, session) = (&BROKER_HEARTBEAT_INTERVAL_MS, &BROKER_SESSION_TIMEOUT_MS);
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

fn static_voters(given: &Given, node_id: NodeId) -> Result<Vec<(NodeId, String, u16)>, SettingsError> {
    let setting = &CONTROLLER_QUORUM_VOTERS;
    let mut voters = Vec::new();
    for item in items(given.effective(setting).unwrap_or_default()) {
        let value = Excerpt::of(item);
        let problem = match parse_voter(item) {
            Some(voter) if voter.0 == node_id && voters.is_empty() => {
                voters.push(voter);
                continue;
            }
            Some(_) => format!(
                "{value} is another voter, and a cluster has one node for now. List only this one, whose \
                 node.id is {node_id}"
            ),
            None => format!(
                "{value} is not a voter. Use id@host:port, such as {node_id}@localhost:9093{}",
                foreign_syntax(item).unwrap_or_default()
            ),
        };
        return Err(given.unusable(setting, problem));
    }
    Ok(voters)
}

fn parse_voter(text: &str) -> Option<(NodeId, String, u16)> {
    let (id, address) = text.split_once('@')?;
    let (host, port) = parse_address(address)?;
    Some((NodeId(id.parse().ok()?), host, port))
}
