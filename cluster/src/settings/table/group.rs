//! The settings of one group.

use super::notation::*;
use super::{membership, queues};
use crate::settings::setting::Setting;

settings! {
    ALL:
    CONSUMER_SESSION_TIMEOUT_MS =
        overriding(&membership::CONSUMER_SESSION_TIMEOUT_MS, "consumer.session.timeout.ms")
        .bounded_by(&membership::CONSUMER_MIN_SESSION_TIMEOUT_MS, &membership::CONSUMER_MAX_SESSION_TIMEOUT_MS);
    CONSUMER_HEARTBEAT_INTERVAL_MS =
        overriding(&membership::CONSUMER_HEARTBEAT_INTERVAL_MS, "consumer.heartbeat.interval.ms")
        .bounded_by(&membership::CONSUMER_MIN_HEARTBEAT_INTERVAL_MS, &membership::CONSUMER_MAX_HEARTBEAT_INTERVAL_MS);
    CONSUMER_ASSIGNMENT_INTERVAL_MS =
        overriding(&membership::CONSUMER_ASSIGNMENT_INTERVAL_MS, "consumer.assignment.interval.ms")
        .bounded_by(&membership::CONSUMER_MIN_ASSIGNMENT_INTERVAL_MS, &membership::CONSUMER_MAX_ASSIGNMENT_INTERVAL_MS);
    SHARE_SESSION_TIMEOUT_MS =
        overriding(&membership::SHARE_SESSION_TIMEOUT_MS, "share.session.timeout.ms")
        .bounded_by(&membership::SHARE_MIN_SESSION_TIMEOUT_MS, &membership::SHARE_MAX_SESSION_TIMEOUT_MS);
    SHARE_HEARTBEAT_INTERVAL_MS =
        overriding(&membership::SHARE_HEARTBEAT_INTERVAL_MS, "share.heartbeat.interval.ms")
        .bounded_by(&membership::SHARE_MIN_HEARTBEAT_INTERVAL_MS, &membership::SHARE_MAX_HEARTBEAT_INTERVAL_MS);
    SHARE_ASSIGNMENT_INTERVAL_MS =
        overriding(&membership::SHARE_ASSIGNMENT_INTERVAL_MS, "share.assignment.interval.ms")
        .bounded_by(&membership::SHARE_MIN_ASSIGNMENT_INTERVAL_MS, &membership::SHARE_MAX_ASSIGNMENT_INTERVAL_MS);
    SHARE_LOCK_DURATION_MS = overriding(&queues::LOCK_DURATION_MS, "share.record.lock.duration.ms")
        .bounded_by(&queues::MIN_LOCK_DURATION_MS, &queues::MAX_LOCK_DURATION_MS);
    SHARE_DELIVERY_COUNT_LIMIT = overriding(&queues::DELIVERY_COUNT_LIMIT, "share.delivery.count.limit")
        .between(2, 25).bounded_by(&queues::MIN_DELIVERY_COUNT_LIMIT, &queues::MAX_DELIVERY_COUNT_LIMIT);
    SHARE_MAX_RECORD_LOCKS = overriding(&queues::MAX_RECORD_LOCKS, "share.partition.max.record.locks")
        .bounded_by(&queues::MIN_MAX_RECORD_LOCKS, &queues::MAX_MAX_RECORD_LOCKS);
    /// Whether a share group's members may renew their locks.
    SHARE_RENEW_ENABLE = boolean("share.renew.acknowledge.enable").default("true");
    /// Where a share group starts in a partition that is new to it: `earliest`, `latest`, or a time to go back, such
    /// as `by_duration:P1DT12H`.
    SHARE_AUTO_OFFSET_RESET = string("share.auto.offset.reset").default("latest");
    /// Whether a share group gets the records of open and aborted transactions.
    SHARE_ISOLATION_LEVEL =
        string("share.isolation.level").one_of(&["read_committed", "read_uncommitted"]).default("read_uncommitted");
    /// The topic to which a share group's records go before they are given up.
    DEAD_LETTER_TOPIC = string("errors.deadletterqueue.topic.name").default("");
    /// Whether a dead letter has its record's key and value.
    DEAD_LETTER_COPY_RECORD = boolean("errors.deadletterqueue.copy.record.enable").default("false");
    /// The only topics whose records get dead letters. Empty for all that the group reads.
    DEAD_LETTER_SOURCES = list("ottla.deadletterqueue.source.topics").default("");
    /// Written by the brokers, and never described: the principal with whose rights dead letters are sent.
    DEAD_LETTER_SET_BY = string("ottla.deadletterqueue.set.by");
}
