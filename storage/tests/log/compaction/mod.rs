//! Compaction: what it keeps, when it runs, and what may happen to the log meanwhile.

mod interference;
mod keeping;
mod timing;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Duration;

use ottla_protocol::batch::{Batch, BatchBuilder, BatchHeader, Marker, Outcome, batches};
use ottla_protocol::{Offset, ProducerId, Timestamp};
use ottla_storage::{
    CleanerLimits, Cleaning, CleaningStep, CompactionConfig, FlushDepth, Log, LogConfig, StorageError,
};

use crate::fixture::*;

pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);
pub(crate) const EAGER: CompactionConfig =
    CompactionConfig { delete_retention: DAY, min_lag: Duration::ZERO, max_lag: None, min_dirty_ratio: 0.0 };
pub(crate) const LIMITS: CleanerLimits =
    CleanerLimits { key_bytes: 1 << 20, max_inflated_bytes: NO_LIMIT, keep_free_bytes: 0, secret: 7 };

/// A record as a consumer gets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Served {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub key: String,
    pub value: Option<String>,
}

pub(crate) fn compacted() -> LogConfig {
    LogConfig { compaction: Some(EAGER), ..small() }
}

pub(crate) fn records_of(batch: &Batch<'_>) -> Vec<Served> {
    let (mut records, text) = (Vec::new(), |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap());
    batch.verify_crc().unwrap();
    let visited = batch.for_each_record::<()>(NO_LIMIT, |it| {
        let (key, value) = (text(it.key.unwrap_or_default()), it.value.map(text));
        records.push(Served { offset: it.offset, timestamp: it.timestamp, key, value });
        ControlFlow::Continue(())
    });
    visited.unwrap();
    records
}

/// Reads up to the last stable offset as Kafka's consumer does under `read_committed`, and must get there.
pub(crate) fn read_committed(
    log: &Log,
    high_watermark: Offset,
) -> Result<Vec<Served>, Box<dyn std::error::Error>> {
    let (mut served, mut from) = (Vec::new(), log.start_offset());
    while let Some(plan) = log.plan_committed_read(from, high_watermark)? {
        let (slice, mut listed) = plan.resolve_committed(400, true)?;
        assert!(slice.len > 0, "a consumer is stuck at offset {from}");
        let mut dropping = BTreeSet::new();
        for batch in batches(&slice.read()?).map(Result::unwrap) {
            let header = batch.header();
            let begun = listed.extract_if(.., |it| it.first_offset <= header.last_offset());
            dropping.extend(begun.map(|it| it.producer_id));
            if batch.marker().is_some_and(|marker| marker.outcome == Outcome::Abort) {
                dropping.remove(&header.producer_id);
            }
            if !(header.is_control() || header.is_transactional() && dropping.contains(&header.producer_id)) {
                served.extend(records_of(&batch).into_iter().filter(|record| record.offset >= from));
            }
            from = header.next_offset();
        }
    }
    assert!(from >= log.last_stable_offset(high_watermark), "a consumer ends at offset {from}");
    Ok(served)
}

/// Takes a cleaning to its end, as the broker does. False if it is cancelled.
pub(crate) fn complete(log: &mut Log, mut cleaning: Cleaning) -> Result<bool, StorageError> {
    loop {
        match cleaning.advance(u64::MAX)? {
            CleaningStep::Working => {}
            CleaningStep::Wrote(mut segment) => match log.swap_in(&mut segment) {
                Some(swap) => log.finish_flush(swap.run()?),
                None => return Ok(false),
            },
            CleaningStep::Done(done) => {
                log.finish_cleaning(&done);
                return Ok(true);
            }
            CleaningStep::Cancelled => return Ok(false),
        }
    }
}

/// Each word is `key=value`, or a key alone for its tombstone. Each record's timestamp is its offset.
fn keyed(
    mut builder: BatchBuilder,
    first_offset: Offset,
    words: &str,
) -> ottla_protocol::batch::CheckedBatch {
    for (time, word) in (first_offset.0..).zip(words.split(' ')) {
        let (key, value) = word.split_once('=').map_or((word, None), |(key, value)| (key, Some(value)));
        builder.push(Timestamp(time), Some(key.as_bytes()), value.map(str::as_bytes));
    }
    builder.finish()
}

impl Node {
    /// One batch for each word.
    fn put(&mut self, words: &str) {
        words.split(' ').for_each(|word| self.put_batch(BatchBuilder::new(), word));
    }

    fn put_batch(&mut self, builder: BatchBuilder, words: &str) {
        self.append(keyed(builder, self.log.end_offset(), words)).unwrap();
    }

    fn next_of(&self, id: i64) -> BatchBuilder {
        let known = self.log.producer(ProducerId(id));
        let (epoch, sequence) = known.map_or((0, 0), |known| (known.epoch, known.last_sequence + 1));
        BatchBuilder::new().producer(ProducerId(id), epoch, sequence)
    }

    fn put_in_transaction(&mut self, id: i64, words: &str) {
        self.put_batch(self.next_of(id).transactional(), words);
    }

    /// The marker raises the producer's epoch.
    fn end_transaction(&mut self, id: i64, outcome: Outcome) {
        let producer_epoch = self.log.producer(ProducerId(id)).unwrap().epoch + 1;
        let marker = Marker { producer_id: ProducerId(id), producer_epoch, coordinator_epoch: 0, outcome };
        self.append(marker.to_batch(NOW)).unwrap();
    }

    /// Begins a new segment, and syncs.
    fn seal(&mut self) {
        let overdue = CompactionConfig { max_lag: Some(Duration::ZERO), ..EAGER };
        self.log.set_config(LogConfig { compaction: Some(overdue), ..self.config });
        self.log.roll_if_overdue(NOW + DAY).unwrap();
        self.log.set_config(self.config);
        self.flush(FlushDepth::Everything);
    }

    fn plan(&self, now: Timestamp) -> Cleaning {
        self.log.plan_cleaning(self.log.end_offset(), now, LIMITS).unwrap()
    }

    fn clean(&mut self, now: Timestamp) {
        self.seal();
        let cleaning = self.plan(now);
        assert!(complete(&mut self.log, cleaning).unwrap());
    }

    /// As the only replica.
    fn clean_twice(&mut self) {
        self.clean(NOW);
        self.log.set_cleaned_by_all(self.log.cleaned_offset());
        self.clean(NOW + DAY);
    }

    fn is_due(&self, now: Timestamp) -> bool {
        self.log.cleaning_due(self.log.end_offset(), now).is_some()
    }

    /// The committed records, as `offset:key=value`.
    fn table(&self) -> String {
        let word = |Served { offset, key, value, .. }| match value {
            Some(value) => format!("{offset}:{key}={value}"),
            None => format!("{offset}:{key}"),
        };
        let served = read_committed(&self.log, self.log.end_offset()).unwrap();
        served.into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    fn stored(&self) -> Vec<u8> {
        self.segments().into_iter().flat_map(|base| self.content(&segment(base, "log"))).collect()
    }

    fn headers(&self) -> Vec<BatchHeader> {
        batches(&self.stored()).map(|batch| *batch.unwrap().header()).collect()
    }

    /// Each batch's base offset, and how many records it has.
    fn outline(&self) -> Vec<(i64, i32)> {
        self.headers().iter().map(|header| (header.base_offset.0, header.record_count)).collect()
    }
}
