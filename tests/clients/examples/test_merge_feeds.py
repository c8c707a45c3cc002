"""examples/merge-feeds: a Kafka Streams processor that passes on each event of two feeds once."""

import pytest

from harness.example import Example
from harness.records import Record
from harness.waiting import wait_until_equal

pytestmark = pytest.mark.suite(name="examples")

PARTITIONS = 3


def events(first, end):
    return [
        Record(f"event {number}", key=f"{number:04}", partition=number % PARTITIONS)
        for number in range(first, end)
    ]


def contents(records):
    return sorted((record.key, record.value) for record in records)


@pytest.mark.parametrize(
    "merge", ["streams", pytest.param("broker", marks=pytest.mark.own_feature)]
)
def test_the_demo_fills_each_feeds_gap_from_the_other(merge, node, processes):
    demo = Example(processes, "merge-feeds", node.address).demo({"merge": merge})
    demo.wait_for(lambda: len(demo.output) == 3, "its three lines")
    demo.finish()

    assert demo.output == [
        f"feed-a: {[*range(1, 4), *range(9, 21)]}",
        f"feed-b: {[*range(1, 12), *range(18, 21)]}",
        f"merged: {[*range(1, 21)]}",
    ]


def test_no_event_is_missing_or_repeated_as_sources_stop_and_return(node, probe, processes):
    for topic in ("feed-a", "feed-b", "merged"):
        probe.create_topic(topic, PARTITIONS)
    example = Example(processes, "merge-feeds", node.address)
    settings = {"group.instance.id": "merger"}

    def wait_for_merged(end):
        wait_until_equal(lambda: contents(probe.read("merged")), contents(events(0, end)))

    probe.produce("feed-a", [Record("no id"), *events(0, 100)])
    probe.produce("feed-b", events(0, 100))
    app = example.start("MergeFeeds", settings)
    wait_for_merged(100)

    # B stops. It returns later, and first sends all that it missed.
    probe.produce("feed-a", events(100, 200))
    wait_for_merged(200)
    probe.produce("feed-b", events(100, 300))
    probe.produce("feed-a", events(200, 300))

    # A stops, and so does the merger. A skips what it missed, and returns ahead of B.
    probe.produce("feed-b", events(300, 350))
    app.kill()
    probe.produce("feed-a", events(400, 500))
    example.start("MergeFeeds", settings)
    probe.produce("feed-b", events(350, 500))
    wait_for_merged(500)

    # Each feed ends in events of its own, so a repeat from either would have come before them.
    probe.produce("feed-a", events(500, 510))
    probe.produce("feed-b", events(510, 520))
    wait_for_merged(520)
