"""Listing, creating and describing topics."""

import pytest
from playwright.sync_api import expect

from harness.probe import Probe
from harness.records import numbered

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]


def test_a_topic_is_created_and_described(console, probe, topic):
    console.open("topics")
    console.press("Create topic")
    console.enter({"Name": topic, "Partitions": "2", "Replicas": "3", "Retention": "1 day"})
    console.press("Create")
    expect(console.dialog.get_by_role("alert")).to_contain_text("broker")

    console.enter({"Replicas": "1", "Other settings": "segment.bytes=2000000"})
    console.press("Create")
    expect(console.main).to_contain_text("No records yet")
    assert probe.topic_setting(topic, "retention.ms") == "86400000"

    probe.produce(topic, numbered("order", 3, partitions=2))
    console.follow("Partitions")
    columns = ["Partition", "Health", "Leader", "Replicas", "End offset"]
    partitions = [("0", "In sync", "1", "1", "2"), ("1", "In sync", "1", "1", "1")]
    console.expect_rows("Partitions", columns, partitions)

    console.follow("Settings")
    console.enter({"Filter settings": "segment.bytes"})
    columns = ["Setting", "Value", "Set by"]
    console.expect_rows("Settings", columns, [("segment.bytes", "20000002 MB", "This topic")])


def test_a_missing_topic_is_named_and_not_created(console, probe, topic):
    console.open("topics", topic)

    expect(console.main.get_by_role("alert")).to_contain_text(topic)
    assert topic not in probe.metadata().topics


def test_many_partitions_are_paged_and_their_newest_records_come_first(visit, own_node):
    console, probe = visit(own_node), Probe(own_node.address)
    probe.create_topic("wide", partitions=260)
    probe.produce("wide", numbered("event", 520, partitions=260))

    console.open("topics", "wide")
    console.expect_rows("Records", ["Key"], [(f"key {n}",) for n in range(519, 469, -1)])

    console.follow("Partitions")
    console.press("Next page")
    console.expect_rows("Partitions", ["Partition"], [(str(n),) for n in range(50, 100)])
    console.press("Partition")
    console.expect_rows("Partitions", ["Partition"], [(str(n),) for n in range(259, 209, -1)])
