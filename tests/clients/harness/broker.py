"""The switch between Ottla and Apache Kafka. Nothing else in the harness tells them apart."""

import os
import signal
from dataclasses import dataclass

import pytest

from harness.installed import REPOSITORY, java


@dataclass(frozen=True)
class Broker:
    name: str
    storage_command: list[str]
    start_command: list[str]
    status_after_sigterm: int


OTTLA_BIN = os.environ.get("OTTLA_BIN", str(REPOSITORY / "target/debug/ottla"))
OTTLA = Broker("ottla", [OTTLA_BIN, "storage"], [OTTLA_BIN, "start"], status_after_sigterm=0)
KAFKA = Broker(
    "kafka",
    java("kafka.tools.StorageTool"),
    java(
        "kafka.Kafka",
        "-Dorg.slf4j.simpleLogger.logFile=System.out",
        # This logger says that the server has started.
        "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    ),
    status_after_sigterm=128 + signal.SIGTERM,
)


def broker_under_test():
    name = os.environ.get("OTTLA_TEST_BROKER") or OTTLA.name
    for broker in (OTTLA, KAFKA):
        if broker.name == name:
            return broker
    raise pytest.UsageError(f"OTTLA_TEST_BROKER is {name!r}. Set it to ottla or kafka.")
