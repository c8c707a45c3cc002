//! The settings of how share groups get their records, and of where their state is kept.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    /// How long a member may hold a record before it goes to another.
    LOCK_DURATION_MS = int("group.share.record.lock.duration.ms").between(1000, 3_600_000).default("30000");
    /// The shortest lock that a group may set.
    MIN_LOCK_DURATION_MS = int("group.share.min.record.lock.duration.ms").between(1000, 30_000).default("15000");
    /// The longest lock that a group may set.
    MAX_LOCK_DURATION_MS =
        int("group.share.max.record.lock.duration.ms").between(30_000, 3_600_000).default("60000");
    /// How often a record is delivered before it is given up.
    DELIVERY_COUNT_LIMIT = int("group.share.delivery.count.limit").between(2, 10).default("5");
    /// The fewest deliveries that a group may set.
    MIN_DELIVERY_COUNT_LIMIT = int("group.share.min.delivery.count.limit").between(2, 5).default("2");
    /// The most deliveries that a group may set.
    MAX_DELIVERY_COUNT_LIMIT = int("group.share.max.delivery.count.limit").between(5, 25).default("10");
    /// How many of a partition's records a group may have been given and not settled.
    MAX_RECORD_LOCKS = int("group.share.partition.max.record.locks").between(100, 10_000).default("2000");
    /// The fewest locks that a group may set.
    MIN_MAX_RECORD_LOCKS = int("group.share.min.partition.max.record.locks").between(100, 2000).default("100");
    /// The most locks that a group may set.
    MAX_MAX_RECORD_LOCKS =
        int("group.share.max.partition.max.record.locks").between(2000, 10_000).default("4000");
    /// How many members of all share groups may fetch from one broker at a time.
    MAX_SHARE_SESSIONS = int("group.share.max.share.sessions").at_least(1).default("2000");
    /// How long an acknowledgement or a delivery waits to be committed.
    WRITE_TIMEOUT_MS = int("share.coordinator.write.timeout.ms").at_least(1).default("5000");
    /// The partitions of `__share_group_state`, when it is created.
    STATE_TOPIC_NUM_PARTITIONS = int("share.coordinator.state.topic.num.partitions").at_least(1).default("50");
    /// Its replicas. Unless set: 1 in a cluster of one node, and 3 otherwise.
    STATE_TOPIC_REPLICATION_FACTOR = short("share.coordinator.state.topic.replication.factor").at_least(1);
    /// Its `min.insync.replicas`.
    STATE_TOPIC_MIN_ISR = short("share.coordinator.state.topic.min.isr").at_least(1).default("2");
    /// Its `segment.bytes`.
    STATE_TOPIC_SEGMENT_BYTES = int("share.coordinator.state.topic.segment.bytes").at_least(1).default("104857600");
    /// What the name of every dead-letter topic starts with. It may be empty.
    DEAD_LETTER_PREFIX = string("errors.deadletterqueue.topic.name.prefix").default("dlq.").dynamic();
    /// Whether a missing dead-letter topic is created for its first record.
    DEAD_LETTER_AUTO_CREATE = boolean("errors.deadletterqueue.auto.create.topics.enable").default("false").dynamic();
}
