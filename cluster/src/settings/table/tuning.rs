//! Kafka's settings that tune machinery which Ottla does not have.

use super::notation::*;
use crate::settings::setting::Setting;

without_effect! {
    /// No effect: the copying of replicas is held to its rate at every moment, and not over windows.
    QUOTAS = [
        int("alter.log.dirs.replication.quota.window.num"),
        int("alter.log.dirs.replication.quota.window.size.seconds"),
        int("replication.quota.window.num"),
        int("replication.quota.window.size.seconds"),
    ];

    /// No effect: there are no metrics reporters.
    METRICS = [
        long("controller.performance.always.log.threshold.ms"),
        long("controller.performance.sample.period.ms"),
        int("kafka.metrics.polling.interval.secs"),
        list("kafka.metrics.reporters"),
        list("metric.reporters"),
        int("metrics.num.samples"),
        string("metrics.recording.level"),
        long("metrics.sample.window.ms"),
        int("telemetry.max.bytes"),
    ];

    /// No effect: Ottla's nodes talk to each other in ways of their own.
    REPLICATION = [
        int("controller.quorum.append.linger.ms"),
        boolean("controller.quorum.auto.join.enable"),
        int("controller.quorum.election.backoff.max.ms"),
        int("controller.quorum.fetch.max.bytes"),
        int("controller.quorum.fetch.snapshot.max.bytes"),
        int("controller.quorum.fetch.timeout.ms"),
        int("controller.quorum.request.timeout.ms"),
        int("controller.quorum.retry.backoff.ms"),
        int("controller.socket.timeout.ms"),
        int("num.replica.alter.log.dirs.threads"),
        int("request.timeout.ms"),
        long("socket.connection.setup.timeout.max.ms"),
        long("socket.connection.setup.timeout.ms"),
    ];

    /// No effect: a broker tries to register until it is stopped, and the controller elects as soon as it may.
    PATIENCE = [
        int("initial.broker.registration.timeout.ms"),
        long("unclean.leader.election.interval.ms"),
    ];

    /// No effect: new partitions may go to any of `log.dirs`.
    PLACEMENT = [
        list("cordoned.log.dirs"),
    ];

    /// No effect: Ottla's threads, queues and internal logs are not built as Kafka's are.
    INTERNALS = [
        int("background.threads").dynamic(),
        int("delete.records.purgatory.purge.interval.requests"),
        int("fetch.purgatory.purge.interval.requests"),
        int("group.consumer.regex.refresh.interval.ms"),
        int("group.coordinator.append.linger.ms"),
        int("group.coordinator.background.threads"),
        int("group.coordinator.cached.buffer.max.bytes"),
        int("group.coordinator.threads"),
        list("group.share.assignors"),
        int("group.share.initialize.retry.interval.ms"),
        string("group.share.persister.class.name"),
        long("internal.metadata.delete.delay.millis"),
        int("internal.metadata.log.segment.bytes"),
        int("internal.metadata.max.batch.size.in.bytes"),
        long("log.dir.failure.timeout.ms"),
        int("log.flush.start.offset.checkpoint.interval.ms"),
        long("log.initial.task.delay.ms"),
        long("metadata.log.max.snapshot.interval.ms"),
        int("metadata.log.segment.bytes"),
        long("metadata.log.segment.ms"),
        int("metadata.max.idle.interval.ms"),
        long("metadata.max.retention.bytes"),
        long("metadata.max.retention.ms"),
        int("num.io.threads").dynamic(),
        int("num.recovery.threads.per.data.dir").dynamic(),
        int("offsets.load.buffer.size"),
        int("offsets.topic.compression.codec"),
        int("producer.purgatory.purge.interval.requests"),
        int("queued.max.requests"),
        long("replica.high.watermark.checkpoint.interval.ms"),
        int("replica.socket.receive.buffer.bytes"),
        long("server.max.startup.time.ms"),
        int("share.coordinator.append.linger.ms"),
        int("share.coordinator.cached.buffer.max.bytes"),
        int("share.coordinator.cold.partition.snapshot.interval.ms"),
        int("share.coordinator.load.buffer.size"),
        int("share.coordinator.snapshot.update.records.per.snapshot"),
        int("share.coordinator.state.topic.compression.codec"),
        int("share.coordinator.state.topic.prune.interval.ms"),
        int("share.coordinator.threads"),
        int("share.fetch.purgatory.purge.interval.requests"),
        boolean("unstable.api.versions.enable"),
        boolean("unstable.feature.versions.enable"),
    ];
}
