//! A node's roles, and where it finds the controllers.

use std::collections::BTreeMap;
use std::fmt;

use ottla_protocol::NodeId;

use super::error::SettingsError;
use super::given::Given;
use super::listeners::parse_address;
use super::setting::items;
use super::table::node::{CONTROLLER_QUORUM_BOOTSTRAP_SERVERS, CONTROLLER_QUORUM_VOTERS, PROCESS_ROLES};

#[derive(Clone, Copy)]
pub(super) struct Roles {
    pub broker: bool,
    pub controller: bool,
}

impl Roles {
    pub(super) fn read(given: &Given) -> Result<Self, SettingsError> {
        let listed = given.required(&PROCESS_ROLES, "broker,controller")?;
        let [broker, controller] =
            ["broker", "controller"].map(|role| items(listed).any(|item| item == role));
        if broker || controller {
            return Ok(Self { broker, controller });
        }
        Err(given.unusable(&PROCESS_ROLES, "a node needs a role. Use broker, controller or both"))
    }
}

/// Where a controller listens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        parse_address(text).filter(|(host, _)| !host.is_empty()).map(|(host, port)| Self { host, port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// The static voters, and the bootstrap servers.
pub(super) fn controllers(
    given: &Given,
    node_id: NodeId,
    roles: Roles,
) -> Result<(BTreeMap<NodeId, Address>, Vec<Address>), SettingsError> {
    let (voters, servers) = (static_voters(given, node_id)?, bootstrap_servers(given)?);
    let problem = match (roles.controller, voters.contains_key(&node_id)) {
        (false, _) if voters.is_empty() && servers.is_empty() => {
            return Err(given.missing(&CONTROLLER_QUORUM_BOOTSTRAP_SERVERS, "localhost:9093"));
        }
        (false, true) => "is listed, but lacks the controller role. Give it another node.id, or that role",
        (true, false) if !voters.is_empty() => {
            "is a controller, but is not listed. Add it, or correct node.id"
        }
        _ => return Ok((voters, servers)),
    };
    Err(given.unusable(&CONTROLLER_QUORUM_VOTERS, format!("this node, {node_id}, {problem}")))
}

fn static_voters(given: &Given, node_id: NodeId) -> Result<BTreeMap<NodeId, Address>, SettingsError> {
    let setting = &CONTROLLER_QUORUM_VOTERS;
    let mut voters = BTreeMap::new();
    for item in items(given.effective(setting).unwrap_or_default()) {
        let Some((id, address)) = parse_voter(item) else {
            let remedy = format!("Use id@host:port, such as {node_id}@localhost:9093");
            return Err(given.malformed(setting, item, "a voter", &remedy));
        };
        if voters.insert(id, address).is_some() {
            return Err(given.unusable(setting, format!("two voters have the id {id}. Give each its own")));
        }
    }
    Ok(voters)
}

fn parse_voter(text: &str) -> Option<(NodeId, Address)> {
    let (id, address) = text.split_once('@')?;
    Some((NodeId(id.parse().ok().filter(|&id| id >= 0)?), Address::parse(address)?))
}

fn bootstrap_servers(given: &Given) -> Result<Vec<Address>, SettingsError> {
    let setting = &CONTROLLER_QUORUM_BOOTSTRAP_SERVERS;
    let remedy = "Use host:port, such as localhost:9093";
    let parse =
        |item| Address::parse(item).ok_or_else(|| given.malformed(setting, item, "an address", remedy));
    items(given.effective(setting).unwrap_or_default()).map(parse).collect()
}
