//! The settings of replication as leaders and followers use them.

use std::collections::BTreeSet;
use std::time::Duration;

use ottla_protocol::NodeId;

use super::error::{Excerpt, SettingsError};
use super::given::Given;
use super::layers::View;
use super::listeners::Listener;
use super::setting::items;
use super::table::replication::*;
use super::table::security::SECURITY_INTER_BROKER_PROTOCOL;

/// The most connections on which one follower fetches from one leader.
pub const MAX_FETCHERS: u32 = 64;
pub(super) const LEADER_SELECTOR: &str = "org.apache.kafka.common.replica.LeaderSelector";
pub(super) const RACK_AWARE_SELECTOR: &str = "org.apache.kafka.common.replica.RackAwareReplicaSelector";

/// Replication's part of [`BrokerSettings`](super::BrokerSettings).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplicationSettings {
    pub max_lag: Duration,
    pub fetchers: u32,
    pub max_partition_bytes: i32,
    pub max_response_bytes: i32,
    pub min_bytes: i32,
    pub max_wait_ms: i32,
    pub max_backoff: Duration,
    pub socket_timeout: Duration,
    pub reads_from_followers: bool,
    pub leader_bytes_per_second: u64,
    pub follower_bytes_per_second: u64,
    pub move_bytes_per_second: u64,
}

impl ReplicationSettings {
    pub(super) fn read(view: View<'_>) -> Self {
        Self {
            max_lag: view.duration(&REPLICA_LAG_TIME_MAX_MS),
            fetchers: view.number(&NUM_REPLICA_FETCHERS),
            max_partition_bytes: view.number(&REPLICA_FETCH_MAX_BYTES),
            max_response_bytes: view.number(&REPLICA_FETCH_RESPONSE_MAX_BYTES),
            min_bytes: view.number(&REPLICA_FETCH_MIN_BYTES),
            max_wait_ms: view.number(&REPLICA_FETCH_WAIT_MAX_MS),
            max_backoff: view.duration(&REPLICA_FETCH_BACKOFF_MS),
            socket_timeout: view.duration(&REPLICA_SOCKET_TIMEOUT_MS),
            reads_from_followers: view.text(&REPLICA_SELECTOR_CLASS) == RACK_AWARE_SELECTOR,
            leader_bytes_per_second: view.number(&LEADER_THROTTLED_RATE),
            follower_bytes_per_second: view.number(&FOLLOWER_THROTTLED_RATE),
            move_bytes_per_second: view.number(&ALTER_LOG_DIRS_RATE),
        }
    }
}

/// The partitions of a topic that one broker copies at a limited rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Throttled {
    All,
    Listed(BTreeSet<i32>),
}

impl Throttled {
    pub(super) fn read(list: &str, broker: NodeId) -> Self {
        if items(list).any(|item| item == "*") {
            return Self::All;
        }
        let replicas = items(list).filter_map(|item| item.split_once(':'));
        let own = replicas.filter(|(_, id)| id.parse() == Ok(broker.0));
        Self::Listed(own.filter_map(|(index, _)| index.parse().ok()).collect())
    }

    pub fn contains(&self, index: i32) -> bool {
        match self {
            Self::All => true,
            Self::Listed(indexes) => indexes.contains(&index),
        }
    }
}

/// Empty on a node that is no broker.
pub(super) fn inter_broker_listener(given: &Given, listeners: &[Listener]) -> Result<String, SettingsError> {
    let named = |name: &str| listeners.iter().find(|listener| listener.name.eq_ignore_ascii_case(name));
    let mut choices = [&INTER_BROKER_LISTENER_NAME, &SECURITY_INTER_BROKER_PROTOCOL]
        .into_iter()
        .filter_map(|setting| Some((setting, given.get(setting).filter(|name| !name.is_empty())?)));
    let listener = match (choices.next().filter(|_| !listeners.is_empty()), choices.next()) {
        (None, _) => named("PLAINTEXT").or(listeners.first()),
        (Some((first, _)), Some((second, _))) => {
            return Err(given.unusable(second, format!("{} is set too. Remove one of them", first.name)));
        }
        (Some((setting, name)), None) => Some(named(name).ok_or_else(|| {
            let problem = format!("{} is no listener for clients. Name one of listeners", Excerpt::of(name));
            given.unusable(setting, problem)
        })?),
    };
    Ok(listener.map(|listener| listener.name.clone()).unwrap_or_default())
}
