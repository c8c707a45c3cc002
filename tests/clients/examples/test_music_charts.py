"""examples/music-charts: Kafka Streams with exactly_once_v2, state stores and their changelogs."""

import json
import random
import shutil
from collections import Counter

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from harness.broker import broker_under_test
from harness.cluster import Cluster
from harness.example import Example
from harness.node import ReservedPort
from harness.probe import Probe
from harness.records import AN_HOUR_AGO, Record
from harness.rest import ask
from harness.waiting import wait_until, wait_until_equal

pytestmark = pytest.mark.suite(name="examples")

GENRES = ("folk", "jazz", "rock")
SONGS = {
    f"song-{number}": {"title": f"No. {number}", "artist": "Anon", "genre": GENRES[number % 3]}
    for number in range(30)
}
LISTENERS = [f"listener-{number}" for number in range(10)]
PLAYS_IN_A_ROUND = 5000


@pytest.fixture
def http():
    with ReservedPort() as port:
        yield port


@pytest.fixture
def cluster(processes):
    with Cluster(broker_under_test(), processes) as cluster:
        cluster.format()
        cluster.make_whole()
        yield cluster


class Radio:
    """Sends songs and random plays, and works out what the application should say about them."""

    def __init__(self, probe):
        self._probe = probe
        self._random = random.Random(0)
        self._plays = []
        probe.create_topic("songs", 3, {"cleanup.policy": "compact"})
        probe.create_topic("plays", 3)
        self._send("songs", SONGS.items(), AN_HOUR_AGO)

    def play(self):
        choose = self._random.choice
        plays = [(choose(LISTENERS), choose(list(SONGS))) for _ in range(PLAYS_IN_A_ROUND)]
        self._plays += plays
        self._send("plays", [(who, {"songId": song}) for who, song in plays], AN_HOUR_AGO + 1)

    def send_junk(self):
        self._send("plays", [("listener-0", "no play"), ("listener-0", {})], AN_HOUR_AGO + 1)

    def charts(self):
        totals = Counter(song for _, song in self._plays)
        ranked = sorted(totals, key=lambda song: (-totals[song], song))
        entries = [{"id": song, "song": SONGS[song], "plays": totals[song]} for song in ranked]
        return {
            genre: [entry for entry in entries if entry["song"]["genre"] == genre][:5]
            for genre in GENRES
        }

    def listeners(self):
        totals = Counter(listener for listener, _ in self._plays)
        return {listener: {"plays": total} for listener, total in totals.items()}

    def _send(self, topic, pairs, time):
        records = [Record(json.dumps(value), key, (), -1, time) for key, value in pairs]
        self._probe.produce(topic, records, {"partitioner": "murmur2"})


def test_the_demo_serves_its_charts(node, processes, http):
    demo = Example(processes, "music-charts", node.address).demo({"http.port": http.number})
    demo.wait_for(lambda: demo.output, "its first line")

    def chart(genre):
        entries = ask(http.address, f"/charts/{genre}") or []
        return [(entry["song"]["title"], entry["plays"]) for entry in entries]

    assert demo.output == [f"The charts are at http://localhost:{http.number}/charts"]
    wait_until_equal(lambda: chart("rock"), [("Broken Dam", 24), ("Mudslide", 21)])
    wait_until_equal(
        lambda: chart("jazz"),
        [
            ("Upstream", 18),
            ("Kelp Waltz", 15),
            ("Slow Current", 12),
            ("Night Ferry", 9),
            ("Blue Pebble", 6),
        ],
    )
    wait_until_equal(lambda: ask(http.address, "/listeners/ada"), {"plays": 36})
    assert ask(http.address, "/charts/polka") == []


@pytest.mark.own_feature
def test_with_avro_poison_is_refused_and_confluents_deserializer_reads_the_rest(
    node, processes, http
):
    settings = {"http.port": http.number, "schema.registry.url": node.registry_url}
    demo = Example(processes, "music-charts", node.address).demo(settings)
    demo.wait_for(lambda: len(demo.output) >= 2, "its first lines")

    def rock():
        return [entry["plays"] for entry in ask(http.address, "/charts/rock") or []]

    assert demo.output[0].startswith(
        "The broker refused a poison record: the value of record 0 of the batch is invalid: "
        "it does not fit the schema with id 2: at songId"
    )
    wait_until_equal(rock, [24, 21])
    songs, plays = (read_avro(node, topic) for topic in ("songs-avro", "plays-avro"))
    assert {"title": "Broken Dam", "artist": "Rapids", "genre": "rock"} in songs
    assert Counter(play["songId"] for play in plays) == {f"song-{n}": 3 * n for n in range(1, 9)}


def read_avro(node, topic):
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": node.registry_url}))
    context = SerializationContext(topic, MessageField.VALUE)
    # The probe reads text, and the Avro of these short strings is ASCII throughout.
    return [deserialize(it.value.encode(), context) for it in Probe(node.address).read(topic)]


def test_the_charts_are_exact_after_the_app_and_a_broker_are_killed(cluster, processes, http):
    example = Example(processes, "music-charts", cluster.address)
    state = processes.folder / "state"
    settings = {"http.port": http.number, "state.dir": state}
    probe = Probe(cluster.address)
    radio = Radio(probe)

    def charts():
        return ask(http.address, "/charts")

    def listeners():
        return {each: ask(http.address, f"/listeners/{each}") for each in LISTENERS}

    def wait_until_exact():
        wait_until_equal(charts, radio.charts())
        # So few listeners do not share a cell in every row, so the estimates are exact too.
        wait_until_equal(listeners, radio.listeners())

    def play_until_counting():
        before = listeners()
        radio.play()
        app.wait_for(lambda: listeners() != before, "it to count the new plays")

    radio.send_junk()
    radio.play()
    app = example.start("MusicCharts", settings)
    app.wait_for(charts, "its first charts")
    wait_until_exact()

    play_until_counting()
    app.kill()
    shutil.rmtree(state)
    app = example.start("MusicCharts", settings)
    app.wait_for(charts, "its restored charts")
    wait_until_exact()

    play_until_counting()
    cluster[1].kill()
    wait_until(lambda: 1 not in probe.metadata().brokers, "the others to take over")
    radio.play()
    # To restore a store, Kafka 4.3's admin client asks the leader that it remembers, even if dead.
    cluster.make_whole()
    wait_until_exact()
