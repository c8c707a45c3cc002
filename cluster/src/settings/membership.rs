//! The settings of the groups whose partitions the broker assigns, as their coordinator uses them.

use std::time::Duration;

use super::layers::{Overrides, View};
use super::setting::{Setting, items};
use super::table::{group, membership::*};

/// For consumer groups, or for share groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MembershipSettings {
    pub max_size: usize,
    pub session_timeout: GroupTime,
    pub heartbeat_interval: GroupTime,
    pub assignment_interval: GroupTime,
    pub rebalance_heartbeat_interval: Duration,
}

/// What only consumer groups have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsumerProtocolSettings {
    pub is_enabled: bool,
    /// Never empty.
    pub assignors: Vec<Assignor>,
    pub may_upgrade: bool,
    pub may_downgrade: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assignor {
    Uniform,
    Range,
}

/// A time that each group may set for itself, within bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupTime {
    pub default: Duration,
    name: &'static str,
    min_ms: u64,
    max_ms: u64,
}

impl MembershipSettings {
    pub(super) fn of_consumers(view: View<'_>) -> Self {
        Self {
            max_size: view.number(&CONSUMER_MAX_SIZE),
            session_timeout: GroupTime::read(view, &group::CONSUMER_SESSION_TIMEOUT_MS),
            heartbeat_interval: GroupTime::read(view, &group::CONSUMER_HEARTBEAT_INTERVAL_MS),
            assignment_interval: GroupTime::read(view, &group::CONSUMER_ASSIGNMENT_INTERVAL_MS),
            rebalance_heartbeat_interval: view.duration(&OTTLA_REBALANCE_HEARTBEAT_INTERVAL_MS),
        }
    }

    pub(super) fn of_share_consumers(view: View<'_>) -> Self {
        Self {
            max_size: view.number(&SHARE_MAX_SIZE),
            session_timeout: GroupTime::read(view, &group::SHARE_SESSION_TIMEOUT_MS),
            heartbeat_interval: GroupTime::read(view, &group::SHARE_HEARTBEAT_INTERVAL_MS),
            assignment_interval: GroupTime::read(view, &group::SHARE_ASSIGNMENT_INTERVAL_MS),
            rebalance_heartbeat_interval: view.duration(&OTTLA_REBALANCE_HEARTBEAT_INTERVAL_MS),
        }
    }
}

impl ConsumerProtocolSettings {
    pub(super) fn read(view: View<'_>) -> Self {
        let is_range = |name: &str| name == Assignor::Range.name() || name.ends_with("RangeAssignor");
        let assignor = |name| if is_range(name) { Assignor::Range } else { Assignor::Uniform };
        let mut assignors: Vec<_> = items(view.text(&CONSUMER_ASSIGNORS)).map(assignor).collect();
        if assignors.is_empty() {
            assignors.push(Assignor::Uniform);
        }
        let policy = view.text(&CONSUMER_MIGRATION_POLICY);
        Self {
            is_enabled: items(view.text(&REBALANCE_PROTOCOLS)).any(|protocol| protocol == "consumer"),
            assignors,
            may_upgrade: matches!(policy, "bidirectional" | "upgrade"),
            may_downgrade: matches!(policy, "bidirectional" | "downgrade"),
        }
    }
}

impl Assignor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
        }
    }
}

impl GroupTime {
    fn read(broker: View<'_>, setting: &'static Setting) -> Self {
        let [min_ms, max_ms] = broker.bounds(setting).unwrap_or([0, i64::MAX]).map(i64::unsigned_abs);
        Self {
            default: broker.duration(setting.fallback.unwrap_or(setting)),
            name: setting.name,
            min_ms,
            max_ms,
        }
    }

    /// For a group with these settings of its own.
    pub fn of(&self, own: &Overrides) -> Duration {
        let own = own.get(self.name).and_then(|value| value.parse::<u64>().ok());
        own.map_or(self.default, |ms| Duration::from_millis(ms.max(self.min_ms).min(self.max_ms)))
    }
}
