//! The Schema Registry's settings as its code uses them.

use super::internal_topics::InternalTopic;
use super::layers::{Overrides, View};
use super::table::schemas::*;
use super::table::topic::REGISTRY_STORE;
use crate::image::SCHEMAS_TOPIC;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaSettings {
    pub max_schema_bytes: usize,
    pub max_depth: usize,
    pub max_references: usize,
    pub max_versions: usize,
    pub max_registry_bytes: usize,
    pub topic: InternalTopic,
}

impl SchemaSettings {
    /// The topic setting that makes `_schemas` ours.
    pub const STORE: &str = REGISTRY_STORE.name;

    pub(super) fn read(view: View<'_>) -> Self {
        Self {
            max_schema_bytes: view.number(&SCHEMA_MAX_BYTES),
            max_depth: view.number(&SCHEMA_MAX_DEPTH),
            max_references: view.number(&SCHEMA_MAX_REFERENCES),
            max_versions: view.number(&REGISTRY_MAX_VERSIONS),
            max_registry_bytes: view.number(&REGISTRY_MAX_BYTES),
            topic: InternalTopic {
                name: SCHEMAS_TOPIC,
                partitions: 1,
                partitions_setting: "num.partitions",
                replication_factor: view.optional(&REGISTRY_REPLICATION_FACTOR),
                segment_bytes: 100 << 20,
                min_in_sync: Some(2),
            },
        }
    }

    /// Whether a topic's own settings give it to this cluster's registry.
    pub(crate) fn is_store(own: &Overrides) -> bool {
        own.get(Self::STORE).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }
}
