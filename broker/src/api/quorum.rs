//! What other nodes ask of a controller: Raft's messages, pulls of committed metadata, and forwarded commands.

use ottla_cluster::peer::PeerApi;
use ottla_cluster::quorum::{CommandKind, Forward, Forwarded, Pull, Pulled, RaftBatch, Receipt, Verdict};

use super::{AnswerPeer, Call};
use crate::network::Hangup;
use crate::quorum::{Attempt, Decided, MAX_PULL_WAIT};
use crate::world::clock;

impl AnswerPeer for RaftBatch {
    async fn answer(self, call: &Call<'_>) -> Result<Receipt, Hangup> {
        let sender = self.sender.node();
        let receipt = call.node.controller.with(move |quorum, now| quorum.receive(&self, now.instant)).await;
        let receipt = receipt.ok_or(Hangup::Stopping)?;
        if receipt.refusal.is_none() {
            call.peer.lifeline_of.get_or_init(|| sender);
        }
        Ok(receipt)
    }
}

impl AnswerPeer for Pull {
    async fn answer(self, call: &Call<'_>) -> Result<Pulled, Hangup> {
        let controller = &call.node.controller;
        let ask = |pull: Pull| controller.with(move |quorum, now| quorum.answer_pull(&pull, now.instant));
        let pulled = ask(self.clone()).await.ok_or(Hangup::Stopping)?;
        if !pulled.is_idle() || !self.may_wait {
            return Ok(pulled);
        }
        let committed = controller.commit.until(|&commit| commit > self.index);
        call.link.unless_closed(clock::before(clock::instant() + MAX_PULL_WAIT, committed)).await?;
        ask(self).await.ok_or(Hangup::Stopping)
    }
}

impl AnswerPeer for Forward {
    async fn answer(self, call: &Call<'_>) -> Result<Forwarded, Hangup> {
        let sender = self.sender.node();
        let command = self.into_command(call.node.view().settings.max_decoded_bytes);
        let command =
            command.map_err(|error| Hangup::NotAPeer { key: Self::KEY, cause: error.to_string() })?;
        let kind = command.kind;
        let attempt =
            call.node.controller.execute(kind, |quorum, now| quorum.execute_forwarded(command, now));
        let without_response =
            |verdict: Verdict| Forwarded { verdict: verdict.into(), ..Forwarded::default() };
        Ok(match call.link.unless_closed(attempt).await? {
            Attempt::Decided(Decided { response: Some(response), index }) => {
                if kind == CommandKind::Vital {
                    call.peer.lifeline_of.get_or_init(|| sender);
                }
                Forwarded { verdict: Verdict::Decided.into(), index, response }
            }
            Attempt::NotTaken => without_response(Verdict::NotTaken),
            Attempt::Decided(_) | Attempt::Unknown => without_response(Verdict::Unknown),
        })
    }
}
