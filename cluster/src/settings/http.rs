//! Where a node serves HTTP, and within which limits.

use std::fmt;
use std::time::Duration;

use super::error::{Excerpt, SettingsError};
use super::given::Given;
use super::listeners::{Listener, Listeners, parse_address};
use super::node::checked;
use super::setting::{Setting, items};
use super::table::http::*;

#[derive(Clone, Debug)]
pub struct HttpSettings {
    /// For the console, the health checks and the metrics.
    pub listener: Option<HttpListener>,
    pub registry_listener: Option<HttpListener>,
    /// In lower case.
    pub allowed_hosts: Vec<String>,
    pub has_public_metrics: bool,
    pub max_connections: usize,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct HttpListener {
    /// The setting that it comes from.
    pub key: &'static str,
    /// Empty for every interface. An IPv6 address has no brackets.
    pub host: String,
    /// 0 for any free port.
    pub port: u16,
    pub has_tls: bool,
}

impl HttpSettings {
    pub(super) fn read(given: &Given, others: &Listeners) -> Result<Self, SettingsError> {
        let is_broker = !others.clients.is_empty();
        let served = if is_broker { &others.clients } else { &others.controllers };
        let has_tls = served.iter().any(|it| others.protocols.get(&it.name).is_some_and(|it| it.has_tls));
        let mut taken = [others.clients.as_slice(), &others.controllers].concat();
        let listener = HttpListener::read(given, &HTTP_LISTENER, has_tls, &mut taken)?;
        let registry_listener = HttpListener::read(given, &REGISTRY_LISTENER, has_tls, &mut taken)?;
        if registry_listener.is_some() && !is_broker {
            let problem = "only a broker serves schemas. Leave it empty, or add broker to process.roles";
            return Err(given.unusable(&REGISTRY_LISTENER, problem));
        }
        Ok(Self {
            listener,
            registry_listener,
            allowed_hosts: allowed_hosts(given)?,
            has_public_metrics: checked(given, &METRICS_PUBLIC),
            max_connections: checked(given, &MAX_CONNECTIONS),
            timeout: Duration::from_millis(checked(given, &TIMEOUT_MS)),
        })
    }

    pub fn listeners(&self) -> impl Iterator<Item = &HttpListener> {
        self.listener.iter().chain(&self.registry_listener)
    }
}

impl HttpListener {
    /// Adds its port to those that are `taken`.
    fn read(
        given: &Given,
        setting: &'static Setting,
        has_tls: bool,
        taken: &mut Vec<Listener>,
    ) -> Result<Option<Self>, SettingsError> {
        let Some(text) = given.get(setting).filter(|text| !text.is_empty()) else { return Ok(None) };
        let Some(listener) = Self::parse(setting.name, text, has_tls) else {
            let remedy = "Use host:port, such as localhost:8080, or :8080 for every interface";
            return Err(given.malformed(setting, text, "an address", remedy));
        };
        let own =
            Listener { name: listener.scheme().into(), host: listener.host.clone(), port: listener.port };
        if let Some(other) = taken.iter().find(|other| own.takes_the_port_of(other)) {
            return Err(given.unusable(setting, format!("{other} has the same port. Give each its own")));
        }
        taken.push(own);
        Ok(Some(listener))
    }

    fn parse(key: &'static str, text: &str, has_tls: bool) -> Option<Self> {
        let (has_tls, address) = match text.split_once("://") {
            None => (has_tls, text),
            Some((scheme, address)) if scheme.eq_ignore_ascii_case("http") => (false, address),
            Some((scheme, address)) if scheme.eq_ignore_ascii_case("https") => (true, address),
            Some(_) => return None,
        };
        parse_address(address).map(|(host, port)| Self { key, host, port, has_tls })
    }

    fn scheme(&self) -> &'static str {
        if self.has_tls { "https" } else { "http" }
    }
}

impl fmt::Display for HttpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Listener { name: self.scheme().into(), host: self.host.clone(), port: self.port }.fmt(f)
    }
}

fn allowed_hosts(given: &Given) -> Result<Vec<String>, SettingsError> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let check = |host: &str| {
        if host == "*" || is_name(host.strip_prefix("*.").unwrap_or(host)) {
            return Ok(host.to_ascii_lowercase());
        }
        let remedy = "Use one such as ottla.example.org or *.example.org, with no scheme or port";
        Err(given.unusable(&ALLOWED_HOSTS, format!("{} is not a host name. {remedy}", Excerpt::of(host))))
    };
    items(given.effective(&ALLOWED_HOSTS).unwrap_or_default()).map(check).collect()
}
