//! ActAs: another broker gives its connection over to a user who has logged in there by HTTP.

use super::{AnswerPeer, Call};
use crate::handle::ActAs;
use crate::network::Hangup;
use crate::replication::Verdict;

impl AnswerPeer for ActAs {
    async fn answer(self, call: &Call<'_>) -> Result<Verdict, Hangup> {
        let is_broker = call.is_for_brokers() && self.from.verify(&call.node.view().image).is_some();
        let caller = self.caller().filter(|_| is_broker);
        Ok(Verdict { is_accepted: caller.is_some_and(|it| call.peer.successor.set(Box::new(it)).is_ok()) })
    }
}
