//! Kafka's settings for features that Ottla lacks. A client that asks for one of those is refused.

use super::notation::*;
use crate::settings::setting::Setting;

without_effect! {
    /// No effect: there is no remote storage.
    REMOTE_STORAGE = [
        boolean("follower.fetch.last.tiered.offset.enable"),
        int("remote.fetch.max.wait.ms"),
        long("remote.list.offsets.request.timeout.ms"),
        long("remote.log.index.file.cache.total.size.bytes"),
        long("remote.log.index.file.cache.ttl.ms"),
        int("remote.log.manager.copier.thread.pool.size"),
        long("remote.log.manager.copy.max.bytes.per.second"),
        int("remote.log.manager.copy.quota.window.num"),
        int("remote.log.manager.copy.quota.window.size.seconds"),
        int("remote.log.manager.expiration.thread.pool.size"),
        long("remote.log.manager.fetch.max.bytes.per.second"),
        int("remote.log.manager.fetch.quota.window.num"),
        int("remote.log.manager.fetch.quota.window.size.seconds"),
        int("remote.log.manager.follower.thread.pool.size"),
        long("remote.log.manager.task.interval.ms"),
        long("remote.log.manager.task.retry.backoff.max.ms"),
        long("remote.log.manager.task.retry.backoff.ms"),
        double("remote.log.manager.task.retry.jitter"),
        int("remote.log.manager.thread.pool.size"),
        int("remote.log.metadata.custom.metadata.max.bytes"),
        string("remote.log.metadata.manager.class.name"),
        string("remote.log.metadata.manager.class.path"),
        string("remote.log.metadata.manager.impl.prefix"),
        string("remote.log.metadata.manager.listener.name"),
        int("remote.log.reader.max.pending.tasks"),
        int("remote.log.reader.threads"),
        string("remote.log.storage.manager.class.name"),
        string("remote.log.storage.manager.class.path"),
        string("remote.log.storage.manager.impl.prefix"),
    ];

    /// No effect: Streams applications run on classic groups.
    STREAMS_GROUPS = [
        int("group.streams.assignment.interval.ms"),
        int("group.streams.heartbeat.interval.ms"),
        int("group.streams.initial.rebalance.delay.ms"),
        int("group.streams.max.assignment.interval.ms"),
        int("group.streams.max.heartbeat.interval.ms"),
        int("group.streams.max.session.timeout.ms"),
        int("group.streams.max.size"),
        int("group.streams.max.standby.replicas"),
        int("group.streams.min.assignment.interval.ms"),
        int("group.streams.min.heartbeat.interval.ms"),
        int("group.streams.min.session.timeout.ms"),
        int("group.streams.num.standby.replicas"),
        int("group.streams.session.timeout.ms"),
    ];

    /// No effect: there is no two-phase commit.
    TRANSACTIONS = [
        boolean("transaction.two.phase.commit.enable"),
    ];
}
