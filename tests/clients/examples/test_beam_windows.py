"""examples/beam-windows: Beam's KafkaIO, event-time windows, a trigger and committed offsets."""

import json
import subprocess
from collections import Counter
from datetime import UTC, datetime

import pytest

from harness.broker import OTTLA_BIN
from harness.example import Example
from harness.records import AN_HOUR_AGO, Record
from harness.waiting import wait_until_equal

pytestmark = pytest.mark.suite(name="examples")

PARTITIONS = 2
MINUTE = 60_000
FIRST_MINUTE = AN_HOUR_AGO // MINUTE * MINUTE


def views(page, minute, count):
    """They start in the minute's first millisecond, and end in its last."""
    start = FIRST_MINUTE + minute * MINUTE
    times = [start + (MINUTE - 1) * number // max(count - 1, 1) for number in range(count)]
    return [
        Record(page, partition=number % PARTITIONS, timestamp=time)
        for number, time in enumerate(times)
    ]


def count(page, minute, total, timing):
    start = datetime.fromtimestamp((FIRST_MINUTE + minute * MINUTE) / 1000, UTC)
    return f"{page} {start:%Y-%m-%dT%H:%M}:00.000Z {total} {timing}"


def ends(records):
    return Counter(record.partition for record in records)


def test_the_demo_prints_a_count_for_each_page_and_minute(node, processes):
    demo = Example(processes, "beam-windows", node.address).demo()
    demo.wait_for(lambda: len(demo.output) >= 6, "six counts")

    lines = [line.split() for line in demo.output]
    assert Counter((page, total, timing) for page, _, total, timing in lines) == {
        ("/home", "4", "ON_TIME"): 3,
        ("/docs", "2", "ON_TIME"): 3,
    }
    assert len({minute for _, minute, *_ in lines}) == 3


def test_counts_on_time_and_late_and_commits_its_offsets(node, probe, processes):
    for topic in ("page-views", "page-counts"):
        probe.create_topic(topic, PARTITIONS)
    totals = {("/home", 0): 30, ("/docs", 0): 4, ("/home", 1): 12, ("/docs", 3): 24}
    sent = [view for place, total in totals.items() for view in views(*place, total)]
    probe.produce("page-views", sorted(sent, key=lambda view: view.timestamp))

    def counts():
        return sorted(f"{each.key} {each.value}" for each in probe.read("page-counts"))

    pipeline = Example(processes, "beam-windows", node.address).start("BeamWindows")
    pipeline.wait_for(counts, "its first count")
    on_time = [count(*place, total, "ON_TIME") for place, total in totals.items()]
    wait_until_equal(counts, sorted(on_time))

    late = [
        Record("/home", partition=0, timestamp=FIRST_MINUTE),
        Record("/docs", partition=1, timestamp=FIRST_MINUTE),
    ]
    probe.produce("page-views", late)
    corrections = [count("/home", 0, 31, "LATE"), count("/docs", 0, 5, "LATE")]
    wait_until_equal(counts, sorted(on_time + corrections))

    def has_committed_those():
        # The direct runner commits a bundle when it reads the next, and now and then skips one.
        more = views("/more", 5, PARTITIONS)
        probe.produce("page-views", more)
        sent.extend(more)
        return Counter(probe.committed("beam-windows")) >= counted

    sent += late
    counted = ends(sent)
    pipeline.wait_for(has_committed_those, "its commits")
    assert Counter(probe.committed("beam-windows")) <= ends(sent)


def test_the_doctor_names_the_partition_that_stalls_it(node, probe, processes):
    for topic in ("page-views", "page-counts"):
        probe.create_topic(topic, PARTITIONS)
    pipeline = Example(processes, "beam-windows", node.address).start("BeamWindows")

    def view(partition):
        probe.produce("page-views", [Record("/home", partition=partition, timestamp=FIRST_MINUTE)])

    def has_committed():
        view(partition=0)
        return probe.committed("beam-windows")

    def idle_partitions():
        doctor = [OTTLA_BIN, "doctor", "-b", node.address, "--watch", "1s", "--json"]
        report = json.loads(subprocess.run(doctor, capture_output=True, check=False).stdout)
        return [each for each in report["findings"] if each["kind"] == "idle-partition"]

    pipeline.wait_for(has_committed, "its first commit")

    [finding] = idle_partitions()
    assert finding["severity"] == "problem"
    assert finding["subject"] == {
        "topic": "page-views",
        "partitions": [1],
        "group": "beam-windows",
        "broker": None,
    }
    assert probe.read("page-counts") == []

    view(partition=1)
    pipeline.wait_for(lambda: probe.read("page-counts"), "the count that was held back")
    assert idle_partitions() == []
