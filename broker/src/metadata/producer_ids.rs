//! Hands out producer ids from blocks that the controller has committed, so that none is ever given twice.

use std::ops::Range;
use std::sync::atomic::Ordering;

use kafka_protocol::messages::AllocateProducerIdsRequest;
use ottla_protocol::ProducerId;
use tokio::sync::Mutex;

use crate::node::Node;

#[derive(Default)]
pub(crate) struct ProducerIds(Mutex<Range<i64>>);

impl ProducerIds {
    /// `None` if the block is used up and the controller gave no other.
    pub(crate) async fn next(&self, node: &Node) -> Option<ProducerId> {
        let mut block = self.0.lock().await;
        if block.is_empty() {
            let request = AllocateProducerIdsRequest::default()
                .with_broker_id(node.id().0.into())
                .with_broker_epoch(node.broker_epoch.load(Ordering::Acquire));
            let granted = node.controller.call(request).await?.response;
            if granted.error_code == 0 {
                let first = granted.producer_id_start.0;
                *block = first..first + i64::from(granted.producer_id_len);
            }
        }
        block.next().map(ProducerId)
    }
}
