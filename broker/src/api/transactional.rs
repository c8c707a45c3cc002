//! What the handlers of a producer's transactional requests share.

use kafka_protocol::ResponseError;
use kafka_protocol::messages;
use ottla_coordinator::{Partitions, Producer, TransactionProtocol};
use ottla_protocol::ProducerId;

use super::Call;
use crate::transactions::coordinate;

pub(super) fn producer(id: messages::ProducerId, epoch: i16) -> Producer {
    Producer { id: ProducerId(id.0), epoch }
}

impl Call<'_> {
    /// Versions before `first_with_fenced` know a fenced producer by another code.
    pub(super) fn in_known_terms(&self, error: ResponseError, first_with_fenced: i16) -> ResponseError {
        match error {
            ResponseError::ProducerFenced if self.version() < first_with_fenced => {
                ResponseError::InvalidProducerEpoch
            }
            _ => error,
        }
    }

    /// Under the original protocol, in which the client says what it is going to write to.
    pub(super) async fn add_to_transaction(
        &self,
        id: &str,
        producer: Producer,
        partitions: &Partitions,
    ) -> Result<(), ResponseError> {
        const FIRST_WITH_FENCED: i16 = 2;
        let added = coordinate(self.node, id, |transactions, step| {
            transactions.add(step, id, producer, partitions, TransactionProtocol::Original)
        });
        added.await.map_err(|error| self.in_known_terms(error, FIRST_WITH_FENCED))
    }
}
