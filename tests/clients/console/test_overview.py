"""The overview, and what every page shares: keys, themes, and a node that goes away."""

import re

import pytest
from playwright.sync_api import expect

from harness.broker import broker_under_test
from harness.cluster import Cluster
from harness.probe import Probe
from harness.records import Record, numbered
from harness.waiting import wait_until

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]


def test_the_overview_follows_a_cluster_from_empty_to_busy_to_gone(visit, own_node):
    console, probe = visit(own_node), Probe(own_node.address)
    console.open()
    expect(console.region("Busiest topics")).to_contain_text("No topics yet")
    console.expect_rows("Brokers", ["Node", "Address"], [("1", own_node.address)])

    probe.create_topic("meters")
    probe.produce("meters", [Record("a reading", timestamp=4_000_000_000)])
    probe.commit("billing", "meters", {0: 0})
    console.expect_rows("Furthest behind", ["Group or queue", "Lag"], [("billing", "1")])

    def charts_move():
        probe.produce("meters", [Record("a reading", timestamp=1_700_000_000)] * 100)
        readings = [console.region(title).locator("strong") for title in ("Records in", "Bytes in")]
        return all(re.match("[1-9]", reading.inner_text()) for reading in readings)

    wait_until(charts_move, "traffic in the charts")
    expect(console.region("Records in").locator("path.line")).to_be_attached()

    console.page.reload()
    doctor = console.region("Doctor")
    finding = doctor.get_by_role("group").filter(has_text="seconds").first
    finding.locator("summary").click()
    expect(finding.get_by_text("Remedy")).to_be_visible()
    expect(finding.get_by_role("link")).to_have_attribute("href", "#/topics/meters/partitions")

    with own_node.stopped():
        expect(console.page.get_by_text("These figures are out of date")).to_be_visible()
    expect(console.page.get_by_text("These figures are out of date")).to_be_hidden()


def test_a_broker_that_is_down_is_named_and_its_findings_are_folded(visit, processes):
    with Cluster(broker_under_test(), processes) as cluster:
        cluster.format()
        cluster.make_whole()
        topics = [f"meters-{number}" for number in range(5)]
        for topic in topics:
            Probe(cluster[1].address).create_topic(topic, replicas=[2, 1, 3])
        Probe(cluster[2].address).produce(topics[0], [Record("a reading")])
        console = visit(cluster[1])

        with cluster[3].stopped():
            for topic in topics:
                cluster.wait_for_partition(topic, lambda each: 3 not in each.isrs, "a shrink")
            console.open()
            expect(console.main).to_contain_text("Node 3 is down")
            expect(console.region("Doctor")).to_contain_text("And 2 more like these")
            console.open("topics", topics[0])
            console.expect_rows("Records", ["Value"], [("a reading",)])


def test_the_keyboard_alone_reaches_a_record(console, probe, topic):
    probe.create_topic(topic)
    probe.produce(topic, numbered("note", 2))
    console.open("no-such-page")
    expect(console.main).to_contain_text("There is no such page")
    keys = console.page.keyboard

    keys.type("gt")
    expect(console.page.get_by_label("Filter topics")).to_be_visible()
    keys.type(f"/{topic}")
    console.expect_rows("Topics", ["Topic"], [(topic,)])
    for key in ("Escape", "j", "Enter"):
        keys.press(key)
    console.expect_rows("Records", ["Offset"], [("1",), ("0",)])
    for key in ("j", "j", "Enter"):
        keys.press(key)
    expect(console.region("Value")).to_contain_text("note 0")
    keys.press("Escape")
    expect(console.page.get_by_label("Open offset 0")).to_be_focused()

    keys.press("Control+k")
    keys.type("queues\n")
    expect(console.page).to_have_title("Queues · Ottla")


def test_the_theme_follows_the_system_until_one_is_chosen(visit, node):
    console = visit(node, color_scheme="dark")
    body, dark, light = console.page.locator("body"), "rgb(14, 18, 19)", "rgb(247, 247, 245)"
    console.open("queues")
    expect(body).to_have_css("background-color", dark)

    console.press("Switch between light and dark")
    console.page.reload()

    expect(body).to_have_css("background-color", light)
