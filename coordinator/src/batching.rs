//! Fits records into batches of a size that the log takes.

use std::time::Duration;

use ottla_protocol::batch::HEADER_LEN;

use crate::StateRecord;

/// Records that belong together do not fit one batch.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooLarge;

/// Each tombstone repeats its group's id, so all that are due could take far more memory than the state.
const MAX_TOMBSTONE_BYTES: usize = 4 << 20;
/// A removal that is too large for one step goes on after this, which lets requests in between.
pub(crate) const REMOVAL_PAUSE: Duration = Duration::from_millis(1);

/// As many tombstones as one removal may write in a step.
pub(crate) struct Tombstones {
    pub records: Vec<StateRecord>,
    pub are_all: bool,
}

impl FromIterator<StateRecord> for Tombstones {
    fn from_iter<I: IntoIterator<Item = StateRecord>>(due: I) -> Self {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for record in due {
            bytes += size_of::<StateRecord>() + record.key.len();
            if bytes > MAX_TOMBSTONE_BYTES {
                return Self { records, are_all: false };
            }
            records.push(record);
        }
        Self { records, are_all: true }
    }
}

/// For records that are written all or not at all. Draws no more of them than fit, since each repeats
/// its group's id and so a small request could ask for a great deal of memory.
pub(crate) fn together(
    records: impl IntoIterator<Item = StateRecord>,
    max_batch_bytes: usize,
) -> Result<Vec<StateRecord>, TooLarge> {
    let mut batch = Vec::new();
    let mut batch_bytes = HEADER_LEN;
    for record in records {
        batch_bytes += stored_bytes(&record, batch.len());
        if batch_bytes > max_batch_bytes {
            return Err(TooLarge);
        }
        batch.push(record);
    }
    Ok(batch)
}

/// For tombstones, of which a crash may keep any prefix. Each is smaller than the record that it cancels,
/// so it is too large only if the limit was lowered. It then goes alone, or its key would stay forever.
pub fn split(
    records: impl IntoIterator<Item = StateRecord>,
    max_batch_bytes: usize,
) -> Vec<Vec<StateRecord>> {
    let mut batches: Vec<Vec<StateRecord>> = Vec::new();
    let mut batch_bytes = 0;
    for record in records {
        if let Some(batch) = batches.last_mut() {
            batch_bytes += stored_bytes(&record, batch.len());
            if batch_bytes <= max_batch_bytes {
                batch.push(record);
                continue;
            }
        }
        batch_bytes = HEADER_LEN + stored_bytes(&record, 0);
        batches.push(vec![record]);
    }
    batches
}

/// What a record adds to an uncompressed batch that holds `position` others.
fn stored_bytes(record: &StateRecord, position: usize) -> usize {
    // The attributes, a timestamp delta of zero and a count of no headers.
    const FIXED_BYTES: usize = 3;
    let with_length = |len: usize| varint_bytes(len) + len;
    let value_len = record.value.as_ref().map_or(0, Vec::len);
    with_length(FIXED_BYTES + varint_bytes(position) + with_length(record.key.len()) + with_length(value_len))
}

/// Seven bits go in a byte, and one of them all is the sign.
fn varint_bytes(value: usize) -> usize {
    (usize::BITS - value.leading_zeros() + 1).div_ceil(7) as usize
}

#[cfg(test)]
mod tests {
    use ottla_protocol::Timestamp;
    use ottla_protocol::batch::BatchBuilder;

    use super::*;

    fn tombstone(key_len: usize) -> StateRecord {
        StateRecord { key: vec![0; key_len], value: None }
    }

    #[test]
    fn the_limit_is_exact_to_the_byte() {
        let with_value = |len| StateRecord { key: vec![0; 3], value: Some(vec![0; len]) };
        let records: Vec<_> =
            (0..130).chain(8180..8200).flat_map(|len| [tombstone(len), with_value(len)]).collect();
        let mut builder = BatchBuilder::new();
        for record in &records {
            builder.push(Timestamp(1), Some(&record.key), record.value.as_deref());
        }

        assert_eq!(together(records.clone(), builder.size()).as_ref(), Ok(&records));
        assert_eq!(together(records.clone(), builder.size() - 1), Err(TooLarge));
        assert_eq!(split(records.clone(), builder.size()).len(), 1);
        assert_eq!(split(records, builder.size() - 1).len(), 2);
    }

    #[test]
    fn a_tombstone_over_the_limit_goes_alone() {
        let batches = split([1, 1, 500, 1].map(tombstone), 100);
        assert_eq!(batches.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 1]);
    }
}
