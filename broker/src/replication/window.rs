//! Where a leader's window of ids starts, as it travels to followers. Kafka's messages have no field for it.

use kafka_protocol::messages::fetch_response::PartitionData;
use ottla_protocol::Offset;

/// Far above the tags that Kafka gives out.
const WINDOW_START_TAG: i32 = 10_001;

pub(crate) fn with_window_start(data: PartitionData, start: Offset) -> PartitionData {
    if start > Offset(0) {
        data.with_unknown_tagged_field(WINDOW_START_TAG, start.0.to_be_bytes().to_vec().into())
    } else {
        data
    }
}

pub(super) fn window_start_in(data: &PartitionData) -> Offset {
    let bytes = data.unknown_tagged_fields.get(&WINDOW_START_TAG).and_then(|bytes| bytes[..].try_into().ok());
    Offset(bytes.map_or(0, i64::from_be_bytes))
}
