//! Keeping leaders and controller agreed on `min.insync.replicas`, on which the safety of eligible replicas rests.

use kafka_protocol::ResponseError;
use tracing::info;

use super::Controller;
use super::refusal::Refusal;
use crate::image::{Image, MIN_IN_SYNC, Partition, Topic};
use crate::records::Record;
use crate::settings::Overrides;

pub(super) fn check_not_per_broker(own: &Overrides) -> Result<(), Refusal> {
    if own.contains_key(MIN_IN_SYNC) {
        let message =
            format!("{MIN_IN_SYNC} cannot differ between brokers. Set it for a topic, or for all brokers.");
        return Err(Refusal::new(ResponseError::InvalidConfig, message));
    }
    Ok(())
}

impl Controller {
    /// The value in this node's file, if the log has another.
    pub(super) fn unrecorded_min_in_sync(&self) -> Option<u32> {
        Some(self.node.min_in_sync()).filter(|&count| count != self.image.default_min_in_sync())
    }

    pub(super) fn record_default_min_in_sync(&mut self) {
        let Some(count) = self.unrecorded_min_in_sync() else { return };
        info!("{MIN_IN_SYNC}={count} in this controller's settings is now the cluster's default");
        let before = self.image.clone();
        self.record(Record::DefaultMinInSync(count));
        self.follow_settings(&before);
    }

    /// Settles the partitions to which a change of settings may matter.
    ///
    /// A leader that proposed a smaller in-sync set under the old minimum would move its high watermark past
    /// replicas that the new minimum keeps eligible. So a new minimum voids its proposal.
    pub(super) fn follow_settings(&mut self, before: &Image) {
        let has_new_minimum = |now: &Image, topic: &Topic, partition: &Partition| {
            let old = before.topic_by_id(topic.id).map(|topic| before.min_in_sync(topic, partition));
            old != Some(now.min_in_sync(topic, partition))
        };
        let affected = self.partitions_where(|topic, partition| {
            partition.leader.is_none()
                || partition.is_reassigning()
                || has_new_minimum(&self.image, topic, partition)
        });
        self.revise(affected, |draft| {
            draft.voids_proposals = has_new_minimum(&draft.controller.image, draft.topic, draft.before);
        });
    }
}
