//! The broker's settings for the groups whose partitions it assigns itself: consumer groups under
//! `group.protocol=consumer`, and share groups.

use super::notation::*;
use crate::settings::setting::{Range, Setting};

const ASSIGNORS: &[&str] = &[
    "uniform",
    "range",
    "org.apache.kafka.coordinator.group.assignor.UniformAssignor",
    "org.apache.kafka.coordinator.group.assignor.RangeAssignor",
];

settings! {
    ALL:
    /// Without `consumer` in this list, `group.protocol=consumer` is refused. The other items change nothing.
    REBALANCE_PROTOCOLS = list("group.coordinator.rebalance.protocols")
        .within(Range::AnyCaseOf(&["classic", "consumer", "share", "streams"])).default("classic,consumer");
    /// The assignors that members may ask for. The first serves a group that asks for none.
    CONSUMER_ASSIGNORS = list("group.consumer.assignors").one_of(ASSIGNORS).default("uniform,range");
    /// In which directions a group that has members may change between the classic and the consumer protocol.
    CONSUMER_MIGRATION_POLICY = string("group.consumer.migration.policy")
        .within(Range::AnyCaseOf(&["bidirectional", "upgrade", "downgrade", "disabled"]))
        .default("bidirectional").dynamic();
    /// The most members in one consumer group.
    CONSUMER_MAX_SIZE = int("group.consumer.max.size").at_least(1).default("20000").dynamic();
    /// How long a consumer may go without a heartbeat before it is removed.
    CONSUMER_SESSION_TIMEOUT_MS = int("group.consumer.session.timeout.ms").at_least(1).default("45000");
    /// The least `consumer.session.timeout.ms` of a group.
    CONSUMER_MIN_SESSION_TIMEOUT_MS = int("group.consumer.min.session.timeout.ms").at_least(1).default("45000");
    /// The greatest `consumer.session.timeout.ms` of a group.
    CONSUMER_MAX_SESSION_TIMEOUT_MS = int("group.consumer.max.session.timeout.ms").at_least(1).default("60000");
    /// How often a consumer sends a heartbeat while its group is at rest.
    CONSUMER_HEARTBEAT_INTERVAL_MS = int("group.consumer.heartbeat.interval.ms").at_least(1).default("5000");
    /// The least `consumer.heartbeat.interval.ms` of a group.
    CONSUMER_MIN_HEARTBEAT_INTERVAL_MS = int("group.consumer.min.heartbeat.interval.ms")
        .at_least(1).default("5000");
    /// The greatest `consumer.heartbeat.interval.ms` of a group.
    CONSUMER_MAX_HEARTBEAT_INTERVAL_MS = int("group.consumer.max.heartbeat.interval.ms")
        .at_least(1).default("15000");
    /// The least time between two assignments of a consumer group, so that changes are taken together.
    CONSUMER_ASSIGNMENT_INTERVAL_MS = int("group.consumer.assignment.interval.ms")
        .at_least(0).default("1000").dynamic();
    /// The least `consumer.assignment.interval.ms` of a group.
    CONSUMER_MIN_ASSIGNMENT_INTERVAL_MS = int("group.consumer.min.assignment.interval.ms")
        .at_least(0).default("0");
    /// The greatest `consumer.assignment.interval.ms` of a group.
    CONSUMER_MAX_ASSIGNMENT_INTERVAL_MS = int("group.consumer.max.assignment.interval.ms")
        .at_least(0).default("15000");
    /// The most members in one share group.
    SHARE_MAX_SIZE = int("group.share.max.size").at_least(1).default("200").dynamic();
    /// How long a share consumer may go without a heartbeat before it is removed.
    SHARE_SESSION_TIMEOUT_MS = int("group.share.session.timeout.ms").at_least(1).default("45000");
    /// The least `share.session.timeout.ms` of a group.
    SHARE_MIN_SESSION_TIMEOUT_MS = int("group.share.min.session.timeout.ms").at_least(1).default("45000");
    /// The greatest `share.session.timeout.ms` of a group.
    SHARE_MAX_SESSION_TIMEOUT_MS = int("group.share.max.session.timeout.ms").at_least(1).default("60000");
    /// How often a share consumer sends a heartbeat while its group is at rest.
    SHARE_HEARTBEAT_INTERVAL_MS = int("group.share.heartbeat.interval.ms").at_least(1).default("5000");
    /// The least `share.heartbeat.interval.ms` of a group.
    SHARE_MIN_HEARTBEAT_INTERVAL_MS = int("group.share.min.heartbeat.interval.ms").at_least(1).default("5000");
    /// The greatest `share.heartbeat.interval.ms` of a group.
    SHARE_MAX_HEARTBEAT_INTERVAL_MS = int("group.share.max.heartbeat.interval.ms").at_least(1).default("15000");
    /// The least time between two assignments of a share group, so that changes are taken together.
    SHARE_ASSIGNMENT_INTERVAL_MS = int("group.share.assignment.interval.ms")
        .at_least(0).default("1000").dynamic();
    /// The least `share.assignment.interval.ms` of a group.
    SHARE_MIN_ASSIGNMENT_INTERVAL_MS = int("group.share.min.assignment.interval.ms").at_least(0).default("0");
    /// The greatest `share.assignment.interval.ms` of a group.
    SHARE_MAX_ASSIGNMENT_INTERVAL_MS = int("group.share.max.assignment.interval.ms")
        .at_least(0).default("15000");
    /// How often members send a heartbeat just after their group has changed. The interval then grows back to
    /// the group's own.
    OTTLA_REBALANCE_HEARTBEAT_INTERVAL_MS = int("ottla.group.rebalance.heartbeat.interval.ms")
        .at_least(1).default("100").dynamic();
    /// The most groups that have settings of their own.
    OTTLA_MAX_GROUPS_WITH_SETTINGS = int("ottla.max.groups.with.settings")
        .at_least(0).default("100000").dynamic();
}
