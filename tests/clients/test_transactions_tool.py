"""An operator finds and ends transactions with kafka-transactions."""

import json

import pytest
from confluent_kafka import KafkaException, Producer

from harness.records import Record
from harness.tools import table
from harness.waiting import TIMEOUT_SECONDS

pytestmark = pytest.mark.suite(name="tools")


@pytest.fixture
def producer(node, probe, topic):
    """Its transaction is open at offset 0, and holds back a plain record. Its id is the topic."""
    probe.create_topic(topic)
    settings = {"transactional.id": topic, "transaction.timeout.ms": 600_000}
    producer = Producer({"bootstrap.servers": node.address} | settings)
    producer.init_transactions(TIMEOUT_SECONDS)
    producer.list_topics(topic, TIMEOUT_SECONDS)
    producer.begin_transaction()
    producer.produce(topic, b"open")
    assert producer.flush(TIMEOUT_SECONDS) == 0
    probe.produce(topic, [Record(value="held back")])
    return producer


def test_an_open_transaction_is_found_and_aborted(tools, probe, producer, node, topic):
    (listed,) = table(tools(f"transactions list --transactional-id-pattern {topic}"))
    assert (listed["TransactionState"], listed["Coordinator"]) == ("Ongoing", str(node.id))
    (described,) = table(tools(f"transactions describe --transactional-id {topic}"))
    assert (described["ProducerId"], described["TopicPartitions"]) == (
        listed["ProducerId"],
        f"{topic}-0",
    )
    assert probe.read(topic) == []

    tools(f"transactions abort --topic {topic} --partition 0 --start-offset 0")

    assert [record.value for record in probe.read(topic)] == ["held back"]
    producer.abort_transaction(TIMEOUT_SECONDS)


def test_a_terminated_transaction_cannot_commit_and_the_formatter_shows_why(tools, producer, topic):
    tools(f"transactions forceTerminateTransaction --transactionalId {topic}")

    with pytest.raises(KafkaException, match="fenced"):
        producer.commit_transaction(TIMEOUT_SECONDS)
    ends = tools("get-offsets --topic __transaction_state").splitlines()
    output = tools(
        "console-consumer --topic __transaction_state --from-beginning"
        f" --max-messages {sum(int(end.split(':')[-1]) for end in ends)}"
        " --formatter org.apache.kafka.tools.consumer.TransactionLogMessageFormatter"
    )
    # The formatter puts nothing between one object and the next.
    entries = json.loads(f"[{output.replace('}{', '},{')}]")
    own = [it["value"]["data"] for it in entries if it["key"]["data"]["transactionalId"] == topic]
    empty, ongoing, prepare_abort, complete_abort = 0, 1, 3, 5
    assert [(it["transactionStatus"], it["producerEpoch"]) for it in own] == [
        (empty, 0),
        (ongoing, 0),
        (prepare_abort, 1),
        (complete_abort, 1),
        (empty, 2),
    ]
    assert own[1]["transactionPartitions"] == [{"topic": topic, "partitionIds": [0]}]
