"""`ottla produce`, read back by another client."""

import pytest

from harness.records import CODECS, Record, stored_batches, stored_codecs
from harness.waiting import wait_until_equal

pytestmark = pytest.mark.suite(name="cli")


def values(probe, topic):
    return [record.value for record in probe.read(topic)]


def test_each_line_is_a_record_with_its_key_and_headers(ottla, probe, topic):
    probe.create_topic(topic)

    printed = ottla(f"produce {topic} -K : -Z -H trace=a=b -H by:test", "k:v:1\ngone:\n:é")

    headers = (("trace", "a=b"), ("by", "test"))
    assert probe.read(topic) == [
        Record("v:1", "k", headers),
        Record(None, "gone", headers),
        Record("é", "", headers),
    ]
    assert printed.text == f'Produced 3 records to "{topic}", partition 0, at offsets 0 to 2.\n'


def test_keys_go_where_javas_partitioner_sends_them(ottla, probe, topic):
    keys = [f"{'k' * (number % 7)}{number}é" for number in range(60)]
    for name in (topic, f"{topic}-java"):
        probe.create_topic(name, partitions=5)
    unplaced = [Record("v", key, partition=-1) for key in keys]
    probe.produce(f"{topic}-java", unplaced, {"partitioner": "murmur2_random"})

    summary = ottla.json(rf"produce {topic} -K '\t'", "".join(f"{key}\tv\n" for key in keys))

    assert probe.read(topic) == probe.read(f"{topic}-java")
    assert summary["records"] == sum(each["records"] for each in summary["partitions"]) == 60


@pytest.mark.parametrize("codec", CODECS)
def test_many_lines_go_in_few_batches(codec, ottla, node, probe, topic):
    probe.create_topic(topic)
    lines = [f"line {number} {'.' * 200}" for number in range(10_000)]

    ottla(f"produce {topic} -z {codec}", "\n".join(lines))

    assert values(probe, topic) == lines
    assert ottla(f"consume {topic} -e").lines == lines
    assert stored_codecs(node, topic) == {codec}
    assert len(list(stored_batches(node, topic))) < 1000


def test_a_line_is_written_without_waiting_for_the_next(ottla, probe, topic):
    probe.create_topic(topic, partitions=2)
    producer = ottla.start(f"produce {topic} -p 1 -k key")

    producer.write(["first"])

    wait_until_equal(lambda: probe.read(topic), [Record("first", "key", partition=1)])
    producer.finish()


def test_batches_shrink_to_the_topics_limit_and_stop_at_a_record_beyond_it(ottla, probe, topic):
    probe.create_topic(topic, settings={"max.message.bytes": "2000"})
    fitting = [f"{number:100}" for number in range(200)]

    refusal = ottla.refusal(f"produce {topic}", "\n".join([*fitting, "x" * 3000, "after"]))

    assert "max.message.bytes" in refusal
    assert "Produced 200 records" in refusal
    assert values(probe, topic) == fitting


def test_a_bad_line_is_named_and_those_before_it_are_written(ottla, probe, topic):
    probe.create_topic(topic)

    assert 'line 2: it has no ":"' in ottla.refusal(f"produce {topic} -K :", "a:1\nb\nc:3\n")
    for line, problem in {'{"id":1}': "unknown field", "{}": "no value", "{": "EOF"}.items():
        assert problem in ottla.refusal(f"produce {topic} --input json", line)
    assert "from 0 to 0" in ottla.refusal(f"produce {topic} -p 1", "d")

    assert values(probe, topic) == ["1"]


def test_a_refused_record_fails_the_command(ottla, probe, topic):
    probe.create_topic(topic, settings={"cleanup.policy": "compact"})

    refusal = ottla.refusal(f"produce {topic}", "no key")

    assert "key" in refusal
    assert "Produced 0 records" in refusal


def test_any_bytes_survive_a_copy_through_json(ottla, probe, topic):
    for name in (topic, f"{topic}-copy"):
        probe.create_topic(name, partitions=2)
    every_byte = bytes(range(256))
    ottla(f"produce {topic} --input whole -p 1", every_byte)
    probe.produce(
        topic, [Record(None, "gone", (("null", None), ("a", "1"), ("a", ""))), Record("")]
    )

    ottla(f"produce {topic}-copy --input json", ottla(f"consume {topic} -e --json").raw)

    for partition in (0, 1):
        original, copy = (
            ottla.records(f"consume {topic}{end} -ep {partition}") for end in ("", "-copy")
        )
        assert [record | {"topic": topic} for record in copy] == original
    assert probe.read(f"{topic}-copy", start={0: 0}) == probe.read(topic, start={0: 0})
    assert ottla(f"consume {topic}-copy -e -p 1 -f %v").raw == every_byte


def test_what_an_editor_adds_to_a_file_is_no_part_of_a_record(ottla, probe, topic):
    probe.create_topic(topic)

    ottla(f"produce {topic}", "\ufeffone\r\n\r\ntwo\r\n")
    assert "UTF-16" in ottla.refusal(f"produce {topic}", "three\n".encode("utf-16"))

    assert values(probe, topic) == ["one", "", "two"]


@pytest.mark.own_feature
def test_no_offset_is_named_where_the_topic_drops_a_duplicate(ottla, probe, topic):
    probe.create_topic(topic, settings={"ottla.dedup.id": "key"})

    assert "dropped at least one" in ottla(f"produce {topic} -K :", "a:1\na:2\nb:3").text
    (partition,) = ottla.json(f"produce {topic} -k a", "4")["partitions"]

    assert (partition["first_offset"], partition["last_offset"]) == (None, None)
    assert values(probe, topic) == ["1", "3"]
