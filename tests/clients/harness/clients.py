"""The clients under test, and what each can do."""

import sys
from dataclasses import dataclass
from enum import Flag, auto

from harness.installed import BUILT_DRIVERS, DRIVER_SOURCES, java
from harness.records import CODECS


class Feature(Flag):
    NONE = 0
    ADMIN = auto()  # creates and deletes topics
    COOPERATIVE = auto()  # rebalances without giving up all its partitions
    STATIC = auto()  # joins a group with an instance id
    TIMESTAMPS = auto()  # lets the application set a record's time
    NULL_HEADERS = auto()  # sends a header without a value
    EMPTY_FIELDS = auto()  # tells an empty key or value from a null one
    TRANSACTIONS = auto()  # writes and commits them
    ABORTS = auto()  # aborts a transaction when the application says so
    TRANSACTIONAL_OFFSETS = auto()  # commits a given offset in a transaction
    READ_COMMITTED = auto()  # leaves out markers and, if asked, aborted records


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    command: list[str]
    codecs: tuple[str, ...] = CODECS
    lacks: Feature = Feature.NONE

    def has(self, feature):
        return not feature & self.lacks


def _python(script):
    return [sys.executable, str(DRIVER_SOURCES / "python" / script)]


def _go(program):
    return [str(BUILT_DRIVERS / "go" / program)]


JAVA = Client("java", java("Driver"))
CONFLUENT_KAFKA = Client("confluent-kafka", _python("drive_confluent_kafka.py"))
KCAT = Client(
    "kcat",
    _python("drive_kcat.py"),
    lacks=Feature.ADMIN | Feature.TIMESTAMPS | Feature.ABORTS | Feature.TRANSACTIONAL_OFFSETS,
)
KAFKA_PYTHON = Client("kafka-python", _python("drive_kafka_python.py"), lacks=Feature.NULL_HEADERS)
FRANZ_GO = Client("franz-go", _go("franz-go"), lacks=Feature.TRANSACTIONAL_OFFSETS)
SARAMA = Client("sarama", _go("sarama"))
OLD_SARAMA = Client("old-sarama", _go("old-sarama"), lacks=Feature.COOPERATIVE)
KAFKA_GO = Client(
    "kafka-go",
    _go("kafka-go"),
    lacks=Feature.COOPERATIVE
    | Feature.STATIC
    | Feature.EMPTY_FIELDS
    | Feature.TRANSACTIONS
    | Feature.READ_COMMITTED,
)
KAFKAJS = Client(
    "kafkajs",
    ["node", str(BUILT_DRIVERS / "kafkajs/driver.js")],
    codecs=("none", "gzip", "snappy"),
    lacks=Feature.COOPERATIVE | Feature.STATIC | Feature.NULL_HEADERS,
)

# Those that speak group.protocol=consumer.
ASSIGNED_CLIENTS = (JAVA, CONFLUENT_KAFKA, FRANZ_GO)

CLIENTS = (
    JAVA,
    CONFLUENT_KAFKA,
    KCAT,
    KAFKA_PYTHON,
    FRANZ_GO,
    SARAMA,
    OLD_SARAMA,
    KAFKA_GO,
    KAFKAJS,
)
