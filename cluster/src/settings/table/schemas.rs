//! The Schema Registry's limits, and where it keeps its schemas.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// The most bytes of a schema and all that it references, together.
    SCHEMA_MAX_BYTES = int("ottla.schema.max.bytes").between(1, 4 << 20).default("1048576").dynamic();
    /// How deep definitions may nest in a schema.
    SCHEMA_MAX_DEPTH = int("ottla.schema.max.depth").at_least(1).default("64").dynamic();
    /// How many schemas one may reference, directly or not.
    SCHEMA_MAX_REFERENCES = int("ottla.schema.max.references").between(0, 10_000).default("100").dynamic();
    /// The most versions of all subjects together, soft-deleted ones included.
    REGISTRY_MAX_VERSIONS = int("ottla.schema.registry.max.versions").at_least(0).default("100000").dynamic();
    /// The most bytes of all schemas, configs and modes. The leader of `_schemas` keeps them in memory.
    REGISTRY_MAX_BYTES = int("ottla.schema.registry.max.bytes").at_least(0).default("268435456").dynamic();
    /// The replicas that `_schemas` is created with. Unless set, 1 in a cluster of one node and otherwise 3.
    REGISTRY_REPLICATION_FACTOR = short("ottla.schema.registry.replication.factor").at_least(1);
}
