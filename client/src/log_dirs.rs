//! Brokers' disks, and the size of each replica on them.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use serde::Serialize;

use crate::offsets::known;
use crate::{Client, Error, Result};

#[derive(Clone, Debug, Serialize)]
pub struct LogDir {
    pub path: String,
    pub is_offline: bool,
    /// Of its file system.
    pub total_bytes: Option<i64>,
    pub usable_bytes: Option<i64>,
    pub replicas: Vec<ReplicaSize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReplicaSize {
    pub topic: String,
    pub partition: i32,
    pub bytes: i64,
    pub offset_lag: i64,
    /// Whether it is a copy on its way from another of the broker's directories.
    pub is_future: bool,
}

impl LogDir {
    fn read(dir: DescribeLogDirsResult) -> Self {
        let replicas = dir.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|replica| ReplicaSize {
                topic: topic.name.to_string(),
                partition: replica.partition_index,
                bytes: replica.partition_size,
                offset_lag: replica.offset_lag,
                is_future: replica.is_future_key,
            })
        });
        Self {
            path: dir.log_dir.to_string(),
            is_offline: dir.error_code != 0,
            total_bytes: known(dir.total_bytes),
            usable_bytes: known(dir.usable_bytes),
            replicas: replicas.collect(),
        }
    }
}

impl Client {
    /// Asks each running broker once.
    pub async fn log_dirs(&self) -> Result<BTreeMap<i32, Result<Vec<LogDir>>>> {
        let brokers = self.cluster().await?.brokers;
        let calls: Vec<_> = brokers.iter().map(|broker| self.log_dirs_of(broker.id)).collect();
        let answers = join_all(calls).await;
        Ok(brokers.iter().map(|broker| broker.id).zip(answers).collect())
    }

    async fn log_dirs_of(&self, node: i32) -> Result<Vec<LogDir>> {
        const SUBJECT: &str = "the list of log directories";
        let response = self.send(node, &DescribeLogDirsRequest::default().with_topics(None)).await?;
        Error::check(response.error_code, None, SUBJECT)?;
        // Before it had an error code, that was how the response said so.
        if response.results.is_empty() {
            return Err(Error::refused(ResponseError::ClusterAuthorizationFailed, SUBJECT));
        }
        Ok(response.results.into_iter().map(LogDir::read).collect())
    }
}
