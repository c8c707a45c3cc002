//! How far replicas have compacted, as it travels in their fetches. Kafka's messages have no field for it.

use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{PartitionData, SnapshotId};
use ottla_protocol::Offset;

/// Far above the tags that Kafka gives out.
const CLEANED_TAG: i32 = 10_000;

/// A follower tells how far it has cleaned.
pub(super) fn with_cleaned(wanted: FetchPartition, cleaned: Offset) -> FetchPartition {
    if cleaned > Offset(0) {
        wanted.with_unknown_tagged_field(CLEANED_TAG, cleaned.0.to_be_bytes().to_vec().into())
    } else {
        wanted
    }
}

pub(crate) fn cleaned_in(wanted: &FetchPartition) -> Offset {
    let bytes = wanted.unknown_tagged_fields.get(&CLEANED_TAG).and_then(|bytes| bytes[..].try_into().ok());
    Offset(bytes.map_or(0, i64::from_be_bytes))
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
