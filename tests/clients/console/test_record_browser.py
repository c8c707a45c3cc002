"""Seeking, filtering, tailing and producing records, whatever they hold."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from harness.records import AN_HOUR_AGO, Record, numbered

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]

FILTER = "Filter by key, value or header"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def expect_keys(console, numbers):
    console.expect_rows("Records", ["Key"], [(f"key {number}",) for number in numbers])


def test_records_are_paged_from_either_end_an_offset_or_a_time(console, probe, topic):
    probe.create_topic(topic, partitions=3)
    probe.produce(topic, numbered("order", 90, partitions=3), {"compression.type": "zstd"})

    console.open("topics", topic)
    expect_keys(console, range(89, 39, -1))
    console.press("Show older")
    expect_keys(console, range(89, -1, -1))
    expect(console.main).to_contain_text("There are no more")

    console.enter({"Start": "Oldest first"})
    expect_keys(console, range(50))
    console.press("Show newer")
    expect_keys(console, range(90))

    moment = datetime.fromtimestamp(AN_HOUR_AGO // 1000 + 85, UTC)
    # A browser leaves out seconds that are zero.
    console.enter({"Start": "From a time", "Time": f"{moment:%FT%T}".removesuffix(":00")})
    expect_keys(console, range(85, 90))

    console.enter({"Start": "From an offset", "Offset": "28", "Partition": "1"})
    expect_keys(console, [85, 88])
    console.page.reload()
    expect_keys(console, [85, 88])


def test_a_filter_looks_in_keys_values_and_headers(console, probe, topic):
    probe.create_topic(topic)
    needles = [
        Record("hay", key="Needle"),
        Record("a NEEDLE", key="in value"),
        Record("hay", key="in header", headers=(("kind", "needle"),)),
    ]
    probe.produce(topic, needles + numbered("hay", 3000))

    console.open("topics", topic, query="filter=needle")
    console.expect_rows("Records", ["Key"], [("in header",), ("in value",), ("Needle",)])
    expect(console.main).to_contain_text("3 records among 3,003 read")

    console.enter({FILTER: "thimble"})
    expect(console.main).to_contain_text("No record matches")


def test_aborted_records_can_be_left_out(console, probe, topic):
    probe.create_topic(topic)
    probe.transact(topic, topic, [Record("kept")], commit=True)
    probe.transact(topic, topic, [Record("aborted")], commit=False)

    console.open("topics", topic)
    console.expect_rows("Records", ["Offset", "Value"], [("2", "aborted"), ("0", "kept")])
    console.page.get_by_label("Committed only").check()
    console.expect_rows("Records", ["Offset", "Value"], [("0", "kept")])


def test_a_tail_shows_records_as_they_arrive(console, probe, topic):
    probe.create_topic(topic, partitions=2)
    records = numbered("order", 2, partitions=2)
    console.open("topics", topic)
    console.press("Tail")
    expect(console.main).to_contain_text("Waiting for records")

    probe.produce(topic, records[:1])
    expect_keys(console, [0])
    probe.produce(topic, records[1:])
    expect_keys(console, [1, 0])

    console.press("Pause")
    expect(console.main).to_contain_text("Paused, with 2 records shown")


def test_a_record_is_produced(console, probe, topic):
    probe.create_topic(topic, partitions=2)
    console.open("topics", topic)
    console.press("Produce a record")
    console.enter({"Key": "6b 3", "Key format": "Hex bytes", "Value": "héllo", "Headers": "a=b=c"})
    console.dialog.get_by_label("Partition").fill("1")
    console.press("Produce")
    expect(console.dialog.get_by_role("alert")).to_contain_text("two digits")

    console.enter({"Key": "6b 31"})
    console.press("Produce")

    console.expect_rows("Records", ["Partition", "Key", "Value"], [("1", "k1", "héllo")])
    assert probe.read(topic) == [Record("héllo", "k1", (("a", "b=c"),), partition=1)]


def test_a_duplicate_is_not_called_written(console, probe, topic):
    probe.create_topic(topic, settings={"ottla.dedup.id": "key"})
    console.open("topics", topic)

    for outcome in ("Written to partition 0 at offset 0", "dropped the record as a duplicate"):
        console.press("Produce a record")
        console.enter({"Key": "k", "Value": "v"})
        console.press("Produce")
        expect(console.page.get_by_text(outcome)).to_be_visible()


def test_whatever_a_record_holds_stays_text_and_keeps_its_digits(console, probe, topic):
    numbers = '{"id": 9007199254740993, "id": 0.10000000000000000001}'
    shown = {
        MARKUP: MARKUP,
        numbers: numbers,
        "abc\u202egpj.exe\x1b[2J": r"abc\u202egpj.exe\u001b[2J",
        b"\0\0\0\0\0\0\0\x2a": "Binary00 00 00 00 00 00 00 2a",
        "": "empty",
        None: "null",
    }
    probe.create_topic(topic)
    probe.produce(topic, [Record(value, MARKUP, ((MARKUP, MARKUP),)) for value in shown])

    console.open("topics", topic, query="start=oldest")
    console.expect_rows("Records", ["Key", "Value"], [(MARKUP, text) for text in shown.values()])
    console.press("Open offset 0 of partition 0")

    for part in ("Key", "Value", "Headers"):
        expect(console.region(part)).to_contain_text(MARKUP)
    assert console.page.locator("main img, dialog img, body script").count() == 0
    expect(console.page).to_have_title(f"{topic} · Topics · Ottla")


def test_a_huge_record_is_cut_and_can_be_downloaded_whole(console, probe, topic):
    nested = "[" * 400_000 + "]" * 400_000
    probe.create_topic(topic)
    probe.produce(topic, [Record(nested)])
    console.open("topics", topic)

    console.press("Open offset 0 of partition 0")
    expect(console.dialog.get_by_text("Only the beginning is shown")).to_be_visible()
    with console.page.expect_download() as download:
        console.dialog.get_by_text("Download", exact=True).click()

    assert download.value.path().read_text() == nested
