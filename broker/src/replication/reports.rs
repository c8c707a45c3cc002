//! Tells the controller what only this node knows of its replicas: where their logs end, and which are
//! damaged or offline.
//!
//! Each report is repeated until it is no longer needed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ottla_cluster::commands::{
    self, LogEnd, Replica, ReportDamagedReplicas, ReportLogEnds, ReportOfflineReplicas,
};
use ottla_protocol::PartitionId;

use crate::metadata::View;
use crate::node::Node;
use crate::world::clock;

const REPEAT_AFTER: Duration = Duration::from_secs(1);
/// About 100 KB, and at most four times that.
const MAX_REPORTED: usize = 2_000;

pub(super) async fn send_log_ends(node: Arc<Node>) {
    loop {
        node.view_where(|view| !view.awaited.is_empty()).await;
        let view = node.view_owned();
        let ends = log_ends(&view);
        if let Some(own) = node.registration(&view.image) {
            for ends in ends.chunks(MAX_REPORTED) {
                node.decide(ReportLogEnds { broker: own.id.0, broker_epoch: own.epoch, ends: ends.into() })
                    .await;
            }
        }
        // A report holds for one partition epoch, and an election may be waiting for the next.
        let is_outdated = |next: &View| next.image.index() > view.image.index() && log_ends(next) != ends;
        clock::before(clock::instant() + REPEAT_AFTER, node.view_where(is_outdated)).await;
    }
}

fn log_ends(view: &View) -> Vec<LogEnd> {
    let log_end = |&id: &PartitionId| {
        let holding = view.hosted(id).ok()?.holding().ok()?;
        Some(LogEnd {
            topic: id.topic.0.into(),
            index: id.index,
            partition_epoch: view.image.partition(id)?.partition_epoch,
            last_epoch: holding.last.epoch.0,
            end_offset: holding.last.end.0,
            start_offset: holding.start.0,
            is_damaged: holding.is_damaged,
            uncommitted_epochs: holding.uncommitted.iter().map(|(epoch, start)| (start.0, epoch.0)).collect(),
        })
    };
    view.awaited.iter().filter_map(log_end).collect()
}

/// Returns once the controller has committed the report.
pub(crate) async fn send_damaged_replicas(node: &Node, damaged: &[PartitionId]) {
    for ids in damaged.chunks(MAX_REPORTED) {
        let report = || ReportDamagedReplicas {
            broker: node.id().0,
            broker_epoch: node.broker_epoch.load(Ordering::Acquire),
            partitions: ids.iter().map(|id| Replica { topic: id.topic.0.into(), index: id.index }).collect(),
        };
        loop {
            let next_attempt = clock::instant() + REPEAT_AFTER;
            let answer = clock::before(next_attempt, node.controller.call(report())).await.flatten();
            if answer.is_some_and(|it| commands::outcome(it.response.error_code).is_ok()) {
                break;
            }
            clock::sleep_until(Some(next_attempt)).await;
        }
    }
}

pub(super) async fn send_offline_replicas(node: Arc<Node>) {
    if !node.has_failed_directory() {
        node.replication.directory_failed.notified().await;
    }
    loop {
        let view = node.view_owned();
        let unreported = unreported_offline(&node, &view);
        if let Some(own) = node.registration(&view.image) {
            for partitions in unreported.chunks(MAX_REPORTED).map(Vec::from) {
                node.decide(ReportOfflineReplicas { broker: own.id.0, broker_epoch: own.epoch, partitions })
                    .await;
            }
        }
        clock::sleep(REPEAT_AFTER).await;
        tokio::select! {
            biased;
            () = std::future::ready(()), if !unreported.is_empty() => {}
            () = node.replication.directory_failed.notified() => {}
            () = node.view_where(|next| next.image.index() > view.image.index()) => {}
        }
    }
}

fn unreported_offline(node: &Node, view: &View) -> Vec<Replica> {
    let failed = view.partitions().filter(|partition| partition.directory().is_offline());
    let offline = failed.map(|partition| partition.name.id).chain(view.missing.iter().copied());
    let unreported =
        offline.filter(|&id| view.image.partition(id).is_some_and(|it| !it.offline.contains(&node.id())));
    unreported.map(|id| Replica { topic: id.topic.0.into(), index: id.index }).collect()
}
