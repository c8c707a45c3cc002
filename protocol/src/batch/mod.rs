//! Record batches in message format 2: reading stored ones, checking produced ones, building our own.

mod builder;
mod check;
mod compression;
mod error;
mod header;
mod marker;
mod reader;
mod record;
mod select;
mod stored;
mod thin;

pub use builder::BatchBuilder;
pub use check::{CheckedBatch, ProduceRules, check_produced, try_check_produced};
pub use compression::{Codec, Compression};
pub use error::BatchError;
pub use header::{BatchHeader, HEADER_LEN};
pub use marker::{Marker, Outcome};
pub use record::{Header, Headers, Record};
pub use stored::{Batch, batches};

#[cfg(test)]
mod tests;
