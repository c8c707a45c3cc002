"""Drives kafka-python. The interface is in ../README.md."""

import logging
from contextlib import closing

from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import InvalidRecordError

from interface import input_records, report, report_partitions, run, until_input_ends
from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
)


def create(options):
    with new_admin(options) as admin:
        admin.create_topics({options.topic: {"num_partitions": options.partitions}})


def describe(options):
    with new_admin(options) as admin:
        (topic,) = admin.describe_topics([options.topic])
        report("described", partitions=len(topic["partitions"]))


def delete(options):
    with new_admin(options) as admin:
        admin.delete_topics([options.topic])


def produce(options):
    codec = None if options.codec == "none" else options.codec
    # Its idempotent producer takes any refusal of a batch for fatal.
    settings = {"enable_idempotence": False} if options.singly else {}
    producer = KafkaProducer(
        bootstrap_servers=options.bootstrap, compression_type=codec, **settings
    )
    with closing(producer):
        (send_singly if options.singly else send_input)(producer, options.topic)


def transact(options):
    producer = KafkaProducer(bootstrap_servers=options.bootstrap, transactional_id=options.id)
    with closing(producer):
        producer.init_transactions()
        producer.begin_transaction()
        send_input(producer, options.topic)
        offsets = {TopicPartition(options.topic, 0): OffsetAndMetadata(options.offset, "", -1)}
        producer.send_offsets_to_transaction(offsets, options.group)
        if options.commit:
            producer.commit_transaction()
        else:
            producer.abort_transaction()


def let_joins_finish(consumer):
    """kafka-python 3.0 drops a join that ends between two polls, and then joins again or hangs."""
    join = consumer._coordinator.ensure_active_group
    consumer._coordinator.ensure_active_group = lambda timeout_ms: join(timeout_ms=None)


def consume(options):
    group = {
        "group_id": options.group,
        "group_instance_id": options.instance,
        "auto_offset_reset": "earliest",
        "auto_commit_interval_ms": 100,
        "heartbeat_interval_ms": 100,
    }
    if options.cooperative:
        group["partition_assignment_strategy"] = [CooperativeStickyAssignor]
    with new_consumer(options, **group) as consumer:
        let_joins_finish(consumer)
        consumer.subscribe([options.topic], listener=RebalanceReporter())
        report_records(consumer)


def replay(options):
    partition = TopicPartition(options.topic, 0)
    with new_consumer(options, isolation_level=options.isolation) as consumer:
        found = consumer.offsets_for_times({partition: options.time})
        consumer.assign([partition])
        consumer.seek(partition, found[partition].offset)
        report_records(consumer)


class RebalanceReporter(ConsumerRebalanceListener):
    def on_partitions_assigned(self, assigned):
        report_partitions("assigned", assigned)

    def on_partitions_revoked(self, revoked):
        report_partitions("revoked", revoked)


def new_admin(options):
    return closing(KafkaAdminClient(bootstrap_servers=options.bootstrap))


def new_consumer(options, **group):
    return closing(
        KafkaConsumer(bootstrap_servers=options.bootstrap, fetch_max_wait_ms=100, **group)
    )


def send_input(producer, topic):
    for future in [send(producer, topic, record) for record in input_records()]:
        report_ack(future.get())


def send_singly(producer, topic):
    for record in input_records():
        try:
            report_ack(send(producer, topic, record).get())
        except InvalidRecordError as error:
            report("invalid", reason=str(error))


def send(producer, topic, record):
    return producer.send(
        topic,
        partition=record.partition,
        timestamp_ms=record.timestamp,
        key=record.key,
        value=record.value,
        headers=record.headers,
    )


def report_ack(ack):
    report("acked", partition=ack.partition, offset=ack.offset)


def report_records(consumer):
    for _ in until_input_ends():
        for records in consumer.poll(timeout_ms=50).values():
            for record in records:
                report(
                    "record",
                    offset=record.offset,
                    partition=record.partition,
                    timestamp=record.timestamp,
                    key=record.key,
                    value=record.value,
                    headers=record.headers,
                )


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    run(create, describe, delete, produce, transact, consume, replay)
