//! The settings of the transaction coordinator.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// The longest `transaction.timeout.ms` that a producer may ask for.
    TRANSACTION_MAX_TIMEOUT_MS = int("transaction.max.timeout.ms").at_least(1).default("900000").dynamic();
    /// How long a transactional id is remembered after its last transaction.
    TRANSACTIONAL_ID_EXPIRATION_MS = int("transactional.id.expiration.ms").at_least(1).default("604800000");
    /// The most transactional ids in one partition of `__transaction_state`.
    OTTLA_MAX_TRANSACTIONAL_IDS_PER_PARTITION = int("ottla.max.transactional.ids.per.partition")
        .at_least(1).default("100000").dynamic();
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

without_effect! {
    /// No effect: a transaction times out on the dot, waits for the last one without polling, and is always verified.
    NEEDLESS = [
        int("add.partitions.to.txn.retry.backoff.max.ms"),
        int("add.partitions.to.txn.retry.backoff.ms"),
        int("transaction.abort.timed.out.transaction.cleanup.interval.ms"),
        boolean("transaction.partition.verification.enable").dynamic(),
        int("transaction.remove.expired.transaction.cleanup.interval.ms"),
        int("transaction.state.log.load.buffer.size"),
    ];
}
