//! The settings of a node's HTTP listeners.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// Where the console, the health checks and the metrics are served, as `host:port`. Empty for nowhere.
    /// It is HTTPS if a client listener has TLS, unless `http://` or `https://` comes first.
    HTTP_LISTENER = string("ottla.http.listener").default("");
    /// Where the Schema Registry is served, in the same form.
    REGISTRY_LISTENER = string("ottla.schema.registry.listener").default("");
    /// Further host names by which these listeners are reached. `*.example.org` stands for all below that
    /// name, and `*` for any.
    ALLOWED_HOSTS = list("ottla.http.allowed.hosts").default("");
    /// Whether `/metrics` is served without a login where the console needs one.
    METRICS_PUBLIC = boolean("ottla.http.metrics.public").default("false");
    /// The most connections to each of these listeners.
    MAX_CONNECTIONS = int("ottla.http.max.connections").at_least(1).default("1024");
    /// How long an HTTP client may take to send a request's head or its body, or to read an answer.
    TIMEOUT_MS = int("ottla.http.timeout.ms").at_least(100).default("30000");
}
