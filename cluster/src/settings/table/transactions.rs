//! The settings of the transaction coordinator.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// The partitions that `__transaction_state` is created with.
    TRANSACTION_LOG_NUM_PARTITIONS = int("transaction.state.log.num.partitions").at_least(1).default("50");
    /// The replicas that `__transaction_state` is created with. Unless set, 1 in a cluster of one node and
    /// otherwise 3.
    TRANSACTION_LOG_REPLICATION_FACTOR = short("transaction.state.log.replication.factor").at_least(1);
    /// The `min.insync.replicas` that `__transaction_state` is created with.
    TRANSACTION_LOG_MIN_ISR = int("transaction.state.log.min.isr").at_least(1).default("2");
    /// The `segment.bytes` that `__transaction_state` is created with.
    TRANSACTION_LOG_SEGMENT_BYTES = int("transaction.state.log.segment.bytes")
        .at_least(1 << 20).default("8388608");
}
