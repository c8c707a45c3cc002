"""Kafka's tools manage ACLs and quotas, with the commands of docs/authorization.md."""

import pytest

from harness.broker import broker_under_test
from harness.node import PLAIN, with_acls
from harness.probe import Probe
from harness.tools import Tools
from harness.waiting import wait_until

pytestmark = pytest.mark.suite(name="tools")


@pytest.fixture
def guarded(processes):
    with with_acls(broker_under_test(), processes) as node_and_address:
        yield node_and_address


def test_acls_grants_lists_and_revokes(guarded, processes):
    node, users = guarded
    admin, alice = Tools(processes, node.address), Tools(processes, users)
    login = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": f'{PLAIN} username="alice" password="a";',
    }
    as_alice = f"--command-config {processes.write_properties('alice', login)}"
    for topic in ("shop.orders", "shop.cards", "payroll"):
        Probe(node.address).create_topic(topic)

    admin(
        "acls --add --allow-principal User:alice --producer --consumer"
        " --topic shop. --group shop. --resource-pattern-type prefixed"
    )
    admin("acls --add --deny-principal User:alice --operation All --topic shop.cards")

    listed = admin("acls --list --topic shop.cards --resource-pattern-type match")
    assert "(principal=User:alice, host=*, operation=WRITE, permissionType=ALLOW)" in listed
    assert "(principal=User:alice, host=*, operation=ALL, permissionType=DENY)" in listed
    assert alice(f"topics {as_alice} --list").split() == ["shop.orders"]
    alice(f"console-producer {as_alice} --topic shop.orders", lines=["an order"])
    consume = "--topic shop.orders --group shop.billing --from-beginning --max-messages 1"
    assert alice(f"console-consumer {as_alice} {consume}") == "an order"

    admin("acls --remove --force --topic shop. --resource-pattern-type prefixed")
    wait_until(lambda: not alice(f"topics {as_alice} --list").split(), "the topic to be hidden")


def test_configs_sets_describes_and_removes_quotas(tools):
    alice = "--entity-type users --entity-name alice"
    every_app = "--entity-type clients --entity-default"
    address = "--entity-type ips --entity-name 192.0.2.7"
    rates = "producer_byte_rate=1048576,consumer_byte_rate=2097152"

    tools(f"configs --alter {alice} --add-config {rates}")
    tools(f"configs --alter {alice} {every_app} --add-config request_percentage=50")
    tools(f"configs --alter {address} --add-config connection_creation_rate=10")

    assert "producer_byte_rate=1048576.0" in tools(f"configs --describe {alice}")
    assert "request_percentage=50.0" in tools(f"configs --describe {alice} {every_app}")
    tools(f"configs --alter {address} --delete-config connection_creation_rate")
    assert "connection_creation_rate" not in tools("configs --describe --entity-type ips")
