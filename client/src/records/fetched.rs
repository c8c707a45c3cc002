//! Turns one partition's fetched batches into records, a bounded amount at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::fetch_response::AbortedTransaction;
use ottla_protocol::batch::{self, Batch, BatchError, Outcome};

use super::{Header, Record, content_bytes};
use crate::offsets::known;
use crate::{Error, Result, TopicPartition};

/// What an Ottla broker takes by default.
const MAX_INFLATED_BYTES: usize = 256 << 20;
/// An empty header takes 2 bytes in a batch, and 56 here.
const MAX_HEADERS: usize = 1 << 16;

pub(super) struct Fetched {
    pub partition: TopicPartition,
    topic: Arc<str>,
    batches: Bytes,
    /// The first offsets and producers of aborted transactions that are still to come, the next one last.
    aborted: Vec<(i64, i64)>,
    /// The producers whose records are being passed over.
    aborting: BTreeSet<i64>,
    max_inflated_bytes: usize,
}

/// Where a reader is in a partition, and where it stops.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub next: i64,
    pub until: i64,
}

/// The records of one poll.
pub(super) struct Harvest {
    pub records: Vec<Record>,
    /// How much more memory they may take.
    pub room: usize,
}

impl Span {
    pub(super) fn is_empty(self) -> bool {
        self.next >= self.until
    }
}

impl Fetched {
    pub(super) fn new(partition: TopicPartition, batches: Bytes, aborted: &[AbortedTransaction]) -> Self {
        let mut aborted: Vec<_> = aborted.iter().map(|it| (it.first_offset, it.producer_id.0)).collect();
        aborted.sort_by(|a, b| b.cmp(a));
        Self {
            topic: partition.topic.as_str().into(),
            partition,
            batches,
            aborted,
            aborting: BTreeSet::new(),
            max_inflated_bytes: MAX_INFLATED_BYTES,
        }
    }

    /// Goes on until the batches or the span end, or the harvest has no more room.
    pub(super) fn decode(&mut self, span: &mut Span, harvest: &mut Harvest) -> Result<()> {
        while !span.is_empty() && harvest.room > 0 {
            let batches = self.batches.clone();
            let batch = match Batch::parse(&batches) {
                // The broker cuts the last batch off at the fetch's limit.
                Err(BatchError::Truncated { .. }) => break,
                parsed => parsed.map_err(|cause| self.unreadable(span, &cause))?,
            };
            batch.verify_crc().map_err(|cause| self.unreadable(span, &cause))?;
            if self.is_visible(&batch) && self.take_records(&batch, span, harvest)?.is_break() {
                break;
            }
            span.next = span.next.max(batch.header().next_offset().0.min(span.until));
            self.batches.advance(batch.bytes().len());
        }
        Ok(())
    }

    /// A batch that is read in parts comes here for each.
    fn is_visible(&mut self, batch: &Batch<'_>) -> bool {
        let header = batch.header();
        while let Some((_, producer)) = self.aborted.pop_if(|(first, _)| *first <= header.last_offset().0) {
            self.aborting.insert(producer);
        }
        if batch.marker().is_some_and(|marker| marker.outcome == Outcome::Abort) {
            self.aborting.remove(&header.producer_id.0);
        }
        !(header.is_control() || header.is_transactional() && self.aborting.contains(&header.producer_id.0))
    }

    /// Breaks if it leaves some of the batch.
    fn take_records(
        &self,
        batch: &Batch<'_>,
        span: &mut Span,
        harvest: &mut Harvest,
    ) -> Result<ControlFlow<()>> {
        let stop = batch.for_each_record(self.max_inflated_bytes, |record| {
            if !(span.next..span.until).contains(&record.offset.0) {
                return ControlFlow::Continue(());
            }
            if harvest.room == 0 {
                return ControlFlow::Break(Ok(()));
            }
            if record.headers.clone().nth(MAX_HEADERS).is_some() {
                let (partition, cause) =
                    (self.partition.clone(), format!("it has over {MAX_HEADERS} headers"));
                return ControlFlow::Break(Err(Error::Unreadable {
                    partition,
                    offset: record.offset.0,
                    cause,
                }));
            }
            span.next = record.offset.0 + 1;
            harvest.push(self.own(record, batch.header().has_log_append_time()));
            ControlFlow::Continue(())
        });
        let stop = stop.map_err(|cause| self.unreadable(span, &cause))?.transpose()?;
        Ok(stop.map_or(ControlFlow::Continue(()), ControlFlow::Break))
    }

