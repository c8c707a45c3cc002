//! DescribeLogDirs: each directory's room, and the sizes of the partitions that are in it or moving to it.

use std::collections::BTreeSet;
use std::path::Path;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse, TopicName};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::DirectoryId;

use super::{Answer, Call};
use crate::logs::Directory;
use crate::metadata::View;
use crate::network::Hangup;
use crate::node::Node;
use crate::world::{os, tasks};

/// Topics and partitions, or `None` for all.
type Wanted<'a> = Option<BTreeSet<(&'a str, i32)>>;

impl Answer for DescribeLogDirsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeLogDirsResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Describe, Resource::Cluster) {
            return Ok(DescribeLogDirsResponse::default().with_error_code(denial.code()));
        }
        let node = call.node.clone();
        let results = tasks::blocking(move || {
            let wanted: Wanted = self.topics.as_ref().map(|topics| {
                let named = topics
                    .iter()
                    .flat_map(|topic| topic.partitions.iter().map(|&index| (&**topic.topic, index)));
                named.collect()
            });
            let view = node.view_owned();
            let entries = entries(&node, &view, &wanted);
            let opened = node.directories.iter().map(|directory| describe(directory, &entries));
            opened.chain(node.unopened_directories.iter().map(|path| offline(path))).collect()
        });
        Ok(DescribeLogDirsResponse::default().with_results(results.await))
    }
}

/// A replica, or the copy of one that is moving.
struct Entry<'a> {
    directory: DirectoryId,
    topic: &'a str,
    described: DescribeLogDirsPartition,
}

/// Each replica is looked at once, so that one that moves meanwhile is listed neither twice nor never.
fn entries<'a>(node: &Node, view: &'a View, wanted: &Wanted) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for partition in view.partitions() {
        let (topic, id) = (&*partition.name.topic, partition.name.id);
        if wanted.as_ref().is_some_and(|wanted| !wanted.contains(&(topic, id.index))) {
            continue;
        }
        let sized = |bytes: u64| {
            DescribeLogDirsPartition::default()
                .with_partition_index(id.index)
                .with_partition_size(bytes.cast_signed())
        };
        let (moving, directory) = (node.moves.of(id), partition.directory().id);
        entries.push(Entry { directory, topic, described: sized(partition.size_bytes()) });
        if let Some(moving) = moving.filter(|moving| moving.target.id != directory) {
            let progress = moving.progress();
            let described = sized(progress.size_bytes).with_offset_lag(progress.offset_lag.cast_signed());
            entries.push(Entry {
                directory: moving.target.id,
                topic,
                described: described.with_is_future_key(true),
            });
        }
    }
    entries
}

fn describe(directory: &Directory, entries: &[Entry<'_>]) -> DescribeLogDirsResult {
    let Some(space) = directory.logs.space().ok().filter(|_| !directory.is_offline()) else {
        return offline(directory.logs.path());
    };
    let own: Vec<_> = entries.iter().filter(|entry| entry.directory == directory.id).collect();
    let topics = own.chunk_by(|a, b| a.topic == b.topic).map(|entries| {
        DescribeLogDirsTopic::default()
            .with_name(TopicName(entries[0].topic.to_owned().into()))
            .with_partitions(entries.iter().map(|entry| entry.described.clone()).collect())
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
