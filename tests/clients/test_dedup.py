"""Every client writes to a topic that drops duplicates, is told offset -1, and reads what stays."""

import pytest

from harness.cases import each_client
from harness.records import AN_HOUR_AGO, numbered

pytestmark = pytest.mark.own_feature


@each_client()
def test_a_feed_that_repeats_another_is_acknowledged_and_stored_once(client, driver, probe, topic):
    probe.create_topic(topic, settings={"ottla.dedup.id": "key"})
    events = numbered("event", 300)
    first_feed = events[:100] + events[100:200:2]
    probe.produce(topic, first_feed)

    # All duplicates, then every other record, then none: the producer must go on after each.
    offsets = driver.produce(events, client.codecs[-1])[0]

    assert len(offsets) == len(events)
    # confluent-kafka has None for an offset that is not known.
    assert offsets[0] in (-1, None)
    stored = first_feed + events[101:200:2] + events[200:]
    assert probe.read(topic) == stored
    consumer = driver.replay(AN_HOUR_AGO, len(stored))
    assert consumer.records() == stored
    assert consumer.offsets() == list(range(len(stored)))
