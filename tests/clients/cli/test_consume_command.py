"""`ottla consume`, of what another client has written."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from harness.records import AN_HOUR_AGO, Record, numbered
from harness.waiting import TIMEOUT_SECONDS, wait_until, wait_until_equal

pytestmark = pytest.mark.suite(name="cli")


@pytest.fixture
def ten(probe, topic):
    """The offsets 0 to 9 in one compressed batch, a second apart."""
    probe.create_topic(topic)
    probe.produce(topic, numbered("record", 10), {"compression.type": "zstd"})


def offsets(ottla, line):
    return [int(offset) for offset in ottla(rf"consume {line} -f '%o\n'").lines]


def test_it_starts_and_stops_where_it_is_told(ottla, ten, topic):
    seventh = AN_HOUR_AGO + 7000
    cases = {
        "-e": range(10),
        "-e -o end": [],
        "-e -o 4": range(4, 10),
        "-e -o -3": range(7, 10),
        "-e -o -99": range(10),
        f"-e -o @{seventh}": range(7, 10),
        f"-e -o @{datetime.fromtimestamp(seventh / 1000, UTC).isoformat()}": range(7, 10),
        "-e -o @-1d": range(10),
        "-e -o @-1s": [],
        "-n 2": range(2),
        f"-o 5 --until @{seventh}": range(5, 7),
        "--until 99": range(10),
        "-o end --idle-timeout 100ms": [],
    }

    seen = {flags: offsets(ottla, f"{topic} {flags}") for flags in cases}

    assert seen == {flags: list(expected) for flags, expected in cases.items()}


def test_a_record_is_shown_in_each_layout(ottla, probe, topic):
    probe.create_topic(topic)
    probe.produce(topic, [Record("v", "k", (("a", "1"), ("b", None)), timestamp=AN_HOUR_AGO + 50)])
    time = datetime.fromtimestamp(AN_HOUR_AGO // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.050Z")

    assert ottla(f"consume {topic} -e").text == "v\n"
    assert ottla(f"consume {topic} -e --keys --headers").text == "a=1,b\tk\tv\n"
    assert ottla(f"consume {topic} -e -f '%t/%p@%o %d 100%%'").text == f"{topic}/0@0 {time} 100%"
    assert ottla.records(f"consume {topic} -e") == [
        {
            "topic": topic,
            "partition": 0,
            "offset": 0,
            "timestamp": AN_HOUR_AGO + 50,
            "key": "k",
            "value": "v",
            "headers": [{"key": "a", "value": "1"}, {"key": "b", "value": None}],
        }
    ]


def test_no_escape_code_reaches_a_terminal(ottla, probe, topic):
    codes = "\x1b[2J\x9b\x07\r"
    probe.create_topic(topic)
    probe.produce(topic, [Record(codes, codes, ((codes, codes),))])
    ottla(f"consume {topic} -e -g '{codes}' -X 'client.id={codes}'")

    spelt = r"\x1b[2J\u{9b}\x07\r"
    assert ottla.at_terminal(f"consume {topic} -ekH") == f"{spelt}={spelt}\t{spelt}\t{spelt}\n"
    for line in (f"consume {topic} -e", f"group describe '{codes}'"):
        for shown in (ottla.at_terminal(line), ottla.at_terminal(f"{line} --json")):
            assert "[2J" in shown
            assert not set(shown) & set("\x1b\x9b\x07\r")
    assert spelt in ottla("group list").text
    assert ottla(f"consume {topic} -e").raw == f"{codes}\n".encode()
    ottla(f"group delete -y '{codes}'")


def test_read_committed_leaves_out_aborted_records_and_ends_at_a_marker(ottla, probe, topic, group):
    probe.create_topic(topic)
    for value, commit in (("kept", True), ("aborted", False), ("also kept", True)):
        probe.transact(topic, topic, [Record(value)], commit=commit)
    wait_until_equal(lambda: ottla.json(f"topic describe {topic}")["partitions"][0]["end"], 6)

    assert ottla(f"consume {topic} -e").lines == ["kept", "aborted", "also kept"]
    assert ottla(f"consume {topic} -e --read-committed -g {group}").lines == ["kept", "also kept"]
    assert probe.committed(group) == {0: 6}
    assert "aborted" not in ottla(f"consume {topic} -e -X isolation.level=read_committed").lines
    assert "use read_committed" in ottla.refusal(f"consume {topic} -X isolation.level=committed")


def test_it_follows_through_a_restart_and_into_new_partitions(ottla, node, probe, ten, topic):
    consumer = ottla.start(f"consume {topic} -o -1")
    consumer.wait_for(lambda: consumer.output, "the last record")

    node.restart()
    ottla(f"topic alter {topic} -p 2")
    probe.produce(topic, [Record("old partition"), Record("new partition", partition=1)])

    consumer.wait_for(lambda: len(consumer.output) == 3, "the new records")
    consumer.terminate()
    assert sorted(consumer.output[1:]) == ["new partition", "old partition"]


def test_it_fails_when_its_topic_is_deleted(ottla, probe, ten, topic):
    consumer = ottla.start(f"consume {topic}")
    consumer.wait_for(lambda: len(consumer.output) == 10, "the records")

    probe.delete_topic(topic)

    consumer.finish(status=1)
    assert "does not exist" in consumer.errors[-1]


def test_a_signal_is_a_failure_only_before_an_end(ottla, probe, ten, topic, group):
    for flags, status in (("", 0), (f"-n 11 -g {group}", 1)):
        consumer = ottla.start(f"consume {topic} {flags}")
        consumer.wait_for(lambda output=consumer.output: len(output) == 10, "the records")
        consumer.terminate(status)

    assert consumer.errors == ["error: stopped before the end, after 10 records"]
    assert probe.committed(group) == {0: 10}


def test_a_signal_ends_a_write_that_nobody_reads(ottla, probe, topic, group):
    probe.create_topic(topic)
    probe.produce(topic, [Record("more than a pipe holds " * 20_000)])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(ottla.command(f"consume {topic} -g {group}"), **pipes) as consumer:
        try:
            assert consumer.stdout.read(4) == b"more"
            consumer.terminate()

            assert consumer.wait(TIMEOUT_SECONDS) == 1
            assert b"may be cut off" in consumer.stderr.read()
        finally:
            consumer.kill()
    assert probe.committed(group) == {0: 0}


def test_it_warns_of_records_that_were_deleted_unread(ottla, node, probe, ten, topic, group):
    probe.commit(group, topic, {0: 2})
    admin = AdminClient({"bootstrap.servers": node.address})
    (deleted,) = admin.delete_records([TopicPartition(topic, 0, 8)]).values()
    deleted.result(TIMEOUT_SECONDS)

    printed = ottla(rf"consume {topic} -g {group} -e -f '%o\n'")

    assert printed.lines == ["8", "9"]
    assert f"{topic}-0 has no offset 2, so it is read from 8" in printed.errors


def test_it_ends_quietly_once_its_reader_has_gone(ottla, ten, topic):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(ottla.command(f"consume {topic}"), **pipes) as consumer:
        try:
            assert consumer.stdout.readline().startswith(b"record 0")
            consumer.stdout.close()

            assert consumer.wait(TIMEOUT_SECONDS) == 0
            assert consumer.stderr.read() == b""
        finally:
            consumer.kill()


def test_a_group_commits_only_what_is_printed(ottla, probe, ten, topic, group):
    assert offsets(ottla, f"{topic} -g {group} -n 3") == [0, 1, 2]
    assert probe.committed(group) == {0: 3}

    with Path("/dev/full").open("wb") as full:
        command = ottla.command(f"consume {topic} -g {group} -e")
        assert subprocess.run(command, stdout=full, timeout=TIMEOUT_SECONDS).returncode == 1

    assert offsets(ottla, f"{topic} -g {group} -e") == list(range(3, 10))
    assert offsets(ottla, f"{topic} -g {group} -e") == []
    assert ottla.json(f"group describe {group}")["state"] == "Empty"


def test_members_share_a_topic_and_print_each_record_once(ottla, probe, topic, group):
    def shares():
        members = ottla.json(f"group describe {group}")["members"]
        return sorted(len(member["assignment"]) for member in members)

    probe.create_topic(topic, partitions=3)
    rounds = [numbered(label, 9, partitions=3) for label in ("alone", "together", "left")]
    first = ottla.start(f"consume {topic} -g {group}")
    probe.produce(topic, rounds[0])
    first.wait_for(lambda: len(first.output) == 9, "the first records")

    second = ottla.start(f"consume {topic} -g {group}")
    wait_until_equal(shares, [1, 2])
    probe.produce(topic, rounds[1])
    wait_until(lambda: len(first.output + second.output) == 18, "the second records")
    first.terminate()
    probe.produce(topic, rounds[2])

    wait_until_equal(lambda: probe.committed(group), {0: 9, 1: 9, 2: 9})
    second.terminate()
    produced = [record.value for records in rounds for record in records]
    assert sorted(first.output + second.output) == sorted(produced)
