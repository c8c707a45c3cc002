"""Apache Kafka's own command-line tools work unchanged."""

import json
import re
from datetime import UTC, datetime

import pytest

from harness.clients import CONFLUENT_KAFKA
from harness.node import CLUSTER_ID
from harness.records import Record, numbered
from harness.tools import table
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="tools")


def test_the_quickstart(tools, node, topic):
    assert f"Created topic {topic}." in tools(f"topics --create --topic {topic}")

    description = tools(f"topics --describe --topic {topic}")
    assert re.search(r"TopicId: [\w-]{22}\tPartitionCount: 1\tReplicationFactor: 1", description)
    assert f"Partition: 0\tLeader: {node.id}\tReplicas: {node.id}\tIsr: {node.id}" in description

    events = ["This is my first event", "This is my second event"]
    tools(f"console-producer --topic {topic}", lines=events)
    read = tools(f"console-consumer --topic {topic} --from-beginning --max-messages 2")
    assert read.splitlines() == events


def test_topics_grows_lists_and_deletes_a_topic(tools, probe, topic):
    create = f"topics --create --topic {topic} --partitions 2 --config retention.ms=86400000"
    tools(create)
    assert f"Topic '{topic}' already exists" in tools(create, status=1)

    tools(f"topics --alter --topic {topic} --partitions 5")
    description = tools(f"topics --describe --topic {topic}")
    assert re.search(r"PartitionCount: 5\t.*Configs: .*retention\.ms=86400000", description)
    assert topic in tools("topics --list").splitlines()

    tools(f"topics --delete --topic {topic}")
    probe.wait_for_partitions(topic, 0)


def test_configs_changes_a_topics_settings(tools, probe, topic):
    probe.create_topic(topic, settings={"retention.bytes": "1000000"})
    configs = f"configs --entity-type topics --entity-name {topic}"

    tools(f"{configs} --alter --add-config max.message.bytes=2000 --delete-config retention.bytes")

    assert settings_in(tools(f"{configs} --describe")) == {"max.message.bytes": "2000"}
    everything = settings_in(tools(f"{configs} --describe --all"))
    assert everything["retention.bytes"] == "-1"
    assert everything["cleanup.policy"] == "delete"
    tools(f"{configs} --alter --add-config no.such.setting=1", status=1)


def test_configs_changes_the_settings_of_one_broker_and_of_all(tools, node):
    one = f"configs --entity-type brokers --entity-name {node.id}"
    every = "configs --entity-type brokers --entity-default"

    tools(f"{one} --alter --add-config message.max.bytes=2000000")
    tools(f"{every} --alter --add-config log.retention.ms=864000000")

    assert settings_in(tools(f"{every} --describe"))["log.retention.ms"] == "864000000"
    everything = settings_in(tools(f"{one} --describe --all"))
    assert everything["message.max.bytes"] == "2000000"
    assert everything["log.retention.ms"] == "864000000"
    assert everything["default.replication.factor"] == "1"

    tools(f"{one} --alter --delete-config message.max.bytes")
    tools(f"{every} --alter --delete-config log.retention.ms")
    assert "message.max.bytes" not in settings_in(tools(f"{one} --describe"))


def test_the_console_carries_keys_headers_and_nulls(tools, probe, topic):
    probe.create_topic(topic)
    reading = "--reader-property parse.key=true --reader-property parse.headers=true"
    printing = "--formatter-property print.key=true --formatter-property print.headers=true"
    lines = ["trace:7,origin:test\tfirst\tvalue", "trace:8\tsecond\tnull"]

    tools(
        f"console-producer --topic {topic} --compression-codec zstd {reading}"
        " --reader-property null.marker=null",
        lines=lines,
    )

    assert probe.read(topic) == [
        Record("value", key="first", headers=(("trace", "7"), ("origin", "test"))),
        Record(None, key="second", headers=(("trace", "8"),)),
    ]
    consume = f"console-consumer --topic {topic} --partition 0 --offset 0 --max-messages 2"
    assert tools(f"{consume} {printing}").splitlines() == lines


@pytest.mark.parametrize("client", [CONFLUENT_KAFKA], ids=["librdkafka"])
def test_consumer_groups_shows_a_live_group(tools, driver, node, probe, topic, group):
    probe.create_topic(topic)
    probe.produce(topic, numbered("order", 10))
    driver.consumer(group)
    wait_until(lambda: probe.committed(group) == {0: 10}, "the commit")
    describe = f"consumer-groups --describe --group {group}"

    (row,) = table(tools(describe))
    assert (row["TOPIC"], row["CURRENT-OFFSET"], row["LAG"]) == (topic, "10", "0")
    assert (row["HOST"], row["CLIENT-ID"]) == ("/127.0.0.1", "rdkafka")
    (member,) = table(tools(f"{describe} --members"))
    assert (member["CONSUMER-ID"], member["#PARTITIONS"]) == (row["CONSUMER-ID"], "1")
    state = tools(f"{describe} --state").split()
    assert state[-5:] == [node.address, f"({node.id})", "range", "Stable", "1"]
    listed = table(tools("consumer-groups --list --state stable"))
    assert {"GROUP": group, "STATE": "Stable"} in listed
    assert "GroupNotEmptyException" in tools(f"consumer-groups --delete --group {group}")


