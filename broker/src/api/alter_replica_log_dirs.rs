//! AlterReplicaLogDirs: names the log directory that a replica is to be in. The move follows the answer.

use std::path::Path;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_replica_log_dirs_response::{
    AlterReplicaLogDirPartitionResult, AlterReplicaLogDirTopicResult,
};
use kafka_protocol::messages::{AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, error_code};
use crate::logs::Directory;
use crate::network::Hangup;
use crate::node::Node;
use crate::world::{os, tasks};

impl Answer for AlterReplicaLogDirsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<AlterReplicaLogDirsResponse, Hangup> {
        let node = call.node.clone();
        let allowed = call.authorize(Operation::Alter, Resource::Cluster);
        let results = tasks::blocking(move || {
            let mut results = Vec::new();
            for wanted in self.dirs {
                let target = allowed.and_then(|()| find(&node, Path::new(wanted.path.as_str())));
                results.extend(wanted.topics.into_iter().map(|topic| {
                    let partitions = topic.partitions.iter().map(|&index| {
                        let outcome = target.and_then(|target| alter(&node, &topic.name, index, target));
                        AlterReplicaLogDirPartitionResult::default()
                            .with_partition_index(index)
                            .with_error_code(error_code(&outcome))
                    });
                    AlterReplicaLogDirTopicResult::default()
                        .with_partitions(partitions.collect())
                        .with_topic_name(topic.name)
                }));
            }
            results
        });
        let results = results.await;
        for topic in &results {
            for result in &topic.partitions {
                let change = format_args!("chose the log directory of partition {}", result.partition_index);
                call.audit_outcome(result.error_code, Resource::Topic(&topic.topic_name), change);
            }
        }
        Ok(AlterReplicaLogDirsResponse::default().with_results(results))
    }
}

/// By its name in `log.dirs` or in DescribeLogDirs. The client's path is only compared, never looked up.
fn find<'a>(node: &'a Node, wanted: &Path) -> Result<&'a Arc<Directory>, ResponseError> {
    let is_wanted = |path: &Path| path == wanted || os::real_path(path) == wanted;
    match node.directories.iter().find(|directory| is_wanted(directory.logs.path())) {
        Some(directory) if !directory.is_offline() => Ok(directory),
        None if !node.unopened_directories.iter().any(|path| is_wanted(path)) => {
            Err(ResponseError::LogDirNotFound)
        }
        _ => Err(ResponseError::KafkaStorageError),
    }
}

fn alter(node: &Node, topic: &str, index: i32, target: &Arc<Directory>) -> Result<(), ResponseError> {
    match node.view_owned().partition(topic, index) {
        Ok(partition) if node.has_failed_directory() && partition.directory().id != target.id => {
            Err(ResponseError::KafkaStorageError)
        }
        Ok(partition) => node.moves.request(partition, target),
        Err(error) => {
            node.moves.prefer(topic, index, target);
            // Kafka's tool asks again on this code, until the reassignment has brought the replica.
            Err(if error == ResponseError::NotLeaderOrFollower {
                ResponseError::ReplicaNotAvailable
            } else {
                error
            })
        }
    }
}
