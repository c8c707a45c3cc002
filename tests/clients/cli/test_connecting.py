"""The commands against a node that is far away, old, forgetful of answers, or guarded by ACLs."""

from contextlib import ExitStack

import pytest

from harness.broker import broker_under_test
from harness.commands import Commands
from harness.node import Node, ReservedPort
from harness.probe import Probe
from harness.process import Processes
from harness.relay import Relay
from harness.tools import Tools
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="cli")

PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
# The newest version of each API that the commands use, by its key.
KAFKA_2_4 = {0: 8, 1: 11, 2: 5, 3: 9, 8: 8, 9: 6, 10: 3, 11: 6, 12: 4, 13: 4, 14: 4, 15: 5, 16: 3}
KAFKA_2_4 |= {19: 5, 20: 4, 22: 2, 32: 2, 37: 1, 42: 2, 44: 1, 69: None, 77: None, 90: None}


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """Its FAR listener advertises the port `front`, and on USERS alice logs in."""
    with ExitStack() as stack:
        plain, controller, far, front, users = (
            stack.enter_context(ReservedPort()) for _ in range(5)
        )
        processes = stack.enter_context(Processes(tmp_path_factory.mktemp("remote-node")))
        node = Node(broker_under_test(), processes, plain, controller)
        node.far, node.front, node.users = far.address, front, users.address
        node.settings["listeners"] += f",FAR://{far.address},USERS://{users.address}"
        node.settings |= {
            "advertised.listeners": node.settings["listeners"].replace(far.address, front.address),
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,FAR:PLAINTEXT,USERS:SASL_PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.users.plain.sasl.jaas.config": f'{PLAIN} user_alice="a";',
            "connections.max.reauth.ms": 3000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "offsets.topic.num.partitions": 1,
        }
        node.format("--standalone")
        node.start()
        yield node


@pytest.fixture
def relay(remote):
    with Relay(remote.front, remote.far) as relay:
        yield relay


@pytest.fixture
def relayed(relay, remote, processes):
    return Commands(processes, remote.front.address)


def test_a_wrong_address_is_explained(remote, processes):
    def refusal(bootstrap):
        return Commands(processes, bootstrap).refusal("topic list")

    assert f"cannot connect to {remote.front.address}" in refusal(remote.front.address)
    assert "Write HOST:PORT" in refusal("127.0.0.1:port")
    assert "not a controller's" in refusal(remote.controller_address)
    Commands(processes, f"{remote.front.address},{remote.address}")("topic list")


def test_an_unreachable_advertised_address_is_explained(remote, processes, topic):
    ottla = Commands(processes, remote.far)
    ottla(f"topic create {topic}")

    for line in (f"produce {topic}", f"consume {topic}", "group list"):
        refusal = ottla.refusal(line, "a record")
        assert f"broker 1 advertises {remote.front.address}" in refusal
        assert "advertised.listeners" in refusal


def test_a_batch_whose_answer_is_lost_is_written_once(relayed, relay, remote, topic):
    relayed(f"topic create {topic}")
    lines = [f"{number:1000}" for number in range(3000)]
    relay.produce_answers_to_lose = 3

    assert relayed.json(f"produce {topic}", "\n".join(lines))["records"] == len(lines)

    assert relay.produce_answers_to_lose == 0
    assert [record.value for record in Probe(remote.address).read(topic)] == lines


def test_the_requests_of_kafka_2_4_are_enough(relayed, relay, topic, group):
    relay.newest_versions = KAFKA_2_4

    relayed(f"topic create {topic}")
    relayed(f"topic alter {topic} -p 2 -s retention.ms=86400000")
    relayed(f"produce {topic} -p 1", "a\nb\nc")
    assert relayed(f"consume {topic} -g {group} -n 2").lines == ["a", "b"]
    relayed(f"group seek {group}-2 -t {topic} --to start -y")

    lags = {each["name"]: each["lag"] for each in relayed.json("group list")}
    assert (lags[group], lags[f"{group}-2"]) == (1, 3)
    assert relayed.json(f"topic describe {topic}")["settings"][0]["name"] == "retention.ms"
    relayed(f"group delete {group} -y")
    assert "does not exist" in relayed.refusal(f"group describe {group}")
    relayed(f"topic delete {topic} -y")


def test_a_user_gets_what_the_acls_allow_and_is_told_of_the_rest(remote, processes, topic, group):
    login = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": f'{PLAIN} username="alice" password="a";',
    }
    admin, alice = Commands(processes, remote.address), Commands(processes, remote.users, login)
    admin(f"topic create {topic} {topic}-hidden")
    admin(f"produce {topic}", "early")
    grant = f"acls --add --allow-principal User:alice --consumer --topic {topic} --group {group}"
    Tools(processes, remote.address)(grant)
    wait_until(lambda: alice.json("topic list"), "the grant")

    assert [each["name"] for each in alice.json("topic list")] == [topic]
    assert "may not see the settings" in alice(f"topic describe {topic}").text
    for line in (f"produce {topic}", f"consume {topic}-hidden", f"topic delete -y {topic}"):
        assert "Add an ACL on the topic" in alice.refusal(line, "a record")
    assert "Add an ACL on the group" in alice.refusal(f"consume {topic} -g another")

    # This outlasts a login.
    consumer = alice.start(f"consume {topic} -g {group} --idle-timeout 4s")
    consumer.finish()
    assert (consumer.output, consumer.errors) == (["early"], [])
