//! The figures of this node's replicas and log directories.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ottla_protocol::{NodeId, Offset, PartitionId, TopicId};
use ottla_storage::disk::Space;
use parking_lot::Mutex;

use crate::node::Node;
use crate::partition::{Partition, Survey, Traffic};

/// Each topic's traffic so far. It is kept here so that it does not fall when a replica moves away.
#[derive(Default)]
pub(super) struct Totals(Mutex<BTreeMap<TopicId, Traffic>>);

#[derive(Default)]
pub struct Hosted {
    pub topics: Vec<TopicFigures>,
    pub replicas: usize,
    pub led: Vec<Led>,
    /// The records that each follower lacks of the partitions that are led here.
    pub follower_lags: BTreeMap<NodeId, i64>,
    pub disks: Vec<Disk>,
    pub min_free_bytes: u64,
}

pub struct TopicFigures {
    pub name: Arc<str>,
    /// Of all its replicas on this node.
    pub size_bytes: u64,
    pub traffic: Traffic,
}

/// A partition that this node leads.
pub struct Led {
    pub id: PartitionId,
    pub start: Offset,
    pub high_watermark: Offset,
}

pub struct Disk {
    pub path: PathBuf,
    /// `None` if it is offline.
    pub space: Option<Space>,
}

impl Hosted {
    /// It may block.
    pub(super) fn survey(node: &Node, totals: &Totals) -> Self {
        let (mut totals, view) = (totals.0.lock(), node.view_owned());
        let mut hosted =
            Self { disks: disks(node), min_free_bytes: view.settings.min_free_bytes, ..Self::default() };
        totals.retain(|&id, _| view.image.topic_by_id(id).is_some());
        let replicas: Vec<_> = view.partitions().collect();
        for replicas in replicas.chunk_by(|a, b| a.name.id.topic == b.name.id.topic) {
            hosted.add_topic(replicas, totals.entry(replicas[0].name.id.topic).or_default());
        }
        hosted
    }

    fn add_topic(&mut self, replicas: &[&Arc<Partition>], total: &mut Traffic) {
        let mut size_bytes = 0;
        for replica in replicas {
            let Ok(survey) = replica.survey() else { continue };
            size_bytes += survey.size_bytes;
            *total += survey.traffic;
            self.add_replica(replica.name.id, survey);
        }
        self.topics.push(TopicFigures {
            name: (*replicas[0].name.topic).into(),
            size_bytes,
            traffic: *total,
        });
    }

    fn add_replica(&mut self, id: PartitionId, survey: Survey) {
        self.replicas += 1;
        let Some(lags) = survey.follower_lags else { return };
        self.led.push(Led { id, start: survey.watermarks.start, high_watermark: survey.watermarks.high });
        for (follower, lag) in lags {
            *self.follower_lags.entry(follower).or_default() += lag;
        }
    }
}

fn disks(node: &Node) -> Vec<Disk> {
    let opened = node.directories.iter().map(|directory| Disk {
        path: directory.logs.path().to_owned(),
        space: if directory.is_offline() { None } else { directory.logs.space().ok() },
    });
    opened
        .chain(node.unopened_directories.iter().map(|path| Disk { path: path.clone(), space: None }))
        .collect()
}
