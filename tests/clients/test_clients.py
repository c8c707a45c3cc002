"""What an application does, told once and run through every client's driver."""

from functools import partial

import pytest

from harness.cases import case, each_client
from harness.clients import (
    ASSIGNED_CLIENTS,
    CLIENTS,
    FRANZ_GO,
    KAFKA_GO,
    KAFKAJS,
    OLD_SARAMA,
    Feature,
)
from harness.records import AN_HOUR_AGO, Record, by_partition, numbered, stored_codecs
from harness.traffic import PARTITIONS, PROTOCOLS, wait_for_even_split
from harness.waiting import wait_until

# The clients that fail against Apache Kafka, and why.
OLD_COMMITS = {OLD_SARAMA: "Kafka 4 dropped OffsetCommit v1"}
OLD_ADMIN = {
    OLD_SARAMA: "Kafka 4 dropped DescribeConfigs v0 and DescribeLogDirs v0",
    KAFKA_GO: "Kafka 4 dropped CreateTopics v0 and DeleteTopics v0",
}
BARE_LEAVE = {FRANZ_GO: "Kafka refuses a static member's leave without its instance id"}
FIRST_METADATA = "Kafka's first answer about an auto-created topic is an error"


def each_protocol(having=Feature.NONE, better=None):
    """Runs a test for each client in a classic group, and for some in an assigned one."""
    classic = [
        case(each, "eager", better=OLD_COMMITS.get(each)) for each in CLIENTS if each.has(having)
    ]
    assigned = [
        case(each, "assigned", better=(better or {}).get(each)) for each in ASSIGNED_CLIENTS
    ]
    return pytest.mark.parametrize(("client", "protocol"), classic + assigned)


def awkward_records(client):
    records = [
        Record("no key"),
        Record(None, key="no value"),
        Record("Grüße, 世界 🦦", key="ключ"),
        Record("headers", headers=(("trace", "7"), ("trace", "8"), ("origin", "test"))),
        Record("large " * 50_000),
    ]
    if client.has(Feature.NULL_HEADERS):
        records.append(Record("a null header", headers=(("flag", None),)))
    if client.has(Feature.EMPTY_FIELDS):
        records.append(Record("", key="", headers=(("empty", ""),)))
    return records


@each_client(having=Feature.ADMIN, better=OLD_ADMIN)
def test_creates_describes_and_deletes_a_topic(driver, probe, topic):
    driver.create(PARTITIONS)
    probe.wait_for_partitions(topic, PARTITIONS)
    assert driver.count_partitions() == PARTITIONS

    driver.delete()
    probe.wait_for_partitions(topic, 0)


@each_client(better={KAFKA_GO: FIRST_METADATA})
def test_producing_to_an_unknown_topic_creates_it(driver, probe, topic):
    records = numbered("first", 3)
    driver.produce(records)

    assert probe.read(topic) == records


@pytest.mark.parametrize("client", [case(KAFKAJS, better=FIRST_METADATA)])
def test_subscribing_to_an_unknown_topic_creates_it(driver, group):
    driver.consumer(group).wait_to_own(1)


@pytest.mark.parametrize(
    ("client", "codec"), [case(client, codec) for client in CLIENTS for codec in client.codecs]
)
def test_records_come_back_as_they_were_sent(client, codec, driver, node, probe, topic):
    probe.create_topic(topic)
    records = numbered("plain", 100) + awkward_records(client)

    assert driver.produce(records, codec) == {0: list(range(len(records)))}

    # A client may leave a batch that would not shrink uncompressed.
    assert stored_codecs(node, topic) | {"none"} == {codec, "none"}
    stored = probe.read(topic)
    assert stored == records
    if client.has(Feature.TIMESTAMPS):
        assert [each.timestamp for each in stored] == [each.timestamp for each in records]
    assert driver.replay(AN_HOUR_AGO, len(records)).records() == records


