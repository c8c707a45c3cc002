//! The connections that calls travel on, each with one call at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_protocol::NodeId;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Envelope, Receipt};
use crate::network::Outbound;
use crate::node::Node;

/// Of one kind, to one broker. More wait their turn.
const MAX_IN_FLIGHT: usize = 32;

/// By broker and kind of call: one kind may wait for another, and so must not take its turns.
#[derive(Default)]
pub(crate) struct Connections(Mutex<BTreeMap<(NodeId, u32), Arc<Lane>>>);

struct Lane {
    turns: Semaphore,
    /// Each with the epoch of the broker's process that it leads to.
    idle: Mutex<Vec<(i64, Outbound)>>,
}

impl Connections {
    pub(super) async fn exchange(&self, node: &Node, to: NodeId, envelope: &Envelope) -> Option<Receipt> {
        let new_lane = || Arc::new(Lane { turns: Semaphore::new(MAX_IN_FLIGHT), idle: Mutex::default() });
        let lane = self.0.lock().entry((to, envelope.kind)).or_insert_with(new_lane).clone();
        let _turn = lane.turns.acquire().await;
        let image = node.view().image.clone();
        let broker = image.broker(to)?;
        let listener = &node.settings.inter_broker_listener;
        let endpoint = broker.endpoints.iter().find(|endpoint| endpoint.listener == *listener)?;
        let exchange = async {
            let mut connection = match lane.take_idle(broker.epoch) {
                Some(connection) => connection,
                None => Outbound::open(&node.security.to_brokers, &endpoint.host, endpoint.port).await?,
            };
            let receipt = connection.call(envelope).await;
            receipt.inspect(|_| lane.idle.lock().push((broker.epoch, connection)))
        };
        let warn = |cause: &_| node.client_warnings.warn(format_args!("Cannot call broker {to}: {cause}"));
        exchange.await.inspect_err(warn).ok()
    }
}

impl Lane {
    fn take_idle(&self, broker_epoch: i64) -> Option<Outbound> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop())
            .find(|(epoch, connection)| *epoch == broker_epoch && !connection.is_closed())
            .map(|(_, connection)| connection)
    }
}