    /// Copies, so that a record that is kept does not keep its whole fetch.
    fn own(&self, record: batch::Record<'_>, is_append_time: bool) -> Record {
        let headers = record.headers.map(|header| Header {
            key: String::from_utf8_lossy(header.key).into_owned(),
            value: header.value.map(Bytes::copy_from_slice),
        });
        Record {
            topic: self.topic.clone(),
            partition: self.partition.partition,
            offset: record.offset.0,
            timestamp: known(record.timestamp.0),
            is_append_time,
            key: record.key.map(Bytes::copy_from_slice),
            value: record.value.map(Bytes::copy_from_slice),
            headers: headers.collect(),
        }
    }

    fn unreadable(&self, span: &Span, cause: &BatchError) -> Error {
        Error::unreadable(&self.partition, span.next, cause)
    }
}

impl Harvest {
    fn push(&mut self, record: Record) {
        let contents = content_bytes(&record.key, &record.value, &record.headers, size_of::<Header>());
        self.room = self.room.saturating_sub(size_of::<Record>() + contents);
        self.records.push(record);
    }
}

#[cfg(test)]
mod tests {
    use ottla_protocol::batch::{BatchBuilder, CheckedBatch, Codec, Marker};
    use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};

    use super::*;

    fn data(producer: i64, count: usize) -> CheckedBatch {
        let mut builder =
            BatchBuilder::new().codec(Codec::Lz4).producer(ProducerId(producer), 0, 0).transactional();
        (0..count).for_each(|_| builder.push(Timestamp(1), None, Some(b"value")));
        builder.finish()
    }

    fn marker(producer: i64, outcome: Outcome) -> CheckedBatch {
        Marker { producer_id: ProducerId(producer), producer_epoch: 0, coordinator_epoch: 0, outcome }
            .to_batch(Timestamp(1))
    }

    fn log(batches: impl IntoIterator<Item = CheckedBatch>) -> Vec<u8> {
        let (mut bytes, mut next) = (Vec::new(), Offset(0));
        for mut batch in batches {
            batch.stamp(next, LeaderEpoch(0));
            next = batch.header().next_offset();
            bytes.extend(batch.to_bytes());
        }
        bytes
    }

    fn fetched(log: Vec<u8>, aborted: &[AbortedTransaction]) -> Fetched {
        Fetched::new(TopicPartition::new("t", 0), log.into(), aborted)
    }

    fn offsets(fetched: &mut Fetched, span: &mut Span, room: usize) -> Vec<i64> {
        let mut harvest = Harvest { records: Vec::new(), room };
        fetched.decode(span, &mut harvest).unwrap();
        harvest.records.iter().map(|record| record.offset).collect()
    }

    #[test]
    fn aborted_records_and_markers_are_passed_over() {
        let log =
            log([data(7, 2), data(8, 1), marker(7, Outcome::Abort), data(7, 1), marker(7, Outcome::Commit)]);
        let aborted = AbortedTransaction::default().with_producer_id(7.into()).with_first_offset(0);
        let mut span = Span { next: 0, until: i64::MAX };

        assert_eq!(offsets(&mut fetched(log, &[aborted]), &mut span, usize::MAX), [2, 4]);
        assert_eq!(span.next, 6);
    }

    #[test]
    fn a_batch_is_read_in_parts_and_only_within_the_span() {
        let (mut fetched, mut span) = (fetched(log([data(7, 5)]), &[]), Span { next: 1, until: 4 });

        let parts: Vec<_> = (0..4).map(|_| offsets(&mut fetched, &mut span, 1)).collect();

        assert_eq!(parts, [vec![1], vec![2], vec![3], vec![]]);
        assert_eq!(span.next, 4);
    }

    #[test]
    fn a_batch_that_inflates_beyond_the_limit_is_an_error() {
        let mut fetched = Fetched { max_inflated_bytes: 100, ..fetched(log([data(7, 100)]), &[]) };
        let mut harvest = Harvest { records: Vec::new(), room: usize::MAX };

        let error = fetched.decode(&mut Span { next: 0, until: i64::MAX }, &mut harvest).unwrap_err();

        assert!(error.to_string().contains("its batch inflates to more than 100 bytes"), "{error}");
    }

    #[test]
    fn a_cut_batch_is_left_for_the_next_fetch_and_a_corrupt_one_is_an_error() {
        let mut log = log([data(7, 1), data(7, 1)]);
        let mut span = Span { next: 0, until: i64::MAX };
        assert_eq!(offsets(&mut fetched(log[..log.len() - 1].to_vec(), &[]), &mut span, usize::MAX), [0]);

        *log.last_mut().unwrap() ^= 1;
        let error =
            fetched(log, &[]).decode(&mut span, &mut Harvest { records: Vec::new(), room: 1 }).unwrap_err();

        assert!(
            error.to_string().starts_with("cannot read t-0 at offset 1: the record batch is corrupt"),
            "{error}"
        );
    }
}
