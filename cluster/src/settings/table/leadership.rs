//! The settings of when leadership moves from one broker to another.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    LEADERSHIP:
    /// Whether a broker that is asked to stop first hands its partitions to other brokers.
    CONTROLLED_SHUTDOWN_ENABLE = boolean("controlled.shutdown.enable").default("true");
    /// Whether each partition's first replica gets its leadership back once it is in sync.
    AUTO_LEADER_REBALANCE_ENABLE = boolean("auto.leader.rebalance.enable").default("true");
    /// How often the controller looks for such partitions.
    LEADER_IMBALANCE_CHECK_INTERVAL_SECONDS = long("leader.imbalance.check.interval.seconds")
        .between(1, i32::MAX as i64).default("300");
}
