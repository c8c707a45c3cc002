"""The migration in docs/migrating.md: from a real Kafka with MirrorMaker 2, and back."""

import re
import signal
from dataclasses import dataclass

import pytest

from harness.broker import KAFKA
from harness.clients import CONFLUENT_KAFKA
from harness.driver import Driver
from harness.installed import REPOSITORY, java
from harness.node import standalone
from harness.probe import Probe
from harness.records import Record, by_partition, numbered
from harness.waiting import wait_until, wait_until_equal

pytestmark = pytest.mark.suite(name="mirror-maker")

ORDERS, CUSTOMERS = "orders", "customers"
GROUP = "billing"
PARTITIONS = 3
SOME_CUSTOMERS = [Record("Ada", key="1", headers=(("from", "web"),)), Record(None, key="2")]
FEW_PARTITIONS = {"offsets.topic.num.partitions": 3}
# MirrorMaker looks for plug-ins once for itself, and again for the target's worker.
QUICK_START = {f"{scope}plugin.discovery": "service_load" for scope in ("", "kafka.", "ottla.")}


@pytest.fixture
def node_settings():
    return FEW_PARTITIONS


@pytest.fixture
def kafka(processes):
    with standalone(KAFKA, processes, FEW_PARTITIONS, node_id=2) as node:
        node.start()
        yield Side("kafka", node.address)


@pytest.fixture
def ottla(own_node):
    return Side("ottla", own_node.address)


@dataclass
class Side:
    """A cluster, under its name in MirrorMaker's settings."""

    name: str
    address: str

    @property
    def probe(self):
        return Probe(self.address)

    def has_read_all(self):
        offsets = self.probe.committed(GROUP)
        return len(offsets) == PARTITIONS and not self.probe.read(ORDERS, start=offsets)


class Shop:
    """An application that writes orders in transactions, and reads them in a group."""

    def __init__(self, processes):
        self._processes = processes
        self.sent = []
        self.received = []

    def start(self, side):
        self._side = side
        driver = Driver(CONFLUENT_KAFKA, self._processes, side.address, ORDERS)
        self._consumer = driver.consumer(GROUP)

    def sell(self):
        orders = numbered(f"order after {len(self.sent)}", 60, PARTITIONS)
        self._side.probe.transact("shop", ORDERS, numbered("void", 9, PARTITIONS), commit=False)
        self._side.probe.transact("shop", ORDERS, orders, commit=True)
        self.sent += orders

    def stop(self):
        self._consumer.wait_for_records(len(self.sent) - len(self.received))
        self._consumer.finish()
        self.received += self._consumer.records()


def documented_settings():
    """The page's two blocks of settings: the whole file, and what the way back changes."""
    page = (REPOSITORY / "docs/migrating.md").read_text()
    blocks = re.findall(r"```properties(.*?)```", page, re.DOTALL)
    return [dict(re.findall(r"^ *([^#\s]+) = (.*)", block, re.MULTILINE)) for block in blocks]


def migrate(shop, source, target, settings, processes):
    addresses = {f"{side.name}.bootstrap.servers": side.address for side in (source, target)}
    file = processes.write_properties("mirror", settings | addresses | QUICK_START)
    command = java("org.apache.kafka.connect.mirror.MirrorMaker")
    mirror = processes.start("mirror-maker", [*command, file, "--clusters", target.name])
    mirror.wait_for(lambda: ORDERS in target.probe.metadata().topics, "it to create the topic")
    shop.sell()

    shop.stop()
    wait_until_equal(lambda: target.probe.read(ORDERS), by_partition(shop.sent))
    wait_until_equal(lambda: target.probe.read(CUSTOMERS), SOME_CUSTOMERS)
    wait_until(target.has_read_all, "the group's offsets to be copied")
    mirror.terminate(128 + signal.SIGTERM)
    shop.start(target)
    shop.sell()


def test_an_application_moves_from_kafka_and_back(kafka, ottla, processes):
    kafka.probe.create_topic(ORDERS, PARTITIONS, {"retention.ms": "123456789"})
    kafka.probe.create_topic(CUSTOMERS, settings={"cleanup.policy": "compact"})
    kafka.probe.produce(CUSTOMERS, SOME_CUSTOMERS)
    shop = Shop(processes)
    shop.start(kafka)
    shop.sell()
    wait_until(kafka.has_read_all, "the group to commit")
    there, reversal = documented_settings()

    migrate(shop, kafka, ottla, there, processes)

    assert ottla.probe.topic_setting(ORDERS, "retention.ms") == "123456789"
    assert ottla.probe.topic_setting(CUSTOMERS, "cleanup.policy") == "compact"
    for topic in (ORDERS, CUSTOMERS):
        kafka.probe.delete_topic(topic)
    undirected = {key: value for key, value in there.items() if not re.match("kafka|ottla", key)}

    migrate(shop, ottla, kafka, undirected | reversal, processes)

    shop.stop()
    assert by_partition(shop.received) == by_partition(shop.sent)
    times = [order.timestamp for order in kafka.probe.read(ORDERS)]
    assert times == [order.timestamp for order in by_partition(shop.sent)]
