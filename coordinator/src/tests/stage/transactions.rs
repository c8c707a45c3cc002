//! What a transactional producer does on the stage.

use ottla_protocol::ProducerId;
use ottla_protocol::batch::Outcome;

use super::narration::outcome;
use super::{Name, Stage};
use crate::Producer;

impl Stage {
    /// For the consumer of this name, on the partition `orders-0`.
    pub(crate) fn commit_in_transaction(&mut self, name: Name, producer: i64, offset: i64) {
        let client = self.client(name).clone();
        let request = client.commit_request(&[("orders", 0, offset)]);
        let caller = client.caller::<kafka_protocol::messages::TxnOffsetCommitRequest>();
        self.say(
            name,
            format!("> TxnOffsetCommit of producer {producer} in generation {}", client.generation),
        );
        let producer = Producer { id: ProducerId(producer), epoch: 0 };
        let response = self.step(|shard, step| shard.commit_in_transaction(step, caller, producer, &request));
        self.say(name, format!("< {}", outcome(response.topics[0].partitions[0].error_code)));
    }

    pub(crate) fn marker(&mut self, producer: i64, outcome: Outcome) {
        self.say("log", format!("{outcome:?} marker of producer {producer}"));
        self.shard.replay_marker(ProducerId(producer), outcome);
        self.markers.push((self.log.len(), ProducerId(producer), outcome));
    }
}
