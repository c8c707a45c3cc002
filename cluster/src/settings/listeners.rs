//! Works out where a node listens and what it advertises, from the four settings that say so together.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use super::error::SettingsError;
use super::given::Given;
use super::quorum::Roles;
use super::security::Protocol;
use super::setting::{Setting, items};
use super::table::node::{
    ADVERTISED_LISTENERS, CONTROLLER_LISTENER_NAMES, CONTROLLER_QUORUM_VOTERS,
    LISTENER_SECURITY_PROTOCOL_MAP, LISTENERS,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    /// In upper case.
    pub name: String,
    /// Empty for every interface. An IPv6 address has no brackets.
    pub host: String,
    /// 0 for any free port.
    pub port: u16,
}

impl Listener {
    fn parse(text: &str) -> Option<Self> {
        let (name, address) = text.split_once("://").filter(|(name, _)| is_name(name))?;
        let (host, port) = parse_address(address)?;
        Some(Self { name: name.to_ascii_uppercase(), host, port })
    }

    fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    fn is_wildcard(&self) -> bool {
        self.address().is_some_and(|address| address.is_unspecified())
    }

    /// Two listeners may share a port only if one is IPv4 and the other IPv6.
    pub(super) fn takes_the_port_of(&self, other: &Listener) -> bool {
        let families_differ =
            self.address().zip(other.address()).is_some_and(|(a, b)| a.is_ipv4() != b.is_ipv4());
        self.port != 0 && self.port == other.port && !families_differ
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, host, port } = self;
        if host.contains(':') {
            write!(f, "{name}://[{host}]:{port}")
        } else {
            write!(f, "{name}://{host}:{port}")
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Reads `host:port`, `[address]:port` or `:port`.
pub(super) fn parse_address(text: &str) -> Option<(String, u16)> {
    let (host, port) = text.rsplit_once(':')?;
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let is_host = host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:%".contains(c));
    is_host.then_some((host.to_owned(), port.parse().ok()?))
}

pub(super) struct Listeners {
    pub(super) clients: Vec<Listener>,
    pub(super) controllers: Vec<Listener>,
    pub(super) advertised: Vec<Listener>,
    pub(super) controller_name: String,
    pub(super) controller_advertised: Option<Listener>,
    pub(super) protocols: BTreeMap<String, Protocol>,
}

impl Listeners {
    pub(super) fn read(given: &Given, roles: Roles) -> Result<Self, SettingsError> {
        let controller_names = controller_names(given)?;
        let mut all = parse_list(given, &LISTENERS)?;
        // Without a file, one override moves the client port, and two nodes never meet on the controller's.
        let lacks_own = !all.iter().any(|listener| controller_names.contains(&listener.name));
        let has_voters = given.get(&CONTROLLER_QUORUM_VOTERS).is_some_and(|voters| !voters.is_empty());
        if roles.controller && !given.has_file() && lacks_own && !has_voters {
            let host = Ipv4Addr::LOCALHOST.to_string();
            all.extend(controller_names.iter().map(|name| Listener {
                name: name.clone(),
                host: host.clone(),
                port: 0,
            }));
        }
        check_ports(given, &all)?;
        if roles.controller {
            check_controllers(given, &all, &controller_names)?;
        }
        let protocols = protocols(given, &all, &controller_names)?;
        let explicit = parse_list(given, &ADVERTISED_LISTENERS)?;
        let (controllers, clients): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|listener| controller_names.contains(&listener.name));
        check_roles(given, roles, &clients, &controllers)?;
        check_advertised(given, &explicit, &clients, &controller_names)?;
        let advertised = clients.iter().map(|listener| advertise(listener, &explicit)).collect();
        let controller_name = controller_names.into_iter().next().unwrap_or_default();
        let own = controllers.iter().find(|listener| listener.name == controller_name);
        let controller_advertised = own.map(|listener| advertise(listener, &explicit));
        Ok(Self { clients, controllers, advertised, controller_name, controller_advertised, protocols })
    }
}

fn check_roles(
    given: &Given,
    roles: Roles,
    clients: &[Listener],
    controllers: &[Listener],
) -> Result<(), SettingsError> {
    let problem = match (clients.first(), controllers.first()) {
        (None, _) if roles.broker => {
            "there is no listener for clients. Add one, such as PLAINTEXT://:9092".to_owned()
        }
        (Some(listener), _) if !roles.broker => {
            format!(
                "{listener} is for clients, and this node is no broker. Remove it, or add broker to process.roles"
            )
        }
        (_, Some(listener)) if !roles.controller => format!(
            "{listener} is for a controller, and this node is none. Remove it, or add controller to process.roles"
        ),
        _ => return Ok(()),
    };
    Err(given.unusable(&LISTENERS, problem))
}

fn controller_names(given: &Given) -> Result<Vec<String>, SettingsError> {
    let names = given.required(&CONTROLLER_LISTENER_NAMES, "CONTROLLER")?;
    if names.is_empty() || !items(names).all(is_name) {
        let remedy = "Use a listener's name, such as CONTROLLER";
        return Err(given.malformed(&CONTROLLER_LISTENER_NAMES, names, "valid", remedy));
    }
    Ok(items(names).map(str::to_ascii_uppercase).collect())
}

fn parse_list(given: &Given, setting: &'static Setting) -> Result<Vec<Listener>, SettingsError> {
    let mut listeners: Vec<Listener> = Vec::new();
    for item in items(given.effective(setting).unwrap_or_default()) {
        let Some(listener) = Listener::parse(item) else {
            let remedy =
                "Use NAME://host:port, such as PLAINTEXT://localhost:9092, with commas between several";
            return Err(given.malformed(setting, item, "a listener", remedy));
        };
        if listeners.iter().any(|earlier| earlier.name == listener.name) {
            let problem = format!("two listeners are called {}. Give each its own name", listener.name);
            return Err(given.unusable(setting, problem));
        }
        listeners.push(listener);
    }
    Ok(listeners)
}

fn check_ports(given: &Given, listeners: &[Listener]) -> Result<(), SettingsError> {
    for (index, listener) in listeners.iter().enumerate() {
        if let Some(earlier) = listeners[..index].iter().find(|earlier| listener.takes_the_port_of(earlier)) {
            let problem = format!("{earlier} and {listener} have the same port. Give each its own");
            return Err(given.unusable(&LISTENERS, problem));
        }
    }
    Ok(())
}

fn check_controllers(given: &Given, listeners: &[Listener], names: &[String]) -> Result<(), SettingsError> {
    let Some(name) = names.iter().find(|&name| !listeners.iter().any(|listener| listener.name == *name))
    else {
        return Ok(());
    };
    let problem = format!("{name} is not among the listeners. Add {name}://localhost:9093 to listeners");
    Err(given.unusable(&CONTROLLER_LISTENER_NAMES, problem))
}

/// Those of this node's listeners, and of the controllers' even where it has none.
fn protocols(
    given: &Given,
    listeners: &[Listener],
    controllers: &[String],
) -> Result<BTreeMap<String, Protocol>, SettingsError> {
    let map = protocol_map(given)?;
    let map_is_default = given.get(&LISTENER_SECURITY_PROTOCOL_MAP).is_none();
    // Where clients must use TLS or SASL, leaving the controllers open has to be said in so many words.
    let is_secured = |it: &Listener| map.get(&it.name).is_some_and(|&it| it != Protocol::default());
    let is_private = |it: &Listener| {
        controllers.contains(&it.name) && it.address().is_some_and(|address| address.is_loopback())
    };
    let has_fallback = !given.has_file() && listeners.iter().any(is_private)
        || map_is_default && !listeners.iter().any(is_secured);
    let with_protocol = |name: &String| {
        let fallback = (has_fallback && controllers.contains(name)).then(Protocol::default);
        let protocol = map.get(name).copied().or(fallback).ok_or_else(|| {
            let remedy =
                format!("Add {name}:PLAINTEXT, or another, to {}", LISTENER_SECURITY_PROTOCOL_MAP.name);
            given.unusable(&LISTENERS, format!("the listener {name} has no security protocol. {remedy}"))
        })?;
        Ok((name.clone(), protocol))
    };
    listeners.iter().map(|listener| &listener.name).chain(controllers).map(with_protocol).collect()
}

fn protocol_map(given: &Given) -> Result<BTreeMap<String, Protocol>, SettingsError> {
    let parse = |item: &str| {
        let (name, protocol) = item.split_once(':').filter(|(name, _)| is_name(name.trim()))?;
        Some((name.trim().to_ascii_uppercase(), Protocol::named(protocol.trim())?))
    };
    let setting = &LISTENER_SECURITY_PROTOCOL_MAP;
    let mut map = BTreeMap::new();
    for item in items(given.effective(setting).unwrap_or_default()) {
        let Some((name, protocol)) = parse(item) else {
            let remedy = "Use NAME:PROTOCOL, such as CONTROLLER:PLAINTEXT";
            return Err(given.malformed(setting, item, "valid", remedy));
        };
        if map.insert(name.clone(), protocol).is_some_and(|earlier| earlier != protocol) {
            return Err(given.unusable(setting, format!("{name} has two protocols. Remove one")));
        }
    }
    Ok(map)
}

fn check_advertised(
    given: &Given,
    advertised: &[Listener],
    clients: &[Listener],
    controllers: &[String],
) -> Result<(), SettingsError> {
    for listener in advertised.iter().filter(|listener| !controllers.contains(&listener.name)) {
        let Listener { name, host, .. } = listener;
        let problem = if !clients.iter().any(|client| client.name == *name) {
            format!("{name} is not among the listeners. Add it to listeners, or remove it here")
        } else if listener.is_wildcard() {
            format!(
                "clients cannot connect to {host}. Use a name or address by which they reach this machine"
            )
        } else {
            continue;
        };
        return Err(given.unusable(&ADVERTISED_LISTENERS, problem));
    }
    Ok(())
}

fn advertise(listener: &Listener, explicit: &[Listener]) -> Listener {
    let chosen = explicit.iter().find(|advertised| advertised.name == listener.name).unwrap_or(listener);
    if chosen.is_wildcard() { Listener { host: String::new(), ..chosen.clone() } } else { chosen.clone() }
}
