//! A broker's settings as its code uses them.

use std::time::Duration;

use super::access::QuotaSettings;
use super::cleaner::CleanerSettings;
use super::internal_topics::InternalTopic;
use super::layers::{Layers, Overrides, View};
use super::membership::{ConsumerProtocolSettings, MembershipSettings};
use super::node::NodeSettings;
use super::queues::QueueLimits;
use super::replication::ReplicationSettings;
use super::schemas::SchemaSettings;
use super::table::access::MAX_CONNECTIONS_PER_IP_OVERRIDES;
use super::table::dedup::OTTLA_DEDUP_MEMORY_MAX_BYTES;
use super::table::leadership::*;
use super::table::log::MIN_INSYNC_REPLICAS;
use super::table::membership::OTTLA_MAX_GROUPS_WITH_SETTINGS;
use super::table::node::*;
use super::table::serving::*;
use super::transactions::TransactionSettings;

/// The budget for requests when `queued.max.request.bytes` sets none, where Kafka has no bound.
const DEFAULT_REQUEST_MEMORY_BYTES: usize = 256 << 20;

/// `docs/settings.md` explains each of these, and [`Layers::broker_settings`] shows under which name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokerSettings {
    pub network_threads: Option<usize>,
    pub max_request_bytes: usize,
    pub max_decoded_bytes: usize,
    pub request_memory_bytes: usize,
    pub listen_backlog: u32,
    pub socket_send_buffer: Option<usize>,
    pub socket_receive_buffer: Option<usize>,
    pub max_connections: usize,
    pub max_connections_per_ip: usize,
    pub connection_idle: Option<Duration>,
    pub auto_create_topics: bool,
    pub(crate) delete_topics: bool,
    pub default_partitions: i32,
    pub(crate) default_replication_factor: i16,
    pub(crate) max_partitions: usize,
    pub max_fetch_bytes: usize,
    pub max_fetch_sessions: usize,
    pub max_described_partitions: usize,
    pub max_inflated_bytes: usize,
    pub dedup_memory_bytes: usize,
    pub min_free_bytes: u64,
    pub retention_check_interval: Duration,
    pub checkpoint_interval: Duration,
    pub producer_expiration: Duration,
    pub producer_expiration_check_interval: Duration,
    pub heartbeat_interval: Duration,
    pub session_timeout: Duration,
    pub controlled_shutdown: bool,
    pub(crate) auto_leader_rebalance: bool,
    pub(crate) leader_check_interval: Duration,
    pub(crate) snapshot_after_bytes: u64,
    internal_topics: Vec<InternalTopic>,
    pub quotas: QuotaSettings,
    pub cleaner: CleanerSettings,
    pub replication: ReplicationSettings,
    pub queues: QueueLimits,
    pub schemas: SchemaSettings,
    pub groups: GroupSettings,
    pub transactions: TransactionSettings,
}

/// The group coordinator's part of [`BrokerSettings`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupSettings {
    pub min_session_timeout: Duration,
    pub max_session_timeout: Duration,
    pub initial_rebalance_delay: Duration,
    pub max_size: usize,
    pub consumer_protocol: ConsumerProtocolSettings,
    pub consumers: MembershipSettings,
    pub share_consumers: MembershipSettings,
    pub(crate) max_groups_with_settings: usize,
    pub max_groups_per_partition: usize,
    pub max_offset_metadata_bytes: usize,
    pub offsets_retention: Duration,
    pub offsets_retention_check_interval: Duration,
    pub commit_timeout: Duration,
}

