//! Whether a transaction may write to some partitions.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::ProducerId;

use crate::node::Node;

#[allow(dead_code)]
pub(crate) struct Admission<'a> {
    pub transactional_id: &'a str,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    /// Whether the partitions are to be added to the transaction, or must be part of it already.
    pub adds: bool,
    pub partitions: Vec<(Arc<str>, i32)>,
}

/// Answers in the order of the partitions. With no coordinator, no transaction has begun.
pub(crate) async fn admit(_: &Arc<Node>, admission: Admission<'_>) -> Vec<Result<(), ResponseError>> {
    vec![Err(ResponseError::InvalidTxnState); admission.partitions.len()]
}
