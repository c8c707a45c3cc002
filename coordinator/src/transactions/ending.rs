//! The ways in which a transaction ends: its producer says so, another takes its place, or its time runs out.

use kafka_protocol::ResponseError;
use ottla_cluster::features::TRANSACTION_VERSION;
use ottla_protocol::batch::Outcome;

use super::transaction::TransactionProtocol::{self, Bumping, Original};
use super::transaction::{Producer, State, Transaction};
use super::{TransactionShard, TransactionStep};

/// What an end does to the producer's epoch.
#[derive(Clone, Copy)]
enum Epoch {
    Kept,
    /// Its `heir` may go on in the new epoch.
    Bumped {
        heir: Option<Producer>,
    },
}

impl TransactionShard {
    /// EndTxn. Returns who begins the next transaction, as soon as the outcome is decided.
    pub fn end(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        producer: Producer,
        outcome: Outcome,
        protocol: TransactionProtocol,
    ) -> Result<Producer, ResponseError> {
        let known = self.get(id)?;
        let (epoch, ender) = match protocol {
            Original => (Epoch::Kept, Some(known.producer)),
            Bumping => (Epoch::Bumped { heir: Some(producer) }, known.previous),
        };
        if let State::Preparing { outcome: decided, .. } | State::Complete(decided) = known.state
            && ender == Some(producer)
        {
            return if decided == outcome {
                Ok(known.successor())
            } else {
                Err(ResponseError::InvalidTxnState)
            };
        }
        known.check(producer)?;
        // A producer whose first write failed cannot know whether that began a transaction.
        let may_be_empty = protocol == Bumping && outcome == Outcome::Abort;
        if !may_be_empty && !matches!(known.state, State::Ongoing(_)) {
            return Err(ResponseError::InvalidTxnState);
        }
        self.prepare(step, id, outcome, protocol, epoch)
    }

    pub(super) fn time_out(&mut self, step: &mut TransactionStep, id: &str) -> Result<(), ResponseError> {
        let Transaction { producer, timeout, .. } = *self.get(id)?;
        self.fence(step, id, (cluster_protocol(step) == Bumping).then_some(producer))?;
        let millis = timeout.as_millis();
        tracing::info!(
            "Aborting the transaction of {id:?}: it has taken its transaction.timeout.ms of {millis}"
        );
        Ok(())
    }

    /// Aborts with a new epoch, so that the partitions refuse whatever the producer still sends.
    pub(super) fn fence(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        heir: Option<Producer>,
    ) -> Result<(), ResponseError> {
        let protocol = cluster_protocol(step);
        self.prepare(step, id, Outcome::Abort, protocol, Epoch::Bumped { heir }).map(drop)
    }

    fn prepare(
        &mut self,
        step: &mut TransactionStep,
        id: &str,
        outcome: Outcome,
        protocol: TransactionProtocol,
        epoch: Epoch,
    ) -> Result<Producer, ResponseError> {
        let known = self.get(id)?.clone();
        let (producer, previous, next_id) = match epoch {
            Epoch::Kept => (known.producer, None, None),
            Epoch::Bumped { heir } => {
                let next_id = known.producer.is_in_last_epoch().then(|| self.take_producer_id(step));
                (known.producer.bumped(), heir, next_id.transpose()?)
            }
        };
        let (partitions, started_at) = match known.state {
            State::Ongoing(partitions) => (partitions, known.started_at),
            _ => (Default::default(), step.now.wall),
        };
        let state = State::Preparing { outcome, partitions, next_id };
        let (timeout, updated_at) = (known.timeout, step.now.wall);
        let prepared = Transaction { producer, previous, state, protocol, timeout, started_at, updated_at };
        self.store(step, id, &prepared);
        Ok(prepared.successor())
    }

    pub fn on_markers_written(&mut self, step: &mut TransactionStep, id: &str) {
        if let Some(known @ Transaction { state: State::Preparing { outcome, .. }, .. }) =
            self.transactions.get(id)
        {
            let (producer, state) = (known.successor(), State::Complete(*outcome));
            let complete = Transaction { producer, state, updated_at: step.now.wall, ..*known };
            self.store(step, id, &complete);
        }
    }
}

/// For the ends that no client asks for.
fn cluster_protocol(step: &TransactionStep) -> TransactionProtocol {
    TransactionProtocol::bumping_if(step.image.feature_level(TRANSACTION_VERSION) >= 2)
}
