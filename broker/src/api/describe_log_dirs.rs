//! DescribeLogDirs: each directory's room, and the sizes of the partitions in it.

use std::collections::BTreeSet;
use std::path::Path;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse, TopicName};

use super::{Answer, Call};
use crate::logs::Directory;
use crate::metadata::View;
use crate::network::Hangup;
use crate::world::{os, tasks};

/// Topics and partitions, or `None` for all.
type Wanted<'a> = Option<BTreeSet<(&'a str, i32)>>;

impl Answer for DescribeLogDirsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeLogDirsResponse, Hangup> {
        let node = call.node.clone();
        let results = tasks::blocking(move || {
            let wanted: Wanted = self.topics.as_ref().map(|topics| {
                let named = topics
                    .iter()
                    .flat_map(|topic| topic.partitions.iter().map(|&index| (&**topic.topic, index)));
                named.collect()
            });
            let view = node.view_owned();
            let opened = node.directories.iter().map(|directory| describe(directory, &view, &wanted));
            opened.chain(node.unopened_directories.iter().map(|path| offline(path))).collect()
        });
        Ok(DescribeLogDirsResponse::default().with_results(results.await))
    }
}

fn describe(directory: &Directory, view: &View, wanted: &Wanted) -> DescribeLogDirsResult {
    let Some(space) = directory.logs.space().ok().filter(|_| !directory.is_offline()) else {
        return offline(directory.logs.path());
    };
    let mut partitions: Vec<_> = view.partitions_in(directory).collect();
    if let Some(wanted) = wanted {
        partitions.retain(|partition| wanted.contains(&(&partition.name.topic, partition.name.id.index)));
    }
    let topics = partitions.chunk_by(|a, b| a.name.topic == b.name.topic).map(|partitions| {
        let sizes = partitions.iter().map(|partition| {
            DescribeLogDirsPartition::default()
                .with_partition_index(partition.name.id.index)
                .with_partition_size(partition.size_bytes().cast_signed())
        });
        let name = TopicName(partitions[0].name.topic.to_string().into());
        DescribeLogDirsTopic::default().with_name(name).with_partitions(sizes.collect())
    });
    named(directory.logs.path())
        .with_topics(topics.collect())
        .with_total_bytes(space.total_bytes.try_into().unwrap_or(i64::MAX))
        .with_usable_bytes(space.usable_bytes.try_into().unwrap_or(i64::MAX))
}

fn offline(path: &Path) -> DescribeLogDirsResult {
    named(path).with_error_code(ResponseError::KafkaStorageError.code())
}

fn named(path: &Path) -> DescribeLogDirsResult {
    DescribeLogDirsResult::default().with_log_dir(os::real_path(path).display().to_string().into())
}
