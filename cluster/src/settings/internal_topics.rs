//! What each coordinator's topic is created with.

use super::layers::View;
use super::table::queues::*;
use super::table::serving::*;
use super::table::transactions::*;
use crate::image::{OFFSETS_TOPIC, SHARE_STATE_TOPIC, TRANSACTIONS_TOPIC};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InternalTopic {
    pub name: &'static str,
    pub partitions: i32,
    /// The name of the setting that gives `partitions`.
    pub(crate) partitions_setting: &'static str,
    pub replication_factor: Option<i16>,
    pub segment_bytes: u64,
    pub min_in_sync: Option<u32>,
}

impl InternalTopic {
    pub(super) fn read_all(view: View<'_>) -> Vec<Self> {
        vec![
            Self {
                name: OFFSETS_TOPIC,
                partitions: view.number(&OFFSETS_TOPIC_NUM_PARTITIONS),
                partitions_setting: OFFSETS_TOPIC_NUM_PARTITIONS.name,
                replication_factor: view.optional(&OFFSETS_TOPIC_REPLICATION_FACTOR),
                segment_bytes: view.number(&OFFSETS_TOPIC_SEGMENT_BYTES),
                min_in_sync: None,
            },
            Self {
                name: TRANSACTIONS_TOPIC,
                partitions: view.number(&TRANSACTION_LOG_NUM_PARTITIONS),
                partitions_setting: TRANSACTION_LOG_NUM_PARTITIONS.name,
                replication_factor: view.optional(&TRANSACTION_LOG_REPLICATION_FACTOR),
                segment_bytes: view.number(&TRANSACTION_LOG_SEGMENT_BYTES),
                min_in_sync: view.optional(&TRANSACTION_LOG_MIN_ISR),
            },
            Self {
                name: SHARE_STATE_TOPIC,
                partitions: view.number(&STATE_TOPIC_NUM_PARTITIONS),
                partitions_setting: STATE_TOPIC_NUM_PARTITIONS.name,
                replication_factor: view.optional(&STATE_TOPIC_REPLICATION_FACTOR),
                segment_bytes: view.number(&STATE_TOPIC_SEGMENT_BYTES),
                min_in_sync: view.optional(&STATE_TOPIC_MIN_ISR),
            },
        ]
    }
}
