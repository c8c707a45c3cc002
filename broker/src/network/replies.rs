//! A connection's replies, which leave in the order of their requests and several to a write.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{FetchRequest, FetchResponse, ProduceRequest};
use ottla_protocol::wire;
use ottla_storage::FileSlice;
use prost::Message;

use super::{Hangup, Link};
use crate::api::{PendingProduce, ReplyTo};
use crate::budget::Share;
use crate::metrics::{Counters, Fallible};
use crate::world::clock::{self, Timer};

/// Produces of one connection that may wait for their commits at once. Clients send five.
const MAX_PENDING: usize = 64;
/// Encoded replies beyond this are sent before another request is taken, and a larger buffer is not kept.
const MAX_BUFFERED_BYTES: usize = 64 << 10;

/// One partition's records in a reply.
pub(crate) enum Records {
    Memory(Bytes),
    File { slice: FileSlice, _descriptor: Share },
}

impl Records {
    pub(crate) const NONE: Self = Self::Memory(Bytes::new());

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File { slice, .. } => slice.len,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

pub(crate) struct Replies<'a> {
    link: &'a Link,
    counters: Option<&'a Counters>,
    encoded: BytesMut,
    /// Records, each with the position in `encoded` where it belongs.
    records: Vec<(usize, Records)>,
    /// These come after everything that is encoded.
    pending: VecDeque<PendingProduce>,
    timer: Timer,
}

impl<'a> Replies<'a> {
    pub(super) fn new(link: &'a Link, counters: Option<&'a Counters>) -> Self {
        Self {
            link,
            counters,
            encoded: BytesMut::new(),
            records: Vec::new(),
            pending: VecDeque::new(),
            timer: Timer::default(),
        }
    }

    /// Queues the reply to a request that began after [`finish`](Self::finish).
    pub(crate) fn push<R: Fallible>(&mut self, to: ReplyTo, response: &R::Response) -> Result<(), Hangup> {
        let start = self.encoded.len();
        wire::encode::<R>(&mut self.encoded, to.correlation_id, to.version, response)?;
        self.count::<R>(to, response, self.encoded.len() - start);
        Ok(())
    }

    fn count<R: Fallible>(&self, to: ReplyTo, response: &R::Response, bytes: usize) {
        if let (Some(counters), Some(arrived)) = (self.counters, to.arrived) {
            counters.requests.note_answer::<R>(response, bytes, clock::instant() - arrived);
        }
    }

    /// As `push`, for another node.
    pub(crate) fn push_peer(&mut self, to: ReplyTo, response: &impl Message) -> Result<(), Hangup> {
        let len = i32::try_from(size_of::<i32>() + response.encoded_len()).map_err(|_| Hangup::HugeReply)?;
        self.encoded.put_i32(len);
        self.encoded.put_i32(to.correlation_id);
        response.encode(&mut self.encoded).map_err(|_| Hangup::HugeReply)
    }

    /// Queues a frame without a header, as SASL had them before it had requests.
    pub(super) fn push_bare(&mut self, content: &[u8]) -> Result<(), Hangup> {
        self.encoded.put_i32(content.len().try_into().map_err(|_| Hangup::HugeReply)?);
        self.encoded.put_slice(content);
        Ok(())
    }

    /// As `push`, with the records of each of the response's partitions.
    pub(crate) fn push_fetch(
        &mut self,
        to: ReplyTo,
        response: &FetchResponse,
        records: Vec<Records>,
    ) -> Result<(), Hangup> {
        let lens: Vec<usize> = records.iter().map(Records::len).collect();
        let start = self.encoded.len();
        let holes = wire::encode_fetch(&mut self.encoded, to.correlation_id, to.version, response, &lens)?;
        self.count::<FetchRequest>(to, response, self.encoded.len() - start + lens.iter().sum::<usize>());
        self.records.extend(holes.into_iter().zip(records).filter(|(_, records)| !records.is_empty()));
        Ok(())
    }

    /// Queues a reply that may have to wait for its commits, and for the replies before it.
    pub(crate) fn push_produce(&mut self, mut produce: PendingProduce) -> Result<(), Hangup> {
        if self.pending.is_empty() && produce.is_settled() {
            return self.push::<ProduceRequest>(produce.to, &produce.response);
        }
        self.pending.push_back(produce);
        Ok(())
    }

    /// Whether replies must leave before another request is taken.
    pub(super) fn is_full(&self) -> bool {
        self.pending.len() >= MAX_PENDING || self.encoded.len() >= MAX_BUFFERED_BYTES
    }

    /// Waits until the oldest pending produce can be answered. Dropping the future loses nothing.
    pub(super) async fn settled(&mut self) {
        match self.pending.front_mut() {
            Some(produce) => produce.settled(&self.timer).await,
            None => std::future::pending().await,
        }
    }

    /// Answers every request so far.
    pub(crate) async fn finish(&mut self) -> Result<(), Hangup> {
        self.send().await?;
        while !self.pending.is_empty() {
            self.settled().await;
            self.send().await?;
        }
        Ok(())
    }

    /// Sends the replies that need not wait.
    pub(super) async fn send(&mut self) -> Result<(), Hangup> {
        while let Some(produce) = self.pending.pop_front_if(PendingProduce::is_settled) {
            self.push::<ProduceRequest>(produce.to, &produce.response)?;
        }
        if self.encoded.is_empty() {
            return Ok(());
        }
        if self.records.is_empty() {
            self.link.send_all(&mut [IoSlice::new(&self.encoded)], false).await?;
        } else {
            self.send_with_records().await?;
        }
        self.encoded.clear();
        if self.encoded.capacity() > MAX_BUFFERED_BYTES {
            self.encoded = BytesMut::new();
        }
        Ok(())
    }

    async fn send_with_records(&mut self) -> Result<(), Hangup> {
        let records = std::mem::take(&mut self.records);
        let mut parts = Vec::with_capacity(2 * records.len() + 1);
        let mut done = 0;
        for (position, records) in &records {
            parts.push(IoSlice::new(&self.encoded[done..*position]));
            done = *position;
            match records {
                Records::Memory(bytes) => parts.push(IoSlice::new(bytes)),
                Records::File { slice, .. } => {
                    self.link.send_all(&mut parts, true).await?;
                    parts.clear();
                    self.link.send_slice(slice).await?;
                }
            }
        }
        parts.push(IoSlice::new(&self.encoded[done..]));
        Ok(self.link.send_all(&mut parts, false).await?)
    }
}
