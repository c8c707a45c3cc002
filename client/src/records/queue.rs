//! One partition's unwritten records. Only the first batch is ever in flight, so a retry cannot reorder them.

use std::collections::VecDeque;

use bytes::Bytes;
use ottla_protocol::batch::{self, BatchBuilder, Codec, HEADER_LEN};
use ottla_protocol::{ProducerId, Timestamp};

use super::{NewRecord, content_bytes};

/// The most that a record's lengths and deltas take, and a header's.
const RECORD_OVERHEAD: usize = 36;
const HEADER_OVERHEAD: usize = 10;

/// Lets a broker recognise a batch that it has already written.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub id: ProducerId,
    pub epoch: i16,
}

pub(super) struct Queue {
    records: VecDeque<NewRecord>,
    identity: Option<Identity>,
    sequence: i32,
    batch_bytes: usize,
    /// The first records, as they have been sent and must be sent again.
    sealed: Option<Sealed>,
}

struct Sealed {
    batch: Bytes,
    count: usize,
    sends: u32,
}

/// No less than the record takes in a batch.
pub(super) fn encoded_bytes(record: &NewRecord) -> usize {
    RECORD_OVERHEAD + content_bytes(&record.key, &record.value, &record.headers, HEADER_OVERHEAD)
}

impl Queue {
    pub(super) fn new(identity: Option<Identity>, batch_bytes: usize) -> Self {
        Self { records: VecDeque::new(), identity, sequence: 0, batch_bytes, sealed: None }
    }

    pub(super) fn push(&mut self, record: NewRecord) {
        self.records.push_back(record);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The batch to send, which stays the same until it is acknowledged or taken apart. There must be records.
    pub(super) fn batch(&mut self, codec: Codec) -> Bytes {
        let mut sealed = self.sealed.take().unwrap_or_else(|| self.seal(codec));
        sealed.sends += 1;
        self.sealed.insert(sealed).batch.clone()
    }

    /// Drops the batch's records, and returns how many they were.
    pub(super) fn acknowledge(&mut self) -> usize {
        let count = self.sealed.take().map_or(0, |sealed| sealed.count);
        self.records.drain(..count);
        self.sequence = self.sequence.wrapping_add(count as i32) & i32::MAX;
        count
    }

    /// Makes batches smaller from now on, unless the one that was too large held a single record.
    pub(super) fn split(&mut self) -> bool {
        let Some(sealed) = self.sealed.take_if(|sealed| sealed.count > 1) else { return false };
        self.batch_bytes = self.records.iter().take(sealed.count).map(encoded_bytes).sum::<usize>() / 2;
        true
    }

    /// Whether a refusal of the batch shows that it was never written.
    pub(super) fn was_sent_once(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.sends == 1)
    }

    /// Starts over as a producer that the broker has not seen.
    pub(super) fn renew(&mut self, identity: Option<Identity>) {
        (self.identity, self.sequence, self.sealed) = (identity, 0, None);
    }

    fn seal(&self, codec: Codec) -> Sealed {
        let mut builder = BatchBuilder::new().codec(codec);
        if let Some(Identity { id, epoch }) = self.identity {
            builder = builder.producer(id, epoch, self.sequence);
        }
        let (mut count, mut bytes) = (0, HEADER_LEN);
        for record in &self.records {
            bytes += encoded_bytes(record);
            if count > 0 && bytes > self.batch_bytes {
                break;
            }
            append(&mut builder, record);
            count += 1;
        }
        Sealed { batch: builder.finish().to_bytes(), count, sends: 0 }
    }
}

fn append(builder: &mut BatchBuilder, record: &NewRecord) {
    let headers =
        record.headers.iter().map(|it| batch::Header { key: it.key.as_bytes(), value: it.value.as_deref() });
    let timestamp = record.timestamp.map_or(Timestamp::NONE, Timestamp);
    builder.push_with_headers(
        timestamp,
        record.key.as_deref(),
        record.value.as_deref(),
        &Vec::from_iter(headers),
    );
}
