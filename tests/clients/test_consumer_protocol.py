"""What only group.protocol=consumer has. test_clients.py also tells its stories under it."""

import json
import re
import threading
from contextlib import contextmanager

import pytest

from harness.cases import case
from harness.clients import ASSIGNED_CLIENTS, CONFLUENT_KAFKA, FRANZ_GO
from harness.records import numbered
from harness.tools import table, tool_command
from harness.traffic import PARTITIONS, PROTOCOLS, wait_for_even_split
from harness.waiting import wait_until

STICKY_DATA = {CONFLUENT_KAFKA: "Kafka upgrades no group whose assignments carry user data"}


@contextmanager
def steady_load(traffic):
    """Sends records until the `with` block ends."""
    stop = threading.Event()

    def send():
        while not stop.wait(0.02):
            traffic.send(f"from {len(traffic.sent)} on")

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        stop.set()
        sender.join()


@pytest.mark.parametrize(
    ("client", "protocol"),
    [case(each, "eager") for each in (CONFLUENT_KAFKA, FRANZ_GO)]
    + [case(each, "cooperative", better=STICKY_DATA.get(each)) for each in ASSIGNED_CLIENTS],
)
def test_a_group_changes_its_protocol_and_back_under_load(protocol, driver, probe, traffic, group):
    members = [driver.consumer(group, **PROTOCOLS[protocol]) for _ in range(2)]
    wait_for_even_split(*members)

    with steady_load(traffic):
        # A rolling restart with the new protocol, and another with the old one.
        for new_protocol, group_type in [("assigned", "consumer"), (protocol, "classic")]:
            for _ in range(2):
                members[-2].finish()
                members.append(driver.consumer(group, **PROTOCOLS[new_protocol]))
                wait_for_even_split(*members[-2:])
                members[-1].wait_for_records(1)
            wait_until(lambda it=group_type: probe.group_type(group) == it, f"a {group_type} group")

    traffic.wait_until_committed(group)
    for member in members[-2:]:
        member.finish()
    assert {record for member in members for record in member.records()} == set(traffic.sent)


@pytest.mark.parametrize("client", [case(each) for each in ASSIGNED_CLIENTS])
def test_a_pattern_takes_in_a_new_topic(driver, probe, topic, group):
    probe.create_topic(f"{topic}-1")
    probe.create_topic(f"{topic}-unwanted")
    first, second = numbered("first", 2), numbered("second", 2)
    probe.produce(f"{topic}-1", first)
    probe.produce(f"{topic}-unwanted", numbered("unwanted", 2))
    consumer = driver.consumer(group, assigned=True, pattern=rf"^{topic}-\d+")
    consumer.wait_for_records(len(first))

    probe.create_topic(f"{topic}-2")
    probe.produce(f"{topic}-2", second)

    consumer.wait_for_records(len(first + second))
    assert consumer.records() == first + second
    assert probe.group_type(group) == "consumer"


@pytest.mark.suite(name="tools")
@pytest.mark.parametrize("client", [CONFLUENT_KAFKA], ids=["librdkafka"])
def test_kafkas_tools_configure_and_describe_a_group(tools, driver, traffic, group):
    configs = f"configs --entity-type groups --entity-name {group}"
    tools(f"{configs} --alter --add-config consumer.session.timeout.ms=50000")
    assert "consumer.session.timeout.ms=50000" in tools("configs --entity-type groups --describe")
    classic = driver.consumer(group)
    classic.wait_to_own(PARTITIONS)
    wait_for_even_split(classic, driver.consumer(group, assigned=True))
    traffic.send("order")
    traffic.wait_until_committed(group)

    describe = f"consumer-groups --describe --group {group}"
    assert [row["LAG"] for row in table(tools(describe))] == ["0"] * PARTITIONS
    assert tools(f"{describe} --state").split()[-3:] == ["uniform", "Stable", "2"]
    members = table(tools(f"{describe} --members --verbose"))
    assert sorted(row["UPGRADED"] for row in members) == ["false", "true"]
    assert all(row["CURRENT-ASSIGNMENT"] == row["TARGET-ASSIGNMENT"] for row in members)


@pytest.mark.suite(name="dump-log")
@pytest.mark.parametrize("client", [CONFLUENT_KAFKA], ids=["librdkafka"])
def test_kafka_decodes_every_record_of_a_group(driver, node, probe, processes, topic, group):
    probe.create_topic(topic, PARTITIONS)
    classic = driver.consumer(group)
    classic.wait_to_own(PARTITIONS)
    assigned = driver.consumer(group, assigned=True, pattern=f"^{topic}", instance="east")
    wait_for_even_split(classic, assigned)

    files = ",".join(map(str, node.log_dir.glob("__consumer_offsets-*/*.log")))
    command = [*tool_command("dump-log"), "--offsets-decoder", "--files", files]
    output = "\n".join(processes.run("dump-log", command).output)

    # The last value of each type of record, for each member.
    stored = {}
    for key, value in re.findall(r"key: (\{.*\}) payload: (\{.*\})", output):
        key, value = json.loads(key), json.loads(value)["data"]
        if key["data"].get("groupId") == group:
            stored.setdefault(int(key["type"]), {})[key["data"].get("memberId")] = value
    old, new = sorted(stored[5], key=lambda member: stored[5][member]["instanceId"] or "")
    assert stored[5][old]["classicMemberMetadata"]["supportedProtocols"][0]["name"] == "range"
    assert (stored[5][new]["instanceId"], stored[5][new]["classicMemberMetadata"]) == ("east", None)
    assert stored[16][None]["topics"] == [topic]
    epoch = stored[3][None]["epoch"]
    assert stored[6][None]["assignmentEpoch"] == stored[8][new]["memberEpoch"] == epoch
    (target,), (held,) = stored[7][new]["topicPartitions"], stored[8][new]["assignedPartitions"]
    assert set(target["partitions"]) == set(held["partitions"]) == assigned.owned()
    assert held["assignmentEpochs"] == [epoch, epoch]
