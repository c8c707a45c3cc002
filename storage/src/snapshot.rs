//! A log's state at its last full flush, in one checksummed file. With it, opening the log reads no segment.
//!
//! `docs/storage.md` has the layout.

use bytes::{Buf, BufMut};
use ottla_protocol::{LeaderEpoch, Offset, PartitionId, ProducerId, Timestamp, TopicId, checksum};
use uuid::Uuid;

use crate::StorageError;
use crate::epochs::Epochs;
use crate::files::Folder;
use crate::log::{Compacted, Expiry, SwapNote};
use crate::producers::{Carried, Ended, OpenTransactions, Producer, Producers, Written};
use crate::segment::{Digest, Digests, Extent};

pub(crate) const CURRENT: &str = "ottla.state";
/// The one before, for a truncation to go back to, and in case the current one is damaged.
pub(crate) const PREVIOUS: &str = "ottla.state.previous";
pub(crate) const STAGED: &str = "ottla.state.tmp";

const VERSION: u16 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub id: PartitionId,
    /// How often the log was cut. Checkpoints written before the last cut no longer apply.
    pub truncations: i64,
    pub start: Offset,
    /// A truncation to this offset has begun, and recovery must finish it.
    pub cut: Option<Offset>,
    /// Never empty. The last one was the active segment.
    pub segments: Vec<Summary>,
    pub epochs: Epochs,
    pub producers: Producers,
    pub compacted: Compacted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    pub base: Offset,
    pub extent: Extent,
    pub indexes: Digests,
    pub carried: Carried,
}

impl Summary {
    pub(crate) fn empty(base: Offset, now: Timestamp) -> Self {
        Self {
            base,
            extent: Extent::empty(base, now),
            indexes: Digests::default(),
            carried: Carried::default(),
        }
    }
}

impl Snapshot {
    /// `None` if the file is missing, damaged or another partition's.
    pub(crate) fn read(folder: &Folder, file: &str) -> Result<Option<Self>, StorageError> {
        let Some(bytes) = folder.read(file)? else { return Ok(None) };
        let snapshot = Self::decode(&bytes).filter(|snapshot| snapshot.id == folder.name.id);
        if snapshot.is_none() {
            tracing::warn!(
                "Ignoring {:?}, which is damaged; it is rebuilt from the log",
                folder.path_of(file)
            );
        }
        Ok(snapshot)
    }

    pub(crate) fn end(&self) -> Offset {
        self.segments.last().map_or(self.start, |active| active.extent.end)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_u16(VERSION);
        out.put_u128(self.id.topic.0.as_u128());
        out.put_i32(self.id.index);
        out.put_i64(self.truncations);
        out.put_i64(self.start.0);
        out.put_i64(self.cut.unwrap_or(Offset::NONE).0);
        put_all(&mut out, self.segments.iter(), put_summary);
        put_all(&mut out, self.epochs.entries().iter(), |out, entry| {
            out.put_i32(entry.epoch.0);
            out.put_i64(entry.start.0);
        });
        put_all(&mut out, self.producers.iter(), put_producer);
        put_open(&mut out, &self.producers.open.carried());
        put_all(&mut out, self.producers.uncommitted.iter(), |out, ended| {
            out.put_i64(ended.first_offset.0);
            out.put_i64(ended.marker.0);
        });
        put_all(&mut out, self.epochs.leaps().iter(), |out, leap| {
            out.put_i64(leap.start.0);
            out.put_i64(leap.end.0);
        });
        put_compacted(&mut out, &self.compacted);
        out.put_u32(checksum::crc32c(&out));
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut content, crc) = bytes.split_last_chunk()?;
        if checksum::crc32c(content) != u32::from_be_bytes(*crc) || content.try_get_u16() != Ok(VERSION) {
            return None;
        }
        get_snapshot(&mut content).ok().filter(Self::has_offsets_in_order)
    }

    /// Recovery takes the snapshot's word, so one that cannot be true counts as damaged whatever its checksum.
    fn has_offsets_in_order(&self) -> bool {
        let bounds = self.segments.iter().flat_map(|summary| [summary.base, summary.extent.end]);
        !self.segments.is_empty()
            && self.segments.is_sorted_by(|earlier, later| earlier.base < later.base)
            && [Offset(0)].into_iter().chain(bounds).is_sorted()
            && self.start >= Offset(0)
            && self.cut.is_none_or(|cut| cut >= self.end())
    }
}

fn put_all<T>(out: &mut Vec<u8>, items: impl ExactSizeIterator<Item = T>, put: impl Fn(&mut Vec<u8>, T)) {
    out.put_u32(items.len() as u32);
    items.for_each(|item| put(out, item));
}

fn put_summary(out: &mut Vec<u8>, Summary { base, extent, indexes, carried }: &Summary) {
    out.put_i64(base.0);
    out.put_i64(extent.end.0);
    out.put_u32(extent.size as u32);
    out.put_i64(extent.first_timestamp.0);
    out.put_i64(extent.max_timestamp.0);
    out.put_i64(extent.offset_of_max.0);
    out.put_i64(extent.first_written.0);
    out.put_i64(extent.last_written.0);
    for digest in indexes {
        out.put_u32(digest.len);
        out.put_u32(digest.crc);
    }
    put_open(out, carried);
}

fn put_open(out: &mut Vec<u8>, open: &Carried) {
    put_all(out, open.entries().iter(), |out, (id, first_offset)| {
        out.put_i64(id.0);
        out.put_i64(first_offset.0);
    });
}

