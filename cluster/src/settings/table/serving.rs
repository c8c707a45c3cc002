//! The settings of what a broker does for producers, consumers and groups.

use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    REQUESTS:
    /// Whether a client that asks for an unknown topic creates it.
    AUTO_CREATE_TOPICS_ENABLE = boolean("auto.create.topics.enable").default("true").dynamic();
    /// Whether topics can be deleted.
    DELETE_TOPIC_ENABLE = boolean("delete.topic.enable").default("true");
    /// The partitions of a topic that is created without a count.
    NUM_PARTITIONS = int("num.partitions").at_least(1).default("1").dynamic();
    /// The replicas of a topic that is created without a count.
    DEFAULT_REPLICATION_FACTOR = int("default.replication.factor")
        .between(1, i16::MAX as i64).default("1").dynamic();
    /// The most partitions in the cluster.
    OTTLA_MAX_PARTITIONS = int("ottla.max.partitions").at_least(1).default("200000").dynamic();
    /// The most partitions in one answer to DescribeTopicPartitions.
    MAX_REQUEST_PARTITION_SIZE_LIMIT = int("max.request.partition.size.limit")
        .at_least(1).default("2000").dynamic();
    /// The most bytes of records in one answer to Fetch. The first batch comes whole even if it is larger.
    FETCH_MAX_BYTES = int("fetch.max.bytes").at_least(1024).default("57671680").dynamic();
    /// The most fetch sessions. Further consumers fetch without one.
    MAX_FETCH_SESSIONS = int("max.incremental.fetch.session.cache.slots")
        .at_least(0).default("1000").dynamic();
    /// The most bytes that one compressed batch may inflate to.
    OTTLA_BATCH_INFLATED_MAX_BYTES = int("ottla.batch.inflated.max.bytes")
        .at_least(1).default("268435456").dynamic();
    /// The most idempotent producers that one partition remembers.
    OTTLA_MAX_PRODUCERS_PER_PARTITION = int("ottla.max.producers.per.partition")
        .at_least(1).default("100000").dynamic();
    /// How long a partition remembers an idempotent producer that has stopped writing.
    PRODUCER_ID_EXPIRATION_MS = int("producer.id.expiration.ms").at_least(1).default("86400000").dynamic();
    /// How often such producers are looked for.
    PRODUCER_ID_EXPIRATION_CHECK_INTERVAL_MS = int("producer.id.expiration.check.interval.ms")
        .at_least(1).default("600000").dynamic();
}

settings! {
    GROUPS:
    /// The shortest session time-out that a member may ask for.
    GROUP_MIN_SESSION_TIMEOUT_MS = int("group.min.session.timeout.ms").at_least(0).default("6000").dynamic();
    /// The longest session time-out that a member may ask for.
    GROUP_MAX_SESSION_TIMEOUT_MS = int("group.max.session.timeout.ms")
        .at_least(0).default("1800000").dynamic();
    /// How long an empty group waits for more members before its first rebalance.
    GROUP_INITIAL_REBALANCE_DELAY_MS = int("group.initial.rebalance.delay.ms")
        .at_least(0).default("3000").dynamic();
    /// The most members in one classic group.
    GROUP_MAX_SIZE = int("group.max.size").at_least(1).default("20000").dynamic();
    /// The most groups in one partition of `__consumer_offsets`.
    OTTLA_MAX_GROUPS_PER_PARTITION = int("ottla.max.groups.per.partition")
        .at_least(1).default("100000").dynamic();
    /// The longest metadata string that a committed offset may carry.
    OFFSET_METADATA_MAX_BYTES = int("offset.metadata.max.bytes").at_least(0).default("4096").dynamic();
    /// How long committed offsets are kept once their group no longer uses them.
    OFFSETS_RETENTION_MINUTES = int("offsets.retention.minutes")
        .in_minutes().at_least(1).default("10080").dynamic();
    /// How often expired offsets are looked for.
    OFFSETS_RETENTION_CHECK_INTERVAL_MS = long("offsets.retention.check.interval.ms")
        .at_least(1).default("600000").dynamic();
    /// How long a coordinator's write to its internal topic may take.
    OFFSETS_COMMIT_TIMEOUT_MS = int("offsets.commit.timeout.ms").at_least(1).default("5000").dynamic();
    /// The partitions that `__consumer_offsets` is created with.
    OFFSETS_TOPIC_NUM_PARTITIONS = int("offsets.topic.num.partitions").at_least(1).default("50");
    /// The replicas that `__consumer_offsets` is created with. Unless set, 1 in a cluster of one node and
    /// otherwise 3.
    OFFSETS_TOPIC_REPLICATION_FACTOR = short("offsets.topic.replication.factor").at_least(1);
    /// The `segment.bytes` that `__consumer_offsets` is created with. A coordinator loads the active segment
    /// uncompacted.
    OFFSETS_TOPIC_SEGMENT_BYTES = int("offsets.topic.segment.bytes").at_least(1 << 20).default("8388608");
}
