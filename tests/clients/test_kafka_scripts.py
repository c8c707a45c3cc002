"""Our versions of Kafka's scripts print what Kafka's own tools print."""

import shlex
import shutil

import pytest

from harness.broker import OTTLA, OTTLA_BIN
from harness.commands import Commands
from harness.installed import REPOSITORY
from harness.node import CLUSTER_ID, standalone
from harness.records import Record, numbered
from harness.waiting import wait_until

pytestmark = [pytest.mark.suite(name="kafka-scripts"), pytest.mark.own_feature]


class Scripts(Commands):
    """Called as `Tools` is."""

    def __init__(self, processes, bootstrap):
        super().__init__(processes, bootstrap)
        self._bootstrap = bootstrap
        self._bin = shutil.copytree(REPOSITORY / "packaging/bin", processes.folder / "bin")
        (self._bin / "ottla").symlink_to(OTTLA_BIN)

    def command(self, line):
        script, *arguments = shlex.split(line)
        return [self._bin / f"kafka-{script}.sh", *arguments, "--bootstrap-server", self._bootstrap]

    def start(self, command_line):
        return self._processes.start(command_line.split()[0], self.command(command_line))

    def __call__(self, command_line, lines=(), status=0):
        process = self.start(command_line)
        process.write(lines)
        process.finish(status)
        return "\n".join(process.errors if status else process.output)


@pytest.fixture
def scripts(node, processes):
    # Health checks leave out the host.
    return Scripts(processes, node.address.removeprefix("127.0.0.1"))


@pytest.fixture
def as_kafka(scripts, tools):
    """Runs a line that changes nothing through both, and returns what they agree on."""

    def lines(output):
        return [line.rstrip(" ") for line in output.rstrip("\n").splitlines()]

    def run(command_line):
        ours = lines(scripts(command_line))
        assert ours == lines(tools(command_line))
        return ours

    return run


def test_topics_are_created_grown_and_deleted(scripts, as_kafka, probe, topic):
    create = f"topics --create --topic {topic} --partitions 2 --config retention.ms=5000000"
    assert scripts(create) == f"Created topic {topic}."
    assert scripts(f"{create} --if-not-exists") == ""
    assert "exists" in scripts(create, status=1)
    assert scripts(f"topics --alter --topic {topic} --partitions 3") == ""

    assert topic in scripts("topics --list").splitlines()
    assert len(as_kafka(f"topics --describe --topic {topic[:-2]}.*")) == 4
    describe = f"topics --describe --topic {topic}"
    unwell = "--under-replicated-partitions --unavailable-partitions --under-min-isr-partitions"
    assert scripts(f"{describe} {unwell}") == ""
    assert len(scripts(f"{describe} --at-min-isr-partitions").splitlines()) == 3

    assert scripts(f"topics --delete --topic {topic}") == ""
    probe.wait_for_partitions(topic, 0)
    assert scripts(f"topics --delete --topic {topic} --if-exists") == ""
    assert "does not exist" in scripts(describe, status=1)


def test_a_topic_that_is_refused_does_not_spare_the_later_ones(scripts, probe, topic):
    scripts(f"topics --create --topic {topic}-a --partitions 3")
    scripts(f"topics --create --topic {topic}-b --partitions 1")

    assert f"{topic}-a" in scripts(f"topics --alter --topic {topic}-. --partitions 2", status=1)

    probe.wait_for_partitions(f"{topic}-b", 2)


