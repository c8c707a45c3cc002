//! Several `log.dirs`, and DescribeLogDirs.

use std::path::{Path, PathBuf};

use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;

use crate::client::*;
use crate::fixture::Node;

/// The folder and size of each of the topic's partitions, by index, out of an answer about all topics.
fn placements(client: &mut Client, topic: &Topic) -> Vec<(PathBuf, i64)> {
    let mut found = Vec::new();
    for dir in client.call(&DescribeLogDirsRequest::default().with_topics(None)).results {
        assert_eq!(outcome(dir.error_code), Ok(()));
        for partition in
            dir.topics.iter().filter(|listed| listed.name == topic.name).flat_map(|listed| &listed.partitions)
        {
            found.push((
                partition.partition_index,
                PathBuf::from(dir.log_dir.as_str()),
                partition.partition_size,
            ));
        }
    }
    found.sort();
    found.into_iter().map(|(_, dir, size)| (dir, size)).collect()
}

#[test]
fn null_topics_lists_every_partition_with_its_size() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let batch = Batch::of(&["a", "b"]);
    client.produce(&topic.partition(1), &batch).unwrap();

    let dir = Node::shared().log_dir();
    assert_eq!(placements(&mut client, &topic), [(dir.clone(), 0), (dir, batch.encode().len() as i64)]);
}

#[test]
fn named_partitions_come_alone_with_the_space_of_their_volume() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let wanted = DescribableLogDirTopic::default().with_topic(topic.name).with_partitions(vec![1, 2]);

    let dir = only(client.call(&DescribeLogDirsRequest::default().with_topics(Some(vec![wanted]))).results);

    assert!(0 < dir.usable_bytes && dir.usable_bytes <= dir.total_bytes, "{dir:?}");
    assert_eq!(only(only(dir.topics).partitions).partition_index, 1);
}

#[test]
fn partitions_spread_over_the_log_dirs_and_are_found_there_in_any_order_of_the_setting() {
    let mut node = Node::unformatted();
    let [a, b, c] = ["a", "b", "c"].map(|name| node.folder().join(name).display().to_string());
    node.set(&[("log.dirs", &format!("{a},{b},{c}")), ("metadata.log.dir", &a)]);
    node.format();
    node.start();
    let mut client = node.client();
    let topic = client.new_topic(9, &[]);
    let partitions: Vec<_> = (0..9).map(|index| topic.partition(index)).collect();
    for partition in &partitions {
        client.write(partition, &[&partition.to_string()]);
    }

    let placed = placements(&mut client, &topic);
    for dir in [&a, &b, &c] {
        assert_eq!(placed.iter().filter(|(found, _)| found == Path::new(dir)).count(), 3, "{placed:?}");
    }

    node.set(&[("log.dirs", &format!("{c},{a},{b}"))]);
    node.kill_and_restart();

    let mut client = node.client();
    assert_eq!(placements(&mut client, &topic), placed);
    for (partition, (dir, _)) in partitions.iter().zip(placed) {
        assert!(dir.join(partition.to_string()).is_dir());
        assert_eq!(client.read_values(partition), [partition.to_string()]);
    }
}
