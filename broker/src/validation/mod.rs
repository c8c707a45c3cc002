//! Checks the records that are produced to a topic against their schemas, where its settings ask for that.
//!
//! `review` walks a batch, and stops when it needs something of the registry. `cache` has that, or gets it.
//! The connection takes no other request meanwhile.

mod cache;
mod review;

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::Validation;
use ottla_protocol::batch::{BatchError, CheckedBatch};
use ottla_registry::framing::Part;

pub(crate) use self::cache::Cache;
use self::review::{Effort, Halt, Review};
use crate::metadata::HostedTopic;
use crate::node::Node;
use crate::world::clock;

/// Why a batch may not be appended. The words go to the client.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("the {part} of record {index} of the batch is invalid: {reason}")]
    Invalid { index: i32, part: Part, reason: String },
    #[error("the records cannot be checked until the Schema Registry answers: {0}")]
    Unavailable(Arc<str>),
    #[error(transparent)]
    Unreadable(#[from] BatchError),
}

impl Rejection {
    pub(crate) fn code(&self) -> ResponseError {
        match self {
            Self::Invalid { .. } => ResponseError::InvalidRecord,
            // Every producer retries after this, and none takes it for a change of leader.
            Self::Unavailable(_) => ResponseError::NotEnoughReplicas,
            Self::Unreadable(error) => error.code(),
        }
    }

    pub(crate) fn record_index(&self) -> Option<i32> {
        if let Self::Invalid { index, .. } = self { Some(*index) } else { None }
    }
}

pub(crate) async fn validate(
    node: &Arc<Node>,
    topic: &HostedTopic,
    rules: Validation,
    batch: &CheckedBatch,
) -> Result<(), Rejection> {
    let mut review = Review::new(topic.name.clone(), &topic.settings.produce, rules, batch);
    let mut effort = review.likely_effort();
    loop {
        let outcome;
        (review, outcome) = advance(node, review, effort).await;
        match outcome {
            Ok(()) => return Ok(()),
            Err(Halt::Rejected(rejection)) => return Err(rejection),
            Err(Halt::Costly) => effort = Effort::Unbounded,
            Err(Halt::Needs(ids)) => {
                for id in ids {
                    // What the review has already is not enough to refuse a record by.
                    let answer = if review.knows(id) {
                        cache::ask(node, id).await
                    } else {
                        cache::get(node, id).await
                    };
                    if !review.learn(id, answer.map_err(Rejection::Unavailable)?) {
                        break;
                    }
                }
            }
        }
    }
}

async fn advance(node: &Arc<Node>, mut review: Review, effort: Effort) -> (Review, Result<(), Halt>) {
    let now = clock::instant();
    if effort == Effort::Brief {
        let outcome = review.advance(&node.schema_cache, now, effort);
        return (review, outcome);
    }
    let turn = node.inflating.take().await;
    let node = node.clone();
    turn.run(move || {
        let outcome = review.advance(&node.schema_cache, now, effort);
        (review, outcome)
    })
    .await
}
