//! The ports of `ottla dev`'s HTTP listeners.

use ottla_cluster::settings::NodeSettings;
use ottla_web::HeldPort;

use super::Overrides;

const CONSOLE: &str = "ottla.http.listener";
const REGISTRY: &str = "ottla.schema.registry.listener";

/// The registry's comes first: clients expect it at its port, and so the console must not move there.
const USUAL: [(&str, u16); 2] = [(REGISTRY, 8081), (CONSOLE, 8080)];

/// How far each node of a cluster is from the one before it.
const STRIDE: u16 = 2;

/// Gives each listener that `overrides` does not mention its usual port, or the next that is free.
pub(super) fn hold(overrides: &mut Overrides, settings: &NodeSettings, position: u16) -> Vec<HeldPort> {
    let for_kafka = settings.client_listeners.iter().chain(&settings.controller_listeners).map(|it| it.port);
    let spoken_for: Vec<_> = for_kafka.chain(settings.http.listeners().map(|it| it.port)).collect();
    let mut held = Vec::new();
    for (key, usual) in USUAL {
        if overrides.iter().any(|(given, _)| given == key) || key == REGISTRY && !settings.is_broker() {
            continue;
        }
        let first = usual + STRIDE * position;
        let port = HeldPort::first_free((first..=u16::MAX).filter(|port| !spoken_for.contains(port)));
        // Without a free port, the start says why.
        let address = port.as_ref().map_or(format!("127.0.0.1:{first}"), |port| port.address().to_string());
        overrides.push((key.to_owned(), address));
        held.extend(port);
    }
    held
}

/// In a cluster, a port that the user has given is the first node's.
pub(super) fn shift((key, value): &(String, String), position: u16) -> (String, String) {
    let address = value.trim().rsplit_once(':').filter(|_| [CONSOLE, REGISTRY].contains(&key.as_str()));
    let shifted = address.and_then(|(host, port)| {
        let port = port.parse::<u16>().ok().filter(|&port| port != 0)?.checked_add(STRIDE * position)?;
        Some(format!("{host}:{port}"))
    });
    (key.clone(), shifted.unwrap_or_else(|| value.clone()))
}
