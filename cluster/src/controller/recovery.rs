//! Finding a leader when no replica is known to hold every committed record.
//!
//! Each last known replica held them all before its crash. If any still does, so does the longest log, by
//! epoch and then by offset. So the election waits until all of them have told where their logs end.
//!
//! That does not hold for a replica that had dropped out before. A new leader commits the records of earlier epochs
//! without writing one of its own, so a deposed leader's uncommitted records can have a later epoch than any committed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, NodeId, Offset, PartitionId};

use super::Controller;
use super::command::Decide;
use super::leadership::Draft;
use crate::commands::{Noted, ReportLogEnds, error_code, partition_id};

/// The reports on partitions that have no leader. Brokers repeat them, so a new controller starts with none.
#[derive(Default)]
pub(super) struct LogEnds(BTreeMap<PartitionId, BTreeMap<NodeId, Report>>);

struct Report {
    broker_epoch: i64,
    start: Offset,
    last_epoch: LeaderEpoch,
    end: Offset,
    uncommitted_epochs: BTreeMap<i64, i32>,
    is_damaged: bool,
}

impl Report {
    /// Whether it would win by a later epoch, though it lacks the other log's last record, which may be committed.
    fn may_have_replaced(&self, other: &Self) -> bool {
        let there = self.uncommitted_epochs.range(..other.end.0).next_back();
        self.last_epoch > other.last_epoch && there.is_some_and(|(_, &epoch)| epoch != other.last_epoch.0)
    }
}

impl LogEnds {
    /// A report holds for one partition epoch.
    pub(super) fn forget(&mut self, id: PartitionId) {
        self.0.remove(&id);
    }
}

impl Decide for ReportLogEnds {
    fn decide(&self, controller: &mut Controller, _: Instant) -> Noted {
        Noted { error_code: error_code(&controller.note_log_ends(self)) }
    }
}

impl Controller {
    fn note_log_ends(&mut self, request: &ReportLogEnds) -> Result<(), ResponseError> {
        let (node, broker_epoch) = (NodeId(request.broker), request.broker_epoch);
        self.current_broker(node, broker_epoch)?;
        self.log_ends.0.retain(|&id, _| self.image.topic_by_id(id.topic).is_some());
        let mut reported = Vec::new();
        for log in &request.ends {
            let id = partition_id(log.topic, log.index);
            let partition = self.image.partition(id).filter(|it| it.partition_epoch == log.partition_epoch);
            if partition.is_some_and(|partition| partition.awaits_log_end(node)) {
                let report = Report {
                    broker_epoch,
                    start: Offset(log.start_offset),
                    last_epoch: LeaderEpoch(log.last_epoch),
                    end: Offset(log.end_offset),
                    uncommitted_epochs: log.uncommitted_epochs.clone(),
                    is_damaged: log.is_damaged,
                };
                self.log_ends.0.entry(id).or_default().insert(node, report);
                reported.push(id);
            }
        }
        self.revise(reported, |_| {});
        Ok(())
    }
}

impl Draft<'_> {
    /// The replica to elect once none is eligible, unless the partition must still wait.
    pub(super) fn recovered_leader(&self) -> Option<NodeId> {
        let best = match self.next.replicas[..] {
            [sole] => sole,
            _ if !self.next.eligible.is_empty() => return None,
            _ => {
                let asked = self.next.replicas.iter().copied().filter(|&node| self.is_asked(node));
                let have_all_answered = asked.clone().all(|node| self.report(node).is_some());
                self.longest_log(asked).filter(|_| have_all_answered)?
            }
        };
        self.is_available(best).then_some(best)
    }

    /// Among equals an undamaged log is better, then one that can lead now, one in sync lately, and the first.
    pub(super) fn longest_log(&self, among: impl Iterator<Item = NodeId> + Clone) -> Option<NodeId> {
        // An emptied log has no last epoch, but its start shows that a log which ends before it is stale.
        let start = self.next.replicas.iter().filter_map(|&node| Some(self.report(node)?.start)).max();
        let best_known = self.best_known_log(among.clone()).filter(|log| Some(log.end) >= start);
        let rank = |node, log: &Report| {
            let is_suspect =
                !self.held_everything(node) && best_known.is_some_and(|known| log.may_have_replaced(known));
            (Some(log.end) >= start, !is_suspect, log.last_epoch, log.end, !log.is_damaged)
        };
        among.min_by_key(|&node| {
            Reverse((
                self.report(node).map(|log| rank(node, log)),
                self.is_available(node),
                self.next.last_known.contains(&node),
            ))
        })
    }

    /// If any replica that held every committed record still does, so does this log.
    fn best_known_log(&self, among: impl Iterator<Item = NodeId>) -> Option<&Report> {
        let logs = among.filter(|&node| self.held_everything(node)).filter_map(|node| self.report(node));
        logs.filter(|log| !log.is_damaged && log.start < log.end).max_by_key(|log| (log.last_epoch, log.end))
    }

    fn held_everything(&self, node: NodeId) -> bool {
        self.next.last_known.contains(&node) && !self.next.stragglers.contains(&node)
    }

    /// Any other replica that is running is heard too. It has more than a last known one whose disk is new.
    fn is_asked(&self, node: NodeId) -> bool {
        let is_running = self.controller.sessions.get(node).is_some() && !self.next.offline.contains(&node);
        is_running || self.next.last_known.contains(&node)
    }

    /// What a broker's earlier process reported may have been lost with it.
    fn report(&self, node: NodeId) -> Option<&Report> {
        let report = self.controller.log_ends.0.get(&self.id)?.get(&node)?;
        let is_current = self.controller.current_broker(node, report.broker_epoch).is_ok();
        (is_current && !self.next.offline.contains(&node)).then_some(report)
    }
}
