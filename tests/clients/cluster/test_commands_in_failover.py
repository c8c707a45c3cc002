"""Ottla's commands go on when a leader is killed under them."""

import pytest

from harness.commands import Commands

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
