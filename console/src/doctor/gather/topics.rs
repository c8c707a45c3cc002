//! Topics: their replicas and offsets at both ends of the watch, their records' times, and their settings.

use std::collections::BTreeMap;

use ottla_client::{At, Found, Topic, TopicPartition};

use super::Survey;
use crate::doctor::observation::{Log, Observation, PartitionWatch, RECENTLY, Stamp, TopicWatch};

const OFFSETS: &str = "Partitions' offsets";

/// The logs as they were at the first look.
type Logs = BTreeMap<TopicPartition, Log>;

impl Survey {
    pub(super) async fn first_ends(&mut self, topics: &[Topic]) -> Logs {
        let mut served = Vec::new();
        for (topic, partition) in
            topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it)))
        {
            let name = TopicPartition::new(&topic.name, partition.index);
            if partition.leader.is_some_and(|leader| self.reachable.contains(&leader)) {
                served.push(name);
            } else {
                self.gaps.note(OFFSETS, format_args!("{name} has no leader that can be reached"));
            }
        }
        let starts = self.offsets(&served, At::Start).await;
        let served = Vec::from_iter(starts.keys().cloned());
        // In this order, a record that comes between the two cannot look like an open transaction.
        let (ends, stable) =
            (self.offsets(&served, At::End).await, self.offsets(&served, At::LastStable).await);
        let logs = starts.into_iter().filter_map(|(partition, start)| {
            let (end, stable) = (ends.get(&partition)?.offset, stable.get(&partition)?.offset);
            let blocked_at = Some(stable).filter(|&it| it < end);
            Some((partition, Log { start: start.offset, end_before: end, end, blocked_at, ..Log::default() }))
        });
        logs.collect()
    }

    pub(super) async fn topics_again(
        &mut self,
        before: Vec<Topic>,
        after: Vec<Topic>,
        logs: Logs,
    ) -> BTreeMap<String, TopicWatch> {
        let mut before: BTreeMap<_, _> = before.into_iter().map(|it| (it.name.clone(), it)).collect();
        let same = after.into_iter().filter_map(|after| {
            before.remove(&after.name).filter(|it| it.id == after.id).map(|before| (before, after))
        });
        let same: Vec<_> = same.collect();
        let kept =
            same.iter().flat_map(|(topic, _)| topic.topic_partitions()).filter(|it| logs.contains_key(it));
        let mut logs = self.last_ends(&kept.collect::<Vec<_>>(), logs).await;
        let mut moves =
            self.gaps.take("Reassignments", self.client.reassignments().await).unwrap_or_default();
        let watches = same.into_iter().map(|(before, Topic { name, is_internal, partitions, .. })| {
            let partitions = before.partitions.into_iter().zip(partitions).map(|(before, after)| {
                let partition = TopicPartition::new(&name, after.index);
                let adding = moves.remove(&partition).map(|it| it.adding).unwrap_or_default();
                (after.index, PartitionWatch { before, after, adding, log: logs.remove(&partition) })
            });
            let partitions = partitions.collect();
            (name.clone(), TopicWatch { name, is_internal, partitions, ..TopicWatch::default() })
        });
        watches.collect()
    }

    async fn last_ends(&mut self, partitions: &[TopicPartition], logs: Logs) -> Logs {
        let blocked = logs.iter().filter(|(_, log)| log.blocked_at.is_some()).map(|(it, _)| it.clone());
        let stable = self.offsets(&blocked.collect::<Vec<_>>(), At::LastStable).await;
        let ends = self.offsets(partitions, At::End).await;
        let logs = logs.into_iter().filter_map(|(partition, log)| {
            let end = ends.get(&partition)?.offset;
            let blocked_at =
                log.blocked_at.filter(|&it| stable.get(&partition).is_some_and(|now| now.offset == it));
            let recent_records = end.saturating_sub(log.end_before).max(0);
            Some((partition, Log { end, blocked_at, recent_records, ..log }))
        });
        logs.collect()
    }

    /// Finds each log's newest record, and how many are recent.
    pub(super) async fn date_logs(&mut self, seen: &mut Observation) {
        let dated = seen.logs().filter(|(topic, _, log)| !topic.is_internal && !log.is_empty());
        let dated: Vec<_> = dated.map(|(_, partition, _)| partition).collect();
        let newest = self.offsets(&dated, At::MaxTimestamp).await;
        let since = seen.began - RECENTLY.as_millis() as i64;
        let recent = newest.iter().filter(|(_, it)| it.timestamp >= Some(since)).map(|(it, _)| it.clone());
        let first_recent = self.offsets(&recent.collect::<Vec<_>>(), At::Time(since)).await;
        for (partition, Found { offset, timestamp }) in newest {
            let Some(log) = seen.log_mut(&partition) else { continue };
            log.newest = Some(Stamp { offset, timestamp });
            if let Some(first) = first_recent.get(&partition) {
                log.recent_records = log.recent_records.max(log.end.saturating_sub(first.offset));
            }
        }
    }

    /// Of those topics only whose settings could matter, since a topic's take kilobytes.
    pub(super) async fn read_settings(&mut self, seen: &mut Observation) {
        let is_uneven = |topic: &TopicWatch| {
            topic.logs().any(|(_, log)| log.recent_records > 0)
                && topic.logs().any(|(_, log)| log.recent_records == 0)
        };
        let suspects = seen.topics.values().filter(|topic| {
            (is_uneven(topic) && !topic.is_bookkeeping())
                || topic.partitions.values().any(|it| it.after.is_under_replicated())
        });
        let names: Vec<_> = suspects.map(|topic| topic.name.clone()).collect();
        if names.is_empty() {
            return;
        }
        for (name, settings) in
            self.gaps.take_each("Topics' settings", self.client.topic_settings(&names).await)
        {
            let Some(topic) = seen.topics.get_mut(&name) else { continue };
            let value = |name| settings.iter().find(|it| it.name == name)?.value.as_deref();
            topic.is_compacted = value("cleanup.policy").is_some_and(|it| it.contains("compact"));
            topic.min_in_sync = value("min.insync.replicas").and_then(|it| it.parse().ok());
        }
    }

    async fn offsets(&mut self, partitions: &[TopicPartition], at: At) -> BTreeMap<TopicPartition, Found> {
        if partitions.is_empty() {
            return BTreeMap::new();
        }
        let answers = self.gaps.take_each(OFFSETS, self.client.offsets(partitions, at).await);
        answers.into_iter().filter_map(|(partition, found)| Some((partition, found?))).collect()
    }
}
