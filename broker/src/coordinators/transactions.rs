//! The transaction coordinator, on `__transaction_state`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ottla_cluster::image::TRANSACTIONS_TOPIC;
use ottla_cluster::settings::{BrokerSettings, TransactionSettings};
use ottla_coordinator::{RecordError, TransactionCall, TransactionShard, TransactionStep};

use super::{Coordinator, Shard};
use crate::node::Node;
use crate::transactions;
use crate::world::clock;

/// After the controller has given no producer ids.
const ALLOCATION_PAUSE: Duration = Duration::from_millis(100);

impl Coordinator for TransactionShard {
    const TOPIC: &str = TRANSACTIONS_TOPIC;
    type Settings = TransactionSettings;
    type Reply = Infallible;
    type Call = TransactionCall;

    fn settings(broker: &BrokerSettings) -> &TransactionSettings {
        &broker.transactions
    }

    fn new(_: u64) -> Self {
        Self::default()
    }

    fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        self.replay(key, value)
    }

    fn finish_loading(&mut self, step: &mut TransactionStep) {
        self.finish_loading(step);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline()
    }

    fn on_deadline(&mut self, step: &mut TransactionStep) {
        self.on_deadline(step);
    }

    async fn perform(call: TransactionCall, shard: Arc<Shard<Self>>, node: Arc<Node>) {
        match call {
            TransactionCall::AllocateProducerId => loop {
                match node.producer_ids.next(&node).await {
                    Some(id) => return shard.tell(&node, |machine, _| machine.on_producer_id(id)),
                    None => clock::sleep(ALLOCATION_PAUSE).await,
                }
            },
            TransactionCall::WriteMarkers(ending) => {
                transactions::deliver_markers(&node, &ending, shard.epoch).await;
                shard.tell(&node, |machine, step| machine.on_markers_written(step, &ending.transactional_id));
            }
        }
    }
}
