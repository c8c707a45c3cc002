//! Writing and reading a compacted topic, whose offsets have gaps.

use bytes::Bytes;

use super::{Batch, Client, Fetched, Partition, Record, now_ms};
use crate::fixture::wait_until;

/// Every batch gets a segment of its own, and is cleaned once another follows.
pub(crate) const EAGERLY_COMPACTED: [(&str, &str); 3] =
    [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1")];

impl Batch {
    /// Each word is `key=value`, or a key alone for its tombstone.
    pub(crate) fn keyed(words: &str) -> Self {
        let bytes = |text: &str| Bytes::copy_from_slice(text.as_bytes());
        Self::new(words.split(' ').map(|word| {
            let (key, value) = word.split_once('=').map_or((word, None), |(key, value)| (key, Some(value)));
            Record { key: Some(bytes(key)), value: value.map(bytes), ..Record::new(now_ms(), b"") }
        }))
    }
}

/// The records as `offset:key=value`.
pub(crate) fn table_of(batches: &[Batch]) -> String {
    let word = |record: &Record| {
        let key = String::from_utf8_lossy(record.key.as_ref().unwrap());
        let value = record.value.as_ref().map(|_| format!("={}", record.text())).unwrap_or_default();
        format!("{}:{key}{value}", record.offset)
    };
    let data = batches.iter().filter(|batch| batch.flags & Batch::CONTROL == 0);
    data.flat_map(|batch| &batch.records).map(word).collect::<Vec<_>>().join(" ")
}

impl Client {
    /// Produces a batch whose timestamp is late enough for `segment.ms=1` to begin a segment with it.
    #[track_caller]
    pub(crate) fn put(&mut self, partition: &Partition, batch: Batch) {
        let earlier = now_ms();
        wait_until("the clock to move", || now_ms() > earlier + 2);
        self.produce(partition, &batch.dated(now_ms())).unwrap();
    }

    /// Every batch from the log's start to its end.
    pub(crate) fn read_batches(&mut self, partition: &Partition) -> Vec<Batch> {
        let (offsets, mut batches) = (self.offsets(partition), Vec::<Batch>::new());
        wait_until("a read to reach the log's end", || {
            let next = |batches: &[Batch]| batches.last().map_or(offsets.start, Batch::next_offset);
            batches.extend(self.fetch(partition, next(&batches)).batches().unwrap());
            next(&batches) >= offsets.end
        });
        batches
    }

    #[track_caller]
    pub(crate) fn wait_for_table(&mut self, partition: &Partition, table: &str) {
        wait_until(table, || table_of(&self.read_batches(partition)) == table);
    }
}
