//! The group coordinator, on `__consumer_offsets`.

use std::convert::Infallible;
use std::time::Instant;

use ottla_cluster::image::OFFSETS_TOPIC;
use ottla_cluster::settings::{BrokerSettings, GroupSettings};
use ottla_coordinator::{GroupShard, Parked, RecordError, Step};
use ottla_protocol::ProducerId;
use ottla_protocol::batch::Marker;

use super::Coordinator;

impl Coordinator for GroupShard {
    const TOPIC: &str = OFFSETS_TOPIC;
    type Settings = GroupSettings;
    type Reply = Parked;
    type Call = Infallible;

    fn settings(broker: &BrokerSettings) -> &GroupSettings {
        &broker.groups
    }

    fn new(seed: u64) -> Self {
        Self::new(seed)
    }

    fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        self.replay(key, value)
    }

    fn replay_pending(
        &mut self,
        by: ProducerId,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<(), RecordError> {
        self.replay_pending(by, key, value)
    }

    fn replay_marker(&mut self, marker: Marker) {
        self.replay_marker(marker.producer_id, marker.outcome);
    }

    fn finish_loading(&mut self, step: &mut Step) {
        self.finish_loading(step);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline()
    }

    fn on_deadline(&mut self, step: &mut Step) {
        self.on_deadline(step);
    }

    fn on_topics_deleted(&mut self, step: &mut Step) {
        self.on_topics_deleted(step);
    }
}
