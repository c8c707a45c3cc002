"""`ottla topic`, and the habits that all commands share."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.broker import OTTLA_BIN
from harness.records import numbered
from harness.tools import table
from harness.waiting import TIMEOUT_SECONDS, wait_until_equal

pytestmark = pytest.mark.suite(name="cli")


def names(ottla, flags=""):
    return [each["name"] for each in ottla.json(f"topic list {flags}")]


def overrides(ottla, topic):
    settings = ottla.json(f"topic describe {topic}")["settings"]
    return {each["name"]: each["value"] for each in settings}


def test_a_topic_is_created_listed_and_described(ottla, probe, topic):
    created = ottla(f"topic create {topic} -p 2 -c cleanup.policy=compact,delete").text
    probe.produce(topic, numbered("record", 3, partitions=2))

    assert created == f'Created topic "{topic}" with 2 partitions and 1 replica.\n'
    assert {"NAME": topic, "PARTITIONS": "2", "REPLICAS": "1"} in table(ottla("topic list").text)
    _, settings, partitions = ottla(f"topic describe {topic}").text.split("\n\n")
    assert table(settings) == [
        {"SETTING": "cleanup.policy", "VALUE": "compact,delete", "SOURCE": "topic"}
    ]
    assert [list(row.values()) for row in table(partitions)] == [
        ["0", "1", "1", "1", "0", "2"],
        ["1", "1", "1", "1", "0", "1"],
    ]
    everything = ottla.json(f"topic describe {topic} --all")["settings"]
    assert {each["name"]: each["source"] for each in everything}["retention.ms"] == "default"


def test_internal_topics_are_listed_only_on_request(ottla, probe, topic, group):
    probe.create_topic(topic)
    probe.commit(group, topic, {0: 0})

    assert "__consumer_offsets" not in names(ottla)
    assert "__consumer_offsets" in names(ottla, "--internal")


def test_alter_changes_settings_and_adds_partitions(ottla, probe, topic):
    ottla(f"topic create {topic} -c retention.bytes=1000000")

    ottla(f"topic alter {topic} --set retention.ms=86400000 --delete retention.bytes -p 3")

    wait_until_equal(lambda: overrides(ottla, topic), {"retention.ms": "86400000"})
    probe.wait_for_partitions(topic, 3)
    assert "never loses any" in ottla.refusal(f"topic alter {topic} -p 2 -s retention.ms=5")
    assert "retention.ms" in ottla.refusal(f"topic alter {topic} -s retention.ms=soon -p 4")
    assert overrides(ottla, topic) == {"retention.ms": "86400000"}
    assert len(ottla.json(f"topic describe {topic}")["partitions"]) == 3


def test_one_refusal_fails_the_command_and_not_the_other_topics(ottla, topic):
    ottla(f"topic create {topic}")

    printed = ottla(f"topic create {topic} 'no good' {topic}-2", status=1)

    assert printed.lines == [f'Created topic "{topic}-2" with 1 partition and 1 replica.']
    exists, invalid = printed.errors.splitlines()
    assert "already exists" in exists
    assert 'topic "no good"' in invalid
    unchanged = ottla.json(f"topic create {topic} --if-not-exists")
    assert unchanged == [{"name": topic, "status": "exists"}]
    ottla(f"topic alter {topic} -p 3")
    printed = ottla(f"topic alter {topic} {topic}-2 -p 2", status=1)
    assert printed.lines == [f'Altered topic "{topic}-2".']


def test_asking_about_a_missing_topic_fails_and_does_not_create_it(ottla, topic):
    for line in ("topic describe", "topic alter -p 2", "topic delete -y", "produce", "consume"):
        assert f'topic "{topic}" does not exist' in ottla.refusal(f"{line} {topic}", "a record")

    assert ottla(f"topic delete {topic} --if-exists").text == f'There is no topic "{topic}".\n'
    assert topic not in names(ottla)


def test_delete_asks_first(ottla, topic):
    ottla(f"topic create {topic} {topic}-2")

    assert "Add --yes" in ottla.refusal(f"topic delete {topic}", stdin="y\n")
    assert "nothing was changed" in ottla.at_terminal(f"topic delete {topic}", "\n", status=1)
    assert topic in names(ottla)

    question = f'Delete 1 topic ("{topic}") with all records? [y/N]'
    assert question in ottla.at_terminal(f"topic delete {topic}", "y\n")
    ottla(f"topic delete {topic}-2 --yes")
    assert not {topic, f"{topic}-2"} & set(names(ottla))


def test_delete_spares_a_topic_that_appears_while_it_asks(ottla, topic):
    ottla(f"topic create {topic}")
    command = ottla.command(f"topic delete {topic} {topic}-2 --if-exists")
    keyboard, terminal = os.openpty()

    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE) as deleting:
        os.close(terminal)
        with os.fdopen(keyboard, "wb", buffering=0) as keys:
            assert deleting.stderr.read(len("Delete 1 topic")) == b"Delete 1 topic"
            ottla(f"topic create {topic}-2")
            keys.write(b"y\n")
            assert deleting.wait(TIMEOUT_SECONDS) == 0

    assert {topic, f"{topic}-2"} & set(names(ottla)) == {f"{topic}-2"}


def test_a_closed_pipe_is_no_failure_and_a_full_disk_is(ottla, topic):
    def run(line, stdout):
        command = ottla.command(line)
        done = subprocess.run(command, stdout=stdout, stderr=-1, timeout=TIMEOUT_SECONDS)
        return done.returncode, done.stderr.decode()

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed, Path("/dev/full").open("wb") as full:
        assert run(f"topic create {topic}", closed) == (0, "")
        assert run(f"topic create {topic} {topic}-2", closed)[0] == 1
        assert run("topic list --json", closed) == (0, "")
        assert "cannot write to standard output" in run("topic list", full)[1]


def test_the_environment_names_the_cluster(node, processes, probe, topic):
    probe.create_topic(topic)
    file = processes.write_properties("client", {"bootstrap.servers": node.address})

    for variable in ({"OTTLA_BOOTSTRAP_SERVER": node.address}, {"OTTLA_COMMAND_CONFIG": str(file)}):
        processes.run("ottla", [OTTLA_BIN, "topic", "describe", topic], environment=variable)


def test_bash_completes_commands_and_flags(processes):
    def completed(*words):
        script = f"""source <({OTTLA_BIN} completions bash)
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _ottla ottla "${{@: -1}}" "${{@: -2:1}}" && echo "${{COMPREPLY[@]}}" """
        return processes.run("bash", ["bash", "-c", script, "-", "ottla", *words]).output

    assert completed("topic", "cr") == ["create"]
    assert completed("consume", "--read") == ["--read-committed"]
    for shell in ("zsh", "fish"):
        script = processes.run(shell, [OTTLA_BIN, "completions", shell], log_output=False).output
        assert any("read-committed" in line for line in script)