def test_lines_become_records_and_records_lines(scripts, tools, as_kafka, probe, topic):
    reading = "--property parse.key=true --property key.separator=: --property parse.headers=true"
    lines = ["h:1,h:2\tkey:value:more", "NULL\tNULL:NULL", "h:NULL\t:\r"]

    for run in (scripts, tools):
        run(f"console-producer --topic {topic} {reading} --property null.marker=NULL", lines=lines)

    assert [(it.headers, it.key, it.value) for it in probe.read(topic)] == 2 * [
        ((("h", "1"), ("h", "2")), "key", "value:more"),
        ((), None, None),
        ((("h", None),), "", ""),
    ]
    fields = ("timestamp", "partition", "offset", "headers", "key")
    printing = " ".join(f"--formatter-property print.{field}=true" for field in fields)
    consume = f"console-consumer --topic {topic}"
    assert len(as_kafka(f"{consume} --from-beginning --max-messages 3 {printing}")) == 3
    assert scripts(f"{consume} --partition 0 --offset 1 --max-messages 1") == "null"
    idle = scripts.start(f"{consume} --timeout-ms 100")
    idle.finish()
    assert (idle.output, idle.errors) == ([], ["Processed a total of 0 messages"])
    assert "line 2" in scripts(
        f"console-producer --topic {topic} {reading}", ["h:1\tk:v", "v"], status=1
    )
    assert probe.read(topic)[6].value == "v"


def test_a_group_is_described_reset_and_deleted(scripts, as_kafka, probe, topic, group):
    probe.produce(topic, numbered("order", 5))
    consume = f"console-consumer --topic {topic} --group {group} --from-beginning"
    first = scripts(f"{consume} --max-messages 2").splitlines()
    about = f"consumer-groups --group {group}"
    assert scripts(f"{about} --describe").splitlines()[2].split()[3:6] == ["2", "5", "3"]

    consumer = scripts.start(consume)
    wait_until(lambda: probe.committed(group) == {0: 5}, "the commit")
    assert first + consumer.output == [record.value for record in probe.read(topic)]
    for view in ("--offsets", "--members", "--state"):
        as_kafka(f"{about} --describe {view}")
    reset = f"{about} --reset-offsets --topic {topic}"
    scripts(f"{reset} --to-earliest --execute", status=1)
    consumer.terminate()

    as_kafka(f"{reset} --shift-by -1 --dry-run")
    assert probe.committed(group) == {0: 5}
    for target, offset in [
        ("--to-offset 3", 3),
        ("--to-datetime 1971-01-01T00:00:00.000", 0),
        ("--to-latest", 5),
        ("--by-duration P1DT12H", 0),
    ]:
        scripts(f"{reset} {target} --execute")
        assert probe.committed(group) == {0: offset}
    assert group in scripts("consumer-groups --list").splitlines()
    assert group in scripts("consumer-groups --list --state empty,dead")
    assert group not in scripts("consumer-groups --list --state Stable")
    assert "successful" in scripts(f"{about} --delete")
    assert group not in scripts("consumer-groups --list --state")


def test_a_group_that_is_missing_does_not_keep_the_others(scripts, probe, topic, group):
    probe.produce(topic, numbered("order", 1))
    probe.commit(group, topic, {0: 1})

    deletion = scripts.start(f"consumer-groups --delete --group absent --group {group}")

    deletion.finish(1)
    assert deletion.output == [f"Deletion of requested consumer groups ('{group}') was successful."]
    assert "absent" in deletion.errors[0]


def test_a_consumer_creates_its_topic_and_heeds_the_client_properties(scripts, probe, topic, group):
    properties = {
        "group.id": group,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
    }
    flags = " ".join(f"--consumer-property {key}={value}" for key, value in properties.items())
    consumer = scripts.start(f"console-consumer --topic {topic} --max-messages 1 {flags}")
    probe.wait_for_partitions(topic, 1)

    probe.transact(topic, topic, [Record("aborted")], commit=False)
    probe.produce(topic, [Record("kept\x1b")])

    consumer.finish()
    assert (consumer.output, consumer.errors) == (["kept\x1b"], ["Processed a total of 1 messages"])
    assert probe.committed(group) == {0: 3}
    included = f"console-consumer --include {topic[:-2]}.* --from-beginning --max-messages 1"
    assert scripts(included) == "aborted"


