//! The connections that calls travel on, each with one call at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_protocol::NodeId;
use parking_lot::Mutex;

use super::order::GivenUp;
use super::{Envelope, Receipt};
use crate::network::{Outbound, Pool};
use crate::node::Node;

/// Of one kind, to one broker. More wait their turn.
const MAX_IN_FLIGHT: usize = 32;

/// By broker and kind of call: one kind may wait for another, and so must not take its turns.
#[derive(Default)]
pub(crate) struct Connections(Mutex<BTreeMap<(NodeId, u32), Arc<Lane>>>);

struct Lane {
    /// By the epoch of the broker's process.
    pool: Pool<i64>,
    given_up: GivenUp,
}

impl Connections {
    pub(super) async fn exchange(&self, node: &Node, to: NodeId, mut envelope: Envelope) -> Option<Receipt> {
        let new_lane =
            || Arc::new(Lane { pool: Pool::new(MAX_IN_FLIGHT, MAX_IN_FLIGHT), given_up: GivenUp::default() });
        let lane = self.0.lock().entry((to, envelope.kind)).or_insert_with(new_lane).clone();
        let _turn = lane.pool.turn().await;
        let image = node.view().image.clone();
        let broker = image.broker(to)?;
        let listener = &node.settings.inter_broker_listener;
        let endpoint = broker.endpoints.iter().find(|endpoint| endpoint.listener == *listener)?;
        let exchange = async {
            let mut connection = match lane.pool.take(&broker.epoch) {
                Some(connection) => connection,
                None => Outbound::open(&node.security.to_brokers, &endpoint.host, endpoint.port).await?,
            };
            let call = lane.given_up.stamp(&mut envelope);
            connection.call(&envelope).await.inspect(|_| {
                call.answered();
                lane.pool.keep(broker.epoch, connection);
            })
        };
        let warn = |cause: &_| node.client_warnings.warn(format_args!("Cannot call broker {to}: {cause}"));
        exchange.await.inspect_err(warn).ok()
    }
}
