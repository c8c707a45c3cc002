"""`ottla schema`, against a node's registry."""

import json

import pytest

from harness.commands import Commands
from harness.node import ReservedPort
from harness.rest import request
from harness.tools import table

pytestmark = [pytest.mark.suite(name="cli"), pytest.mark.own_feature]

ITEM = {"name": "item", "type": "string"}
COUNT = {"name": "count", "type": "int"}


@pytest.fixture
def ottla(node, processes):
    return Commands(processes, node.address, {"schema.registry.url": node.registry_url})


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def order(*fields):
    return json.dumps({"type": "record", "name": "Order", "fields": fields}, indent=2)


def versions(ottla, line):
    return {it["version"]: it["is_deleted"] for it in ottla.json(f"schema list {line}")}


@pytest.fixture
def two_versions(ottla, topic):
    for text in (order(ITEM), order(ITEM, COUNT | {"default": 1})):
        ottla(f"schema register {topic} - --type avro", text)


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("order.avsc", order(ITEM), "AVRO"),
        ("avro.json", "\ufeff" + order(ITEM).replace("\n", "\r\n"), "AVRO"),
        ("order.json", '{"type": "object", "title": "\u0085"}', "JSON"),
        ("order.proto", 'syntax = "proto3"; message Order { string item = 1; }', "PROTOBUF"),
    ],
    ids=["avro", "avro-from-windows", "json", "protobuf"],
)
def test_a_file_is_registered_listed_and_printed(name, text, kind, ottla, node, saved, topic):
    registered = ottla.json(f"schema register {topic} {saved(name, text)}")

    stored = request(f"{node.registry_url}/subjects/{topic}/versions/1").json()
    assert registered == {"subject": topic, "version": 1, "id": stored["id"], "type": kind}
    row = {"SUBJECT": topic, "VERSION": "1", "ID": str(stored["id"]), "TYPE": kind}
    assert row in table(ottla("schema list").text)
    assert ottla.json(f"schema get --id {stored['id']}")["schema"] == stored["schema"]
    printed = ottla(f"schema get {topic}").raw
    assert ottla.json(f"schema register {topic} - -t {kind}", printed) == registered
    assert "\u0085" not in ottla.at_terminal(f"schema get {topic}")


def test_a_bad_file_is_explained(ottla, saved, topic):
    cases = {
        saved("order.txt", order(ITEM)): "add --type",
        saved("empty.avsc", "\n"): "it is empty",
        saved("wide.avsc", order(ITEM).encode("utf-16")): "not UTF-8",
        saved("typo.avsc", order(ITEM | {"type": "strnig"})): "strnig",
        "absent.avsc": "absent.avsc: No such file",
    }

    for file, problem in cases.items():
        assert problem in ottla.refusal(f"schema register {topic} {file}")
    assert topic in ottla.refusal(f"schema get {topic}")


def test_check_and_register_follow_the_subjects_level(ottla, saved, topic):
    first, breaking = saved("1.avsc", order(ITEM)), saved("2.avsc", order(ITEM, COUNT))
    assert "has no versions" in ottla(f"schema check {topic} {first}").text
    ottla(f"schema register {topic} {first}")

    assert "count" in ottla(f"schema check {topic} {breaking}", status=2).text
    assert "count" in ottla.refusal(f"schema register {topic} {breaking}")

    level = ottla.json(f"schema compatibility {topic} --set forward")
    assert level == {"subject": topic, "value": "FORWARD", "source": "subject"}
    assert ottla.json(f"schema check {topic} {breaking}") == {"is_compatible": True, "reasons": []}
    assert ottla.json(f"schema register {topic} {breaking}")["version"] == 2
    level = ottla.json(f"schema compatibility {topic} --reset")
    assert (level["value"], level["source"]) == ("BACKWARD", "global")


def test_the_mode_decides_what_is_taken(ottla, saved, topic):
    file = saved("order.avsc", order({"name": "imported", "type": "int"}))

    ottla(f"schema mode {topic} --set readonly")
    assert "only" in ottla.refusal(f"schema register {topic} {file}").lower()

    ottla(f"schema mode {topic} --set import")
    imported = ottla.json(f"schema register {topic} {file} --id 9000 --version 7")
    assert (imported["id"], imported["version"]) == (9000, 7)


def test_delete_asks_first_and_is_soft_unless_permanent(ottla, two_versions, topic):
    assert "Add --yes" in ottla.refusal(f"schema delete {topic}")
    assert "It has 1,2" in ottla.refusal(f"schema delete {topic} -v 3 -y")

    assert "Delete version 2" in ottla.at_terminal(f"schema delete {topic} -v latest", "y\n")
    assert versions(ottla, topic) == {1: False}
    assert versions(ottla, f"{topic} --deleted") == {1: False, 2: True}
    assert "count" in ottla(f"schema get {topic} -v 2 --deleted").text

    assert ottla.json(f"schema delete {topic} --permanent -y")["versions"] == [1, 2]
    assert topic not in [it["subject"] for it in ottla.json("schema list --deleted")]


def test_a_subject_may_hold_what_a_url_would_take_for_its_own(ottla, topic):
    subject = f"{topic}/é?permanent=true#%2F"

    ottla(f"schema register '{subject}' - -t avro", '"string"')

    assert ottla.json(f"schema get '{subject}'")["subject"] == subject
    assert ottla.json(f"schema delete '{subject}' -y")["versions"] == [1]
    assert versions(ottla, f"'{subject}' --deleted") == {1: True}


def test_the_next_address_is_tried_and_a_wrong_one_is_explained(ottla, node, processes):
    with ReservedPort() as closed:
        ottla(f"schema list --registry {closed.address},{node.registry_url}")
        assert closed.address in ottla.refusal(f"schema list --registry {closed.address}")
    assert "error 404" in ottla.refusal(f"schema mode --registry {node.http_url}")
    assert "--registry" in Commands(processes, node.address).refusal("schema list")
