"""An idempotent producer goes on after a topic has refused its poison records."""

import json

import pytest

from harness.clients import CONFLUENT_KAFKA, JAVA
from harness.records import Record
from harness.rest import request

pytestmark = pytest.mark.own_feature

COUNT = 300
# The very first, before the partition knows the producer, and two in the thick of the stream.
POISON = (0, 100, 101)

# One record a batch, so that only the poison is refused, with other batches in flight behind it.
PROPERTIES = {JAVA: {"batch.size": 1}, CONFLUENT_KAFKA: {"batch.num.messages": 1}}


@pytest.fixture
def node(own_node):
    """The first schema of a new node has the id 1, which the drivers can send as text."""
    return own_node


@pytest.mark.parametrize(
    "client",
    [pytest.param(it, id=it.name, marks=pytest.mark.suite(name=it.name)) for it in PROPERTIES],
)
def test_only_the_poison_is_lost_and_the_rest_stays_in_order(client, driver, node, probe, topic):
    probe.create_topic(topic, settings={"ottla.value.schema.validation": "full"})
    schema = {"schemaType": "JSON", "schema": json.dumps({"type": "integer"})}
    assert (
        request(f"{node.registry_url}/subjects/{topic}-value/versions", "POST", schema).status
        == 200
    )
    values = [json.dumps("poison" if number in POISON else number) for number in range(COUNT)]
    records = [Record("\0\0\0\0\1" + value) for value in values]

    properties = PROPERTIES[client] | {"enable.idempotence": True}
    producer = driver.producer(properties=properties)
    producer.send(records)
    producer.finish()

    assert probe.read(topic) == [it for number, it in enumerate(records) if number not in POISON]
    assert len(producer.events("acked")) == COUNT - len(POISON)
    reasons = [event["reason"] for event in producer.events("invalid")]
    assert len(reasons) == len(POISON)
    assert all("does not fit the schema with id 1" in reason for reason in reasons), reasons
