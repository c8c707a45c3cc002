//! A produce's reply, and the commits that it still waits for.

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ProduceResponse;

use super::FIRST_WITH_TOPIC_IDS;
use super::refusal::failed;
use crate::api::{ReplyTo, leader_hints};
use crate::metadata::View;
use crate::partition::Commit;
use crate::world::clock::Timer;

/// It holds no part of its request's frame.
pub(crate) struct PendingProduce {
    pub to: ReplyTo,
    pub response: ProduceResponse,
    pub(super) waits: Vec<Wait>,
    pub(super) deadline: Option<Instant>,
    /// The view and the client's listener, if the response may have to name other leaders.
    pub(super) hinting: Option<(Arc<View>, Arc<str>)>,
}

/// A commit, and the place of its result in the response.
pub(super) struct Wait {
    pub topic: usize,
    pub partition: usize,
    pub commit: Commit,
}

impl PendingProduce {
    pub(crate) fn is_settled(&mut self) -> bool {
        while let Some(outcome) = self.waits.last_mut().and_then(|wait| wait.commit.outcome()) {
            self.settle_last(outcome);
        }
        if let Some((view, listener)) = self.hinting.take_if(|_| self.waits.is_empty()) {
            let by_id = self.to.version >= FIRST_WITH_TOPIC_IDS;
            leader_hints::add_to_produce(&mut self.response, by_id, &view, &listener);
        }
        self.waits.is_empty()
    }

    /// Waits for every commit, or the time-out. Dropping the future loses nothing.
    pub(crate) async fn settled(&mut self, timer: &Timer) {
        while let Some(wait) = self.waits.last_mut() {
            let outcome = tokio::select! {
                biased;
                outcome = wait.commit.wait() => outcome,
                () = timer.sleep_until(self.deadline) => Err(ResponseError::RequestTimedOut),
            };
            self.settle_last(outcome);
        }
    }

    fn settle_last(&mut self, outcome: Result<(), ResponseError>) {
        if let (Some(wait), Err(error)) = (self.waits.pop(), outcome) {
            let result = &mut self.response.responses[wait.topic].partition_responses[wait.partition];
            *result = failed(error).with_index(result.index);
        }
    }
}
