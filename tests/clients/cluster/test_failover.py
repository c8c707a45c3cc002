"""Nodes stop and die under Java and librdkafka clients, which fail no request and lose nothing."""

import threading
from collections import Counter

import pytest

from harness.clients import CONFLUENT_KAFKA, JAVA
from harness.driver import Driver
from harness.records import Record, by_partition
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="cluster")

PARTITIONS = 6
PAUSE_SECONDS = 0.002
ACKS_BETWEEN_FAULTS = 300


class Stream:
    """A producer that sends steadily until it is told to finish. A failed record ends it."""

    def __init__(self, driver, key):
        self.key = key
        self.sent = []
        self.producer = driver.producer(properties={"enable.idempotence": True})
        self._enough = threading.Event()
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()

    def _send(self):
        while not self._enough.wait(PAUSE_SECONDS):
            number = len(self.sent)
            self.sent.append(Record(str(number), self.key, partition=number % PARTITIONS))
            self.producer.send(self.sent[-1:])

    def stop_sending(self):
        self._enough.set()
        wait_until(lambda: not self._sender.is_alive(), "the producer to take its last record")


class Traffic:
    """A producer and a member of one group for each client."""

    def __init__(self, drivers, group):
        self.members = [driver.consumer(group) for driver in drivers.values()]
        for member in self.members:
            member.wait_to_own(PARTITIONS // len(drivers))
        self.streams = [Stream(driver, name) for name, driver in drivers.items()]
        self._group = group

    def wait_for_progress(self):
        for stream in self.streams:
            stream.producer.wait_for_more_acks(ACKS_BETWEEN_FAULTS)

    def finish_and_check(self, probe, topic):
        for stream in self.streams:
            stream.stop_sending()
            stream.producer.finish()
            assert len(stream.producer.events("acked")) == len(stream.sent)

        stored = probe.read(topic)
        for stream in self.streams:
            assert [each for each in stored if each.key == stream.key] == by_partition(stream.sent)

        ends = Counter(record.partition for record in stored)
        wait_until(lambda: probe.committed(self._group) == ends, "the group to commit everything")
        for member in self.members:
            member.finish()
        assert {record for member in self.members for record in member.records()} == set(stored)


@pytest.fixture
def traffic(cluster, processes, probe, topic, group):
    probe.create_topic(topic, PARTITIONS)
    drivers = {
        client.name: Driver(client, processes, cluster.address, topic)
        for client in (JAVA, CONFLUENT_KAFKA)
    }
    traffic = Traffic(drivers, group)
    traffic.wait_for_progress()
    yield traffic
    for stream in traffic.streams:
        stream.stop_sending()


def test_a_rolling_restart(traffic, cluster, probe, topic):
    for node in cluster.nodes:
        node.stop()
        traffic.wait_for_progress()
        cluster.make_whole()

    traffic.wait_for_progress()
    traffic.finish_and_check(probe, topic)


def test_a_killed_leader(traffic, cluster, probe, topic):
    leader = cluster[probe.metadata().topics[topic].partitions[0].leader]

    leader.kill()
    cluster.wait_for_partition(topic, lambda it: it.leader not in (-1, leader.id), "a new leader")
    traffic.wait_for_progress()

    traffic.finish_and_check(probe, topic)
    cluster.make_whole()
