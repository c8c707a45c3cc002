//! What replicas tell each other in their fetches, and Kafka's messages have no field for: how far they have
//! compacted, and where the leader's window of ids starts. An offset of 0 is left out.

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{PartitionData, SnapshotId};
use ottla_protocol::Offset;

// Far above the tags that Kafka gives out.
const CLEANED_TAG: i32 = 10_000;
const WINDOW_START_TAG: i32 = 10_001;

/// A follower tells how far it has cleaned.
pub(super) fn with_cleaned(mut wanted: FetchPartition, cleaned: Offset) -> FetchPartition {
    put(&mut wanted.unknown_tagged_fields, CLEANED_TAG, cleaned);
    wanted
}

pub(crate) fn cleaned_in(wanted: &FetchPartition) -> Offset {
    get(&wanted.unknown_tagged_fields, CLEANED_TAG)
}

/// A leader tells how far all have, in a field that Kafka uses only for its metadata log.
pub(crate) fn with_cleaned_by_all(data: PartitionData, offset: Offset) -> PartitionData {
    if offset > Offset(0) {
        data.with_snapshot_id(SnapshotId::default().with_end_offset(offset.0))
    } else {
        data
    }
}

pub(super) fn cleaned_by_all_in(data: &PartitionData) -> Offset {
    Offset(data.snapshot_id.end_offset.max(0))
}

pub(crate) fn with_window_start(mut data: PartitionData, start: Offset) -> PartitionData {
    put(&mut data.unknown_tagged_fields, WINDOW_START_TAG, start);
    data
}

pub(super) fn window_start_in(data: &PartitionData) -> Offset {
    get(&data.unknown_tagged_fields, WINDOW_START_TAG)
}

fn put(tagged: &mut BTreeMap<i32, Bytes>, tag: i32, offset: Offset) {
    if offset > Offset(0) {
        tagged.insert(tag, Bytes::copy_from_slice(&offset.0.to_be_bytes()));
    }
}

fn get(tagged: &BTreeMap<i32, Bytes>, tag: i32) -> Offset {
    Offset(tagged.get(&tag).and_then(|bytes| bytes[..].try_into().ok()).map_or(0, i64::from_be_bytes))
}
