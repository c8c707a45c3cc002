//! Reads single records for their timestamps. A read brings a whole batch, so there is a limit on how many.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use ottla_client::{Client, Isolation, ReadOptions, Result, TopicPartition};
use tokio::time::{Instant, timeout_at};

use super::Survey;
use crate::doctor::observation::{Log, Observation, Stamp};

/// Of each of the two kinds.
const MAX_READS: usize = 200;
const READS_AT_ONCE: usize = 8;
/// For all the reads of a kind.
const READING: Duration = Duration::from_secs(20);
const PARTITIONS_A_TOPIC: usize = 3;
/// Enough to have a record, when the log ends in the markers of several transactions.
const TAIL_OFFSETS: i64 = 4;
const READ_BYTES: i32 = 16 << 10;

impl Survey {
    /// Lag may be nothing but markers and aborted records, and it says nothing of how long it has been there.
    pub(super) async fn read_waiting_records(&mut self, seen: &mut Observation) {
        let mut wanted = Vec::new();
        for (number, group) in seen.groups.iter().enumerate() {
            let backlogs = group.standstills(seen).into_iter().filter_map(|(it, position)| {
                let log = seen.log(&it.topic, it.partition)?;
                Some((it, position..log.blocked_at.unwrap_or(log.end_before)))
            });
            let mut backlogs: Vec<_> = backlogs.collect();
            backlogs.sort_by_key(|(_, offsets)| offsets.start.saturating_sub(offsets.end));
            let mut members = BTreeSet::new();
            let longest = backlogs.into_iter().filter(|(it, _)| members.insert(&it.member)).enumerate();
            wanted.extend(longest.map(|(rank, (it, offsets))| {
                (rank, number, TopicPartition::new(&it.topic, it.partition), offsets)
            }));
        }
        wanted.sort_by_key(|&(rank, ..)| rank);
        let reads =
            wanted.iter().map(|(.., partition, offsets)| (partition.clone(), offsets.clone())).collect();
        let found = self.read("The records that groups stand still at", reads, Isolation::Committed).await;
        for ((_, number, partition, _), stamps) in wanted.into_iter().zip(found) {
            seen.groups[number].waiting.extend(stamps.map(|(first, _)| (partition, first)));
        }
    }

    /// The largest timestamp hides smaller ones that came later, and a log without any has none.
    pub(super) async fn read_last_records(&mut self, seen: &mut Observation) {
        let mut wanted = Vec::new();
        for topic in seen.topics.values().filter(|it| !it.is_internal) {
            let mut doubtful: Vec<_> = topic.logs().filter(|(_, log)| after_newest(log) > 0).collect();
            doubtful.sort_by_key(|(_, log)| Reverse(after_newest(log)));
            wanted.extend(doubtful.into_iter().take(PARTITIONS_A_TOPIC).enumerate().map(
                |(rank, (index, log))| {
                    let tail = log.end.saturating_sub(TAIL_OFFSETS).max(log.start)..log.end;
                    ((rank, Reverse(after_newest(log))), TopicPartition::new(&topic.name, index), tail)
                },
            ));
        }
        wanted.sort_by_key(|&(priority, ..)| priority);
        let reads = wanted.iter().map(|(_, partition, tail)| (partition.clone(), tail.clone())).collect();
        let found = self.read("The timestamps of the last records", reads, Isolation::Uncommitted).await;
        for ((_, partition, _), stamps) in wanted.into_iter().zip(found) {
            if let Some(log) = seen.log_mut(&partition) {
                log.last = stamps.map(|(_, last)| last);
            }
        }
    }

    /// For the first [`MAX_READS`] ranges, in order.
    async fn read(
        &mut self,
        what: &'static str,
        mut ranges: Vec<(TopicPartition, Range<i64>)>,
        isolation: Isolation,
    ) -> Vec<Option<(Stamp, Stamp)>> {
        for (partition, _) in ranges.drain(MAX_READS.min(ranges.len())..) {
            self.gaps
                .note(what, format_args!("{MAX_READS} are read at most, so use --topic for {partition}"));
        }
        let deadline = Instant::now() + READING;
        let reads = ranges.into_iter().map(|(partition, offsets)| {
            timeout_at(deadline, first_batch(self.client.clone(), partition, offsets, isolation))
        });
        let answers: Vec<_> = stream::iter(reads.collect::<Vec<_>>()).buffered(READS_AT_ONCE).collect().await;
        let stamps = answers.into_iter().map(|answer| match answer {
            Ok(answer) => self.gaps.take(what, answer)?,
            Err(_) => {
                self.gaps.note(what, format_args!("they could not be read in {} s", READING.as_secs()));
                None
            }
        });
        stamps.collect()
    }
}

/// How many offsets follow the record with the largest timestamp.
fn after_newest(log: &Log) -> i64 {
    log.end.saturating_sub(log.newest.map_or(log.start, |it| it.offset.saturating_add(1)))
}

/// The first and the last of the records that a read of these offsets begins with.
async fn first_batch(
    client: Client,
    partition: TopicPartition,
    offsets: Range<i64>,
    isolation: Isolation,
) -> Result<Option<(Stamp, Stamp)>> {
    let options = ReadOptions {
        isolation,
        max_bytes: READ_BYTES,
        partition_max_bytes: READ_BYTES,
        ..ReadOptions::default()
    };
    let mut reader = client.reader(options);
    reader.assign(partition, offsets.start, Some(offsets.end));
    while !reader.is_done() {
        let records = reader.poll().await?;
        let mut stamps = records.iter().map(|it| Stamp { offset: it.offset, timestamp: it.timestamp });
        if let Some(first) = stamps.next() {
            return Ok(Some((first, stamps.next_back().unwrap_or(first))));
        }
    }
    Ok(None)
}
