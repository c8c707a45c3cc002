//! The part of Produce that comes before a transaction's batches are appended: the coordinator is asked, once for
//! all the partitions in which the transaction is not open yet.
//!
//! The connection takes no other request meanwhile, so a producer's batches stay in order.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ProduceRequest;
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::batch::BatchHeader;

use super::{FIRST_WITH_TOPIC_IDS, Refusal};
use crate::api::Call;
use crate::metadata::{HostedTopic, TopicKey, View};
use crate::partition::{Partition, TransactionGuard};
use crate::transactions::{self, Admission};

const FIRST_WITH_ABORTABLE: i16 = 11;
/// From here on a produce adds its partitions to the transaction, where before the client had to (KIP-890).
const FIRST_THAT_ADDS: i16 = 12;

/// What became of a request's transactional batches, by their place in it.
#[derive(Default)]
pub(super) struct Admitted(BTreeMap<Place, Result<TransactionGuard, Refusal>>);

/// The positions of a topic in the request, and of a partition in that.
pub(super) type Place = (usize, usize);

impl Admitted {
    pub(super) async fn of(request: &ProduceRequest, id: &str, call: &Call<'_>, view: &View) -> Self {
        let (mut admitted, mut writer) = (Self::default(), None);
        let (mut waiting, mut partitions) = (Vec::new(), Vec::new());
        let adds = call.version() >= FIRST_THAT_ADDS;
        for (place, partition, header) in transactional_batches(request, call, view) {
            let (producer, epoch) = (header.producer_id, header.producer_epoch);
            let guard = if *writer.get_or_insert((producer, epoch)) == (producer, epoch) {
                partition.guard(producer, epoch, header.base_sequence, adds).map_err(Refusal::from)
            } else {
                Err(Refusal::SeveralProducers)
            };
            if guard.as_ref().is_ok_and(TransactionGuard::needs_admission) {
                waiting.push(place);
                partitions.push((partition.name.topic.clone(), partition.name.id.index));
            }
            admitted.0.insert(place, guard);
        }
        let Some((producer_id, producer_epoch)) = writer.filter(|_| !waiting.is_empty()) else {
            return admitted;
        };
        let admission = Admission { transactional_id: id, producer_id, producer_epoch, adds, partitions };
        for (place, answer) in waiting.into_iter().zip(transactions::admit(call.node, admission).await) {
            if let Err(cause) = answer {
                admitted
                    .0
                    .insert(place, Err(Refusal::NotAdmitted { code: told_as(cause, call.version()), cause }));
            }
        }
        admitted
    }

    /// `None` unless the request names a transaction, and the batch there is part of one.
    pub(super) fn take(&mut self, place: Place) -> Option<Result<TransactionGuard, Refusal>> {
        self.0.remove(&place)
    }
}

/// Leaves out those that will be refused for where they go, so that no transaction grows by them.
fn transactional_batches<'a>(
    request: &'a ProduceRequest,
    call: &'a Call<'_>,
    view: &'a View,
) -> impl Iterator<Item = (Place, &'a Partition, BatchHeader)> {
    let topics = request.topic_data.iter().enumerate().filter_map(move |(place, data)| {
        let key = TopicKey::new(call.version() >= FIRST_WITH_TOPIC_IDS, data.name.clone(), data.topic_id);
        Some((place, view.find(&key).ok().filter(|topic| is_open_to(call, topic))?, &data.partition_data))
    });
    topics.flat_map(|(topic_place, topic, partitions)| {
        partitions.iter().enumerate().filter_map(move |(place, data)| {
            let header = BatchHeader::parse(data.records.as_ref()?).ok()?;
            let is_transactional =
                header.is_transactional() && header.has_producer_id() && header.base_sequence >= 0;
            is_transactional.then_some(((topic_place, place), &**topic.partition(data.index).ok()?, header))
        })
    })
}

fn is_open_to(call: &Call<'_>, topic: &HostedTopic) -> bool {
    !topic.is_internal
        && topic.settings.dedup.is_none()
        && call.may(Operation::Write, Resource::Topic(&topic.name))
}

/// The coordinator's refusal, as a producer of this version understands it.
fn told_as(cause: ResponseError, version: i16) -> ResponseError {
    use ResponseError::*;
    match cause {
        ProducerFenced => InvalidProducerEpoch,
        TransactionAbortable if version < FIRST_WITH_ABORTABLE => InvalidTxnState,
        ConcurrentTransactions if version >= FIRST_THAT_ADDS => cause,
        // Every producer retries after this, and none takes it for a change of leader.
        ConcurrentTransactions
        | NetworkException
        | RequestTimedOut
        | CoordinatorLoadInProgress
        | CoordinatorNotAvailable
        | NotCoordinator => NotEnoughReplicas,
        _ => cause,
    }
}
