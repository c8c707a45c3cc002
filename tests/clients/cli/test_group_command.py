"""`ottla group`, for groups of each kind whose members are other clients."""

import re
from contextlib import closing

import pytest
from confluent_kafka import Consumer

from harness.records import AN_HOUR_AGO, numbered
from harness.tools import table
from harness.waiting import wait_until, wait_until_equal

pytestmark = pytest.mark.suite(name="cli")


@pytest.fixture
def behind(probe, topic, group):
    """Of five records in each of two partitions, the group has read four and one."""
    probe.create_topic(topic, partitions=2)
    probe.produce(topic, numbered("record", 10, partitions=2))
    probe.commit(group, topic, {0: 4, 1: 1})


def listed(ottla, group):
    return next(row for row in table(ottla("group list").text) if row["NAME"] == group)


def consumer(node, group, protocol):
    settings = {"group.id": group, "group.protocol": protocol, "enable.auto.commit": False}
    return closing(Consumer(settings | {"bootstrap.servers": node.address, "client.id": "other"}))


def test_a_group_without_members_shows_its_lag(ottla, behind, topic, group):
    summary, partitions = ottla(f"group describe {group}").text.split("\n\n")

    assert re.search(r"^LAG +5$", summary, re.MULTILINE)
    assert [list(row.values()) for row in table(partitions)] == [
        [topic, "0", "4", "0", "5", "1", "-"],
        [topic, "1", "1", "0", "5", "4", "-"],
    ]
    assert list(listed(ottla, group).values()) == [group, "classic", "Empty", "0", "5"]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_groups_members_are_shown_and_protect_it(protocol, ottla, node, behind, topic, group):
    with consumer(node, group, protocol) as member:
        member.subscribe([topic])
        wait_until(lambda: member.poll(0.1), "a record")
        wait_until_equal(lambda: listed(ottla, group)["STATE"], "Stable")

        described = ottla.json(f"group describe {group}")
        (shown,) = described["members"]
        assert (described["kind"], described["lag"]) == (protocol, 5)
        assert (shown["client_id"], shown["subscription"]) == ("other", [topic])
        assert [each["member"] for each in described["partitions"]] == [shown["id"]] * 2
        assert f"{topic}:0,1" in ottla(f"group describe {group}").text
        assert "has members" in ottla.refusal(f"group seek {group} --to start -y")
        assert "has members" in ottla.refusal(f"group delete {group} -y")


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_consume_joins_another_clients_group(protocol, ottla, node, behind, topic, group):
    with consumer(node, group, protocol) as member:
        member.subscribe([topic])
        wait_until(lambda: member.poll(0.1), "a record")

        ours = ottla.start(rf"consume {topic} -g {group} -e -f '%p\n'")
        wait_until(lambda: not (member.poll(0.1), ours.is_running)[1], "its partition's end")

    ours.finish()
    assert ours.output in (["0"], ["1"] * 4)


def test_seek_moves_offsets_within_the_log(ottla, probe, behind, topic, group):
    steps = {
        "--to start": {0: 0, 1: 0},
        "--by 2": {0: 2, 1: 2},
        f"--to end -t {topic}:1": {0: 2, 1: 5},
        "--by -3": {0: 0, 1: 2},
        f"--to @{AN_HOUR_AGO + 5000}": {0: 3, 1: 2},
        "--to -1": {0: 4, 1: 4},
        "--to 99": {0: 5, 1: 5},
    }
    for flags, expected in steps.items():
        ottla(f"group seek {group} {flags} --yes")
        assert probe.committed(group) == expected, flags

    ottla(f"group seek {group}-new --to 3 --topic {topic} --yes")
    assert probe.committed(f"{group}-new") == {0: 3, 1: 3}


def test_seek_and_delete_ask_first(ottla, probe, behind, topic, group):
    plan = ottla.json(f"group seek {group} --to end --dry-run")["moves"]
    assert [(move["from"], move["to"]) for move in plan] == [(4, 5), (1, 5)]
    assert "Add --yes" in ottla.refusal(f"group seek {group} --to end")
    assert "Add --yes" in ottla.refusal(f"group delete {group}")
    assert probe.committed(group) == {0: 4, 1: 1}

    ottla.at_terminal(f"group seek {group} --to end", "yes\n")
    assert probe.committed(group) == {0: 5, 1: 5}
    ottla.at_terminal(f"group delete {group}", "y\n")

    for line in ("describe", "delete -y", "seek --to start -y"):
        assert f'group "{group}" does not exist' in ottla.refusal(f"group {line} {group}")


def test_a_share_group_shows_its_lag_and_moves(ottla, tools, probe, topic, group):
    def standing():
        (partition,) = ottla.json(f"group describe {group}")["partitions"]
        return partition

    probe.create_topic(topic)
    probe.produce(topic, numbered("job", 10))
    tools(f"share-groups --reset-offsets --group {group} --topic {topic} --to-earliest --execute")

    ottla(f"group seek {group} --by 3 --yes")
    assert standing()["committed"] == 3
    one_by_one = (
        "--command-property share.acquire.mode=record_limit --command-property max.poll.records=1"
    )
    jobs = tools(
        f"console-share-consumer --topic {topic} --group {group} --max-messages 2 {one_by_one}"
    )

    assert [job.split()[1] for job in jobs.splitlines()] == ["3", "4"]
    # Kafka tells a start offset that trails the last acknowledgement, so only the lag is compared.
    wait_until_equal(lambda: standing()["lag"], 5)
    assert list(listed(ottla, group).values()) == [group, "share", "Empty", "0", "5"]
    assert "another kind" in ottla.refusal(f"consume {topic} -g {group}")
    ottla(f"group delete {group} --yes")
    assert group not in ottla("group list").text
