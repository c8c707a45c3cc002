"""`kafka-dump-log` accepts the files of a partition."""

import random
import re

import pytest

from harness.records import AN_HOUR_AGO, CODECS, Record
from harness.tools import tool_command
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="dump-log")

RECORDS_PER_CODEC = 500

# The tool of 4.3.0 sees a gap before the first record of any later segment, in Kafka's own too.
FALSE_ALARM = re.compile(r"Non-consecutive offsets in |  -1 is followed by ")
ANY_GAP = re.compile(r"Non-consecutive offsets in |  -?\d+ is followed by ")


def noisy_records(first):
    """Hexadecimal noise: every codec makes it smaller, but it still fills segments."""
    return [
        Record(
            random.Random(number).randbytes(1000).hex() + "." * 500,
            key=f"key-{number}",
            headers=(("number", str(number)),),
            timestamp=AN_HOUR_AGO + number,
        )
        for number in range(first, first + RECORDS_PER_CODEC)
    ]


def dump(processes, files, *flags, harmless=FALSE_ALARM):
    """The tool exits with 0 whatever it finds, and complains on standard error."""
    command = [*tool_command("dump-log"), "--files", ",".join(map(str, files)), *flags]
    process = processes.run("dump-log", command, log_output=False)
    assert [line for line in process.errors if not harmless.match(line)] == []
    return "\n".join(process.output)


def test_segments_and_indexes_in_every_codec_are_sound(node, probe, processes, topic):
    probe.create_topic(topic, settings={"segment.bytes": str(1 << 20)})
    for index, codec in enumerate(CODECS):
        settings = {"compression.type": codec, "batch.num.messages": 20}
        probe.produce(topic, noisy_records(index * RECORDS_PER_CODEC), settings)

    with node.stopped():
        segments, offset_indexes, time_indexes = (
            node.partition_files(topic, suffix) for suffix in (".log", ".index", ".timeindex")
        )
        log = dump(processes, segments, "--print-data-log")
        entries = dump(processes, offset_indexes + time_indexes)
        sanity = dump(processes, offset_indexes + time_indexes, "--index-sanity-check")

    assert len(segments) == len(offset_indexes) == len(time_indexes) >= 3
    assert set(re.findall(r"isvalid: (\w+)", log)) == {"true"}
    assert set(re.findall(r"compresscodec: (\w+)", log)) == set(CODECS)
    assert "invalid bytes" not in log
    assert re.findall(r"^\| offset: (\d+) CreateTime: (\d+) .* key: (\S+)", log, re.MULTILINE) == [
        (str(number), str(AN_HOUR_AGO + number), f"key-{number}")
        for number in range(len(CODECS) * RECORDS_PER_CODEC)
    ]

    assert len(re.findall(r"offset: \d+ position: \d+", entries)) > len(segments)
    assert len(re.findall(r"timestamp: \d+ offset: \d+", entries)) > len(segments)
    assert sanity.count("passed sanity check") == 2 * len(segments)


def test_compacted_segments_in_every_codec_are_sound(node, probe, processes, topic):
    compacted = {"cleanup.policy": "compact", "max.compaction.lag.ms": "100"}
    probe.create_topic(topic, settings=compacted | {"index.interval.bytes": "1"})
    for codec in CODECS:
        values = [("old", "a" * 500), ("kept", "b" * 500), ("old", None)]
        records = [Record(value, key=f"{codec}-{key}") for key, value in values]
        probe.produce(topic, records, {"compression.type": codec, "linger.ms": 1000})

    def is_cleaned():
        probe.produce(topic, [Record("now", key="clock")])
        return [record.key for record in probe.read(topic)][: 2 * len(CODECS)] == keys

    keys = [f"{codec}-{key}" for codec in CODECS for key in ("kept", "old")]
    wait_until(is_cleaned, "the old values to go")
    with node.stopped():
        segments = node.partition_files(topic, ".log")
        log = dump(processes, segments, "--print-data-log", harmless=ANY_GAP)
        indexes = node.partition_files(topic, ".index") + node.partition_files(topic, ".timeindex")
        indexes = [index for index in indexes if index.stat().st_size > 0]
        sanity = dump(processes, indexes, "--index-sanity-check")

    assert set(re.findall(r"isvalid: (\w+)", log)) == {"true"}
    assert set(re.findall(r"compresscodec: (\w+)", log)) == set(CODECS)
    assert re.findall(r"^\| offset: .* key: (\S+)", log, re.MULTILINE)[: len(keys)] == keys
    assert len(re.findall(r"deleteHorizonMs: OptionalLong\[\d+", log)) == len(CODECS)
    assert sanity.count("passed sanity check") == len(indexes) >= 2
