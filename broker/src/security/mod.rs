//! Each listener's TLS and SASL, as this node serves them and as it uses them to reach other nodes.
//!
//! The rules are in `ottla_security`. `network/login.rs` and `network/outbound/` speak them on connections.

mod gate;
mod http;
mod renewal;
mod route;
mod users;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ottla_cluster::settings::{Layers, NodeSettings, Overrides};
use ottla_security::sasl::Mechanism;
use ottla_security::{Jaas, Settings};

pub(crate) use self::gate::{Gate, Offer};
pub(crate) use self::http::HTTP_LISTENER;
use self::http::HttpGate;
pub(crate) use self::renewal::{renew, try_stores};
pub(crate) use self::route::Route;
pub use self::users::first_user;
pub(crate) use self::users::{credential_for_metadata, scram_user};
use crate::node::NodeError;
use crate::world::os;

pub(crate) struct Security {
    /// By listener. A plaintext one has none.
    gates: BTreeMap<String, Arc<Gate>>,
    pub http: HttpGate,
    pub to_brokers: Arc<Route>,
    pub to_controllers: Arc<Route>,
}

impl Security {
    /// Reads every store and JAAS text, so that a mistake stops the start.
    pub(crate) fn open(settings: &NodeSettings) -> Result<Self, NodeError> {
        let none = Overrides::new();
        let layers = Layers { node: settings, cluster: &none, broker: &none };
        let mut gates = BTreeMap::new();
        for listener in settings.client_listeners.iter().chain(&settings.controller_listeners) {
            let gate = Gate::open(Source { layers, listener: &listener.name })?;
            gates.extend(gate.map(|gate| (listener.name.clone(), Arc::new(gate))));
        }
        let route = |listener: &String, setting| {
            Route::open(Source { layers, listener }, setting, gates.get(listener).map(Arc::as_ref))
                .map(Arc::new)
        };
        let to_brokers = route(&settings.inter_broker_listener, "sasl.mechanism.inter.broker.protocol")?;
        let to_controllers = route(&settings.controller_listener_name, "sasl.mechanism.controller.protocol")?;
        let served =
            if settings.is_broker() { &settings.client_listeners } else { &settings.controller_listeners };
        let served = served.iter().filter_map(|it| Some((it.name.as_str(), gates.get(&it.name)?.clone())));
        let http = HttpGate::open(Source { layers, listener: HTTP_LISTENER }, served.collect())?;
        Ok(Self { gates, http, to_brokers, to_controllers })
    }

    pub(crate) fn gate(&self, listener: &str) -> Option<&Gate> {
        self.gates.get(listener).map(Arc::as_ref)
    }
}

/// Where one listener's settings come from.
#[derive(Clone, Copy)]
struct Source<'a> {
    layers: Layers<'a>,
    listener: &'a str,
}

impl Source<'_> {
    fn protocol(self) -> ottla_cluster::settings::Protocol {
        self.layers.node.protocols.get(self.listener).copied().unwrap_or_default()
    }

    fn settings(self, mechanism: Option<Mechanism>) -> Result<Settings, NodeError> {
        let mut settings = Settings::default();
        for placed in self.layers.security(self.listener, mechanism.map(Mechanism::name))? {
            settings.insert(placed.name, placed.value, placed.place);
        }
        Ok(settings)
    }

    fn settings_and_jaas(self, mechanism: Mechanism) -> Result<(Settings, Jaas), NodeError> {
        let settings = self.settings(Some(mechanism))?;
        let file = os::java_options().and_then(|options| Jaas::file_in(&options).map(PathBuf::from));
        let own_section = format!("{}.KafkaServer", self.listener.to_ascii_lowercase());
        let jaas = Jaas::read(mechanism, &settings, file.as_deref(), &[&own_section, "KafkaServer"])?;
        Ok((settings, jaas))
    }
}
