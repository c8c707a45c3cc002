"""A client inside the test's own process, which sets a scene and checks an outcome cheaply."""

import logging
from contextlib import closing

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from harness.records import Record
from harness.waiting import TIMEOUT_SECONDS, wait_until


class Probe:
    """Each call makes a new client, so that none has to notice a restart or an old answer."""

    def __init__(self, bootstrap):
        self._settings = {"bootstrap.servers": bootstrap, "logger": logging.getLogger("probe")}

    def create_topic(self, topic, partitions=1, settings=None, replicas=None):
        """`replicas` are the node ids for each partition, with the preferred leader first."""
        admin = AdminClient(self._settings)
        placement = {"replica_assignment": [replicas] * partitions} if replicas else {}
        new_topic = NewTopic(topic, partitions, config=settings or {}, **placement)
        admin.create_topics([new_topic])[topic].result(TIMEOUT_SECONDS)
        self.wait_for_partitions(topic, partitions)

    def delete_topic(self, topic):
        admin = AdminClient(self._settings)
        admin.delete_topics([topic])[topic].result(TIMEOUT_SECONDS)
        self.wait_for_partitions(topic, 0)

    def wait_for_partitions(self, topic, count):
        """A count of 0 means that the topic does not exist."""
        wait_until(lambda: len(self._partitions(topic)) == count, f"{count} partitions in {topic}")

    def topic_setting(self, topic, name):
        admin = AdminClient(self._settings)
        resource = ConfigResource("topic", topic)
        return admin.describe_configs([resource])[resource].result(TIMEOUT_SECONDS)[name].value

    def set_topic_setting(self, topic, name, value):
        admin = AdminClient(self._settings)
        change = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[change])
        admin.incremental_alter_configs([resource])[resource].result(TIMEOUT_SECONDS)

    def produce(self, topic, records, settings=None):
        producer = Producer(self._settings | {"enable.idempotence": True} | (settings or {}))
        _send(producer, topic, records)

    def transact(self, transactional_id, topic, records, *, commit):
        producer = Producer(self._settings | {"transactional.id": transactional_id})
        producer.init_transactions(TIMEOUT_SECONDS)
        producer.begin_transaction()
        _send(producer, topic, records)
        end = producer.commit_transaction if commit else producer.abort_transaction
        end(TIMEOUT_SECONDS)

    def read(self, topic, isolation="read_committed", start=None):
        """Every record in the topic, partition by partition. `start` maps partitions to offsets."""
        starts = start or dict.fromkeys(self._partitions(topic), OFFSET_BEGINNING)
        places = (TopicPartition(topic, *entry) for entry in sorted(starts.items()))
        return [record for place in places for record in self._read(place, isolation)]

    def commit(self, group, topic, offsets):
        """`offsets` maps partitions to offsets."""
        partitions = [TopicPartition(topic, *entry) for entry in offsets.items()]
        with self._consumer({"group.id": group}) as consumer:
            consumer.commit(offsets=partitions, asynchronous=False)

    def committed(self, group):
        """Maps partitions to offsets, for a group that reads one topic."""
        admin = AdminClient(self._settings)
        answer = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]
        partitions = answer.result(TIMEOUT_SECONDS).topic_partitions
        return {each.partition: each.offset for each in partitions if each.offset >= 0}

    def group_type(self, group):
        """`classic` or `consumer`."""
        admin = AdminClient(self._settings)
        listed = admin.list_consumer_groups().result(TIMEOUT_SECONDS).valid
        return next(each.type.name.lower() for each in listed if each.group_id == group)

    def metadata(self):
        # Asking for all topics never creates one.
        return AdminClient(self._settings).list_topics(timeout=TIMEOUT_SECONDS)

    def _partitions(self, topic):
        found = self.metadata().topics.get(topic)
        return sorted(found.partitions) if found else []

    def _read(self, place, isolation):
        settings = {"enable.partition.eof": True, "check.crcs": True, "fetch.wait.max.ms": 10}
        with self._consumer(settings | {"isolation.level": isolation}) as consumer:
            consumer.list_topics(place.topic, TIMEOUT_SECONDS)
            consumer.assign([place])
            while (message := consumer.poll(TIMEOUT_SECONDS)) is not None:
                if message.error() is None:
                    yield _to_record(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    return
                else:
                    raise KafkaException(message.error())
        raise TimeoutError(f"never reached the end of {place.topic}-{place.partition}")

    def _consumer(self, settings):
        unused_group = {"group.id": "probe", "enable.auto.commit": False}
        return closing(Consumer(self._settings | unused_group | settings))


def _send(producer, topic, records):
    # Without the topic's metadata, the first records would wait for a timer of a second.
    producer.list_topics(topic, TIMEOUT_SECONDS)
    errors = []
    for record in records:
        fields = vars(record) | {"headers": list(record.headers)}
        producer.produce(topic, on_delivery=lambda error, _: errors.append(error), **fields)
    producer.flush(TIMEOUT_SECONDS)
    assert errors == [None] * len(records), f"not all delivered: {set(map(str, errors))}"


def _to_record(message):
    return Record(
        value=_text(message.value()),
        key=_text(message.key()),
        headers=tuple((name, _text(value)) for name, value in message.headers() or ()),
        partition=message.partition(),
        timestamp=message.timestamp()[1],
    )


def _text(data):
    return None if data is None else data.decode()
