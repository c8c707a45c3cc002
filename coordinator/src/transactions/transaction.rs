//! What is known of one transactional id.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::Outcome;
use ottla_protocol::{ProducerId, Timestamp};

/// By name and not by id, as in Kafka's records: a producer goes on writing to a topic that was created again.
pub type Partitions = BTreeSet<(Arc<str>, i32)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: i16,
}

impl Producer {
    pub const NONE: Self = Self { id: ProducerId::NONE, epoch: -1 };

    /// No producer is given the highest epoch: it is kept for the markers that fence the one before.
    pub(super) fn is_in_last_epoch(self) -> bool {
        self.epoch >= i16::MAX - 1
    }

    pub(super) fn bumped(self) -> Self {
        Self { epoch: self.epoch.saturating_add(1), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionProtocol {
    /// The client adds its partitions, and keeps its epoch from one transaction to the next.
    Original,
    /// KIP-890, or `transaction.version` 2: a write adds its partition, and each end bumps the epoch.
    Bumping,
}

impl TransactionProtocol {
    pub fn bumping_if(bumps: bool) -> Self {
        if bumps { Self::Bumping } else { Self::Original }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Transaction {
    pub producer: Producer,
    /// What the producer was before its epoch was bumped on its own behalf. It may not have heard yet.
    pub previous: Option<Producer>,
    pub state: State,
    pub protocol: TransactionProtocol,
    pub timeout: Duration,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum State {
    Empty,
    Ongoing(Partitions),
    /// With `next_id` the markers use up the epochs, and the producer goes on under that id.
    Preparing {
        outcome: Outcome,
        partitions: Partitions,
        next_id: Option<ProducerId>,
    },
    Complete(Outcome),
}

impl State {
    /// Kafka's names, in the order of its numbers. The last two are never stored.
    pub(super) const NAMES: [&str; 8] = [
        "Empty",
        "Ongoing",
        "PrepareCommit",
        "PrepareAbort",
        "CompleteCommit",
        "CompleteAbort",
        "Dead",
        "PrepareEpochFence",
    ];

    pub(super) fn number(&self) -> u8 {
        match self {
            Self::Empty => 0,
            Self::Ongoing(_) => 1,
            Self::Preparing { outcome: Outcome::Commit, .. } => 2,
            Self::Preparing { outcome: Outcome::Abort, .. } => 3,
            Self::Complete(Outcome::Commit) => 4,
            Self::Complete(Outcome::Abort) => 5,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        Self::NAMES[usize::from(self.number())]
    }

    pub(super) fn partitions(&self) -> &Partitions {
        static NONE: Partitions = Partitions::new();
        match self {
            Self::Ongoing(partitions) | Self::Preparing { partitions, .. } => partitions,
            Self::Empty | Self::Complete(_) => &NONE,
        }
    }

    pub(super) fn by_topic(&self) -> Vec<(&str, Vec<i32>)> {
        let mut topics: Vec<(&str, Vec<i32>)> = Vec::new();
        for (topic, index) in self.partitions() {
            match topics.last_mut() {
                Some((last, indexes)) if *last == &**topic => indexes.push(*index),
                _ => topics.push((topic, vec![*index])),
            }
        }
        topics
    }
}

impl Transaction {
    /// Who may begin the next transaction.
    pub(super) fn successor(&self) -> Producer {
        match self.state {
            State::Preparing { next_id: Some(id), .. } => Producer { id, epoch: 0 },
            _ => self.producer,
        }
    }

    /// Whether this producer may act now.
    pub(super) fn check(&self, producer: Producer) -> Result<(), ResponseError> {
        if producer == self.successor() {
            let is_finishing = matches!(self.state, State::Preparing { .. });
            if is_finishing { Err(ResponseError::ConcurrentTransactions) } else { Ok(()) }
        } else if producer.id == self.producer.id || self.previous == Some(producer) {
            Err(ResponseError::ProducerFenced)
        } else {
            Err(ResponseError::InvalidProducerIdMapping)
        }
    }
}
