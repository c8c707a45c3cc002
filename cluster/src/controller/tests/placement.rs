//! How replicas spread over brokers and racks.

use std::collections::{BTreeMap, BTreeSet};

use ottla_protocol::NodeId;

use super::story::Story;
use crate::commands::Stage;
use crate::fixture::{create, topic};
use crate::image::Partition;

fn cluster(racks: &[&str]) -> Story {
    racks.iter().zip(0..).fold(Story::new(&[]), |story, (rack, id)| story.with_broker(id, Some(rack)))
}

fn partitions(story: &Story) -> impl Iterator<Item = &Partition> {
    story.image.topics().flat_map(|topic| &topic.partitions)
}

/// How often each broker comes up, by id.
fn tally(brokers: impl Iterator<Item = NodeId>) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    brokers.for_each(|broker| *counts.entry(broker).or_default() += 1);
    counts.into_values().collect()
}

#[test]
fn many_small_topics_load_every_broker_alike() {
    let mut story = Story::new(&[]).with_brokers(5);
    story.quietly(create((0..20).map(|number| topic(&format!("t{number}"), 1, 3))));
    assert_eq!(tally(partitions(&story).filter_map(|partition| partition.leader)), [4; 5]);
    assert_eq!(tally(partitions(&story).flat_map(|partition| partition.replicas.clone())), [12; 5]);
}

#[test]
fn a_stopped_leaders_partitions_are_shared_among_the_others() {
    let mut story = Story::new(&[]).with_brokers(4);
    story.quietly(create([topic("t", 12, 2)]));
    story.quietly(story.heartbeat(1, Stage::Stopped));
    assert_eq!(tally(partitions(&story).filter_map(|partition| partition.leader)), [4; 3]);
}

#[test]
fn each_partition_spans_as_many_racks_as_it_can() {
    for racks in [&["a", "a", "b", "b", "c", "c"][..], &["a", "a", "a", "a", "b", "c"], &["a", "a", "a", "b"]]
    {
        let mut story = cluster(racks);
        story.quietly(create([topic("t", 30, 3)]));
        for partition in partitions(&story) {
            let spanned: BTreeSet<_> = partition.replicas.iter().map(|id| racks[id.0 as usize]).collect();
            assert_eq!(spanned, racks.iter().copied().collect());
            assert_eq!(BTreeSet::from_iter(&partition.replicas).len(), 3);
        }
    }
}

#[test]
fn equal_racks_load_every_broker_alike() {
    let mut story = cluster(&["a", "a", "b", "b", "c", "c"]);
    story.quietly(create([topic("t", 30, 3)]));
    assert_eq!(tally(partitions(&story).flat_map(|partition| partition.replicas.clone())), [15; 6]);
}

#[test]
fn a_fenced_broker_gets_a_replica_only_when_no_other_can() {
    let mut story = Story::new(&[]).with_brokers(3);
    story.quietly(story.heartbeat(1, Stage::Stopped));
    story.quietly(create([topic("two", 6, 2), topic("three", 6, 3)]));
    for partition in partitions(&story) {
        assert_eq!(partition.replicas[..2], partition.in_sync);
        assert!(!partition.in_sync.contains(&NodeId(1)));
    }
}
