"""A topic for a group to read, and the waits that the tests of groups share."""

from collections import Counter

from harness.records import numbered
from harness.waiting import wait_until

PARTITIONS = 4

# A driver's options for each way to rebalance.
PROTOCOLS = {"eager": {}, "cooperative": {"cooperative": True}, "assigned": {"assigned": True}}


class Traffic:
    """A topic of several partitions, and all that was sent to it."""

    def __init__(self, probe, topic):
        self._probe = probe
        self._topic = topic
        self.sent = []
        probe.create_topic(topic, PARTITIONS)

    def send(self, label):
        records = numbered(label, 5 * PARTITIONS, PARTITIONS)
        self._probe.produce(self._topic, records)
        self.sent += records
        return records

    def wait_until_committed(self, group):
        ends = Counter(record.partition for record in self.sent)
        wait_until(lambda: self._probe.committed(group) == ends, f"{group} to commit {ends}")


def wait_for_even_split(first, second):
    half = PARTITIONS // 2
    second.wait_to_own(half)
    first.wait_to_own(half)
    assert first.owned().isdisjoint(second.owned())
