"""The records that tests send and compare."""

import struct
import time
from dataclasses import dataclass, field

# In the order of their numbers in a batch's attributes.
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")

# Recent enough that retention leaves the records alone.
AN_HOUR_AGO = (int(time.time()) - 3600) * 1000


@dataclass(frozen=True)
class Record:
    value: str | None
    key: str | None = None
    headers: tuple[tuple[str, str | None], ...] = ()
    partition: int = 0
    # Not every client can set this, so the tests that are about time compare it themselves.
    timestamp: int = field(default=AN_HOUR_AGO, compare=False)


def numbered(label, count, partitions=1):
    """Distinct records, a second apart, dealt out over the partitions. They compress well."""
    return [
        Record(
            f"{label} {number} {'.' * 100}",
            key=f"key {number}",
            partition=number % partitions,
            timestamp=AN_HOUR_AGO + 1000 * number,
        )
        for number in range(count)
    ]


def by_partition(records):
    """Kafka orders records only within a partition, so they are compared in this form."""
    return sorted(records, key=lambda record: record.partition)


@dataclass(frozen=True)
class Batch:
    codec: str
    is_marker: bool
    count: int


def stored_batches(node, topic):
    """The batches in partition 0, read from the segment files."""
    # Of the header: the length of all that follows it, the attributes, and the count of records.
    header = struct.Struct(">8xi9xh34xi")
    for segment in node.partition_files(topic, ".log"):
        data, position = segment.read_bytes(), 0
        while position < len(data):
            length, attributes, count = header.unpack_from(data, position)
            yield Batch(CODECS[attributes & 0b111], bool(attributes & 0b10_0000), count)
            position += struct.calcsize(">qi") + length


def stored_codecs(node, topic):
    return {batch.codec for batch in stored_batches(node, topic)}
