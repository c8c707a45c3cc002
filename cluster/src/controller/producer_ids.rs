//! Blocks of producer ids. A broker hears of a block only once it is committed, so no id is given out twice.

use std::ops::Range;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::NodeId;

use super::Controller;
use super::command::Decide;
use crate::commands::{AllocateProducerIds, ProducerIdBlock, error_code};
use crate::records::Record;

/// As in Kafka. A restart wastes the rest of a block, which 63 bits can afford.
const BLOCK_LEN: i64 = 1000;

impl Decide for AllocateProducerIds {
    fn decide(&self, controller: &mut Controller, _: Instant) -> ProducerIdBlock {
        let block = controller.allocate_producer_ids(NodeId(self.broker), self.broker_epoch);
        let error_code = error_code(&block);
        let Range { start, end } = block.unwrap_or_default();
        ProducerIdBlock { error_code, start, end }
    }
}

impl Controller {
    fn allocate_producer_ids(&mut self, broker: NodeId, epoch: i64) -> Result<Range<i64>, ResponseError> {
        self.current_broker(broker, epoch)?;
        let start = self.image.next_producer_id();
        let next = start.checked_add(BLOCK_LEN).ok_or(ResponseError::UnknownServerError)?;
        self.record(Record::NextProducerId(next));
        Ok(start..next)
    }
}
