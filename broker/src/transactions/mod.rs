//! What passes between a transaction's coordinator and the leaders of its partitions.
//!
//! A leader has the coordinator `admit` a transaction's first write. At the end the coordinator sees to the `delivery`
//! of its `markers`.

mod admit;
mod delivery;
mod markers;

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_coordinator::{TransactionShard, TransactionStep};

pub(crate) use self::admit::{Admission, Admit, admit};
pub(crate) use self::delivery::deliver_markers;
pub(crate) use self::markers::{WriteMarkers, write_marker};
use crate::node::Node;

/// Has a transactional id's coordinator take a step, if that is this node.
///
/// While the id's last transaction is finishing, the step waits here: a client would back off for far longer.
pub(crate) async fn coordinate<T>(
    node: &Arc<Node>,
    id: &str,
    decide: impl Fn(&mut TransactionShard, &mut TransactionStep) -> Result<T, ResponseError>,
) -> Result<T, ResponseError> {
    let shard = node.view().transactions.of(id)?;
    shard.write_after_calls(node, ResponseError::ConcurrentTransactions, decide).await
}

#[derive(prost::Message)]
struct NamedPartition {
    #[prost(string, tag = 1)]
    topic: String,
    #[prost(int32, tag = 2)]
    index: i32,
}

impl From<&(Arc<str>, i32)> for NamedPartition {
    fn from((topic, index): &(Arc<str>, i32)) -> Self {
        Self { topic: topic.to_string(), index: *index }
    }
}

/// An error code for each partition of a call, in its order.
#[derive(prost::Message)]
pub(crate) struct Verdicts {
    #[prost(int32, repeated, tag = 1)]
    codes: Vec<i32>,
}

type Verdict = Result<(), ResponseError>;

impl FromIterator<Verdict> for Verdicts {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let code = |verdict: Verdict| verdict.err().map_or(0, |error| error.code().into());
        Self { codes: verdicts.into_iter().map(code).collect() }
    }
}

impl Verdicts {
    /// Never ends: a partition that the other broker has not answered for has failed.
    fn of(answer: Option<Self>) -> impl Iterator<Item = Verdict> {
        let verdict = |code| ResponseError::try_from_code(code as i16).map_or(Ok(()), Err);
        let answered = answer.unwrap_or_default().codes.into_iter().map(verdict);
        answered.chain(std::iter::repeat(Err(ResponseError::NetworkException)))
    }
}