@each_client()
def test_reads_what_the_broker_compressed(client, driver, node, probe, topic):
    probe.create_topic(topic)
    for codec in set(client.codecs) - {"none"}:
        probe.set_topic_setting(topic, "compression.type", codec)

        def is_applied(codec=codec):
            probe.produce(topic, numbered(codec, 1000))
            return codec in stored_codecs(node, topic)

        wait_until(is_applied, f"the broker to use {codec}")
    stored = probe.read(topic)

    assert driver.replay(AN_HOUR_AGO, len(stored)).records() == stored


@each_client()
def test_replays_from_a_time_inside_a_compressed_batch(driver, probe, topic):
    probe.create_topic(topic)
    records = numbered("timed", 100)
    probe.produce(topic, records, {"compression.type": "gzip", "batch.num.messages": 40})

    replay = driver.replay(records[57].timestamp - 1, count=43)

    assert replay.offsets() == list(range(57, 100))
    assert replay.records() == records[57:]
    assert [each.timestamp for each in replay.records()] == [
        each.timestamp for each in records[57:]
    ]


@pytest.mark.parametrize(
    ("client", "protocol"),
    [case(each, "eager", better=OLD_COMMITS.get(each)) for each in CLIENTS]
    + [case(each, "cooperative") for each in CLIENTS if each.has(Feature.COOPERATIVE)]
    + [case(each, "assigned") for each in ASSIGNED_CLIENTS],
)
def test_partitions_move_as_members_join_and_leave(protocol, driver, probe, traffic, group):
    first = driver.consumer(group, **PROTOCOLS[protocol])
    traffic.send("for one member")
    traffic.wait_until_committed(group)

    second = driver.consumer(group, **PROTOCOLS[protocol])
    wait_for_even_split(first, second)
    moved = second.owned()
    assert first.ever_revoked() == (set(range(PARTITIONS)) if protocol == "eager" else moved)
    assert probe.group_type(group) == ("consumer" if protocol == "assigned" else "classic")
    shared = traffic.send("for two members")
    traffic.wait_until_committed(group)

    second.finish()
    first.wait_to_own(PARTITIONS)
    traffic.send("for one member again")
    traffic.wait_until_committed(group)
    first.finish()

    seconds_share = [record for record in shared if record.partition in moved]
    firsts_share = [record for record in traffic.sent if record not in seconds_share]
    assert by_partition(second.records()) == by_partition(seconds_share)
    assert by_partition(first.records()) == by_partition(firsts_share)


@each_protocol(having=Feature.STATIC, better=BARE_LEAVE)
def test_a_static_member_comes_back_without_a_rebalance(protocol, driver, traffic, group):
    consumer = partial(driver.consumer, group, **PROTOCOLS[protocol])
    steady = consumer(instance="steady")
    steady.wait_to_own(PARTITIONS)
    restarting = consumer(instance="restarting")
    wait_for_even_split(steady, restarting)
    partitions = restarting.owned()
    changes = steady.events("assigned", "revoked")

    restarting.finish()
    missed = traffic.send("while one member is away")
    restarted = consumer(instance="restarting")
    traffic.wait_until_committed(group)

    assert steady.events("assigned", "revoked") == changes
    restarted.finish()
    assert by_partition(restarted.records()) == by_partition(
        record for record in missed if record.partition in partitions
    )


@each_protocol()
def test_groups_resume_after_the_broker_restarts(protocol, driver, node, probe, traffic, topic):
    consumer = partial(driver.consumer, **PROTOCOLS[protocol])
    group, stopped_group = f"running-{topic}", f"stopped-{topic}"
    running, stopped = consumer(group), consumer(stopped_group)
    before = traffic.send("before the restart")
    traffic.wait_until_committed(group)
    traffic.wait_until_committed(stopped_group)
    stopped.finish()

    node.restart()

    assert probe.read(topic) == by_partition(before)
    after = numbered("after the restart", 5 * PARTITIONS, PARTITIONS)
    acked = driver.produce(by_partition(after))
    assert acked == {partition: list(range(5, 10)) for partition in range(PARTITIONS)}
    resumed = consumer(stopped_group)
    resumed.wait_for_records(len(after))
    running.wait_for_records(len(before + after))
    assert by_partition(resumed.records()) == by_partition(after)
    assert by_partition(running.records()) == by_partition(before + after)
