//! A leader's part in transactions: their first batches, and their markers.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::{CheckedBatch, Marker};
use ottla_protocol::{LeaderEpoch, ProducerId, Timestamp};
use ottla_storage::{Log, ProducerState};

use super::{Acks, AppendFailure, Partition, TransactionGuard, Written};

impl Partition {
    /// To be taken before the coordinator is asked. A coordinator's own batch has the sequence -1.
    ///
    /// With `bumps_epoch`, here and below, the producer gets a new epoch at the end of each transaction (KIP-890).
    pub(crate) fn guard(
        &self,
        id: ProducerId,
        epoch: i16,
        sequence: i32,
        bumps_epoch: bool,
    ) -> Result<TransactionGuard, AppendFailure> {
        self.inspect(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            replica.guards.take(&replica.log, (id, epoch), sequence, bumps_epoch)
        })
    }

    /// Fails if a marker has come since the guard was taken. It is for a caller through whom all markers pass.
    pub(crate) fn check_guard(&self, guard: &TransactionGuard) -> Result<(), AppendFailure> {
        self.inspect(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            replica.guards.check(&replica.log, guard)
        })
    }

    /// Appends a transaction's batch, unless a marker has come since its guard was taken.
    pub(crate) fn append_guarded(
        self: &Arc<Self>,
        batch: CheckedBatch,
        guard: &TransactionGuard,
        acks: Acks,
        now: Timestamp,
    ) -> Result<Written, AppendFailure> {
        self.write_as_leader(LeaderEpoch::NONE, acks, |replica, epoch| {
            replica.guards.check(&replica.log, guard)?;
            replica.append(batch, epoch, now)
        })
    }

    /// Ends a producer's transaction, if it has one here. A marker that is repeated changes nothing.
    pub(crate) fn append_marker(
        self: &Arc<Self>,
        marker: Marker,
        bumps_epoch: bool,
        expected: LeaderEpoch,
        now: Timestamp,
    ) -> Result<Written, AppendFailure> {
        let mut batch = marker.to_batch(now);
        self.write_as_leader(expected, Acks::All, |replica, epoch| {
            if !bumps_epoch {
                return replica.append(batch, epoch, now);
            }
            if is_late(&marker, &replica.log) {
                return Err(ResponseError::InvalidProducerEpoch.into());
            }
            let appended = replica.log.append(&mut batch, epoch, now)?;
            // The marker's own epoch is the next transaction's, whose first batch may be waiting for it.
            replica.guards.release(marker.producer_id, ..marker.producer_epoch);
            Ok(appended)
        })
    }

    pub(crate) fn producer(&self, id: ProducerId) -> Result<Option<ProducerState>, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            Ok(replica.log.producer(id))
        })
    }

    /// Any replica answers, as far as its own log goes.
    pub(crate) fn producers(&self) -> Result<Vec<ProducerState>, ResponseError> {
        self.inspect(|replica| Ok(replica.log.producers().collect()))
    }
}

/// Whether a marker that has bumped the epoch meets the transaction after its own.
fn is_late(marker: &Marker, log: &Log) -> bool {
    let open = log.producer(marker.producer_id).filter(|producer| producer.transaction_start.is_some());
    open.is_some_and(|producer| producer.epoch == marker.producer_epoch)
}
