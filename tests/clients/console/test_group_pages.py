"""Groups and queues: their lag, their members, and resetting their offsets."""

from contextlib import closing

import pytest
from confluent_kafka import Consumer, ShareConsumer
from playwright.sync_api import expect

from harness.records import Record, numbered
from harness.waiting import wait_until

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]

PLAN = ["Partition", "From", "To"]


def test_a_group_shows_its_lag_and_is_reset_after_a_preview(console, probe, topic):
    group = f"../<b>{topic}</b>?#%"
    probe.create_topic(topic, partitions=2)
    probe.produce(topic, numbered("order", 10, partitions=2))
    probe.commit(group, topic, {0: 1, 1: 4})

    console.open("groups")
    console.enter({"Filter groups": topic})
    console.expect_rows("Groups", ["Group", "State", "Lag"], [(group, "Empty", "5")])
    console.follow(group)
    console.expect_rows("Partitions", ["Committed", "Lag"], [("1", "4"), ("4", "1")])

    console.press("Reset offsets")
    console.enter({"Move to": "An offset", "Offset": "3"})
    console.press("Preview")
    console.expect_rows("Planned offsets", PLAN, [("0", "1", "3"), ("1", "4", "3")])
    expect(console.dialog).to_contain_text("Up to 1 record will be read again, and 2 skipped")
    assert probe.committed(group) == {0: 1, 1: 4}
    console.press("Apply")

    chart = console.region("Lag in records")
    expect(chart.locator("strong")).to_have_text("4")
    expect(chart.locator("path.line")).to_be_attached()
    assert probe.committed(group) == {0: 3, 1: 3}


def test_a_reset_is_refused_if_the_offsets_have_moved_since_its_preview(
    console, probe, topic, group
):
    probe.create_topic(topic)
    probe.produce(topic, numbered("order", 10))
    probe.commit(group, topic, {0: 9})
    console.open("groups", group)
    console.press("Reset offsets")
    console.enter({"Move to": "The end"})
    console.press("Preview")
    expect(console.dialog).to_contain_text("1 skipped")

    probe.commit(group, topic, {0: 2})
    console.press("Apply")

    expect(console.dialog.get_by_role("alert")).to_contain_text("changed since this preview")
    assert probe.committed(group) == {0: 2}


def test_a_group_with_members_lists_them_and_is_not_reset(console, node, probe, topic, group):
    probe.create_topic(topic, partitions=3)
    probe.commit(group, topic, {0: 2**62 + 1})
    settings = {"group.id": group, "client.id": "<i>till</i>", "enable.auto.commit": False}
    with closing(Consumer(settings | {"bootstrap.servers": node.address})) as consumer:
        consumer.subscribe([topic])
        wait_until(lambda: consumer.poll(0.05) or consumer.assignment(), "an assignment")

        console.open("groups", group)
        members = [("<i>till</i>", f"{topic} 0\N{EN DASH}2")]
        console.expect_rows("Members", ["Client", "Assignment"], members)
        assert console.rows("Partitions", "Committed")[0] == ("4,611,686,018,427,387,905",)
        console.press("Reset offsets")
        console.press("Preview")

        expect(console.dialog.get_by_role("alert")).to_contain_text("member")


def test_a_queue_shows_its_backlog_and_is_replayed(console, node, probe, topic, group):
    probe.create_topic(topic)
    with ShareConsumer({"bootstrap.servers": node.address, "group.id": group}) as worker:
        worker.subscribe([topic])
        # A new queue starts at the end, wherever that is at its first fetch.
        wait_until(lambda: probe.produce(topic, [Record("a job")]) or worker.poll(0.2), "a job")
    jobs = str(len(probe.read(topic)))

    console.open("queues")
    console.enter({"Filter queues": group})
    console.expect_rows("Queues", ["Queue", "State"], [(group, "Empty")])
    console.follow(group)
    console.press("Reset offsets")
    console.press("Preview")
    console.press("Apply")

    console.expect_rows("Partitions", ["Start offset", "Lag"], [("0", jobs)])