def test_consumer_groups_resets_offsets(tools, probe, topic, group):
    probe.create_topic(topic)
    records = numbered("order", 10)
    probe.produce(topic, records)
    consume = f"console-consumer --topic {topic} --group {group}"
    tools(f"{consume} --from-beginning --max-messages 8")
    (row,) = table(tools(f"consumer-groups --describe --group {group}").split("members.")[-1])
    assert (row["CURRENT-OFFSET"], row["LOG-END-OFFSET"], row["LAG"]) == ("8", "10", "2")

    seventh = datetime.fromtimestamp(records[7].timestamp / 1000, UTC)
    for target, offset in [
        ("--to-earliest", 0),
        (f"--to-datetime {seventh.isoformat(timespec='milliseconds')}", 7),
        ("--shift-by -3", 4),
    ]:
        tools(f"consumer-groups --reset-offsets --group {group} --topic {topic} {target} --execute")
        assert probe.committed(group) == {0: offset}

    assert tools(f"{consume} --max-messages 1") == records[4].value


def test_consumer_groups_deletes_offsets_and_groups(tools, probe, topic, group):
    probe.create_topic(topic, partitions=2)
    probe.commit(group, topic, {0: 3, 1: 4})

    tools(f"consumer-groups --delete-offsets --group {group} --topic {topic}:0")
    assert probe.committed(group) == {1: 4}

    assert "was successful" in tools(f"consumer-groups --delete --group {group}")
    assert probe.committed(group) == {}


def test_get_offsets_looks_up_ends_and_times(tools, probe, topic):
    probe.create_topic(topic)
    records = numbered("order", 10)
    probe.produce(topic, [*records, records[0]])

    for time, offset in [("latest", 11), ("max-timestamp", 9), (records[3].timestamp + 1, 4)]:
        assert tools(f"get-offsets --topic {topic} --time {time}") == f"{topic}:0:{offset}"


def test_delete_records_moves_the_start_for_good(tools, node, probe, topic, tmp_path):
    probe.create_topic(topic)
    records = numbered("order", 10)
    probe.produce(topic, records)
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"partitions": [{"topic": topic, "partition": 0, "offset": 6}]}))

    assert "low_watermark: 6" in tools(f"delete-records --offset-json-file {plan}")

    node.restart()
    assert tools(f"get-offsets --topic {topic} --time earliest") == f"{topic}:0:6"
    assert probe.read(topic) == records[6:]


def test_log_dirs_shows_the_size_of_a_partition(tools, node, probe, topic):
    probe.create_topic(topic)
    probe.produce(topic, numbered("order", 10))

    report = json.loads(tools(f"log-dirs --describe --topic-list {topic}").splitlines()[-1])

    size = sum(segment.stat().st_size for segment in node.partition_files(topic, ".log"))
    partition = {"partition": f"{topic}-0", "size": size, "offsetLag": 0, "isFuture": False}
    folder = {"logDir": str(node.log_dir), "error": None, "partitions": [partition]}
    assert report["brokers"] == [{"broker": node.id, "logDirs": [folder]}]


def test_cluster_shows_its_id_and_endpoints(tools, node):
    assert tools("cluster cluster-id") == f"Cluster ID: {CLUSTER_ID}"

    (row,) = table(tools("cluster list-endpoints"))
    assert (row["ID"], f"{row['HOST']}:{row['PORT']}") == (str(node.id), node.address)


def test_broker_api_versions_finds_usable_versions(tools, node):
    report = tools("broker-api-versions")

    assert report.startswith(f"{node.address} (id: {node.id} rack: null")
    for api in ("Produce", "Fetch", "ListOffsets", "Metadata", "JoinGroup", "CreateTopics"):
        assert re.search(rf"\t{api}\(\d+\): \d+ to \d+ \[usable: \d+\]", report)


def test_features_shows_the_release(tools):
    report = tools("features describe")

    assert re.search(r"Feature: metadata\.version\s.*FinalizedVersionLevel: 4\.3-IV0", report)


def test_the_formatters_read_the_offsets_topic(tools, probe, topic, group):
    probe.create_topic(topic)
    probe.produce(topic, numbered("order", 3))
    tools(f"console-consumer --topic {topic} --group {group} --from-beginning --max-messages 3")
    partition = abs(java_hash(group)) % 50
    end = tools(f"get-offsets --topic-partitions __consumer_offsets:{partition}").split(":")[-1]

    def values(formatter):
        output = tools(
            f"console-consumer --topic __consumer_offsets --partition {partition} --offset earliest"
            f" --max-messages {end} --formatter org.apache.kafka.tools.consumer.{formatter}"
        )
        # The formatters put nothing between one object and the next.
        entries = json.loads(f"[{output.replace('}{', '},{')}]")
        return [each["value"]["data"] for each in entries if each["key"]["data"]["group"] == group]

    assert values("OffsetsMessageFormatter")[-1]["offset"] == 3
    joined, left = values("GroupMetadataMessageFormatter")[-2:]
    assert (joined["protocolType"], joined["protocol"]) == ("consumer", "range")
    assert [member["clientId"] for member in joined["members"]] == ["console-consumer"]
    assert (left["generation"], left["members"]) == (joined["generation"] + 1, [])


def settings_in(description):
    return dict(re.findall(r"^  ([\w.]+)=(\S*) sensitive=", description, re.MULTILINE))


def java_hash(text):
    """`String.hashCode`, by which a group gets its partition of the offsets topic."""
    value = 0
    for character in text:
        value = (31 * value + ord(character)) % 2**32
    return value - 2**32 if value >= 2**31 else value
