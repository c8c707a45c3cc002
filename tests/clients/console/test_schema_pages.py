"""Subjects and their versions, and records that are decoded and encoded by them."""

import json

import pytest
from playwright.sync_api import expect

from harness.console import register
from harness.records import Record

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]

ID = {"name": "id", "type": "long"}
NOTE = {"name": "note", "type": "string", "default": ""}


def avro(*fields):
    return json.dumps({"type": "record", "name": "Order", "fields": fields})


def test_a_subject_shows_its_versions_and_what_each_changed(console, node, topic):
    subject = f"a/<u>{topic}"
    register(node, subject, avro(ID))
    register(node, subject, avro(ID, NOTE))

    console.open("schemas")
    console.enter({"Filter subjects": topic})
    columns = ["Subject", "Format", "Latest version"]
    console.expect_rows("Schemas", columns, [(subject, "Avro", "2")])
    console.follow(subject)
    expect(console.main).to_contain_text("BACKWARD")
    console.page.get_by_label("Changes since version 1").check()
    expect(console.main.get_by_role("insertion").filter(has_text='"note"')).to_be_visible()
    expect(console.main.get_by_role("deletion")).to_have_count(0)

    console.follow("Version 1")
    expect(console.main.locator("pre")).not_to_contain_text("note")


def test_records_are_decoded_filtered_and_encoded_by_their_schemas(console, node, probe, topic):
    as_avro = register(node, f"{topic}-value", avro(ID))
    as_json = register(node, f"{topic}-json", '{"type": "object"}', "JSON")
    proto = 'syntax = "proto3"; message Till { string city = 1; }'
    as_protobuf = register(node, f"{topic}-proto", proto, "PROTOBUF")
    shown = {
        as_avro + b"\xfe" + b"\xff" * 8 + b"\x01": 'Avro{"id": 9223372036854775807}',
        as_json + b'{"n":123456789012345678901}': 'JSON Schema{"n": 123456789012345678901}',
        as_protobuf + b"\0\x0a\x04Oslo": 'Protobuf{"city": "Oslo"}',
        b"\0\x7f\0\0\0\x01": "Binary00 7f 00 00 00 01",
    }
    probe.create_topic(topic)
    probe.produce(topic, [Record(value) for value in shown])

    console.open("topics", topic, query="start=oldest")
    console.expect_rows("Records", ["Value"], [(text,) for text in shown.values()])
    console.press("Open offset 3 of partition 0")
    expect(console.region("Value")).to_contain_text("Not decoded")
    console.press("Close")

    console.press("Produce a record")
    expect(console.dialog.get_by_label("Value format")).to_have_value("schema")
    console.enter({"Value": '{"id": "seven"}'})
    console.press("Produce")
    expect(console.dialog.get_by_role("alert")).to_contain_text("does not fit")
    console.enter({"Value": '{"id": 9007199254740993}'})
    console.press("Produce")
    expect(console.dialog).to_be_hidden()

    console.open("topics", topic, query="filter=740993")
    console.expect_rows("Records", ["Offset", "Value"], [("4", 'Avro{"id": 9007199254740993}')])
