"""The tests' side of the interface in drivers/README.md."""

import json
from collections import defaultdict

from harness.records import Record


class Driver:
    """Runs one client's commands on one topic."""

    def __init__(self, client, processes, bootstrap, topic, **options):
        self._client = client
        self._processes = processes
        self._options = {"bootstrap": bootstrap, "topic": topic, **options}

    def create(self, partitions):
        self._start(Command, "create", partitions=partitions).finish()

    def count_partitions(self):
        command = self._start(Command, "describe")
        command.finish()
        (event,) = command.events("described")
        return event["partitions"]

    def delete(self):
        self._start(Command, "delete").finish()

    def producer(self, codec="none", **options):
        return self._start(Producer, "produce", codec=codec, **options)

    def produce(self, records, codec="none"):
        """Returns the acknowledged offsets of each partition."""
        producer = self.producer(codec)
        producer.send(records)
        producer.finish()
        return producer.acked_offsets()

    def transact(self, records, *, commit, group, offset):
        """Sends the records, and the group's offset for partition 0, in one transaction."""
        options = {"id": self._options["topic"], "commit": commit, "group": group, "offset": offset}
        producer = self._start(Producer, "transact", **options)
        producer.send(records)
        producer.finish()

    def consumer(self, group, **options):
        return self._start(Consumer, "consume", group=group, **options)

    def follower(self, time, isolation="read_uncommitted"):
        """A consumer that reads partition 0 from `time` on, until it is finished."""
        return self._start(Consumer, "replay", time=time, isolation=isolation)

    def replay(self, time, count):
        """A consumer that has read `count` records of partition 0, from `time` on."""
        consumer = self.follower(time)
        consumer.wait_for_records(count)
        consumer.finish()
        return consumer

    def _start(self, kind, name, **options):
        command = [*self._client.command, name, json.dumps(self._options | options)]
        process = self._processes.start(f"{self._client.name}-{name}", command, log_output=False)
        return kind(process)


class Command:
    """A driver's process, seen as the events that it has reported so far."""

    def __init__(self, process):
        self._process = process
        self._events = []

    def events(self, *names):
        self._events += map(json.loads, self._process.output[len(self._events) :])
        return [event for event in self._events if event["event"] in names]

    def finish(self):
        self._process.finish()


class Producer(Command):
    def send(self, records):
        self._process.write(json.dumps(vars(record)) for record in records)

    def wait_for_more_acks(self, count):
        goal = len(self._process.output) + count
        self._process.wait_for(lambda: len(self._process.output) >= goal, f"{count} more acks")

    def acked_offsets(self):
        offsets = defaultdict(list)
        for event in self.events("acked"):
            offsets[event["partition"]].append(event["offset"])
        return offsets


class Consumer(Command):
    def records(self):
        return [
            Record(
                value=event["value"],
                key=event["key"],
                headers=tuple(map(tuple, event["headers"])),
                partition=event["partition"],
                timestamp=event["timestamp"],
            )
            for event in self.events("record")
        ]

    def offsets(self):
        return [event["offset"] for event in self.events("record")]

    def owned(self):
        partitions = set()
        for event in self.events("assigned", "revoked"):
            if event["event"] == "assigned":
                partitions |= set(event["partitions"])
            else:
                partitions -= set(event["partitions"])
        return partitions

    def ever_revoked(self):
        return {partition for event in self.events("revoked") for partition in event["partitions"]}

    def wait_for_records(self, count):
        self._process.wait_for(lambda: len(self.events("record")) >= count, f"{count} records")

    def wait_to_own(self, count):
        self._process.wait_for(lambda: len(self.owned()) == count, f"owning {count} partitions")
