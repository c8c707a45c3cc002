//! Takes a request to the leader of `_schemas`, and outwaits a change of leader.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use ottla_cluster::image::SCHEMAS_TOPIC;
use ottla_protocol::NodeId;
use ottla_registry::subjects::{Error, Request};
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::serve::serve;
use crate::calls::{self, BrokerCall};
use crate::node::Node;
use crate::world::clock;

/// Longer than a failover, and shorter than the ten seconds after which some clients give up.
const PATIENCE: Duration = Duration::from_secs(8);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub request: Request,
    /// A user's name and address. With none, the broker itself asks.
    pub caller: Option<(String, IpAddr)>,
}

/// A [`Question`] or its outcome on the way between nodes.
#[derive(Message)]
pub(crate) struct Json<const KIND: u32> {
    #[prost(bytes = "vec", tag = 1)]
    bytes: Vec<u8>,
}

pub(crate) type Ask = Json<30>;
/// A kind of its own, so that a produce never waits for its turn behind the REST API.
pub(crate) type Find = Json<31>;

impl<const KIND: u32> Json<KIND> {
    fn of(value: &impl Serialize) -> Self {
        Self { bytes: serde_json::to_vec(value).unwrap_or_default() }
    }
}

impl<const KIND: u32> BrokerCall for Json<KIND> {
    const KIND: u32 = KIND;
    type Response = Self;

    async fn answer(self, node: &Arc<Node>) -> Self {
        Self::of(&match serde_json::from_slice(&self.bytes) {
            Ok(question) => serve_boxed(node, &Arc::new(question)).await,
            Err(error) => Err(garbled(error)),
        })
    }
}

pub(super) async fn ask<const KIND: u32>(node: &Arc<Node>, question: Question) -> Result<Value, Error> {
    if question.request.is_deletion() {
        // It must not be sent twice, so something harmless finds the leader first.
        let probe = Question { request: Request::Mode { scope: None, or_global: true }, caller: None };
        pursue::<KIND>(node, probe).await.map_err(|error| match error {
            Error::Unanswered(cause) => Error::Unavailable(cause),
            other => other,
        })?;
    }
    pursue::<KIND>(node, question).await
}

async fn pursue<const KIND: u32>(node: &Arc<Node>, question: Question) -> Result<Value, Error> {
    let (question, deadline) = (Arc::new(question), clock::instant() + PATIENCE);
    let mut unanswered = None;
    loop {
        let error = match attempt::<KIND>(node, &question).await {
            Err(error @ Error::Unavailable(_)) => unanswered.clone().unwrap_or(error),
            Err(error @ Error::Unanswered(_)) if !question.request.is_deletion() => {
                unanswered.insert(error).clone()
            }
            outcome => return outcome,
        };
        if clock::instant() >= deadline || node.is_closing() {
            return Err(error);
        }
        clock::sleep(RETRY_PAUSE).await;
    }
}

async fn attempt<const KIND: u32>(node: &Arc<Node>, question: &Arc<Question>) -> Result<Value, Error> {
    let leader = leader(node).ok_or_else(|| Error::Unavailable(format!("{SCHEMAS_TOPIC} has no leader")))?;
    if leader == node.id() {
        return serve_boxed(node, question).await;
    }
    let answer = calls::send(node, leader, Json::<KIND>::of(question)).await;
    let silent =
        || Error::Unanswered(format!("node {leader}, which leads {SCHEMAS_TOPIC}, cannot be reached"));
    serde_json::from_slice(&answer.ok_or_else(silent)?.bytes).map_err(garbled)?
}

/// Keeps a large future out of those of every connection and every produce.
fn serve_boxed<'a>(
    node: &'a Arc<Node>,
    question: &'a Arc<Question>,
) -> Pin<Box<dyn Future<Output = Result<Value, Error>> + Send + 'a>> {
    Box::pin(serve(node, question))
}

/// While there is no topic, any node can tell that the registry is empty.
fn leader(node: &Node) -> Option<NodeId> {
    match node.view().image.topic(SCHEMAS_TOPIC) {
        Some(topic) => topic.partition(0)?.leader,
        None => Some(node.id()),
    }
}

pub(super) fn garbled(error: serde_json::Error) -> Error {
    Error::Store(format!("The nodes do not understand each other ({error}). Run the same release on all."))
}
