"""Every client writes transactions if it can, and reads what they and compaction leave in a log."""

from functools import partial

import pytest

from harness.cases import each_client
from harness.clients import Feature
from harness.records import AN_HOUR_AGO, Record, by_partition, numbered, stored_batches
from harness.waiting import wait_until, wait_until_equal

SEGMENT_BYTES = 1 << 20
# Two of these do not fit in a segment.
LARGE = "x" * (SEGMENT_BYTES * 6 // 10)
# A version, and then 0 for an abort or 1 for a commit.
MARKER_KEYS = ("\0\0\0\0", "\0\0\0\1")

FIRST = Record("written once", key="first")
COMMITTED = [Record("committed", key="a"), Record("committed", key="b"), Record(None, key="gone")]
COMMITTED_LATELY = Record("not compacted yet", key="a")
ABORTED_LATELY = [Record(LARGE, key="b"), Record("aborted", key="last")]


@pytest.fixture
def compacted(node, probe, topic):
    """A segment that is compacted, and then one that is not, which ends in an abort's marker."""
    settings = {"segment.bytes": str(SEGMENT_BYTES), "min.cleanable.dirty.ratio": "0"}
    probe.create_topic(topic, settings=settings | {"cleanup.policy": "compact"})

    def transact(producer, records, commit):
        probe.transact(f"{topic}-{producer}", topic, records, commit=commit)

    probe.produce(topic, [FIRST])
    # A producer's last batch stays even when no record in it does, as here and in the abort below.
    probe.produce(topic, [Record("replaced", key="a"), Record(LARGE, key="gone")])
    transact("one", [Record("replaced", key="b"), *COMMITTED], commit=True)
    transact("two", [Record("aborted", key="a")], commit=False)

    transact("three", ABORTED_LATELY[:1], commit=False)
    transact("three", [COMMITTED_LATELY], commit=True)
    transact("three", ABORTED_LATELY[1:], commit=False)

    wait_until_equal(lambda: probe.read(topic), [FIRST, *COMMITTED, COMMITTED_LATELY])
    wait_until(lambda: list(stored_batches(node, topic))[-1].is_marker, "the last marker")
    assert any(batch.count == 0 for batch in stored_batches(node, topic))


def data_read(client, reader):
    """A client that knows nothing of transactions hands their markers on as records."""
    ignored = () if client.has(Feature.READ_COMMITTED) else MARKER_KEYS
    return [record for record in reader.records() if record.key not in ignored]


@each_client()
@pytest.mark.usefixtures("compacted")
def test_reads_a_compacted_transactional_topic_to_its_end(client, driver, probe, topic):
    everything = [FIRST, *COMMITTED, ABORTED_LATELY[0], COMMITTED_LATELY, ABORTED_LATELY[1]]
    readers = {driver.follower(AN_HOUR_AGO, "read_uncommitted"): everything}
    if client.has(Feature.READ_COMMITTED):
        committed = [record for record in everything if record not in ABORTED_LATELY]
        readers[driver.follower(AN_HOUR_AGO, "read_committed")] = committed
    for reader, expected in readers.items():
        wait_until_equal(partial(data_read, client, reader), expected)

    # Only a reader that has got past the last marker sees this.
    after_the_end = Record("new", key="next")
    probe.produce(topic, [after_the_end])

    for reader, expected in readers.items():
        wait_until_equal(partial(data_read, client, reader), [*expected, after_the_end])
        reader.finish()


@each_client(having=Feature.TRANSACTIONS)
def test_only_a_committed_transaction_takes_effect(client, driver, probe, topic, group):
    probe.create_topic(topic, partitions=2)
    committed = by_partition(numbered("committed", 6, partitions=2))
    aborted = numbered("aborted", 3) if client.has(Feature.ABORTS) else []

    driver.transact(committed, commit=True, group=group, offset=1)
    if aborted:
        driver.transact(aborted, commit=False, group=group, offset=2)
    # A read-committed reader gets this far only if no transaction is still open.
    later = Record("later")
    probe.produce(topic, [later])

    first, second = committed[:3], committed[3:]
    wait_until_equal(lambda: probe.read(topic), [*first, later, *second])
    assert probe.read(topic, "read_uncommitted") == [*first, *aborted, later, *second]
    if client.has(Feature.TRANSACTIONAL_OFFSETS):
        wait_until_equal(lambda: probe.committed(group), {0: 1})