fn put_producer(out: &mut Vec<u8>, (id, producer): (ProducerId, &Producer)) {
    out.put_i64(id.0);
    out.put_i16(producer.epoch);
    out.put_i64(producer.last_seen.0);
    out.put_i32(producer.coordinator_epoch);
    out.put_i64(producer.last_offset.0);
    out.put_i64(producer.last_timestamp.0);
    put_all(out, producer.batches().iter().rev(), |out, batch| {
        out.put_i32(batch.base_sequence);
        out.put_i32(batch.last_sequence);
        out.put_i64(batch.base_offset.0);
        out.put_i64(batch.max_timestamp.0);
    });
}

fn put_compacted(out: &mut Vec<u8>, Compacted { cleaned, mapped, cleaned_by_all, expiry, swap }: &Compacted) {
    let Expiry { end, horizon } = expiry.unwrap_or(Expiry { end: Offset::NONE, horizon: Timestamp::NONE });
    [cleaned.0, mapped.0, cleaned_by_all.0, end.0, horizon.0, swap.base.0, swap.end.0]
        .into_iter()
        .for_each(|it| out.put_i64(it));
    out.put_u64(swap.number);
}

type Parsed<T> = Result<T, bytes::TryGetError>;

fn get_snapshot(bytes: &mut &[u8]) -> Parsed<Snapshot> {
    let mut snapshot = Snapshot {
        id: PartitionId {
            topic: TopicId(Uuid::from_u128(bytes.try_get_u128()?)),
            index: bytes.try_get_i32()?,
        },
        truncations: bytes.try_get_i64()?,
        start: Offset(bytes.try_get_i64()?),
        cut: Some(Offset(bytes.try_get_i64()?)).filter(|cut| *cut != Offset::NONE),
        segments: (0..bytes.try_get_u32()?).map(|_| get_summary(bytes)).collect::<Parsed<_>>()?,
        epochs: Epochs::default(),
        producers: Producers::default(),
        compacted: Compacted::default(),
    };
    for _ in 0..bytes.try_get_u32()? {
        snapshot.epochs.assign(LeaderEpoch(bytes.try_get_i32()?), Offset(bytes.try_get_i64()?));
    }
    for _ in 0..bytes.try_get_u32()? {
        snapshot.producers.insert(ProducerId(bytes.try_get_i64()?), get_producer(bytes)?);
    }
    snapshot.producers.open = OpenTransactions::from(&get_open(bytes)?);
    for _ in 0..bytes.try_get_u32()? {
        let (first_offset, marker) = (Offset(bytes.try_get_i64()?), Offset(bytes.try_get_i64()?));
        snapshot.producers.uncommitted.push(Ended { first_offset, marker });
    }
    for _ in 0..bytes.try_get_u32()? {
        snapshot.epochs.note_leap(Offset(bytes.try_get_i64()?)..Offset(bytes.try_get_i64()?));
    }
    snapshot.compacted = get_compacted(bytes)?;
    Ok(snapshot)
}

fn get_compacted(bytes: &mut &[u8]) -> Parsed<Compacted> {
    let (cleaned, mapped) = (Offset(bytes.try_get_i64()?), Offset(bytes.try_get_i64()?));
    let cleaned_by_all = Offset(bytes.try_get_i64()?);
    let expiry = Expiry { end: Offset(bytes.try_get_i64()?), horizon: Timestamp(bytes.try_get_i64()?) };
    let (base, end) = (Offset(bytes.try_get_i64()?), Offset(bytes.try_get_i64()?));
    let swap = SwapNote { base, end, number: bytes.try_get_u64()? };
    let expiry = Some(expiry).filter(|it| it.end != Offset::NONE);
    Ok(Compacted { cleaned, mapped, cleaned_by_all, expiry, swap })
}

fn get_summary(bytes: &mut &[u8]) -> Parsed<Summary> {
    let base = Offset(bytes.try_get_i64()?);
    let extent = Extent {
        end: Offset(bytes.try_get_i64()?),
        size: bytes.try_get_u32()?.into(),
        first_timestamp: Timestamp(bytes.try_get_i64()?),
        max_timestamp: Timestamp(bytes.try_get_i64()?),
        offset_of_max: Offset(bytes.try_get_i64()?),
        first_written: Timestamp(bytes.try_get_i64()?),
        last_written: Timestamp(bytes.try_get_i64()?),
    };
    let mut digest = || -> Parsed<_> { Ok(Digest { len: bytes.try_get_u32()?, crc: bytes.try_get_u32()? }) };
    Ok(Summary { base, extent, indexes: [digest()?, digest()?, digest()?], carried: get_open(bytes)? })
}

fn get_open(bytes: &mut &[u8]) -> Parsed<Carried> {
    let open = (0..bytes.try_get_u32()?)
        .map(|_| Ok((ProducerId(bytes.try_get_i64()?), Offset(bytes.try_get_i64()?))));
    open.collect::<Parsed<_>>().map(Carried::new)
}

fn get_producer(bytes: &mut &[u8]) -> Parsed<Producer> {
    let mut producer = Producer::new(bytes.try_get_i16()?, Timestamp(bytes.try_get_i64()?));
    producer.coordinator_epoch = bytes.try_get_i32()?;
    producer.last_offset = Offset(bytes.try_get_i64()?);
    producer.last_timestamp = Timestamp(bytes.try_get_i64()?);
    for _ in 0..bytes.try_get_u32()? {
        producer.push(Written {
            base_sequence: bytes.try_get_i32()?,
            last_sequence: bytes.try_get_i32()?,
            base_offset: Offset(bytes.try_get_i64()?),
            max_timestamp: Timestamp(bytes.try_get_i64()?),
        });
    }
    Ok(producer)
}
