//! Blocks of producer ids. A broker hears of a block only once it is committed, so no id is given out twice.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{AllocateProducerIdsRequest, AllocateProducerIdsResponse};
use ottla_protocol::NodeId;

use super::Controller;
use super::command::Decide;
use crate::records::Record;

/// As in Kafka. A restart wastes the rest of a block, which 63 bits can afford.
const BLOCK_LEN: i32 = 1000;

impl Decide for AllocateProducerIdsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> AllocateProducerIdsResponse {
        let response = AllocateProducerIdsResponse::default();
        match controller.allocate_producer_ids(NodeId(self.broker_id.0), self.broker_epoch) {
            Ok(start) => response.with_producer_id_start(start.into()).with_producer_id_len(BLOCK_LEN),
            Err(error) => response.with_error_code(error.code()),
        }
    }
}

impl Controller {
    fn allocate_producer_ids(&mut self, broker: NodeId, epoch: i64) -> Result<i64, ResponseError> {
        self.current_broker(broker, epoch)?;
        let start = self.image.next_producer_id();
        let next = start.checked_add(BLOCK_LEN.into()).ok_or(ResponseError::UnknownServerError)?;
        self.record(Record::NextProducerId(next));
        Ok(start)
    }
}
