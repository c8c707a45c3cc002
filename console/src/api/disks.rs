//! The sizes of brokers' logs, as far as the brokers answer and the visitor may ask.

use std::collections::HashMap;

use ottla_client::{Client, Error, LogDir, Partition};

#[derive(Default)]
pub(super) struct Disks {
    /// A page that hears this stops asking, which keeps its denials out of the audit trail.
    pub is_denied: bool,
    brokers: HashMap<i32, Disk>,
}

#[derive(Default)]
struct Disk {
    used_bytes: i64,
    free_bytes: Option<i64>,
    topics: HashMap<String, HashMap<i32, i64>>,
}

impl Disks {
    pub(super) async fn survey(client: &Client, is_wanted: bool) -> Self {
        if !is_wanted {
            return Self { is_denied: true, ..Self::default() };
        }
        let answers = client.log_dirs().await.unwrap_or_default();
        Self {
            is_denied: answers.values().any(|answer| answer.as_ref().is_err_and(Error::is_denied)),
            brokers: answers
                .into_iter()
                .filter_map(|(node, dirs)| Some((node, Disk::of(dirs.ok()?))))
                .collect(),
        }
    }

    pub(super) fn used_bytes(&self, node: i32) -> Option<i64> {
        Some(self.brokers.get(&node)?.used_bytes)
    }

    /// In the fullest of its log directories.
    pub(super) fn free_bytes(&self, node: i32) -> Option<i64> {
        self.brokers.get(&node)?.free_bytes
    }

    /// The size of the leader's copy.
    pub(super) fn partition_bytes(&self, topic: &str, partition: &Partition) -> Option<i64> {
        self.brokers.get(&partition.leader?)?.topics.get(topic)?.get(&partition.index).copied()
    }
}

impl Disk {
    fn of(dirs: Vec<LogDir>) -> Self {
        let mut disk =
            Self { free_bytes: dirs.iter().filter_map(|dir| dir.usable_bytes).min(), ..Self::default() };
        for replica in dirs.into_iter().flat_map(|dir| dir.replicas) {
            disk.used_bytes += replica.bytes;
            if !replica.is_future {
                disk.topics.entry(replica.topic).or_default().insert(replica.partition, replica.bytes);
            }
        }
        disk
    }
}
