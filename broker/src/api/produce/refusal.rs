//! Why a batch was not appended, and what its producer is told.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_response::{BatchIndexAndErrorMessage, PartitionProduceResponse};
use ottla_protocol::batch::BatchError;

use crate::partition::AppendFailure;
use crate::validation::Rejection;

/// The words go to the client.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error(transparent)]
    Append(#[from] AppendFailure),
    #[error(transparent)]
    Schema(#[from] Rejection),
    #[error(
        "The producer's batch before this one may not be stored; retry from the oldest that has no answer"
    )]
    AfterGap,
    #[error("Clients cannot write to an internal topic")]
    Internal,
    #[error("A transactional batch must come in a request that names its transactional id")]
    NoTransactionalId,
    #[error("The transactional batches of a request must have one producer id and epoch")]
    SeveralProducers,
    #[error("The coordinator has not confirmed that the partition is part of the transaction: {cause}")]
    NotAdmitted { code: ResponseError, cause: ResponseError },
    #[error(
        "The broker's disk is nearly full (see ottla.log.min.free.bytes); producing resumes when there is room"
    )]
    DiskFull,
}

impl From<ResponseError> for Refusal {
    fn from(code: ResponseError) -> Self {
        Self::Append(code.into())
    }
}

impl Refusal {
    fn code(&self) -> ResponseError {
        match self {
            Self::Batch(error) => error.code(),
            Self::Append(failure) => failure.code(),
            Self::Schema(rejection) => rejection.code(),
            // At OUT_OF_ORDER_SEQUENCE_NUMBER librdkafka would take a new epoch, and send again what may be stored.
            Self::AfterGap => ResponseError::NotEnoughReplicas,
            Self::Internal => ResponseError::InvalidTopicException,
            Self::NoTransactionalId => ResponseError::TransactionalIdAuthorizationFailed,
            Self::SeveralProducers => ResponseError::InvalidProducerIdMapping,
            Self::NotAdmitted { code, .. } => *code,
            Self::DiskFull => ResponseError::KafkaStorageError,
        }
    }

    fn record_index(&self) -> Option<i32> {
        match self {
            Self::Batch(error) => error.record_index(),
            Self::Schema(rejection) => rejection.record_index(),
            Self::Append(AppendFailure::Unfit(error)) => error.record_index(),
            _ => None,
        }
    }

    pub(super) fn into_result(self) -> PartitionProduceResponse {
        let mut result = failed(self.code());
        if !matches!(&self, Self::Append(failure) if failure.is_told_by_code()) {
            result.error_message = Some(self.to_string().into());
        }
        if let Some(index) = self.record_index() {
            let culprit = BatchIndexAndErrorMessage::default().with_batch_index(index);
            result.record_errors.push(culprit.with_batch_index_error_message(result.error_message.clone()));
        }
        result
    }
}

pub(super) fn failed(error: ResponseError) -> PartitionProduceResponse {
    PartitionProduceResponse::default().with_error_code(error.code()).with_base_offset(-1)
}