def test_no_escape_code_reaches_a_terminal(scripts, probe, topic):
    probe.produce(topic, [Record("\x1b[2J")])
    line = f"console-consumer --topic {topic} --from-beginning --max-messages 1"

    shown = scripts.at_terminal(line)

    assert shown.startswith(r"\x1b[2J")


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("topics --delete --topic a --unavailable-partitions", "--unavailable-partitions"),
        ("topics --delete --topic a --partitions 1", "--partitions"),
        ("consumer-groups --delete --group a --offsets", "--offsets"),
        ("consumer-groups --list --state Stale", "Stable"),
        ("topics --list --topic '('", "is not valid"),
        ("consumer-groups --delete --group a --dry-run", "--dry-run"),
        ("consumer-groups --delete --group a --topic a", "--topic"),
        ("consumer-groups --reset-offsets --group a --all-topics", "--to-earliest"),
        ("console-consumer --topic a --offset 1", "--partition"),
        ("console-consumer --topic a --group a --partition 0", "--partition"),
        (
            "console-consumer --topic a --group a --command-property enable.auto.commit=false",
            "commits",
        ),
    ],
)
def test_flags_that_would_not_do_what_they_say_are_refused(scripts, command_line, cause):
    assert cause in scripts(command_line, status=1)


def test_the_calls_of_health_checks(scripts, tools, node):
    assert scripts("cluster cluster-id") == f"Cluster ID: {CLUSTER_ID}"

    ours, theirs = (
        [line.rstrip(",") for line in run("broker-api-versions").splitlines()]
        for run in (scripts, tools)
    )

    assert ours[0].startswith(node.address)
    assert ours == [line for line in theirs if "UNSUPPORTED" not in line]


def test_the_scripts_log_in_with_a_file_or_with_properties(processes, topic):
    module = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    jaas = f'{module} username="ann" password="s3cret"'
    settings = {
        "listener.security.protocol.map": "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.plaintext.plain.sasl.jaas.config": f'{jaas} user_ann="s3cret";',
    }
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    file = processes.write_properties("client", login | {"sasl.jaas.config": f"{jaas};"})
    with standalone(OTTLA, processes, settings) as node:
        node.start()
        scripts = Scripts(processes, node.address)

        scripts(f"console-producer --topic {topic} --producer.config {file}", ["mine"])

        assert scripts(f"topics --list --command-config {file}") == topic
        assert CLUSTER_ID in scripts(f"cluster cluster-id --config {file}")
        consume = f"console-consumer --topic {topic} --from-beginning --consumer.config {file}"
        assert scripts(f"{consume} --max-messages 1") == "mine"
        wrong = jaas.replace("s3cret", "wr0ng")
        refusal = scripts(f"{consume} --consumer-property 'sasl.jaas.config={wrong};'", status=1)
        assert "the login failed" in refusal
        assert "wr0ng" not in refusal


def test_a_script_waits_for_its_broker(scripts, node, probe, topic):
    with node.stopped():
        producer = scripts.start(f"console-producer --topic {topic}")
        producer.write(["early"])

    producer.finish()
    assert [record.value for record in probe.read(topic)] == ["early"]


@pytest.mark.parametrize(
    ("command_line", "own_command"),
    [
        ("topics --describe --topics-with-overrides", "ottla topic"),
        ("topics --alter --topic a --config retention.ms=1", "ottla topic"),
        ("console-producer --topic a --line-reader Mine", "ottla produce"),
        ("console-consumer --topic a --formatter Mine", "ottla consume"),
        ("console-consumer --topic a --property print.epoch=true", "ottla consume"),
        ("consumer-groups --group a --delete-offsets", "ottla group"),
        ("cluster unregister", "ottla cluster"),
    ],
)
def test_any_other_flag_fails_and_names_our_command(scripts, command_line, own_command):
    assert own_command in scripts(command_line, status=1)
