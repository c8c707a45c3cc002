"""`kill -9` under load loses, duplicates and reorders nothing that an idempotent producer sent."""

import threading

import pytest

from harness.clients import CONFLUENT_KAFKA, JAVA
from harness.records import Record, by_partition
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="crash")

KILLS = 4
ACKS_BETWEEN_KILLS = 5000
PARTITIONS = 3

# Small batches keep many requests under way, and a small buffer keeps the backlog short.
PROPERTIES = {
    JAVA: {"batch.size": 2000, "buffer.memory": 1_000_000, "max.block.ms": 120_000},
    CONFLUENT_KAFKA: {"batch.size": 2000},
}


def endless_records(sent, enough):
    while not enough.is_set():
        sent.append(Record(f"{len(sent):0100}", partition=len(sent) % PARTITIONS))
        yield sent[-1]


@pytest.mark.parametrize("client", PROPERTIES, ids=lambda client: client.name)
@pytest.mark.parametrize(
    "in_flight",
    [
        1,
        pytest.param(
            5, marks=pytest.mark.better("after a crash Kafka recalls only the last batch")
        ),
    ],
)
def test_every_record_is_stored_once_and_in_order(client, in_flight, driver, node, probe, topic):
    probe.create_topic(topic, PARTITIONS, {"segment.bytes": str(1 << 20)})
    properties = PROPERTIES[client] | {
        "enable.idempotence": True,
        "max.in.flight.requests.per.connection": in_flight,
        "reconnect.backoff.ms": 20,
        "reconnect.backoff.max.ms": 100,
    }
    producer = driver.producer(properties=properties)
    sent, enough = [], threading.Event()
    load = threading.Thread(target=producer.send, args=[endless_records(sent, enough)], daemon=True)
    load.start()

    def kill_repeatedly():
        for _ in range(KILLS):
            producer.wait_for_more_acks(ACKS_BETWEEN_KILLS)
            node.kill()
            node.start()

    kill_repeatedly()
    # An fsync widens the gap between an append and its answer. A kill there makes the producer
    # send again what the log already holds.
    probe.set_topic_setting(topic, "flush.messages", "1")
    kill_repeatedly()
    producer.wait_for_more_acks(ACKS_BETWEEN_KILLS)
    enough.set()
    wait_until(lambda: not load.is_alive(), "the producer to take its last record")
    producer.finish()

    assert probe.read(topic) == by_partition(sent)
    assert producer.acked_offsets() == {
        partition: list(range(len(sent[partition::PARTITIONS]))) for partition in range(PARTITIONS)
    }