impl Layers<'_> {
    pub fn broker_settings(&self) -> BrokerSettings {
        let view = self.of_broker();
        let size = |setting| view.optional(setting).filter(|&bytes: &usize| bytes > 0);
        BrokerSettings {
            network_threads: view.optional(&NUM_NETWORK_THREADS),
            max_request_bytes: view.number(&SOCKET_REQUEST_MAX_BYTES),
            max_decoded_bytes: view.number(&OTTLA_REQUEST_DECODED_MAX_BYTES),
            request_memory_bytes: size(&QUEUED_MAX_REQUEST_BYTES).unwrap_or(DEFAULT_REQUEST_MEMORY_BYTES),
            listen_backlog: view.number(&SOCKET_LISTEN_BACKLOG_SIZE),
            socket_send_buffer: size(&SOCKET_SEND_BUFFER_BYTES),
            socket_receive_buffer: size(&SOCKET_RECEIVE_BUFFER_BYTES),
            max_connections: view.number(&MAX_CONNECTIONS),
            max_connections_per_ip: max_connections_per_ip(view),
            connection_idle: view.time_limit(&CONNECTIONS_MAX_IDLE_MS).filter(|idle| !idle.is_zero()),
            auto_create_topics: view.flag(&AUTO_CREATE_TOPICS_ENABLE),
            delete_topics: view.flag(&DELETE_TOPIC_ENABLE),
            default_partitions: view.number(&NUM_PARTITIONS),
            default_replication_factor: view.number(&DEFAULT_REPLICATION_FACTOR),
            max_partitions: view.number(&OTTLA_MAX_PARTITIONS),
            max_fetch_bytes: view.number(&FETCH_MAX_BYTES),
            max_fetch_sessions: view.number(&MAX_FETCH_SESSIONS),
            max_described_partitions: view.number(&MAX_REQUEST_PARTITION_SIZE_LIMIT),
            dedup_memory_bytes: view.number(&OTTLA_DEDUP_MEMORY_MAX_BYTES),
            max_inflated_bytes: view.number(&OTTLA_BATCH_INFLATED_MAX_BYTES),
            min_free_bytes: view.number(&OTTLA_LOG_MIN_FREE_BYTES),
            retention_check_interval: view.duration(&LOG_RETENTION_CHECK_INTERVAL_MS),
            checkpoint_interval: view.duration(&LOG_CHECKPOINT_INTERVAL_MS),
            producer_expiration: view.duration(&PRODUCER_ID_EXPIRATION_MS),
            producer_expiration_check_interval: view.duration(&PRODUCER_ID_EXPIRATION_CHECK_INTERVAL_MS),
            heartbeat_interval: view.duration(&BROKER_HEARTBEAT_INTERVAL_MS),
            session_timeout: view.duration(&BROKER_SESSION_TIMEOUT_MS),
            controlled_shutdown: view.flag(&CONTROLLED_SHUTDOWN_ENABLE),
            auto_leader_rebalance: view.flag(&AUTO_LEADER_REBALANCE_ENABLE),
            leader_check_interval: Duration::from_secs(view.number(&LEADER_IMBALANCE_CHECK_INTERVAL_SECONDS)),
            snapshot_after_bytes: view.number(&METADATA_SNAPSHOT_BYTES),
            internal_topics: InternalTopic::read_all(view),
            quotas: QuotaSettings::read(view),
            cleaner: CleanerSettings::read(view),
            queues: QueueLimits::read(view),
            schemas: SchemaSettings::read(view),
            replication: ReplicationSettings::read(view),
            groups: GroupSettings::read(view),
            transactions: TransactionSettings::read(view),
        }
    }
}

impl BrokerSettings {
    pub fn internal_topic(&self, name: &str) -> Option<&InternalTopic> {
        self.internal_topics.iter().find(|topic| topic.name == name)
    }
}

/// A limit of 0 is there to let in only the overridden addresses. With none, not even its remedy could get in.
fn max_connections_per_ip(view: View<'_>) -> usize {
    let least = view.text(&MAX_CONNECTIONS_PER_IP_OVERRIDES).is_empty().into();
    view.number::<usize>(&MAX_CONNECTIONS_PER_IP).max(least)
}

impl NodeSettings {
    /// `min.insync.replicas` as the file alone has it. What counts is `Image::min_in_sync`.
    pub fn min_in_sync(&self) -> u32 {
        let none = Overrides::new();
        Layers { node: self, cluster: &none, broker: &none }.of_broker().number(&MIN_INSYNC_REPLICAS)
    }
}

impl GroupSettings {
    fn read(view: View<'_>) -> Self {
        Self {
            min_session_timeout: view.duration(&GROUP_MIN_SESSION_TIMEOUT_MS),
            max_session_timeout: view.duration(&GROUP_MAX_SESSION_TIMEOUT_MS),
            initial_rebalance_delay: view.duration(&GROUP_INITIAL_REBALANCE_DELAY_MS),
            max_size: view.number(&GROUP_MAX_SIZE),
            consumer_protocol: ConsumerProtocolSettings::read(view),
            consumers: MembershipSettings::of_consumers(view),
            share_consumers: MembershipSettings::of_share_consumers(view),
            max_groups_with_settings: view.number(&OTTLA_MAX_GROUPS_WITH_SETTINGS),
            max_groups_per_partition: view.number(&OTTLA_MAX_GROUPS_PER_PARTITION),
            max_offset_metadata_bytes: view.number(&OFFSET_METADATA_MAX_BYTES),
            offsets_retention: view.duration(&OFFSETS_RETENTION_MINUTES),
            offsets_retention_check_interval: view.duration(&OFFSETS_RETENTION_CHECK_INTERVAL_MS),
            commit_timeout: view.duration(&OFFSETS_COMMIT_TIMEOUT_MS),
        }
    }
}

impl Default for GroupSettings {
    fn default() -> Self {
        Self::read(View::default())
    }
}
