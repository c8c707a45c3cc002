//! Whether a transaction may write to some partitions. Unless the coordinator knows of a write, no marker follows it.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::image::TRANSACTIONS_TOPIC;
use ottla_coordinator::{Partitions, Producer, TransactionProtocol};
use ottla_protocol::ProducerId;

use super::{NamedPartition, Verdict, Verdicts, coordinate};
use crate::calls::{self, BrokerCall};
use crate::coordinators;
use crate::node::Node;

pub(crate) struct Admission<'a> {
    pub transactional_id: &'a str,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    /// Whether the partitions are to be added to the transaction, or must be part of it already.
    pub adds: bool,
    pub partitions: Vec<(Arc<str>, i32)>,
}

/// Answers in the order of the partitions.
pub(crate) async fn admit(node: &Arc<Node>, admission: Admission<'_>) -> Vec<Verdict> {
    let Admission { transactional_id, producer_id, producer_epoch, adds, partitions } = admission;
    let coordinator = match coordinators::locate(node, TRANSACTIONS_TOPIC, transactional_id).await {
        Ok(coordinator) => coordinator,
        Err(error) => return vec![Err(error); partitions.len()],
    };
    let call = Admit {
        transactional_id: transactional_id.to_owned(),
        producer_id: producer_id.0,
        producer_epoch: producer_epoch.into(),
        adds,
        partitions: partitions.iter().map(NamedPartition::from).collect(),
    };
    Verdicts::of(calls::send(node, coordinator, call).await).take(partitions.len()).collect()
}

/// An [`Admission`] on its way to the coordinator.
#[derive(prost::Message)]
pub(crate) struct Admit {
    #[prost(string, tag = 1)]
    transactional_id: String,
    #[prost(int64, tag = 2)]
    producer_id: i64,
    #[prost(int32, tag = 3)]
    producer_epoch: i32,
    #[prost(bool, tag = 4)]
    adds: bool,
    #[prost(message, repeated, tag = 5)]
    partitions: Vec<NamedPartition>,
}

impl BrokerCall for Admit {
    const KIND: u32 = 1;
    type Response = Verdicts;

    async fn answer(self, node: &Arc<Node>) -> Verdicts {
        let id = &self.transactional_id;
        let producer = Producer { id: ProducerId(self.producer_id), epoch: self.producer_epoch as i16 };
        let asked: Vec<(Arc<str>, _)> =
            self.partitions.into_iter().map(|it| (it.topic.into(), it.index)).collect();
        let added: Option<Partitions> = self.adds.then(|| asked.iter().cloned().collect());
        let verdicts = coordinate(node, id, |transactions, step| {
            if let Some(added) = &added {
                transactions.add(step, id, producer, added, TransactionProtocol::Bumping)?;
            }
            let known = transactions.partitions_of(id, producer)?;
            let verdict = |it| known.contains(it).then_some(()).ok_or(ResponseError::TransactionAbortable);
            Ok(asked.iter().map(verdict).collect())
        });
        verdicts.await.unwrap_or_else(|error| std::iter::repeat_n(Err(error), asked.len()).collect())
    }
}
