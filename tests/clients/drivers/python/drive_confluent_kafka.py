"""Drives confluent-kafka, and so librdkafka. The interface is in ../README.md."""

from contextlib import closing

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from interface import input_records, report, report_partitions, run, until_input_ends

# The library raises an error when its queue is full, where others block.
MAX_QUEUED_RECORDS = 10_000


def create(options):
    admin = AdminClient(settings(options))
    admin.create_topics([NewTopic(options.topic, options.partitions)])[options.topic].result()


def describe(options):
    topics = AdminClient(settings(options)).list_topics().topics
    report("described", partitions=len(topics[options.topic].partitions))


def delete(options):
    admin = AdminClient(settings(options))
    admin.delete_topics([options.topic])[options.topic].result()


def produce(options):
    batching = {"compression.type": options.codec}
    if options.singly:
        batching |= {"batch.num.messages": 1, "enable.idempotence": True}
    send_input(Producer(settings(options) | batching), options.topic)


def transact(options):
    producer = Producer(settings(options) | {"transactional.id": options.id})
    producer.init_transactions()
    producer.begin_transaction()
    send_input(producer, options.topic)
    with closing(new_consumer(options, {"group.id": options.group})) as consumer:
        group = consumer.consumer_group_metadata()
    producer.send_offsets_to_transaction([TopicPartition(options.topic, 0, options.offset)], group)
    if options.commit:
        producer.commit_transaction()
    else:
        producer.abort_transaction()


def consume(options):
    group = {
        "group.id": options.group,
        "group.instance.id": options.instance,
        "auto.offset.reset": "earliest",
        "auto.commit.interval.ms": 100,
    }
    group |= {"group.protocol": "consumer"} if options.assigned else {"heartbeat.interval.ms": 100}
    if options.cooperative:
        group["partition.assignment.strategy"] = "cooperative-sticky"
    consumer = new_consumer(options, group)
    consumer.subscribe(
        [options.pattern or options.topic],
        on_assign=lambda _, partitions: report_partitions("assigned", partitions),
        on_revoke=lambda _, partitions: report_partitions("revoked", partitions),
    )
    report_records(consumer)


def replay(options):
    # The library wants a group id even from a consumer that joins no group.
    no_group = {"group.id": "unused", "enable.auto.commit": False}
    consumer = new_consumer(options, no_group | {"isolation.level": options.isolation})
    consumer.assign(consumer.offsets_for_times([TopicPartition(options.topic, 0, options.time)]))
    report_records(consumer)


def settings(options):
    return {"bootstrap.servers": options.bootstrap} | options.properties


def new_consumer(options, group):
    return Consumer(settings(options) | group | {"fetch.wait.max.ms": 100})


def send_input(producer, topic):
    for record in input_records():
        producer.produce(topic, on_delivery=report_ack, **vars(record))
        producer.poll(0)
        while len(producer) >= MAX_QUEUED_RECORDS:
            producer.poll(0.1)
    producer.flush()


def report_ack(error, message):
    if not error:
        report("acked", partition=message.partition(), offset=message.offset())
    elif error.code() == KafkaError.INVALID_RECORD:
        report("invalid", reason=error.str())
    else:
        raise KafkaException(error)


def report_records(consumer):
    for _ in until_input_ends():
        message = consumer.poll(0.05)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        report(
            "record",
            offset=message.offset(),
            partition=message.partition(),
            timestamp=message.timestamp()[1],
            key=message.key(),
            value=message.value(),
            headers=message.headers() or [],
        )
    consumer.close()


if __name__ == "__main__":
    run(create, describe, delete, produce, transact, consume, replay)
