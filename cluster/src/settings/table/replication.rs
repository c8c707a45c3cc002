//! The settings of how followers copy from leaders.

use super::notation::*;
use crate::settings::replication::{LEADER_SELECTOR, MAX_FETCHERS, RACK_AWARE_SELECTOR};
use crate::settings::setting::Setting;

const UNLIMITED: &str = "9223372036854775807";

settings! {
    ALL:
    /// The listener on which followers fetch. Unless set, that of `security.inter.broker.protocol`, else
    /// `PLAINTEXT`, else the first listener for clients.
    INTER_BROKER_LISTENER_NAME = string("inter.broker.listener.name");
    /// How long a follower may stay behind its leader before it leaves the in-sync set.
    REPLICA_LAG_TIME_MAX_MS = long("replica.lag.time.max.ms").at_least(1).default("30000").dynamic();
    /// How many connections fetch from each leader.
    NUM_REPLICA_FETCHERS = int("num.replica.fetchers").between(1, MAX_FETCHERS as i64).default("1").dynamic();
    /// The most bytes of one partition in an answer to a follower. The first batch comes whole even if it is larger.
    REPLICA_FETCH_MAX_BYTES = int("replica.fetch.max.bytes").at_least(0).default("1048576");
    /// The most bytes of records in one answer to a follower.
    REPLICA_FETCH_RESPONSE_MAX_BYTES = int("replica.fetch.response.max.bytes").at_least(0).default("10485760");
    /// How many bytes a follower's fetch waits for.
    REPLICA_FETCH_MIN_BYTES = int("replica.fetch.min.bytes").at_least(1).default("1");
    /// How long a follower's fetch waits for them.
    REPLICA_FETCH_WAIT_MAX_MS = int("replica.fetch.wait.max.ms").at_least(1).default("500");
    /// The longest pause before a follower tries again after a failure. The first pauses are shorter.
    REPLICA_FETCH_BACKOFF_MS = int("replica.fetch.backoff.ms").at_least(1).default("1000");
    /// How long a follower waits for a silent leader before it connects again.
    REPLICA_SOCKET_TIMEOUT_MS = int("replica.socket.timeout.ms").at_least(1).default("30000");
    /// With `org.apache.kafka.common.replica.RackAwareReplicaSelector`, a consumer that sets `client.rack` reads
    /// from a replica in that rack. Set it on every broker.
    REPLICA_SELECTOR_CLASS = string("replica.selector.class").only(
        &[LEADER_SELECTOR, RACK_AWARE_SELECTOR],
        "Ottla runs no Java classes. Use org.apache.kafka.common.replica.RackAwareReplicaSelector, or leave it out",
    );
    /// The bytes a second that this broker sends of its `leader.replication.throttled.replicas`.
    LEADER_THROTTLED_RATE = long("leader.replication.throttled.rate").at_least(1).default(UNLIMITED).dynamic();
    /// The bytes a second that this broker fetches of its `follower.replication.throttled.replicas`.
    FOLLOWER_THROTTLED_RATE = long("follower.replication.throttled.rate")
        .at_least(1).default(UNLIMITED).dynamic();
    /// The bytes a second that this broker copies between its log directories.
    ALTER_LOG_DIRS_RATE = long("replica.alter.log.dirs.io.max.bytes.per.second")
        .at_least(1).default(UNLIMITED).dynamic();
}
