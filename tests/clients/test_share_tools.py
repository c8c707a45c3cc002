"""Kafka's console share consumer and kafka-share-groups work unchanged."""

import pytest

from harness.records import numbered
from harness.tools import table

pytestmark = pytest.mark.suite(name="tools")


@pytest.fixture
def jobs(probe, topic):
    probe.create_topic(topic)
    records = numbered("job", 10)
    probe.produce(topic, records)
    return [record.value for record in records]


def standing(tools, group):
    (row,) = table(tools(f"share-groups --describe --group {group}").split("members.")[-1])
    return int(row["START-OFFSET"]), int(row["LAG"])


def test_the_console_consumer_goes_on_after_a_crash(tools, node, jobs, topic, group):
    earliest = "--add-config share.auto.offset.reset=earliest"
    tools(f"configs --alter --entity-type groups --entity-name {group} {earliest}")
    consume = (
        f"console-share-consumer --topic {topic} --group {group}"
        " --command-property share.acquire.mode=record_limit --command-property max.poll.records=2"
    )

    assert tools(f"{consume} --max-messages 4").splitlines() == jobs[:4]
    node.kill()
    node.start()

    assert standing(tools, group) == (4, 6)
    assert tools(f"{consume} --max-messages 6 --reject").splitlines() == jobs[4:]


def test_share_groups_resets_and_deletes(tools, jobs, topic, group):
    of_topic = f"--group {group} --topic {topic}"

    tools(f"share-groups --reset-offsets {of_topic} --to-earliest --execute")
    assert standing(tools, group) == (0, len(jobs))

    assert "Successful" in tools(f"share-groups --delete-offsets {of_topic}")
    assert "no offset information" in tools(f"share-groups --describe --group {group}")
    assert "was successful" in tools(f"share-groups --delete --group {group}")
