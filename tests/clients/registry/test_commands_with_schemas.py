"""`ottla produce` and `ottla consume`, opposite confluent-kafka's serializers."""

import json

import pytest
import python_client
from confluent_kafka import Producer
from confluent_kafka.schema_registry import header_schema_id_serializer

from harness.commands import Commands
from harness.waiting import TIMEOUT_SECONDS

pytestmark = [pytest.mark.suite(name="cli"), pytest.mark.own_feature]

ITEM = "crème\nbrûlée"
FORMATS = ["avro", "json", "protobuf"]


@pytest.fixture
def ottla(node, processes):
    return Commands(processes, node.address, {"schema.registry.url": node.registry_url})


@pytest.fixture
def numbers(ottla, probe, topic):
    """A topic whose keys are Avro strings, and whose values are Avro longs or null."""
    probe.create_topic(topic)
    ottla(f"schema register {topic}-key - -t avro", '"string"')
    ottla(f"schema register {topic}-value - -t avro", '["null", "long"]')


@pytest.mark.parametrize("in_header", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_serializers_record_is_decoded_and_encoded_again(
    format, in_header, ottla, node, probe, topic
):
    registry, source = python_client.connect([node.registry_url]), f"{topic}-{format}"
    settings = {"schema.id.serializer": header_schema_id_serializer} if in_header else {}
    where = python_client.context(topic, format, headers=[])
    value = python_client.serializers(registry, settings)[format](ITEM, where)
    for name in (source, topic):
        probe.create_topic(name)
    producer = Producer({"bootstrap.servers": node.address})
    producer.produce(source, value, "plain", headers=where.headers)
    assert producer.flush(TIMEOUT_SECONDS) == 0

    (record,) = ottla.records(f"consume {source} -e --decode")
    assert (record["key"], record["value"]["item"]) == ("plain", ITEM)
    assert record["value_schema"]["type"] == format.upper()
    assert json.loads(ottla(f"consume {source} -ed").text) == record["value"]

    assert "Add --schema" in ottla.refusal(f"produce {topic} -i json", json.dumps(record))
    ottla(f"produce {topic} -i json --schema {source}-value", json.dumps(record))
    copy = ottla(f"consume {topic} -e -f %v").raw
    assert python_client.read([node.registry_url], topic, {format: copy.hex()}) == {format: ITEM}
    assert ottla.records(f"consume {topic} -e")[0]["headers"] == []


def test_keys_nulls_and_tombstones_survive_a_copy(ottla, probe, numbers, topic):
    lines = ['"long"\t9007199254740993', '"null"\tnull', '"tombstone"\t']
    ottla(rf"produce {topic} -K '\t' -Z --schema --key-schema", "\n".join(lines))
    probe.create_topic(f"{topic}-copy")

    decoded = ottla(f"consume {topic} -ed --json").raw
    ottla(f"produce {topic}-copy -i json -s {topic}-value:1 --key-schema {topic}-key", decoded)

    assert ottla(f"consume {topic} -edk").lines[:2] == lines[:2]
    original, copy = (ottla.records(f"consume {topic}{end} -e") for end in ("", "-copy"))
    assert [record.get("value", "binary") is None for record in original] == [False, False, True]
    assert [record | {"topic": topic} for record in copy] == original


def test_a_protobuf_message_is_chosen_and_its_import_followed(ottla, probe, topic):
    probe.create_topic(topic)
    money = 'syntax = "proto3"; message Money { int32 cents = 1; }'
    shop = """syntax = "proto3"; import "money.proto";
        message Order { string item = 1; } message Refund { Money amount = 1; }"""
    ottla(f"schema register {topic}-money - -t protobuf", money)
    reference = f"-r money.proto:{topic}-money:latest"
    schema_id = ottla.json(f"schema register {topic} - -t protobuf {reference}", shop)["id"]

    refund = '{"amount":{"cents":5}}'
    assert "amount" in ottla.refusal(f"produce {topic} --schema-id {schema_id}", refund)
    ottla(f"produce {topic} --schema-id {schema_id} --message Refund", refund)

    assert ottla(f"consume {topic} -ed").lines == [refund]


def test_a_json_payload_keeps_its_digits_and_takes_one_line(ottla, probe, topic):
    probe.create_topic(topic)
    ottla(f"schema register {topic}-value - -t json", '{"type": "array"}')

    ottla(f"produce {topic} --input whole --schema", '[\n0.10000000000000000000001,\n"\x9b"]\n')

    assert ottla(f"consume {topic} -ed").raw.decode() == '[0.10000000000000000000001,"\x9b"]\n'
    assert '[0.10000000000000000000001,"\\u009b"]' in ottla(f"consume {topic} -ed --json").text


def test_a_misfit_is_named_and_the_lines_before_it_are_written(ottla, numbers, topic):
    refusal = ottla.refusal(f"produce {topic} --schema", '1\n\n"two"\n3\n')

    assert "line 3: its value does not fit the schema" in refusal
    assert "not JSON" in ottla.refusal(f"produce {topic} --schema", "four")
    assert "there is no schema" in ottla.refusal(f"produce {topic} --schema {topic}-value:2", "5")
    assert ottla(f"consume {topic} -ed").lines == ["1"]


def test_a_group_stops_before_a_record_that_cannot_be_decoded(ottla, probe, numbers, topic, group):
    ottla(f"produce {topic} --schema", "1")
    ottla(f"produce {topic}", b"no schema\n\0\x7f\x7f\x7f\x7f unknown schema\n")

    printed = ottla(f"consume {topic} -ed -g {group}", status=1)

    assert printed.lines == ["1", "no schema"]
    assert f"the value at offset 2 of {topic}-0" in printed.errors
    assert probe.committed(group) == {0: 2}
    assert len(ottla(f"consume {topic} -e --decode=key").lines) == 3
