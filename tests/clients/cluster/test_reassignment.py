"""kafka-reassign-partitions plans, throttles, lists, verifies and cancels a move."""

import json

import pytest

from harness.records import Record
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="cluster")

# Ten fetches' worth, since a throttle lets the first one through.
RECORDS = [Record(f"{number:0100000}") for number in range(100)]


@pytest.fixture
def reassign(tools, probe, topic, tmp_path):
    """Runs the tool with its own plan for moving a partition from nodes 1 and 2 to 2 and 3."""
    probe.create_topic(topic, replicas=[1, 2])
    probe.produce(topic, RECORDS)
    topics, plan = tmp_path / "topics.json", tmp_path / "plan.json"
    topics.write_text(json.dumps({"version": 1, "topics": [{"topic": topic}]}))
    generated = tools(
        f"reassign-partitions --generate --topics-to-move-json-file {topics} --broker-list 2,3"
    )
    current, proposed = (line for line in generated.splitlines() if line.startswith("{"))
    assert json.loads(current)["partitions"][0]["replicas"] == [1, 2]
    assert sorted(json.loads(proposed)["partitions"][0]["replicas"]) == [2, 3]
    plan.write_text(proposed)
    return lambda options: tools(f"reassign-partitions --reassignment-json-file {plan} {options}")


def test_a_move_completes_and_its_throttle_is_lifted(reassign, tools, cluster, probe, topic):
    assert "Successfully started" in reassign("--execute --throttle 50000000")
    wait_for_replicas(cluster, topic, [2, 3])

    verified = reassign("--verify")
    assert f"Reassignment of partition {topic}-0 is completed" in verified
    assert f"Clearing topic-level throttles on topic {topic}" in verified
    assert "throttled" not in tools(f"topics --describe --topic {topic}")
    assert probe.read(topic) == RECORDS
    assert stored_bytes(cluster[3], topic) == stored_bytes(cluster[2], topic)
    wait_until(lambda: not cluster[1].partition_files(topic, ".log"), "the old replica to go")


def test_a_throttled_move_is_listed_and_cancelled(reassign, tools, cluster, probe, topic):
    assert "throttle limit was set to 1000 B/s" in reassign("--execute --throttle 1000")

    listed = tools("reassign-partitions --list")
    assert f"{topic}-0: replicas: " in listed
    assert "adding: 3. removing: 1." in listed
    assert f"{topic}-0 is still in progress" in reassign("--verify")

    assert "Successfully cancelled" in reassign("--cancel")
    wait_for_replicas(cluster, topic, [1, 2])
    assert "No partition reassignments found" in tools("reassign-partitions --list")
    assert probe.read(topic) == RECORDS
    wait_until(lambda: not cluster[3].partition_files(topic, ".log"), "the new replica to go")


def wait_for_replicas(cluster, topic, ids):
    cluster.wait_for_partition(
        topic, lambda it: sorted(it.replicas) == sorted(it.isrs) == ids, f"the replicas {ids}"
    )


def stored_bytes(node, topic):
    return b"".join(segment.read_bytes() for segment in node.partition_files(topic, ".log"))
