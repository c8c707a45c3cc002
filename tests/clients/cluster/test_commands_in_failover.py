"""Ottla's commands go on when a leader is killed under them, and fail where none follows it."""

import pytest

from harness.commands import Commands
from harness.records import numbered

pytestmark = pytest.mark.suite(name="cli")


def test_no_line_is_lost_repeated_or_reordered(cluster, probe, processes, topic, group):
    probe.create_topic(topic, replicas=[1, 2, 3])
    ottla = Commands(processes, cluster[1].address, {"default.api.timeout.ms": 60_000})
    producer, consumer = ottla.start(f"produce {topic}"), ottla.start(f"consume {topic}")
    lines = [f"line {number}" for number in range(20_000)]
    producer.write(lines[:5000])
    consumer.wait_for(lambda: consumer.output, "the first records")

    producer.write(lines[5000:15_000])
    cluster[1].kill()
    producer.write(lines[15_000:])

    producer.finish()
    consumer.wait_for(lambda: len(consumer.output) >= len(lines), "all records")
    consumer.terminate()
    assert consumer.output == lines
    survivors = Commands(processes, cluster.address, {"default.api.timeout.ms": 60_000})
    assert survivors(f"consume {topic} -g {group} -e").lines == lines
    assert survivors.json(f"group describe {group}")["lag"] == 0


def test_a_partition_without_a_leader_is_not_taken_for_an_empty_one(
    cluster, probe, processes, topic, group
):
    ottla = Commands(processes, cluster[1].address, {"default.api.timeout.ms": 500})
    for name, replica in ((topic, 1), (f"{topic}-lost", 3)):
        probe.create_topic(name, replicas=[replica])
        probe.produce(name, numbered("record", 1))
        probe.commit(group, name, {0: 0})

    cluster[3].stop()
    cluster.wait_for_partition(f"{topic}-lost", lambda it: it.leader < 0, "no leader")

    for flags in ("--to-end", "--idle-timeout 100ms"):
        assert "has no leader" in ottla.refusal(f"consume {topic}-lost {flags}")
    assert "Produced 0 records" in ottla.refusal(f"produce {topic}-lost", "a record")
    described = ottla.json(f"group describe {group} -X default.api.timeout.ms=60000")
    assert [each["lag"] for each in described["partitions"]] == [1, None]
    assert described["lag"] is None
