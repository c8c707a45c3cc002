"""Every client's producer goes on after a topic has refused its poison records."""

import json

import pytest

from harness.cases import each_client
from harness.clients import JAVA, KAFKA_GO, KAFKA_PYTHON
from harness.records import Record
from harness.rest import request

pytestmark = pytest.mark.own_feature

COUNT = 30
# The very first, before the partition knows the producer, and two in the thick of the stream.
POISON = (0, 10, 11)

# The others show their users no more than the error's code.
SHOW_THE_REASON = (JAVA, KAFKA_GO, KAFKA_PYTHON)


@pytest.fixture
def node(own_node):
    """The first schema of a new node has the id 1, which the drivers can send as text."""
    return own_node


@each_client()
def test_only_the_poison_is_lost_and_the_rest_stays_in_order(client, driver, node, probe, topic):
    probe.create_topic(topic, settings={"ottla.value.schema.validation": "full"})
    schema = {"schemaType": "JSON", "schema": json.dumps({"type": "integer"})}
    assert (
        request(f"{node.registry_url}/subjects/{topic}-value/versions", "POST", schema).status
        == 200
    )
    values = [json.dumps("poison" if number in POISON else number) for number in range(COUNT)]
    # Java puts two tiny records in one batch, whatever its batch.size.
    records = [Record("\0\0\0\0\1" + value.ljust(40)) for value in values]

    # Java and librdkafka have further batches in flight behind the poison.
    producer = driver.producer(singly=True)
    producer.send(records)
    producer.finish()

    assert probe.read(topic) == [it for number, it in enumerate(records) if number not in POISON]
    assert len(producer.events("acked")) == COUNT - len(POISON)
    reasons = [event["reason"] for event in producer.events("invalid")]
    assert len(reasons) == len(POISON)
    if client in SHOW_THE_REASON:
        assert all("does not fit the schema with id 1" in reason for reason in reasons), reasons
