//! The keeper of share groups' state, on `__share_group_state`.

use std::convert::Infallible;
use std::time::Instant;

use ottla_cluster::image::SHARE_STATE_TOPIC;
use ottla_cluster::settings::BrokerSettings;
use ottla_coordinator::RecordError;
use ottla_coordinator::queue::{QueueShard, QueueStep};

use super::Coordinator;

impl Coordinator for QueueShard {
    const TOPIC: &str = SHARE_STATE_TOPIC;
    type Settings = ();
    type Reply = Infallible;
    type Call = Infallible;

    fn settings(_: &BrokerSettings) -> &() {
        &()
    }

    fn new(_: u64) -> Self {
        Self::default()
    }

    fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        self.replay(key, value)
    }

    fn finish_loading(&mut self, step: &mut QueueStep) {
        self.on_topics_deleted(step);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline()
    }

    fn on_deadline(&mut self, step: &mut QueueStep) {
        self.on_deadline(step);
    }

    fn on_topics_deleted(&mut self, step: &mut QueueStep) {
        self.on_topics_deleted(step);
    }
}
