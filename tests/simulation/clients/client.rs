//! What every client does: it finds leaders, calls nodes with a deadline, and backs off after trouble.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{FindCoordinatorRequest, MetadataRequest, MetadataResponse, TopicName};
use kafka_protocol::protocol::StrBytes;

use super::Board;
use super::connection::{Connection, Spoken};
use crate::cluster::shape::TOPIC;
use crate::world::{self, pick, tell};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    Refused(i32, ResponseError),
    /// The request may have been carried out, or may be yet.
    Unanswered(i32, String),
    NoLeader,
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(node, error) => write!(f, "node {node} answers {error:?}"),
            Self::Unanswered(node, cause) => write!(f, "node {node} does not answer: {cause}"),
            Self::NoLeader => f.write_str("there is no leader"),
        }
    }
}

pub(super) fn accepted(node: i32, error_code: i16) -> Result<(), Trouble> {
    ResponseError::try_from_code(error_code).map_or(Ok(()), |error| Err(Trouble::Refused(node, error)))
}

pub(super) fn topic_name(name: &'static str) -> TopicName {
    TopicName(StrBytes::from_static_str(name))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Leader {
    pub node: i32,
    pub epoch: i32,
}

pub(super) struct Client {
    pub name: String,
    pub board: Arc<Board>,
    pub rng: Rng,
    /// Whose leaders it looks for.
    pub topic: &'static str,
    /// How long it waits for an answer. The patient ones stay with a deposed leader, and the others resend early.
    pub patience: Duration,
    /// Whether it speaks the transactions of KIP-890.
    pub bumps_epochs: bool,
    /// How many of its calls have gone without an answer.
    pub unanswered: usize,
    connections: BTreeMap<i32, Connection>,
    leader: Option<Leader>,
    /// Metadata from before this leader epoch is stale.
    newest_epoch: i32,
    /// Since the last success. Each is told once.
    troubles: Vec<Trouble>,
}

impl Client {
    pub(super) fn new(name: String, board: &Arc<Board>) -> Self {
        let mut rng = world::rng();
        Self {
            name,
            board: board.clone(),
            patience: Duration::from_millis(pick(&mut rng, &[700, 2000, 6000])),
            rng,
            topic: TOPIC,
            bumps_epochs: false,
            unanswered: 0,
            connections: BTreeMap::new(),
            leader: None,
            newest_epoch: -1,
            troubles: Vec::new(),
        }
    }

    pub(super) fn any_broker(&mut self) -> i32 {
        pick(&mut self.rng, &self.board.shape.brokers)
    }

    pub(super) async fn pause(&mut self, millis: RangeInclusive<u64>) {
        world::sleep(world::span(&mut self.rng, millis)).await;
    }

    /// Waits while the cluster is to stay as it is.
    pub(super) async fn wait_for_turn(&mut self) {
        while self.board.notes().is_resting {
            self.pause(50..=100).await;
        }
    }

    /// Takes note of how an attempt ended. After trouble it waits, and forgets the leader.
    pub(super) async fn conclude(&mut self, outcome: Result<(), Trouble>) {
        let Err(trouble) = outcome else {
            if !std::mem::take(&mut self.troubles).is_empty() {
                tell(format_args!("{} goes on", self.name));
            }
            return;
        };
        self.board.notes().troubles.insert(self.name.clone(), format!("at {} {trouble}", world::now()));
        if !self.troubles.contains(&trouble) {
            tell(format_args!("{}: {trouble}", self.name));
            self.troubles.push(trouble);
        }
        self.leader = None;
        self.pause(20..=600).await;
    }

    pub(super) async fn call<R: Spoken>(&mut self, node: i32, request: R) -> Result<R::Response, Trouble> {
        let mut response = None;
        self.pipeline(node, &[request], |answer| response = Some(answer)).await?;
        Ok(response.expect("the request was answered"))
    }

    /// Sends all the requests, and then takes their responses as they come.
    pub(super) async fn pipeline<R: Spoken>(
        &mut self,
        node: i32,
        requests: &[R],
        mut take: impl FnMut(R::Response),
    ) -> Result<(), Trouble> {
        let kept = self.connections.remove(&node);
        let version = if self.bumps_epochs { R::BUMPING_VERSION } else { R::VERSION };
        let exchange = async {
            let mut connection = match kept {
                Some(connection) => connection,
                None => Connection::open(node).await?,
            };
            for request in requests {
                connection.send(request, version).await?;
            }
            for _ in requests {
                take(connection.receive::<R>(version).await?);
            }
            Ok::<_, std::io::Error>(connection)
        };
        let ended = world::before(self.patience, exchange).await;
        self.unanswered += usize::from(!matches!(ended, Some(Ok(_))));
        match ended {
            Some(Ok(connection)) => Ok(_ = self.connections.insert(node, connection)),
            Some(Err(error)) => Err(Trouble::Unanswered(node, error.to_string())),
            None => Err(Trouble::Unanswered(node, "timed out".to_owned())),
        }
    }

    pub(super) async fn metadata(&mut self, node: i32) -> Result<MetadataResponse, Trouble> {
        self.call(node, MetadataRequest::default().with_topics(None)).await
    }

    pub(super) async fn group_coordinator(&mut self, group: &str) -> Result<i32, Trouble> {
        let node = self.any_broker();
        let response =
            self.call(node, FindCoordinatorRequest::default().with_key(group.to_owned().into())).await?;
        accepted(node, response.error_code).map(|()| response.node_id.0)
    }

    /// The leader of the one partition that this client uses.
    pub(super) async fn leader(&mut self, partition: i32) -> Result<Leader, Trouble> {
        if self.leader.is_none() {
            let node = self.any_broker();
            let topics = self.metadata(node).await?.topics.into_iter();
            let mut partitions =
                topics.filter(|it| it.name == Some(topic_name(self.topic))).flat_map(|it| it.partitions);
            let found =
                partitions.find(|it| it.partition_index == partition && it.leader_epoch >= self.newest_epoch);
            let found = found.ok_or(Trouble::NoLeader)?;
            self.newest_epoch = found.leader_epoch;
            self.leader = Some(Leader { node: found.leader_id.0, epoch: found.leader_epoch });
        }
        self.leader.filter(|leader| leader.node >= 0).ok_or(Trouble::NoLeader)
    }
}
