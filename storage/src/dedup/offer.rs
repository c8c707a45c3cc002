//! A produced batch on its way into a log that drops duplicates. All of this runs without the partition's lock.

use std::ops::ControlFlow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use kafka_protocol::ResponseError;
use ottla_protocol::batch::{BatchError, BatchHeader, CheckedBatch};

use super::identifier::Digest;
use super::{IdSource, Identifier};

/// Each takes memory, and time under the lock, however well the batch is compressed.
const MAX_RECORDS: i32 = 1_000_000;

/// A batch with the digests of its ids.
pub struct Offer {
    pub(crate) identifier: Identifier,
    /// As the producer sent it.
    pub(crate) header: BatchHeader,
    /// Without the producer, whose sequence numbers would not fit the records that stay.
    pub(crate) batch: CheckedBatch,
    pub(crate) digests: Vec<Digest>,
    /// Leaves out the records that repeat an earlier one of the batch.
    pub(crate) distinct: Selection,
    pub(crate) thinned: Option<(Selection, CheckedBatch)>,
}

/// Which of a batch's records are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection(pub(crate) Vec<bool>);

/// Why a log that drops duplicates cannot take a batch.
#[derive(Debug, thiserror::Error)]
pub enum OfferError {
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error(
        "record {index} of the batch has no key or an empty one, and ottla.dedup.id takes the key for its id"
    )]
    NoKey { index: i32 },
    #[error(
        "record {index} of the batch has no header {name:?} or an empty one, and ottla.dedup.id takes that header \
         for its id"
    )]
    NoHeader { index: i32, name: String },
    #[error(
        "a topic with ottla.dedup.id takes no transactional writes, since an aborted record would suppress its \
         copies; produce without a transactional.id"
    )]
    Transactional,
    #[error(
        "a topic with ottla.dedup.id takes at most {MAX_RECORDS} records in a batch; send smaller batches"
    )]
    TooManyRecords,
}

impl OfferError {
    pub fn code(&self) -> ResponseError {
        match self {
            Self::Batch(error) => error.code(),
            Self::NoKey { .. } | Self::NoHeader { .. } | Self::Transactional => ResponseError::InvalidRecord,
            Self::TooManyRecords => ResponseError::MessageTooLarge,
        }
    }

    /// The record to blame in a produce reply.
    pub fn record_index(&self) -> Option<i32> {
        match self {
            Self::NoKey { index } | Self::NoHeader { index, .. } => Some(*index),
            _ => None,
        }
    }
}

impl Offer {
    pub fn new(
        identifier: &Identifier,
        batch: &CheckedBatch,
        max_inflated_bytes: usize,
    ) -> Result<Self, OfferError> {
        let header = *batch.header();
        if header.is_transactional() {
            return Err(OfferError::Transactional);
        }
        if header.record_count > MAX_RECORDS {
            return Err(OfferError::TooManyRecords);
        }
        let digests = digests_of(identifier, batch, max_inflated_bytes)?;
        let (identifier, batch, distinct) =
            (identifier.clone(), batch.without_producer(), distinct(&digests));
        Ok(Self { identifier, header, batch, digests, distinct, thinned: None })
    }

    /// Takes the batch that [`CheckedBatch::with_only`] has made of a selection.
    pub fn set_thinned(&mut self, selection: Selection, batch: &CheckedBatch) {
        self.thinned = Some((selection, batch.without_producer()));
    }
}

impl Selection {
    pub fn is_kept(&self) -> &[bool] {
        &self.0
    }
}

fn digests_of(
    identifier: &Identifier,
    batch: &CheckedBatch,
    max_inflated_bytes: usize,
) -> Result<Vec<Digest>, OfferError> {
    let mut digests = Vec::with_capacity(batch.header().record_count as usize);
    let lacking = batch.for_each_record(max_inflated_bytes, |record| {
        let Some(digest) = identifier.digest_of(record) else {
            return ControlFlow::Break(digests.len() as i32);
        };
        digests.push(digest);
        ControlFlow::Continue(())
    })?;
    match (lacking, &identifier.source) {
        (None, _) => Ok(digests),
        (Some(index), IdSource::Key) => Err(OfferError::NoKey { index }),
        (Some(index), IdSource::Header(name)) => Err(OfferError::NoHeader { index, name: name.to_string() }),
    }
}

fn distinct(digests: &[Digest]) -> Selection {
    let mut seen = HashTable::with_capacity(digests.len());
    let is_new = |digest: &'_ Digest| match seen.entry(*digest as u64, |it| it == digest, |it| *it as u64) {
        Entry::Occupied(_) => false,
        Entry::Vacant(free) => {
            free.insert(*digest);
            true
        }
    };
    Selection(digests.iter().map(is_new).collect())
}
