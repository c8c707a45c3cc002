//! One partition's log on disk, in Kafka's file formats.
//!
//! A [`LogDir`] opens and creates [`Log`]s, and all of a node's logs share one [`FileCache`].
//! `docs/storage.md` describes the files, recovery, and what happens on each fault of a disk.
//!
//! This crate is internal to Ottla. It knows no socket, task or clock.

mod config;
mod dedup;
mod dir;
pub mod disk;
mod epochs;
mod error;
mod files;
mod log;
mod producers;
mod segment;
mod snapshot;

pub use config::{CompactionConfig, LogConfig};
pub use dedup::{
    DedupConfig, FoundIds, IdMemory, IdSource, Identifier, Offer, OfferError, Selection, is_after,
};
pub use dir::{Checkpoint, LogDir, StoredLog};
pub use error::StorageError;
pub use files::{FileCache, LogName};
pub use log::{
    AbortedPlan, AppendError, Appended, Cleaned, CleanedSegment, CleanerLimits, Cleaning, CleaningStep,
    CopyPlan, Deduplicated, FileSlice, Flush, FlushDepth, Flushed, FutureLog, IdScan, Log, MoveError,
    OutOfRange, ReadPlan, Removal, SaveArrivals, ScannedIds, Search, SearchPlan, Swap, Verdict, WindowChores,
};
pub use producers::ProducerState;
pub use segment::{AbortedTransaction, MAX_EPOCH_LEAP};
