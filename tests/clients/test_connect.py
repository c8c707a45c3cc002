"""Kafka Connect in distributed mode, with exactly-once sources."""

from contextlib import ExitStack

import pytest

from harness.installed import java
from harness.node import ReservedPort
from harness.rest import ask
from harness.waiting import wait_until, wait_until_equal

pytestmark = pytest.mark.suite(name="connect")

TEXT = "org.apache.kafka.connect.storage.StringConverter"
SETTINGS = {
    "group.id": "connect",
    "exactly.once.source.support": "enabled",
    "key.converter": TEXT,
    "value.converter": TEXT,
    **{f"{store}.storage.topic": f"connect-{store}" for store in ("config", "offset", "status")},
    **{f"{store}.storage.replication.factor": -1 for store in ("config", "offset", "status")},
    # The rest only saves time.
    "plugin.discovery": "service_load",
    "offset.flush.interval.ms": 200,
    "scheduled.rebalance.max.delay.ms": 0,
    "heartbeat.interval.ms": 500,
    "session.timeout.ms": 6000,
    "consumer.heartbeat.interval.ms": 500,
    "consumer.session.timeout.ms": 6000,
    "consumer.isolation.level": "read_committed",
}


@pytest.fixture
def workers(node, processes):
    """Maps the HTTP addresses of two workers, which are also their ids, to their processes."""

    def start(address):
        settings = SETTINGS | {"bootstrap.servers": node.address, "listeners": f"http://{address}"}
        file = processes.write_properties(f"worker-{address}", settings)
        command = java("org.apache.kafka.connect.cli.ConnectDistributed")
        return processes.start("worker", [*command, file])

    with ExitStack() as stack:
        addresses = [stack.enter_context(ReservedPort()).address for _ in range(2)]
        workers = {address: start(address) for address in addresses}
        for address, worker in workers.items():
            worker.wait_for(lambda address=address: ask(address, "/health"), "its start")
        yield workers


def add_connector(address, name, settings):
    path = f"/connectors/{name}/config"
    # Workers refuse a change while they rebalance.
    wait_until(lambda: ask(address, path, "PUT", settings), f"the connector {name} to be added")


def worker_of_task(address, name):
    """Who runs the connector's task, if anyone does."""
    tasks = (ask(address, f"/connectors/{name}/status") or {}).get("tasks", [])
    return next((task["worker_id"] for task in tasks if task["state"] == "RUNNING"), None)


def append(file, lines):
    with file.open("a") as output:
        output.writelines(f"{line}\n" for line in lines)


def test_a_file_is_copied_through_a_topic_although_a_worker_dies(workers, probe, topic, tmp_path):
    source, sink = tmp_path / "source.txt", tmp_path / "sink.txt"
    lines = [f"line {number}" for number in range(300)]
    append(source, lines[:100])
    sink.touch()
    first = next(iter(workers))

    def stored():
        return [record.value for record in probe.read(topic)]

    add_connector(
        first,
        "source",
        {
            "connector.class": "FileStreamSource",
            "file": str(source),
            "topic": topic,
            "exactly.once.support": "required",
            "topic.creation.default.partitions": 1,
            "topic.creation.default.replication.factor": -1,
        },
    )
    wait_until_equal(stored, lines[:100])
    add_connector(
        first, "sink", {"connector.class": "FileStreamSink", "file": str(sink), "topics": topic}
    )
    wait_until_equal(lambda: sink.read_text().splitlines(), lines[:100])

    victim = wait_until(lambda: worker_of_task(first, "source"), "the source's task to run")
    (survivor,) = workers.keys() - {victim}
    append(source, lines[100:200])
    wait_until(lambda: len(stored()) > 100, "the source to read on")
    workers[victim].kill()
    append(source, lines[200:])

    wait_until_equal(stored, lines)
    # A sink may repeat itself after a crash.
    wait_until_equal(lambda: list(dict.fromkeys(sink.read_text().splitlines())), lines)
    for name in ("source", "sink"):
        wait_until_equal(lambda name=name: worker_of_task(survivor, name), survivor)
    (offset,) = ask(survivor, "/connectors/source/offsets")["offsets"]
    assert offset["offset"] == {"position": source.stat().st_size}
