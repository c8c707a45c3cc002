//! Hands out producer ids from blocks that the controller has committed, so that none is ever given twice.

use std::ops::Range;
use std::sync::atomic::Ordering;

use ottla_cluster::commands::AllocateProducerIds;
use ottla_protocol::ProducerId;
use tokio::sync::Mutex;

use crate::node::Node;
use crate::quorum::PATIENCE;
use crate::world::clock;

#[derive(Default)]
pub(crate) struct ProducerIds(Mutex<Range<i64>>);

impl ProducerIds {
    /// `None` if the block is used up and the controller gave no other.
    pub(crate) async fn next(&self, node: &Node) -> Option<ProducerId> {
        // The wait for a turn has a limit too, or each caller would wait out all those before it.
        let mut block = clock::before(clock::instant() + PATIENCE, self.0.lock()).await?;
        if block.is_empty() {
            let (broker, broker_epoch) = (node.id().0, node.broker_epoch.load(Ordering::Acquire));
            let granted = node.controller.call(AllocateProducerIds { broker, broker_epoch }).await?.response;
            *block = granted.start..granted.end;
        }
        block.next().map(ProducerId)
    }
}
