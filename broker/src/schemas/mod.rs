//! The Schema Registry in the broker. Its rules are in `ottla_registry::subjects`.
//!
//! Every request goes to the leader of `_schemas`, so a write can be read at once through any node. `route`
//! takes it there, and `serve` answers it: from the shard if the topic is ours, and otherwise from `foreign`.

mod foreign;
mod handle;
mod route;
mod serve;

use std::sync::Arc;

use ottla_cluster::settings::BrokerSettings;
use ottla_registry::framing::SchemaId;
use ottla_registry::schema::Limits;
use ottla_registry::subjects::{Error, Request, Resolved};
use tokio::sync::{Mutex, Semaphore};

use self::route::Question;
pub(crate) use self::route::{Ask, Find};
use crate::calls::BrokerCall;
use crate::node::Node;

/// A schema may take a while to parse, and the cores are for records. A second turn lets others pass a slow one.
const MAX_PARSING_AT_ONCE: usize = 2;

/// What the requests on one node share.
pub(crate) struct Schemas {
    parsing: Arc<Semaphore>,
    /// Held from the decision on a change until its commit, so that no other overtakes it.
    write_turn: Mutex<()>,
    foreign: Mutex<Option<foreign::Copy>>,
}

impl Default for Schemas {
    fn default() -> Self {
        let parsing = Arc::new(Semaphore::new(MAX_PARSING_AT_ONCE));
        Self { parsing, write_turn: Mutex::default(), foreign: Mutex::default() }
    }
}

/// A schema with its references and its subjects, whoever may see them. `None` if there is no such schema.
pub(crate) async fn find(node: &Arc<Node>, id: SchemaId) -> Result<Option<Resolved>, Error> {
    match route::ask::<{ Find::KIND }>(node, Question { request: Request::Resolve(id), caller: None }).await {
        Ok(resolved) => serde_json::from_value(resolved).map_err(route::garbled),
        Err(Error::NoSchema(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn limits(settings: &BrokerSettings) -> Limits {
    let schemas = &settings.schemas;
    Limits {
        max_bytes: schemas.max_schema_bytes,
        max_depth: schemas.max_depth,
        max_references: schemas.max_references,
    }
}
