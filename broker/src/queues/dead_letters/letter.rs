//! Writes dead letters: headers that say which record was given up and why, and its key and value if the group wants them.

use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_coordinator::queue::{Cause, Doomed};
use ottla_protocol::batch::{self, BatchBuilder, CheckedBatch, Header, Record};
use ottla_protocol::{Offset, Timestamp};
use ottla_storage::LogName;

use super::address::Address;
use crate::node::Node;
use crate::queues::group::Group;
use crate::queues::queue::Queue;
use crate::queues::scan;
use crate::world::clock;

/// A batch takes no more letters beyond this, and about so much of the log is read for one.
const BATCH_BYTES: usize = 256 << 10;
/// More than a record's lengths, time and offset take.
const FRAMING_BYTES: usize = 64;

/// One letter for each of the first records, and at least for one.
pub(super) async fn write(
    node: &Node,
    group: &Group,
    queue: &Queue,
    doomed: &[Doomed],
    address: &Address,
) -> Result<CheckedBatch, ResponseError> {
    let (log, known_end) = match address.copies_records {
        true => read(node, queue, doomed[0].offset).await?,
        false => (Bytes::new(), Offset(i64::MAX)),
    };
    let mut writer = Writer {
        batch: BatchBuilder::new(),
        left: doomed.iter().rev().filter(|record| record.offset < known_end).copied().collect(),
        group: group.id.clone(),
        source: queue.partition.name.clone(),
        max_batch_bytes: address.max_batch_bytes,
        now: clock::wall(),
    };
    let max_inflated_bytes = node.view().settings.max_inflated_bytes;
    let write = move || {
        writer.copy_from(&log, max_inflated_bytes);
        writer.batch.finish()
    };
    Ok(node.inflating.run(write).await)
}

/// Returns batches, and the offset before which a record that is not in them is gone.
async fn read(node: &Node, queue: &Queue, from: Offset) -> Result<(Bytes, Offset), ResponseError> {
    let look = queue.partition.look_ahead(from, false, queue.epoch, None)?;
    if from < look.watermarks.start {
        return Ok((Bytes::new(), look.watermarks.start));
    }
    let plan = look.records.ok_or(ResponseError::OffsetNotAvailable)?;
    let (bytes, scan) = scan::read(node, &queue.partition, plan, from, BATCH_BYTES).await?;
    (!scan.offsets.is_empty()).then_some((bytes, scan.offsets.end)).ok_or(ResponseError::OffsetNotAvailable)
}

struct Writer {
    batch: BatchBuilder,
    /// The next is last. Emptied when the batch is full.
    left: Vec<Doomed>,
    group: Arc<str>,
    source: LogName,
    max_batch_bytes: usize,
    now: Timestamp,
}

impl Writer {
    /// A record that is gone, or cannot be read, gets a letter without its content.
    fn copy_from(&mut self, log: &[u8], max_inflated_bytes: usize) {
        for batch in batch::batches(log).map_while(Result::ok) {
            if self.left.last().is_some_and(|next| next.offset < batch.header().next_offset()) {
                _ = batch.for_each_record(max_inflated_bytes, |record| self.visit(&record));
            }
        }
        while let Some(doomed) = self.left.pop() {
            self.push(doomed, None);
        }
    }

    fn visit(&mut self, record: &Record<'_>) -> ControlFlow<()> {
        while let Some(doomed) = self.left.pop_if(|doomed| doomed.offset <= record.offset) {
            self.push(doomed, Some(record).filter(|_| doomed.offset == record.offset));
        }
        if self.left.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn push(&mut self, doomed: Doomed, record: Option<&Record<'_>>) {
        let facts = self.facts(doomed);
        let headers = facts
            .each_ref()
            .map(|(key, value)| Header { key: key.as_bytes(), value: Some(value.as_bytes()) });
        let (mut key, mut value) = record.map_or((None, None), |record| (record.key, record.value));
        let header_bytes: usize = facts.iter().map(|(key, value)| key.len() + value.len()).sum();
        let content_bytes = key.map_or(0, <[u8]>::len) + value.map_or(0, <[u8]>::len);
        let size = self.batch.size() + FRAMING_BYTES + header_bytes + content_bytes;
        if !self.batch.is_empty() && size > self.max_batch_bytes.min(BATCH_BYTES) {
            return self.left.clear();
        }
        if size > self.max_batch_bytes && content_bytes > 0 {
            tracing::warn!(
                "The dead letter for offset {} of {} goes without its key and value, which exceed the dead-letter \
                 topic's max.message.bytes",
                doomed.offset,
                self.source
            );
            (key, value) = (None, None);
        }
        self.batch.push_with_headers(self.now, key, value, &headers);
    }

    fn facts(&self, doomed: Doomed) -> [(&'static str, String); 6] {
        // Applications compare these with Kafka's.
        let message = match doomed.cause {
            Cause::Rejected => "Offset rejected by client.",
            Cause::OutOfDeliveries => "Offset delivery count exceeded the threshold.",
        };
        [
            ("__dlq.errors.topic", self.source.topic.to_string()),
            ("__dlq.errors.partition", self.source.id.index.to_string()),
            ("__dlq.errors.offset", doomed.offset.to_string()),
            ("__dlq.errors.group", self.group.to_string()),
            ("__dlq.errors.delivery.count", doomed.deliveries.to_string()),
            ("__dlq.errors.message", message.to_owned()),
        ]
    }
}
