//! Writes a transaction's marker to partitions that this node leads.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::image::{Image, OFFSETS_TOPIC};
use ottla_coordinator::{Ending, TransactionProtocol};
use ottla_protocol::batch::{Marker, Outcome};
use ottla_protocol::{LeaderEpoch, ProducerId};

use super::{NamedPartition, Verdict, Verdicts};
use crate::calls::BrokerCall;
use crate::node::Node;
use crate::partition::Commit;
use crate::world::clock;

#[derive(prost::Message)]
pub(crate) struct WriteMarkers {
    #[prost(int64, tag = 1)]
    producer_id: i64,
    #[prost(int32, tag = 2)]
    producer_epoch: i32,
    #[prost(int32, tag = 3)]
    coordinator_epoch: i32,
    #[prost(bool, tag = 4)]
    commits: bool,
    #[prost(bool, tag = 5)]
    bumps_epoch: bool,
    #[prost(message, repeated, tag = 6)]
    partitions: Vec<NamedPartition>,
    /// One for each partition. In a later epoch another leader may have had this marker, and the next transaction begun.
    #[prost(int32, repeated, tag = 7)]
    leader_epochs: Vec<i32>,
}

impl WriteMarkers {
    pub(super) fn new(
        ending: &Ending,
        coordinator_epoch: LeaderEpoch,
        partitions: &[(Arc<str>, i32)],
        image: &Image,
    ) -> Self {
        let leader_epoch = |(topic, index): &(Arc<str>, i32)| {
            let state = image.topic(topic).and_then(|topic| topic.partition(*index));
            state.map_or(LeaderEpoch::NONE, |state| state.leader_epoch).0
        };
        Self {
            producer_id: ending.producer.id.0,
            producer_epoch: ending.producer.epoch.into(),
            coordinator_epoch: coordinator_epoch.0,
            commits: ending.outcome == Outcome::Commit,
            bumps_epoch: ending.protocol == TransactionProtocol::Bumping,
            partitions: partitions.iter().map(NamedPartition::from).collect(),
            leader_epochs: partitions.iter().map(leader_epoch).collect(),
        }
    }
}

impl BrokerCall for WriteMarkers {
    const KIND: u32 = 2;
    type Response = Verdicts;

    async fn answer(self, node: &Arc<Node>) -> Verdicts {
        let marker = Marker {
            producer_id: ProducerId(self.producer_id),
            producer_epoch: self.producer_epoch as i16,
            coordinator_epoch: self.coordinator_epoch,
            outcome: if self.commits { Outcome::Commit } else { Outcome::Abort },
        };
        // All are appended first, so that they replicate together.
        let mut appended = Vec::with_capacity(self.partitions.len());
        for (NamedPartition { topic, index }, &epoch) in self.partitions.iter().zip(&self.leader_epochs) {
            appended.push(append(node, topic, *index, LeaderEpoch(epoch), marker, self.bumps_epoch).await);
        }
        committed(node, appended).await.into_iter().collect()
    }
}

/// Writes one marker that leaves the producer's epoch as it is, and waits until that is committed.
pub(crate) async fn write_marker(node: &Arc<Node>, topic: &str, index: i32, marker: Marker) -> Verdict {
    let epoch =
        node.view().partition(topic, index)?.leader_epoch().ok_or(ResponseError::NotLeaderOrFollower)?;
    let appended = append(node, topic, index, epoch, marker, false).await;
    committed(node, vec![appended]).await.into_iter().collect()
}

type Appended = Result<Option<Commit>, ResponseError>;

async fn append(
    node: &Arc<Node>,
    topic: &str,
    index: i32,
    epoch: LeaderEpoch,
    marker: Marker,
    bumps_epoch: bool,
) -> Appended {
    node.room_for_open_files().await;
    let partition = node.view().partition(topic, index)?.clone();
    let append = || match partition.append_marker(marker, bumps_epoch, epoch, clock::wall()) {
        Ok(written) => Ok(written.commit),
        Err(failure) => Err(failure.code()),
    };
    if topic != OFFSETS_TOPIC {
        return append();
    }
    // The groups' shard has to meet offsets and markers in the order of its log.
    let shard = node.view().groups.at(index).ok().filter(|shard| shard.epoch == epoch);
    let shard = shard.ok_or(ResponseError::NotLeaderOrFollower)?;
    let appended = shard.begin(node, |groups, _| {
        append().inspect(|_| groups.replay_marker(marker.producer_id, marker.outcome))
    });
    appended.await.or(Err(ResponseError::NotLeaderOrFollower))?
}

async fn committed(node: &Node, appended: Vec<Appended>) -> Vec<Verdict> {
    let deadline = clock::instant() + node.view().settings.groups.commit_timeout;
    let mut verdicts = Vec::with_capacity(appended.len());
    for appended in appended {
        verdicts.push(match appended {
            Ok(Some(mut commit)) => {
                clock::before(deadline, commit.wait()).await.unwrap_or(Err(ResponseError::RequestTimedOut))
            }
            settled => settled.map(drop),
        });
    }
    verdicts
}
