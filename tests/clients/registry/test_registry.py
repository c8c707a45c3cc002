"""The registry clients of confluent-kafka, Confluent's JavaScript library and franz-go."""

import json
from contextlib import closing

import pytest
import python_client
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import header_schema_id_serializer

from harness.broker import broker_under_test
from harness.cluster import Cluster
from harness.installed import BUILT_DRIVERS
from harness.probe import Probe
from harness.waiting import TIMEOUT_SECONDS

pytestmark = [pytest.mark.suite(name="registry"), pytest.mark.own_feature]

CLIENTS = ["python", "javascript", "go"]
PROGRAMS = {
    "javascript": ["node", str(BUILT_DRIVERS / "schemaregistry/driver.js")],
    "go": [str(BUILT_DRIVERS / "go/franz-go-sr")],
}
ITEM = "crème brûlée"


@pytest.fixture
def drive(processes):
    """Runs one command in a new client, which has nothing in its caches."""

    def run(client, command, **options):
        if client == "python":
            return getattr(python_client, command)(**options)
        program = processes.run(client, [*PROGRAMS[client], command, json.dumps(options)])
        return json.loads(program.output[-1])

    return run


def check_items(items, records):
    assert set(items) <= set(records)
    assert set(items.values()) == {ITEM}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_writes_for_every_other_and_evolves_its_schema(node, drive, client, topic):
    where = {"urls": [node.registry_url], "topic": topic}

    records = drive(client, "write", item=ITEM, **where)

    for reader in CLIENTS:
        check_items(drive(reader, "read", records=records, **where), records)
    assert drive(client, "evolve", **where) == [1, 2]


@pytest.mark.parametrize("settings", [{}, {"schema.id.serializer": header_schema_id_serializer}])
def test_records_cross_a_topic_with_an_id_or_a_guid(node, probe, topic, settings):
    urls, broker = [node.registry_url], {"bootstrap.servers": node.address}
    serializers = python_client.serializers(python_client.connect(urls), settings)
    deserializers = python_client.deserializers(python_client.connect(urls))
    probe.create_topic(topic)
    producer = Producer(broker)
    for format, serialize in serializers.items():
        where = python_client.context(topic, format, headers=[])
        producer.produce(topic, serialize(ITEM, where), format, headers=where.headers)
    assert producer.flush(TIMEOUT_SECONDS) == 0

    with closing(Consumer(broker | {"group.id": topic})) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        messages = consumer.consume(len(serializers), TIMEOUT_SECONDS)

    for message, (format, deserialize) in zip(messages, deserializers.items(), strict=True):
        assert bool(message.headers()) == bool(settings)
        where = python_client.context(topic, format, message.headers())
        assert deserialize(message.value(), where) == ITEM


def test_every_client_goes_on_when_the_node_that_it_asks_first_and_that_leads_dies(
    processes, drive
):
    with Cluster(broker_under_test(), processes) as cluster:
        cluster.format()
        cluster.make_whole()
        written = {
            client: drive(client, "write", urls=[node.registry_url], topic=client, item=ITEM)
            for client, node in zip(CLIENTS, cluster.nodes, strict=True)
        }
        leader = cluster[Probe(cluster.address).metadata().topics["_schemas"].partitions[0].leader]
        urls = [
            node.registry_url for node in sorted(cluster.nodes, key=lambda it: it is not leader)
        ]

        leader.kill()

        for client, records in written.items():
            check_items(drive(client, "read", urls=urls, topic=client, records=records), records)
            assert drive(client, "write", urls=urls, topic=client, item=ITEM) == records
            assert drive(client, "evolve", urls=urls, topic=client) == [1, 2]
